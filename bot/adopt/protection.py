"""Names each rule of a line's branches, or of the bot's own, that would stop the bot."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import regex

from bot.adopt.findings import Finding, fault, ok, unchecked, warning
from bot.base import patterns
from bot.config.schema import Line, Repo
from bot.git.sshkey import CannotSign
from bot.github.client import Client
from bot.github.probe import Probe
from bot.loop.publish import check_key
from bot.model.protection import Method, Pattern, Protection
from bot.model.pull import is_app
from bot.rules import calendar, promotion
from bot.rules.lines import head_for

# On the bot's own branch, each of these refuses every push, or every push after the first.
_NO_PUSH = ("creation", "required_status_checks", "required_deployments")
_NO_REFRESH = ("update", "non_fast_forward", "pull_request", "merge_queue")


@dataclass(frozen=True)
class Route:
    """A kind of PR that the bot opens, with the rules at both its ends."""

    head: str
    base: str
    own: Protection
    target: Protection
    promotes: bool = False


def check_rules(
    probe: Probe, me: str, key_file: str, repo: Repo, lines: list[Line], now: datetime
) -> Iterator[Finding]:
    github = Client(probe.transport, probe.info.name)
    routes = [route for line in lines for route in _routes(github, repo, line, now)]
    for route in routes:
        if repo.approval and not route.promotes:
            held = any(check.name == repo.gate for check in route.target.checks)
            values = {"gate": repo.gate, "branch": route.base}
            yield ok("gate", **values) if held else unchecked("gate-optional", **values)
        yield from judge(repo, route, probe.info.methods)
    required = [r.base for r in routes if r.own.signatures or r.target.signatures]
    if not (required or repo.sign_commits):
        return
    try:
        if not is_app(me):
            check_key(github.git_data, me, key_file)
    except CannotSign as error:
        stops = warning if repo.mode == "observe" else fault
        yield stops("cannot-sign", branches=required, error=str(error))
    else:
        on_server = is_app(me) and not probe.info.url.startswith("https://github.com/")
        yield unchecked("server-signs") if on_server else ok("signs", app=is_app(me))


def judge(repo: Repo, route: Route, allowed: tuple[Method, ...]) -> Iterator[Finding]:
    """`allowed` are the ways to merge that the repository's settings leave."""
    own, target, where = route.own, route.target, {"route": route}
    stops = warning if repo.mode == "observe" else fault
    if rules := [kind for kind in _NO_PUSH if kind in own.kinds]:
        yield stops("rule-push", rules=rules, **where)
    if rules := [kind for kind in _NO_REFRESH if kind in own.kinds]:
        yield stops("rule-refresh", rules=rules, **where)
    if "deletion" in own.kinds:
        yield warning("rule-deletion", **where)
    for pattern in own.name_patterns:
        if (fits := _fits(pattern, route.head)) is not True:
            yield (unchecked if fits is None else stops)("rule-name", pattern=pattern, **where)
    for pattern in dict.fromkeys(own.message_patterns + target.message_patterns):
        yield warning("rule-message", pattern=pattern, **where)
    methods = [m for m in target.methods if m in allowed and not (m == "merge" and target.linear)]
    if route.promotes:
        if "merge" not in methods:
            yield warning("rule-promotion", **where)
    elif target.queue:  # which merges in its own way, whatever `auto_merge` names
        yield warning("rule-queue", gate=repo.approval and repo.gate, **where)
    elif repo.auto_merge == "rebase" and target.signatures:
        yield stops("rule-rebase", **where)
    elif repo.auto_merge and repo.auto_merge not in methods:
        usable = [m for m in methods if not (m == "rebase" and target.signatures)]
        yield stops("rule-method", method=repo.auto_merge, usable=usable, **where)
    if repo.auto_merge and not route.promotes and "update" in target.kinds:
        yield stops("rule-closed", **where)


def _routes(github: Client, repo: Repo, line: Line, now: datetime) -> Iterator[Route]:
    head = head_for(line)
    yield Route(head, line.target, github.rules(head), github.rules(line.target))
    promotes = repo.promotion and line.staging and line.calendar
    if promotes and (release := calendar.next_open(calendar.around(line, now), now)):
        head = promotion.branch_for(line, release)
        yield Route(head, line.branch, github.rules(head), github.rules(line.branch), True)


def _fits(rule: Pattern, name: str) -> bool | None:
    """None for a pattern that only GitHub can read."""
    plain = regex.escape(rule.pattern)
    spelled = {
        "starts_with": f"^{plain}",
        "ends_with": f"{plain}$",
        "contains": plain,
        "regex": rule.pattern,
    }
    with suppress(KeyError, regex.error):
        return bool(patterns.found(spelled[rule.operator], name)) != rule.negate
    return None
