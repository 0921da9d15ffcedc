"""Gathers the facts of one case. What git is asked depends on what the rules make of the orders."""

from dataclasses import replace

from bot.base.errors import ServicingError
from bot.loop.observe import (
    approvals,
    attempts,
    carriers,
    companions,
    heads,
    landings,
    links,
    merges,
    protections,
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
        if sources.tracked[number].named or any(
            number in c.sources for c in case.carriers.values()
        ):
            landings.follow(sources, scene, case, fix)
    for thread in case.threads:
        approvals.look_up_rights(sources, scene, thread)

    reading = read(scene, case)
    for number, carrier in case.carriers.items():
        approvals.gather_proof(sources, scene, carrier, reading.directives[number])
        merges.gather(sources, scene, carrier, reading.directives[number])
        carrier.comparison = carriers.compare_with_original(
            sources, scene, case, carrier, reading.ledgers
        )
    locate = locate or any(reply.reason == "status" for reply in reading.replies)
    for fix in case.fixes.values():
        _gather_fix(sources, scene, case, reading, fix, locate)
    _follow_references(sources, scene, case, reading)
    return case, reading


def _add(sources: Sources, scene: Scene, case: Case, number: int) -> None:
    if reason := sources.state.unreadable.get(number):
        raise ServicingError(f"#{number}: {reason}")
    tracked = sources.tracked[number]
    pull = tracked.pull
    tracked.said |= markers.notices_of(pull, scene.me)
    tracked.muted &= pull.locked
    ledger = tracked.ledger or markers.ledger_of(pull, scene.me)
    common = (pull, ledger, tracked.said, tracked.rights, tracked.muted)
    if line := scene.line_of(pull):
        case.carriers[number] = Carrier(
            *common,
            line=line,
            sources=tracked.sources,
            housekeeping=links.is_housekeeping(scene, pull),
            by_bot=scene.is_me(pull.author),
        )
    elif scene.is_fix(pull):
        case.fixes[number] = Fix(*common)
    else:
        case.strays[number] = Thread(*common)


def _gather_fix(
    sources: Sources, scene: Scene, case: Case, reading: Reading, fix: Fix, locate: bool
) -> None:
    pull, number = fix.pull, fix.pull.number
    candidates = {}
    if nominations.may_suggest(scene, pull):
        matches = watching.look(sources, scene, fix)
        candidates = nominations.nominate(scene, case, fix, reading.ledgers[number], matches)
    of_interest = fix.followed or bool(reading.ledgers[number].requests or candidates)
    if not fix.followed and (of_interest or locate):
        landings.follow(sources, scene, case, fix)
        fix.followed = of_interest
    if of_interest:
        fix.reverted_by = landings.reverted_on_mainline(sources, scene, pull)
    for line in scene.lines:
        if line.branch in candidates and nominations.is_open_question(case, fix, line):
            fix.attempts[line.branch] = attempts.try_on(sources, scene, pull, line)
    fix.nominations, asked = nominations.settle(scene, fix, candidates, sources.automatic)
    ledger = reading.ledgers[number]
    reading.ledgers[number] = replace(ledger, requests=ledger.requests | asked)
    _try_requests(sources, scene, case, reading, fix)
    for line in readiness.newer_lines_without(scene, case, fix):
        reverted = case.landings.get((number, line.branch))
        fix.presence[line.branch] = (
            None if reverted else attempts.presence(sources, scene, pull, line)
        )
    tells_issues = scene.config.tell_issues and bool(pull.issues)
    if pull.merge_commit and (locate or tells_issues):
        fix.released = landings.on_mainline(sources, scene, pull)
    if tells_issues:
        for issue in pull.issues:
            if issue.repo == scene.repo.name:
                fix.said |= markers.notices_in(issue.comments, scene.me)


def _try_requests(sources: Sources, scene: Scene, case: Case, reading: Reading, fix: Fix) -> None:
    number = fix.pull.number
    for line in scene.lines:
        found = findings_for(scene, case, reading, number, line)
        request, known = found.request, fix.attempts.get(line.branch)
        if not request or found.fix_gone or (known and known.error):
            continue
        holds = any(landing.stands for landing in found.landings)
        own = case.own_carrier(number, line) if request.refresh and not holds else None
        if own or needs_new_pr(found):
            gone = request.insist or bool(case.landings.get((number, line.branch)))
            try:
                protections.before_pushing(sources, line)
                attempt = attempts.try_on(sources, scene, fix.pull, line, request, gone)
                attempt = heads.aimed(sources, scene, case, fix, line, attempt, own)
            except ServicingError as error:  # one line's trouble never stops another
                attempt = Attempt(error=str(error))
            fix.attempts[line.branch] = attempt


def _follow_references(sources: Sources, scene: Scene, case: Case, reading: Reading) -> None:
    for thread in case.threads:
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
