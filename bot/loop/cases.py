"""Gathers the facts of one case. What git is asked depends on what the rules make of the orders."""

from dataclasses import replace
from functools import partial
from typing import Any

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import queries
from bot.loop.observe import (
    approvals,
    attempts,
    carriers,
    companions,
    heads,
    internal,
    landings,
    links,
    merges,
    people,
    protections,
    relays,
    siblings,
    watching,
)
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.case import Attempt, Carrier, Case, Fix, Thread
from bot.rules import nominations, readiness
from bot.rules.findings import findings_for
from bot.rules.reading import Reading, read
from bot.rules.scene import Scene
from bot.rules.state import needs_new_pr


def gather(
    sources: Sources, scene: Scene, numbers: list[int], locate: bool = False
) -> tuple[Case, Reading]:
    """With `locate`, every fix is looked for everywhere, as `/backport status` does."""
    case = Case()
    for number in numbers:
        _add(sources, scene, case, number)
    for carrier in case.carriers.values():
        carrier.sources = tuple(number for number in carrier.sources if number in case.fixes)
        if carrier.pull.state == "open":
            protections.of_base(sources, carrier.pull)
            carrier.inspection = carriers.inspect(sources, scene, carrier)
        elif carrier.pull.merge_commit and not (carrier.sources or carrier.housekeeping):
            landings.trace(sources, scene, case, carrier.pull, carrier.line, [carrier])
        approvals.recall(sources, scene, case, carrier)
    for number, fix in case.fixes.items():
        is_carried = any(number in carrier.sources for carrier in case.carriers.values())
        if is_carried or sources.tracked[number].named:
            landings.follow(sources, scene, case, fix)
    for thread in case.threads:
        approvals.look_up_rights(sources, scene, thread)

    reading = read(scene, case)
    for number, carrier in case.carriers.items():
        approvals.gather_proof(sources, scene, carrier, reading.directives[number])
        merges.gather(sources, scene, carrier, reading.directives[number])
        people.gather(sources, scene, carrier, reading.directives[number])
        carrier.comparison = carriers.compare_with_original(
            sources, scene, case, carrier, reading.ledgers
        )
    locate = locate or any(reply.reason == "status" for reply in reading.replies)
    for fix in case.fixes.values():
        _gather_fix(sources, scene, case, reading, fix, locate)
    _follow_references(sources, scene, case, reading)
    return case, reading


def ask_resolver(sources: Sources, scene: Scene, case: Case, reading: Reading) -> None:
    """Last of all, since a conflict may only be waiting for another case's fix."""
    for fix in case.fixes.values() if sources.resolver else ():
        for line in scene.targets_for(fix.pull):
            attempt = fix.attempts.get(line.branch, Attempt())
            if attempt.trial and attempt.trial.outcome == "conflict" and not attempt.waits:
                _try_request(sources, scene, case, reading, fix, line, may_resolve=True)


def _add(sources: Sources, scene: Scene, case: Case, number: int) -> None:
    if reason := sources.state.unreadable.get(number):
        raise ServicingError(f"#{number}: {reason}")
    tracked = sources.tracked[number]
    pull = tracked.pull
    tracked.said |= markers.notices_of(pull, scene.me)
    tracked.muted &= pull.locked
    ledger = tracked.ledger or markers.ledger_of(pull, scene.me)
    relayed = relays.heard(sources, scene, number, ledger)
    common = (pull, ledger, tracked.said, tracked.rights, tracked.muted, tracked.aims, relayed)
    doubts: dict[str, Any] = {"maybe": tracked.maybe, "not_fixes": tracked.not_fixes}
    line, on_mainline = scene.target_of(pull), scene.is_on_mainline(pull)
    if not line:
        case.strays[number] = Thread(*common)
        return
    is_chore = not (on_mainline or tracked.sources) and links.is_housekeeping(scene, pull)
    if not (tracked.sources or is_chore):
        case.fixes[number] = Fix(*common, **doubts)
    if tracked.sources or not on_mainline:
        brought = internal.brought(sources, scene, pull)
        case.carriers[number] = Carrier(
            *common,
            **doubts,
            line=line,
            sources=tracked.sources,
            housekeeping=is_chore and not brought,
            brought=brought,
            by_bot=scene.is_me(pull.author),
        )


