"""Gathers the facts of one case, in the order in which they depend on each other."""

from bot.loop.observe import approvals, attempts, carriers, companions, landings, links, watching
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.case import Carrier, Case, Fix, Thread
from bot.rules import requests
from bot.rules.reading import Reading, read
from bot.rules.scene import Scene


def observe_case(
    sources: Sources, scene: Scene, numbers: list[int], locate: bool = False
) -> tuple[Case, Reading]:
    """With `locate`, every line is searched for the fixes, as `/backport status` does."""
    case = Case()
    for number in numbers:
        _add(sources, scene, case, number)
    for carrier in case.carriers.values():
        carrier.sources = tuple(number for number in carrier.sources if number in case.fixes)
        carriers.inspect(sources, scene, carrier)
        approvals.recall(sources, scene, case, carrier)
    for thread in case.threads:
        approvals.look_up_rights(sources, scene, thread)
    reading = read(scene, case)
    case.disowned = requests.disowned(case, reading.ledgers, reading.directives)
    for number, carrier in case.carriers.items():
        approvals.gather_proof(sources, scene, carrier, reading.directives[number])
        carriers.compare_with_original(sources, scene, case, carrier, reading.ledgers)
    locate = locate or any(reply.reason == "status" for reply in reading.replies)
    for fix in case.fixes.values():
        _observe_fix(sources, scene, case, reading, fix, locate)
    _follow_references(sources, scene, case, reading)
    return case, reading


def _add(sources: Sources, scene: Scene, case: Case, number: int) -> None:
    tracked = sources.tracked[number]
    pull = tracked.pull
    tracked.said |= markers.notices_of(pull, scene.me)
    tracked.muted &= pull.locked
    ledger = tracked.ledger or markers.ledger_of(pull, scene.me)
    common = (pull, ledger, tracked.said, tracked.rights, tracked.muted)
    if line := scene.line_of(pull):
        housekeeping = links.is_housekeeping(scene, pull)
        case.carriers[number] = Carrier(
            *common,
            line=line,
            sources=tracked.sources,
            housekeeping=housekeeping,
            by_bot=scene.is_me(pull.author),
        )
    elif scene.is_fix(pull):
        case.fixes[number] = Fix(*common)
    else:
        case.strays[number] = Thread(*common)


def _observe_fix(
    sources: Sources, scene: Scene, case: Case, reading: Reading, fix: Fix, locate: bool
) -> None:
    pull = fix.pull
    watching.nominate(sources, scene, case, fix, reading)
    ledger = reading.ledgers[pull.number]
    carrying = (carrier for carrier in case.carriers.values() if pull.number in carrier.sources)
    if ledger.requests or any(
        not (carrier.finished or carrier.landing.tag) for carrier in carrying
    ):
        fix.reverted_by = landings.reverted_on_mainline(sources, scene, pull)
    attempts.try_requests(sources, scene, case, fix, ledger)
    attempts.look_on_newer_lines(sources, scene, case, fix)
    if pull.merge_commit and (locate or (scene.config.tell_issues and pull.issues)):
        fix.released = landings.on_mainline(sources, scene, pull)
    for line in scene.lines if locate and pull.merge_commit else ():
        if line.target in scene.branches and not case.live_carrier(pull.number, line):
            fix.located[line.branch] = attempts.locate(sources, scene, pull, line)
    for issue in pull.issues if scene.config.tell_issues else ():
        if issue.repo == scene.repo.name:
            fix.said |= markers.notices_in(issue.comments, scene.me)


def _follow_references(sources: Sources, scene: Scene, case: Case, reading: Reading) -> None:
    for thread in case.threads:
        number = thread.pull.number
        if other := reading.remarks[number].follow_up:
            thread.follow_up = companions.link(sources, scene, number, other)[0]
    for number, carrier in case.carriers.items():
        if not (carrier.finished or carrier.landing.tag or carrier.housekeeping):
            numbers = (number, *carrier.sources)
            needs = dict.fromkeys(need for n in numbers for need in reading.remarks[n].needs)
            carrier.companions = tuple(
                companions.companion(sources, scene, numbers, need, carrier.line.version)
                for need in needs
            )
