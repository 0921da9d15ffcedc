"""The clone that `port` works in, its settings, and its repository on GitHub."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from bot.audit.branches import Branch
from bot.audit.clone import Clone, read_clone
from bot.audit.lookup import Lookup
from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.config.load import ConfigError, load, with_own
from bot.config.schema import Config, GitHub, Policy, Repo
from bot.git.process import GitError
from bot.git.repository import Identity, Repository
from bot.github.account import Account
from bot.github.client import Client, read_repo
from bot.github.transport import GitHubError
from bot.loop.observe.own_settings import read_at
from bot.model.pull import GHOST, RepoInfo
from bot.port import remotes
from bot.port.session import Options
from bot.port.terminal import Git
from bot.store.memory import OwnSettings

Say = Callable[..., None]  # a kind of message in port_step.txt, and its values

# Git runs this in a shell, so the token goes from the environment to a pipe and is no argument.
_HELPER = '!f() { echo username=x-access-token; echo "password=$SERVICING_TOKEN"; }; f'


class Project(ExitStack):
    def __init__(self, home: Path, options: Options, say: Say) -> None:
        super().__init__()
        self.options, self.say = options, say
        self.git = Git(home)
        self.repo = self.enter_context(Repository(home))
        self.config = load(options.config) if options.config else Config()
        self.remote, self.fork = remotes.choose(self.git, options)
        self.address = remotes.address_of(self.git, self.remote) if self.remote else None
        self.token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()

    # The clone

    @cached_property
    def me(self) -> Identity:
        try:
            name, _, rest = self.git("var", "GIT_COMMITTER_IDENT").partition(" <")
        except GitError:
            raise ServicingError(
                "git does not know who you are; set user.name and user.email with `git config`"
            ) from None
        return Identity(name, rest.partition(">")[0])

    @cached_property
    def clone(self) -> Clone:
        """The remote's branches outrank local ones, whose unpushed commits would get into a PR."""
        clone = read_clone(self.repo)
        theirs = {b.name: b for b in clone.tracking.values() if b.ref == f"{self.remote}/{b.name}"}
        branches = clone.branches | theirs
        name = self.info.default_branch if self.info else clone.mainline and clone.mainline.name
        return replace(clone, branches=branches, mainline=branches.get(name or ""))

    @cached_property
    def lookup(self) -> Lookup:
        lookup = Lookup(self.repo)
        lookup.clone = self.clone
        return lookup

    @property
    def mainline(self) -> Branch | None:
        return self.clone.mainline

    def fetch(self) -> None:
        """Being offline stops nobody from resolving a conflict."""
        wanted = (self.remote, self.fork if self.pushes else "")
        for remote in filter(None, dict.fromkeys(wanted)):
            self.say("fetching", remote=remote)
            if not self.online.aloud("fetch", "--quiet", "--no-recurse-submodules", "--", remote):
                self.say("offline", remote=remote)

    def fetch_commits(self, *commits: str) -> None:
        if absent := [commit for commit in commits if not self.repo.has(commit)]:
            quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            self.online("fetch", *quietly, "--", self.remote, *absent)

    @cached_property
    def online(self) -> Git:
        """Git gets the token only for GitHub itself, and only where it has no helper of its own.

        Beside another helper it would be handed to that one to store.
        """
        if not self.info or self.git.config("--get-urlmatch", "credential.helper", self.info.url):
            return self.git
        site = "://".join(urlsplit(self.info.clone_url)[:2])
        helper = f"credential.{site}.helper={_HELPER}"
        return Git(self.git.where, {"SERVICING_TOKEN": self.token}, (helper,))

    # Settings

    @cached_property
    def policy(self) -> Repo:
        """As the bot has them: the installation's, and then the repository's own."""
        return with_own(self._configured, self.own.text)

    @cached_property
    def own(self) -> OwnSettings:
        if self.mainline and self._configured.own_settings:
            try:
                return read_at(self.repo, self._configured, self.mainline.tip)
            except ConfigError as error:
                self.say("warning", text=f"{error}. Going on without the repository's settings")
        return OwnSettings()

    @cached_property
    def _configured(self) -> Repo:
        name = self.address.name if self.address else ""
        repos = (repo for repo in self.config.repos if repo.name.casefold() == name.casefold())
        defaults = {key: getattr(self.config, key) for key in Policy.model_fields}
        return next(repos, None) or Repo.model_construct(name=name, **defaults)

    # GitHub

    @property
    def pushes(self) -> bool:
        return bool(self.info) if self.options.push is None else self.options.push

    @cached_property
    def info(self) -> RepoInfo | None:
        if not (self._account and self.address):
            return None
        try:
            return read_repo(self._account.transport(""), self.address.name, None)[0]
        except GitHubError as error:
            if error.status == 404:
                error = GitHubError(f"the token cannot see {self.address.name} on GitHub")
            if self.options.push is not False:
                raise GitHubError(f"{error}. To stop at local branches, add --no-push") from None
            self.say("warning", text=f"{error}. Going on without GitHub")
            return None

    @cached_property
    def github(self) -> Client | None:
        account = self._account
        return Client(account.transport(""), self.info.name) if account and self.info else None

    @cached_property
    def login(self) -> str:
        with suppress(GitHubError):  # a workflow's token may not ask
            return self._account.identify(None)[0] if self._account else GHOST
        return GHOST

    @cached_property
    def _account(self) -> Account | None:
        """A remote may be anywhere, so its address alone never decides who gets the token."""
        settings = self.config.github.model_copy(update={"app_id": None, "login": None})
        is_known = "api_url" in self.config.github.model_fields_set
        if url := self.options.api_url:
            try:
                settings = settings.model_copy(update={"api_url": GitHub(api_url=url).api_url})
            except ValidationError as error:
                mistake = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ServicingError(f"--api-url: {mistake}") from None
        elif not (is_known or (self.address and self.address.host in remotes.GITHUB)):
            return None
        if not self.token:
            return None
        account = Account(settings, {"GITHUB_TOKEN": self.token}, system_clock)
        return self.enter_context(closing(account))