def _gather_fix(
    sources: Sources, scene: Scene, case: Case, reading: Reading, fix: Fix, locate: bool
) -> None:
    pull, number = fix.pull, fix.pull.number
    candidates = {}
    on_mainline = scene.is_on_mainline(pull)
    if on_mainline and nominations.may_suggest(scene, pull):
        matches = watching.look(sources, scene, fix)
        candidates = nominations.nominate(scene, case, fix, reading.ledgers[number], matches)
    of_interest = fix.followed or bool(reading.ledgers[number].requests or candidates)
    of_interest |= bool(pull.merged_at) and nominations.is_confidential(scene, pull)
    if not fix.followed and (of_interest or locate):
        landings.follow(sources, scene, case, fix)
        fix.followed = of_interest
    if of_interest or sources.tracked[number].named_by_revert:
        fix.reverted_by = landings.reverted_at_source(sources, scene, pull)
    if fix.reverted_by:
        fix.reverted_at = sources.git(queries.committed_at)(fix.reverted_by)
    for line in scene.lines:
        if line.branch in candidates and nominations.is_open_question(case, fix, line):
            fix.attempts[line.branch] = attempts.try_on(sources, scene, pull, line)
    fix.nominations, asked = nominations.settle(scene, fix, candidates, sources.automatic)
    ledger = reading.ledgers[number]
    reading.ledgers[number] = replace(ledger, requests=ledger.requests | asked)
    for line in scene.targets_for(pull):
        _try_request(sources, scene, case, reading, fix, line)
    for line in readiness.newer_lines_without(scene, case, fix):
        reverted = case.landings.get((number, line.branch))
        fix.presence[line.branch] = (
            None if reverted else attempts.presence(sources, scene, pull, line)
        )
    tells_issues = scene.config.tell_issues and bool(pull.issues)
    if on_mainline and pull.merge_commit and (locate or tells_issues):
        fix.released = landings.on_mainline(sources, scene, pull)
    if tells_issues:
        for issue in pull.issues:
            if issue.repo == scene.repo.name:
                fix.said |= markers.notices_in(issue.comments, scene.me)


def _try_request(
    sources: Sources,
    scene: Scene,
    case: Case,
    reading: Reading,
    fix: Fix,
    line: Line,
    may_resolve: bool = False,
) -> None:
    number = fix.pull.number
    found = findings_for(scene, case, reading, number, line)
    request, known = found.request, fix.attempts.get(line.branch)
    if not request or found.fix_gone or (known and known.error):
        return
    holds = any(landing.stands for landing in found.landings)
    own = None if holds else case.own_carrier(number, line)
    others = partial(siblings.siblings_of, sources, scene, case, reading, fix.pull, line)
    is_behind = partial(siblings.is_behind, sources, scene, fix.pull, request)
    lookalike = None
    try:
        own = own if own and (request.refresh or is_behind(own, others())) else None
        if not (own or needs_new_pr(found)):
            return
        gone = request.insist or bool(case.landings.get((number, line.branch)))
        lookalike = None if own or request.insist else case.lookalike(number, line)
        protections.before_pushing(sources, scene, line)
        attempt = attempts.try_on(
            sources, scene, fix.pull, line, request, gone, others(), may_resolve and not own
        )
        attempt = heads.aimed(sources, scene, case, fix, line, attempt, own)
    except ServicingError as error:  # one line's trouble never stops another
        attempt = Attempt(error=str(error))
    fix.attempts[line.branch] = replace(attempt, lookalike=lookalike)


def _follow_references(sources: Sources, scene: Scene, case: Case, reading: Reading) -> None:
    for thread in (*case.fixes.values(), *case.carriers.values(), *case.strays.values()):
        number = thread.pull.number
        if other := reading.remarks[number].follow_up:
            thread.follow_up = companions.link(sources, scene, number, other)[0]
    for number, carrier in case.carriers.items():
        if not (carrier.finished or carrier.tag or carrier.housekeeping):
            numbers = (number, *carrier.sources)
            needs = dict.fromkeys(need for n in numbers for need in reading.remarks[n].needs)
            carrier.companions = tuple(
                companions.companion(sources, scene, numbers, need, carrier.line.version)
                for need in needs
            )
