"""Runs passes over the configured repositories."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import Self

from bot.base.clock import Clock, system_clock
from bot.base.containment import Failure, explained
from bot.base.errors import RateLimited, ServicingError
from bot.base.locks import exclusive
from bot.config.load import with_own
from bot.config.schema import Config, Repo
from bot.git import sshkey
from bot.git.mirror import Mirror
from bot.git.prompts import pr_templates
from bot.git.repository import Identity
from bot.github.account import Account
from bot.github.client import Client, read_repo
from bot.github.neighbours import Neighbours
from bot.loop.observe.own_settings import read_own
from bot.loop.observe.sources import Sources
from bot.loop.observer import Observer
from bot.loop.reconcile import Outcome, reconcile
from bot.loop.resolving import Resolving
from bot.loop.where import locate
from bot.model import markers
from bot.model.actions import Action, DeleteBranch, Dequeue, OnJudgedHead, RequestReviews
from bot.model.backport import Row
from bot.model.pull import Pull, same_name
from bot.rules.chatter import Sieve
from bot.rules.lines import is_supported, lines_of, remembered
from bot.rules.scene import Scene
from bot.store.cache import Cache
from bot.store.creations import Creations
from bot.store.memory import OwnSettings, RepoState
from bot.store.store import Store
from bot.wording.own import OwnWording
from bot.wording.templates import Wording

MISSING_BRANCH = "the branch does not exist; restore it, or list the right lines in [[repos.lines]]"
# The writes that a copy of `pass.txt` from release 0.1.0 fails on.
_LATER = RequestReviews, OnJudgedHead, Dequeue, DeleteBranch


class Runner:
    """Not for use by several threads at once, because PyGithub is not."""

    def __init__(
        self, config: Config, environ: Mapping[str, str], clock: Clock = system_clock
    ) -> None:
        self.config, self.clock = config, clock
        self.wording = Wording(config.templates)
        self.account = Account(config.github, environ, clock)
        self.store = Store(config)
        self._signing_key = environ.get(sshkey.VARIABLE, "")
        self._resolving = config.resolver.command and Resolving(config.resolver, self.store, clock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._resolving:
            self._resolving.close()
        self.account.close()
        self.store.__exit__(*details)

    @cached_property
    def me(self) -> str:
        stored = json.loads(self.store.note("login") or "null")
        identity = self.account.identify(stored and tuple(stored))
        if list(identity) != stored:
            self.store.set_note("login", json.dumps(identity))
        return identity[0]

    def run(self, dry_run: bool = False) -> list[Outcome]:
        repos = self.store.longest_waiting_first(self.config.repos)
        outcomes = [self.service(repo, dry_run) for repo in repos]

        def again(index: int) -> None:
            done, outcomes[index] = outcomes[index].tasks, self.service(repos[index])
            outcomes[index].tasks[:0] = done

        # A companion in a repository that came later may have moved since it was looked at.
        for index, first in enumerate(outcomes):
            later = {other.name.casefold() for other in outcomes[index + 1 :] if other.tasks}
            if first.companions & later and not dry_run:
                again(index)
        # All else is done, and no later pass of this process could use the resolver's answers.
        while self._resolving and (names := self._resolving.next_answered()):
            for index in (index for index, repo in enumerate(repos) if repo.name in names):
                again(index)
        return outcomes

    @contextmanager
    def reading(self, repo: Repo) -> Iterator[tuple[Sources, Scene]]:
        """GitHub and git as they are now, for a question outside any pass."""
        with (
            exclusive(self.config.data_dir, repo.name),
            self._visit(repo, self._state(repo)) as visit,
        ):
            yield visit

    def where(self, repo: Repo, query: str) -> list[tuple[Pull, list[Row]]]:
        with self.reading(repo) as (sources, scene):
            return list(locate(sources, scene, self.wording, query))

    def service(self, repo: Repo, dry_run: bool = False) -> Outcome:
        """One pass over one repository. Its failures stay with it."""
        outcome, state = Outcome(repo.name), None
        if not dry_run and not self.store.note("created"):  # tells the digest of a lost database
            self.store.set_note("created", self.clock().isoformat(timespec="seconds"))
        try:
            with exclusive(self.config.data_dir, repo.name), self._within_limit(repo):
                state = self._state(repo)
                self._pass(repo, state, outcome, dry_run)
        except Exception as error:
            outcome.failures.append(Failure(explained(error)))
        if not dry_run:
            repo_id = state.info.id if state else None
            self.store.finish_pass(
                repo.name, repo_id, self.clock(), outcome.refreshed, outcome.failures
            )
        return outcome

    def describe(self, outcome: Outcome, dry_run: bool = False) -> str:
        def say(wording: Wording, only: Callable[[Action], bool]) -> str:
            tasks = [replace(t, actions=tuple(filter(only, t.actions))) for t in outcome.tasks]
            values = {"outcome": replace(outcome, tasks=tasks), "dry_run": dry_run}
            return wording.render("pass.txt", **values, kind_of=lambda a: type(a).__name__)

        try:
            return say(self.wording, lambda _: True)
        except ServicingError:
            known = say(self.wording, lambda action: not isinstance(action, _LATER))
            return f"{known}\n{say(Wording(), lambda action: isinstance(action, _LATER))}".strip()

    @contextmanager
    def _within_limit(self, repo: Repo) -> Iterator[None]:
        """A rate limit is kept in the store, so that the next run and other workers obey it too."""
        key = f"limited:{self.account.quota_of(repo.name)}"
        if (note := self.store.note(key)) and self.clock() < datetime.fromisoformat(note):
            raise RateLimited(datetime.fromisoformat(note))
        try:
            yield
        except RateLimited as error:
            if not error.only_share:
                self.store.set_note(key, error.until.isoformat())
            raise

    def _state(self, repo: Repo) -> RepoState:
        """Kept by id, so that it follows a renamed repository and not a reused name."""
        _ = self.me  # first, since a token that cannot say who it is needs a setting
        last = self.store.last_passes(repo.name).get(repo.name.casefold())
        known = (last.state.info, last.state.etag) if last and last.state else None
        transport = self.account.transport(repo.name)
        transport.allowance.charge_to(repo.name, self.account.sharers(repo.name, self.config.repos))
        info, etag = read_repo(transport, repo.name, known)
        state = self.store.state(info.id) or RepoState(info)
        state.info, state.etag = info, etag
        return state

    def _pass(self, repo: Repo, state: RepoState, outcome: Outcome, dry_run: bool) -> None:
        problems = []
        outcome.new_name = None if same_name(state.info.name, repo.name) else state.info.name
        if state.info.archived and repo.mode == "active":
            repo = repo.model_copy(update={"mode": "observe"})
            problems = [Failure("it is archived, so the bot only observes; unarchive or remove it")]
        outcome.observed = repo.mode == "observe"
        with self._visit(repo, state) as (sources, scene), ExitStack() as stack:
            if self._resolving and not (dry_run or outcome.observed):
                sources.resolver = partial(self._resolving.ask, repo.name)
                sources.resolver_command = self._resolving.command
            own = None
            if state.own.templates:
                own = stack.enter_context(OwnWording(self.config.templates, state.own.templates))
            try:
                reconcile(
                    Observer(sources, scene, self.clock), own or self.wording, outcome, dry_run
                )
            except Exception:
                if not dry_run:  # what was read so far need not be read again
                    self.store.save(state, sources.tracked)
                    self.store.save_cache(sources.cache)
                raise
            if not dry_run:
                self.store.save_cache(sources.cache)
        problems += map(Failure, filter(None, [state.own.problem, own.failure if own else None]))
        outcome.failures += problems + [
            Failure(MISSING_BRANCH, branch=line.target)
            for line in scene.lines
            if line.target not in scene.branches and is_supported(line, scene.now)
        ]

    @contextmanager
    def _visit(self, repo: Repo, state: RepoState) -> Iterator[tuple[Sources, Scene]]:
        info = state.info
        transport = self.account.transport(repo.name)
        creations = Creations(self.store, self.account.quota_of(repo.name), self.clock)
        transport.on_write = creations.count
        github = Client(transport, info.name)
        neighbours = Neighbours(self.account, repo.name)
        committer = Identity("servicing-bot", f"{self.me}@users.noreply.github.com", self.me)
        path = self.config.data_dir / "mirrors" / f"{info.id}.git"
        with Mirror(path, info.clone_url, github.token, self.config.github.ca_file) as mirror:
            refs = mirror.remote_refs()
            tip = refs.branches.get(info.default_branch) if repo.own_settings else None
            state.own = read_own(mirror, repo, state, tip) if tip else OwnSettings()
            repo = with_own(repo, state.own.text)
            state.staging = remembered(state.staging, refs.branches, self.clock())
            scene = Scene(
                config=repo,
                repo=info,
                lines=lines_of(repo, state.staging),
                branches=refs.branches,
                tags=refs.tags,
                me=self.me,
                now=self.clock(),
                since=self._since(github, repo, state),
                personal_account=self.config.github.personal_account,
                rules=state.rules,
                issues_since=state.issues_since,
            )
            sieve = Sieve(scene.aliases, info.default_branch)
            cache = Cache(self.store.engine, info.id, scene.now.date())
            if main := refs.branches.get(info.default_branch):
                blanks = (*cache.of(pr_templates, mirror)(main), self._own_pr_body(state))
                scene = replace(scene, pr_templates=blanks)
            yield (
                Sources(
                    github,
                    neighbours,
                    mirror,
                    self.store,
                    state,
                    committer,
                    sieve,
                    cache,
                    creations,
                    self._signing_key,
                ),
                scene,
            )

    def _own_pr_body(self, state: RepoState) -> str:
        """The source of a template that replaces the bot's description, and may hold prompts."""
        file = self.config.templates and self.config.templates / "pr_body.md"
        installed = file.read_text("utf-8-sig", "replace") if file and file.is_file() else ""
        return state.own.templates.get("pr_body.md", installed)

    def _since(self, github: Client, repo: Repo, state: RepoState) -> datetime:
        """When the first import was. Until the bot may write, that is always now."""
        now = self.clock().replace(microsecond=0)
        if not state.since and not state.imported:
            description = github.label_description(repo.labels.pending) or ""
            if recorded := markers.read_since(description):
                state.since, state.recorded, state.imported = min(recorded, now), True, True
                if day := markers.read_issues_since(description):
                    state.issues_since, state.issues_recorded = min(day, now), True
        if not state.since and repo.mode == "active":
            state.since = now
        if state.since and not state.issues_since:
            state.issues_since = now.replace(hour=0, minute=0, second=0)
        return state.since or now
