"""`doctor`'s checks of one repository."""

from collections.abc import Iterator
from datetime import datetime

from bot.adopt import permissions
from bot.adopt.findings import Finding, contained, fault, ok, warning
from bot.adopt.history import scratch_mirror
from bot.adopt.imports import find_imports
from bot.adopt.labels import asks_for, styles_of
from bot.adopt.proposal import toml
from bot.adopt.protection import check_rules
from bot.adopt.tags import with_tags
from bot.adopt.templates import check_opening
from bot.config.load import OWN_FILE, with_own
from bot.config.schema import Config, Line, Repo
from bot.git.mirror import Mirror
from bot.git.process import GitError
from bot.github.probe import Probe, ProbingAccount
from bot.loop.observe.own_settings import TEMPLATES, read_own
from bot.model.pull import same_name
from bot.rules import calendar
from bot.rules.lines import age, is_supported, lines_of, release_tags, request_labels
from bot.store.memory import OwnSettings, RepoState


def check_repo(
    account: ProbingAccount, me: str, key_file: str, config: Config, repo: Repo, now: datetime
) -> Iterator[Finding]:
    probe = Probe(account, repo.name)
    if not same_name(probe.info.name, repo.name):
        yield warning("renamed", name=probe.info.name)
    if probe.info.archived and repo.mode == "active":
        yield fault("archived")
    yield ok("mode", mode=repo.mode)
    with scratch_mirror(probe, config.github.ca_file) as mirror:
        yield from contained("permissions", _permissions(account, probe, mirror, me, repo))
        refs = mirror.remote_refs()
        branches = refs.branches
        yield ok("fetch", branches=len(branches))
        own = _own_settings(probe, mirror, repo, branches)
    if own.problem:
        yield fault("own-broken", problem=own.problem)
    elif own.text or own.templates:
        yield ok("own-settings")
    repo = with_own(repo, own.text)
    lines = [line for line in lines_of(repo, branches) if is_supported(line, now)]
    yield from contained("branches", _lines(probe, repo, lines, branches, now))
    yield from _tags([line for line in lines if line.branch in branches], refs.tags)
    yield from contained("rules", check_rules(probe, me, key_file, repo, lines, now))
    yield from contained("approvers", _approvers(probe, repo))
    yield from contained("workflows", _other_tools(probe, repo))
    yield from contained("templates", check_opening(config, repo, own.templates, now))


def _own_settings(
    probe: Probe, mirror: Mirror, repo: Repo, branches: dict[str, str]
) -> OwnSettings:
    """Reading them takes a fetch of the history, so it asks first whether there are any."""
    tip = branches.get(probe.info.default_branch)
    paths = {path.lower() for path in probe.listing(".github")}
    if tip and repo.own_settings and paths & {OWN_FILE, TEMPLATES}:
        return read_own(mirror, repo, RepoState(probe.info), tip)
    return OwnSettings()


def _permissions(
    account: ProbingAccount, probe: Probe, mirror: Mirror, me: str, repo: Repo
) -> Iterator[Finding]:
    access = permissions.Access(
        me=me,
        private=probe.info.private,
        grants=account.grants(probe.info.name),
        refused_reads=probe.refused_reads(),
        sees_roles=probe.sees_roles(),
        push_error=_push_error(mirror),
    )
    yield from permissions.judge(repo, access)


def _push_error(mirror: Mirror) -> str | None:
    """The server checks the right to push before it hears what. This pattern matches nothing."""
    try:
        mirror.run("push", "--dry-run", "origin", "refs/nothing/*:refs/nothing/*")
    except GitError as error:
        return str(error)
    return None


def _lines(
    probe: Probe, repo: Repo, lines: list[Line], branches: dict[str, str], now: datetime
) -> Iterator[Finding]:
    if not lines:
        yield warning("all-ended")
    for line in lines:
        if missing := [branch for branch in line.branches if branch not in branches]:
            yield fault("branch-missing", line=line, missing=missing)
        else:
            yield ok("line", line=line)
        yield _deadline(line, now)
    yield from contained("labels", _labels(probe, repo, lines))


def _deadline(line: Line, now: datetime) -> Finding:
    if not line.calendar:
        return ok("no-calendar", line=line)
    release = calendar.next_open(calendar.around(line, now), now)
    return (
        ok("deadline", line=line, release=release) if release else warning("no-release", line=line)
    )


def _tags(lines: list[Line], tags: dict[str, str]) -> Iterator[Finding]:
    guesses = with_tags(lines, tags, {}, "")
    for line, guess in zip(lines, guesses, strict=True):
        if matching := release_tags(line, tags):
            yield ok("tags", line=line, last=max(matching, key=age))
        elif line.tags != ():  # which says that it is tagged elsewhere
            fits = guess.tags and release_tags(guess, tags)
            yield warning("no-tags", line=line, guess=fits and toml(guess.tags or ()))


def _labels(probe: Probe, repo: Repo, lines: list[Line]) -> Iterator[Finding]:
    """Those that people pick from GitHub's list. The bot's own appear when it first uses them."""
    existing = {name.casefold(): name for name in probe.labels()}
    wanted = [*(repo.labels.decisions.values() if repo.approval else ())]
    for line in lines:
        labels = request_labels(line, repo)  # one of them is enough to ask with
        wanted += [label for label in labels if label.casefold() in existing] or labels[:1]
    for label in dict.fromkeys([*wanted, *repo.pr_labels]):
        if label.casefold() in existing:
            yield ok("label", label=label)
        else:
            yield warning("label-missing", label=label, repo=probe.info.name)
    for line in lines:
        known = {label.casefold() for label in (*request_labels(line, repo), *repo.pr_labels)}
        for label in (name for key, name in existing.items() if key not in known):
            if asks_for(label, line):
                styles = [] if line.label else styles_of([label], [line])
                value = [*(repo.labels.request_styles if styles else request_labels(line, repo))]
                value += styles or [label]
                yield warning("label-idle", label=label, line=line, style=styles, value=toml(value))


def _approvers(probe: Probe, repo: Repo) -> Iterator[Finding]:
    for name in repo.approvers if repo.approval else ():
        if "/" not in name:
            yield (
                ok("approver", name=name)
                if probe.user_exists(name)
                else fault("no-user", name=name)
            )
        elif (has_members := probe.team_has_members(name)) is None:
            yield fault("no-team", name=name)
        else:
            yield ok("approver", name=name) if has_members else warning("empty-team", name=name)


def _other_tools(probe: Probe, repo: Repo) -> Iterator[Finding]:
    for found in find_imports(probe) if repo.mode == "active" else ():
        if found.tool == "arcade":
            yield warning("arcade", path=found.path)
        elif found.tool != "backportrc":  # which does nothing by itself
            yield warning("other-tool", path=found.path)
