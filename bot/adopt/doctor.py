"""Checks an installation without writing to GitHub or sending anything."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing

from bot.adopt import templates
from bot.adopt.destinations import check_destination
from bot.adopt.findings import Finding, contained, fault, ok, unchecked, warning
from bot.adopt.permissions import ACTIONS_LOGIN
from bot.adopt.repository import check_repo
from bot.base.clock import Clock
from bot.base.errors import Explained
from bot.config.schema import Config
from bot.git import sshkey
from bot.git.process import environment, git
from bot.github.probe import ProbingAccount
from bot.github.transport import GitHubError
from bot.github.user import WebFlow
from bot.model.pull import same_name
from bot.serve.web.guard import Guard
from bot.store.store import Store

OLDEST_GIT = (2, 38)

Section = tuple[str, list[Finding]]


def examine(config: Config, environ: Mapping[str, str], clock: Clock) -> Iterator[Section]:
    """The findings under each heading, as they are made."""
    yield (
        "machine",
        [
            *contained("git", _git()),
            *contained("database", _storage(config)),
            *contained("page", _page(config, environ, clock)),
            *contained("templates", templates.check_files(config)),
        ],
    )
    yield from _github(config, environ, clock)
    checks = (check_destination(config, to, environ, clock) for to in config.digest.to)
    found = [each for check in checks for each in contained("digest", check)]
    yield "digest", found or [ok("no-digest")]


def _git() -> Iterator[Finding]:
    said = git(["--version"], environment({})).stdout.decode().strip()
    version = tuple(map(int, re.findall(r"\d+", said)[:2]))
    yield ok("git", said=said) if version >= OLDEST_GIT else fault("old-git", said=said)


def _storage(config: Config) -> Iterator[Finding]:
    with Store(config) as store:
        yield ok("database", dialect=store.engine.dialect.name)
    try:
        tempfile.TemporaryFile(dir=config.data_dir).close()
    except OSError as error:
        yield fault("read-only", path=config.data_dir, error=error.strerror)
    else:
        yield ok("data-dir", path=config.data_dir)


def _page(config: Config, environ: Mapping[str, str], clock: Clock) -> Iterator[Finding]:
    guard = Guard(config, environ, clock)
    yield ok("page", host=config.serve.host, password=bool(guard.password))
    if guard.sessions:
        yield from _sign_in(guard.sessions.flow)


def _sign_in(flow: WebFlow) -> Iterator[Finding]:
    """GitHub's way of refusing a made-up code tells whether it knows the client."""
    try:
        flow.redeem("doctor", "doctor")
    except GitHubError as error:
        if error.reason == "bad_verification_code":
            yield ok("sign-in")
            yield unchecked("callback", url=flow.callback)
        elif error.reason == "redirect_uri_mismatch":
            yield fault("wrong-callback", url=flow.callback)
        elif error.status:
            yield fault("client-refused", reason=error.reason)
        else:
            raise


def _github(config: Config, environ: Mapping[str, str], clock: Clock) -> Iterator[Section]:
    try:
        # A configured login is taken on trust, so ask as well.
        settings = config.github.model_copy(update={"login": None})
        with closing(ProbingAccount(settings, environ, clock)) as account:
            me, found = _identity(account, config.github.login)
            yield "credentials", found
            key_file = environ.get(sshkey.VARIABLE, "")
            for repo in config.repos:
                check = check_repo(account, me, key_file, config, repo, clock())
                yield repo.name, contained("repository", check)
    except Explained as error:
        failure = fault("error", topic="credentials", error=str(error))
        yield "credentials", [failure, unchecked("no-repositories")]


def _identity(account: ProbingAccount, configured: str | None) -> tuple[str, list[Finding]]:
    try:
        me, _ = account.identify(None)
    except GitHubError as error:
        if error.status != 403 or not configured:
            raise
        me, found = configured, [unchecked("login-trusted", me=configured)]
    else:
        agrees = not configured or same_name(configured, me)
        found = [ok("login", me=me) if agrees else fault("login-differs", me=me, given=configured)]
    return me, [*found, warning("actions-token")] if me == ACTIONS_LOGIN else found
