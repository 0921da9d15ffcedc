"""What a row inherits from its fixes: urgency, notes, companions and warnings."""

from collections.abc import Iterator
from dataclasses import replace

from bot.loop.plan.result import Voice
from bot.model.backport import UNFINISHED, Moment, Row
from bot.model.case import Carrier, Case, Thread
from bot.model.landing import Landing
from bot.model.reasons import Doubt, Reason
from bot.rules import notes, remarks
from bot.rules.findings import landed_on_target
from bot.rules.nominations import is_security_fix
from bot.rules.orders import Order
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def with_details(
    voice: Voice,
    case: Case,
    reading: Reading,
    row: Row,
    landing: Landing | None = None,
    carrier: Carrier | None = None,
) -> Row:
    scene = voice.scene
    fixes = [case.fixes.get(number) or case.carriers[number] for number in row.sources]
    threads: list[Thread] = [*filter(None, [carrier]), *fixes]
    said = [reading.remarks[thread.pull.number] for thread in threads]
    pulls = [thread.pull for thread in threads]
    brought = carrier.brought if carrier else ()
    asked = [reading.ledgers[number].requests.get(row.line) for number in row.sources]
    verified = (remark.verified for remark in said if remark.verified)
    # A reason is spelt like the blocker that came before it, so one waiver covers both.
    waived = {*map(str, reading.directives[carrier.pull.number].waivers)} if carrier else ()
    warnings = [
        (doubt, text)
        for doubt, kind, values in _warnings(scene, case, reading, row, threads, landing, carrier)
        if (text := " ".join(voice.say("warning.md", kind=kind, backport=row, **values).split()))
    ]
    return replace(
        row,
        commit=landing.commit if landing else None,
        staged=bool(landing and landing.staged and landing.stands),
        security=any(is_security_fix(scene, case, n) for n in row.sources or (row.number,)),
        cancelled=bool(asked) and all(request and request.cancelled for request in asked),
        fix_titles={fix.pull.number: fix.pull.title for fix in fixes},
        release_blocker=any(
            remarks.is_blocker(scene, *pair) for pair in zip(threads, said, strict=True)
        ),
        follow_up=next((thread.follow_up for thread in threads if thread.follow_up), None),
        companions=tuple(companion.link for companion in carrier.companions) if carrier else (),
        warnings=tuple(text for _, text in warnings),
        doubts=tuple(replace(d, text=text) for d, text in warnings if d and d.reason not in waived),
        verified_by=next((order.by for order in verified if not _lapsed(case, row, order)), None),
        release_note=notes.release_note(pulls),
        brought=brought,
        tracker_ids=notes.ids_in(scene.config.tracker_ids, brought, ())
        or notes.tracker_ids(scene.config.tracker_ids, pulls),
        known_as=(
            *dict.fromkeys(name for pull in pulls for name in pull.known_as),
            *(f"{scene.repo.name}#{number}" for number in _closed_before(case, row)),
        ),
    )


def verifications(reading: Reading, row: Row) -> Iterator[Moment]:
    for number in (*filter(None, [row.pr]), *row.sources):
        if order := reading.remarks[number].verified:
            yield Moment(number, row.line, "verified", order.at, order.by, order.command.argument)


def _closed_before(case: Case, row: Row) -> Iterator[int]:
    """Such a PR has no row once another has taken its place."""
    for number, other in case.carriers.items():
        is_alike = other.line.branch == row.line and set(other.sources) & set(row.sources)
        if is_alike and other.pull.state != "open" and number != row.pr:
            yield number


def _lapsed(case: Case, row: Row, verification: Order) -> bool:
    """It was of what has been reverted since, and says nothing of a later landing."""
    landings = (one for fix in row.sources for one in case.landings.get((fix, row.line), ()))
    reverts = (landing.revert for landing in landings if landing.revert)
    return bool(row.reverted_by) or any(verification.at <= revert.at for revert in reverts)


def _revert_elsewhere(scene: Scene, case: Case, row: Row, number: int) -> dict[str, str] | None:
    """Where the fix began or, if that was a line, on the default branch."""
    fix, mainline = case.fixes.get(number), scene.repo.default_branch
    if fix and fix.reverted_by and row.sources:
        return {"base": fix.pull.base, "commit": fix.reverted_by}
    commit = _last_revert(case, number, mainline)
    return {"base": mainline, "commit": commit} if commit else None


def _reverts_on_other_lines(scene: Scene, case: Case, row: Row) -> Iterator[dict[str, object]]:
    """What broke there may be in this PR too, above all if it was resolved in the same way."""
    for fix in (fix for fix in row.sources if not is_security_fix(scene, case, fix)):
        for line in scene.lines:
            is_other = line.branch != row.line and not case.began_on(fix, line)
            if is_other and (commit := _last_revert(case, fix, line.branch)):
                yield {"fix": fix, "base": line.version, "commit": commit}


def _last_revert(case: Case, fix: int, line: str) -> str | None:
    """None while any landing stands."""
    reverts = [landing.revert for landing in case.landings.get((fix, line), ())]
    last = reverts[-1] if reverts and all(reverts) else None
    return last.commit if last and last.is_commit else None


def _warnings(
    scene: Scene,
    case: Case,
    reading: Reading,
    row: Row,
    threads: list[Thread],
    landing: Landing | None,
    carrier: Carrier | None,
) -> Iterator[tuple[Doubt | None, str, dict[str, object]]]:
    """What is wrong without being a blocker, or after it is too late to block.

    Each has the doubt that it raises about a release, if any, and its wording's values.
    """
    merged, unfinished = row.state == "merged", row.state in UNFINISHED
    for thread in threads:
        if thread.muted and unfinished:
            yield None, "muted", {"number": thread.pull.number}
    if landing and landing.still_ships:
        yield None if landing.tag else Doubt(Reason.STILL_SHIPS), "still-ships", {}
    for number in (row.sources or (row.number,)) if merged else ():
        if revert := _revert_elsewhere(scene, case, row, number):
            yield Doubt(Reason.FIX_REVERTED, fix=number), "fix-reverted", {"fix": number, **revert}
    if not carrier:
        return
    to_target = unfinished and row.branch == carrier.line.target
    if to_target and landed_on_target(case, reading, row.sources, carrier.line):
        yield None, "landed", {}
    for revert_there in _reverts_on_other_lines(scene, case, row) if unfinished else ():
        yield None, "line-reverted", revert_there
    if (merged or unfinished) and not reading.directives[carrier.pull.number].pin:
        for number in _closed_before(case, row):
            pin = reading.directives[number].pin
            is_live = pin and pin.is_exception and not pin.release.is_out(scene.now)
            if pin and is_live and pin.release != row.release and case.carriers[number].finished:
                doubt = Doubt(Reason.NAMED, hotfix=pin.hotfix.id) if pin.hotfix else None
                yield doubt, "exception-left", {"number": number, "release": pin.release}
    missing = Doubt(Reason.COMPANION) if merged else None
    for companion in carrier.companions:
        link, release = companion.link, row.release
        is_alone = merged and link.state != "merged"
        if link.release and release and link.release != release.id:
            is_late = not is_alone and companion.ships and companion.ships > release.release_date
            yield missing if is_late else None, "other-release", {"link": link}
        if companion.off_line:
            yield missing, "off-line", {"link": link}
        if is_alone:
            yield missing, "alone", {"link": link}
        elif companion.mutual and link.state == "open":
            yield None, "mutual", {"link": link}
