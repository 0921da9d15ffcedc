"""Gathers the facts of one case, in the order in which they depend on each other."""

from bot import markers
from bot.case import Case, Fix, Port, Thread
from bot.observe import approvals, attempts, companions, landings, links, ports, watching
from bot.observe.sources import Sources
from bot.rules import requests
from bot.rules.reading import Reading, read
from bot.scene import Scene


def observe_case(
    sources: Sources, scene: Scene, numbers: list[int], locate: bool = False
) -> tuple[Case, Reading]:
    """With `locate`, every line is searched for the fixes, as `/backport status` does."""
    case = Case()
    for number in numbers:
        _add(sources, scene, case, number)
    for port in case.ports.values():
        port.sources = tuple(number for number in port.sources if number in case.fixes)
        ports.inspect(sources, scene, port)
        approvals.recall(sources, scene, case, port)
    for thread in case.threads:
        approvals.look_up_rights(sources, scene, thread)
    reading = read(scene, case)
    case.disowned = requests.disowned(case, reading.ledgers, reading.directives)
    for number, port in case.ports.items():
        approvals.gather_proof(sources, scene, port, reading.directives[number])
        ports.compare_with_original(sources, scene, case, port, reading.ledgers)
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
        case.ports[number] = Port(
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
    carriers = (port for port in case.ports.values() if pull.number in port.sources)
    if ledger.requests or any(not (port.finished or port.landing.tag) for port in carriers):
        fix.reverted_by = landings.reverted_on_mainline(sources, scene, pull)
    attempts.try_requests(sources, scene, case, fix, ledger)
    attempts.look_on_newer_lines(sources, scene, case, fix)
    if pull.merge_commit and (locate or (scene.config.tell_issues and pull.issues)):
        fix.released = landings.on_mainline(sources, scene, pull)
    for line in scene.lines if locate and pull.merge_commit else ():
        if line.target in scene.branches and not case.live_port(pull.number, line):
            fix.located[line.branch] = attempts.locate(sources, scene, pull, line)
    for issue in pull.issues if scene.config.tell_issues else ():
        if issue.repo == scene.repo.name:
            fix.said |= markers.notices_in(issue.comments, scene.me)


def _follow_references(sources: Sources, scene: Scene, case: Case, reading: Reading) -> None:
    for thread in case.threads:
        number = thread.pull.number
        if other := reading.remarks[number].follow_up:
            thread.follow_up = companions.link(sources, scene, number, other)[0]
    for number, port in case.ports.items():
        if not (port.finished or port.landing.tag or port.housekeeping):
            numbers = (number, *port.sources)
            needs = dict.fromkeys(need for n in numbers for need in reading.remarks[n].needs)
            port.companions = tuple(
                companions.companion(sources, scene, numbers, need, port.line.version)
                for need in needs
            )
