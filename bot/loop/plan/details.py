"""What a row inherits from its fixes: urgency, notes, companions and warnings."""

from collections.abc import Iterator
from dataclasses import replace

from bot.loop.plan.result import Voice
from bot.model.backport import UNFINISHED, Moment, Row
from bot.model.case import Carrier, Case, Thread
from bot.model.landing import Landing
from bot.rules import notes, remarks
from bot.rules.findings import landed_on_target
from bot.rules.orders import Order
from bot.rules.reading import Reading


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
    verified = (remark.verified for remark in said if remark.verified)
    return replace(
        row,
        fix_titles={fix.pull.number: fix.pull.title for fix in fixes},
        release_blocker=any(
            remarks.is_blocker(scene, *pair) for pair in zip(threads, said, strict=True)
        ),
        follow_up=next((thread.follow_up for thread in threads if thread.follow_up), None),
        companions=tuple(companion.link for companion in carrier.companions) if carrier else (),
        warnings=tuple(
            filter(None, _warnings(voice, case, reading, row, threads, landing, carrier))
        ),
        verified_by=next((order.by for order in verified if not _lapsed(case, row, order)), None),
        release_note=notes.release_note(pulls),
        tracker_ids=notes.tracker_ids(scene.config.tracker_ids, pulls),
    )


def verifications(reading: Reading, row: Row) -> Iterator[Moment]:
    for number in (*filter(None, [row.pr]), *row.sources):
        if order := reading.remarks[number].verified:
            yield Moment(number, row.line, "verified", order.at, order.by, order.command.argument)


def _lapsed(case: Case, row: Row, verification: Order) -> bool:
    """It was of what has been reverted since, and says nothing of a later landing."""
    landings = (one for fix in row.sources for one in case.landings.get((fix, row.line), ()))
    reverts = (landing.revert for landing in landings if landing.revert)
    return bool(row.reverted_by) or any(verification.at <= revert.at for revert in reverts)


def _warnings(
    voice: Voice,
    case: Case,
    reading: Reading,
    row: Row,
    threads: list[Thread],
    landing: Landing | None,
    carrier: Carrier | None,
) -> Iterator[str]:
    """What is wrong without being a blocker, or after it is too late to block."""

    def warning(kind: str, **values: object) -> str:
        return " ".join(voice.say("warning.md", kind=kind, backport=row, **values).split())

    merged, unfinished = row.state == "merged", row.state in UNFINISHED
    for thread in threads:
        if thread.muted and unfinished:
            yield warning("muted", number=thread.pull.number)
    if landing and landing.still_ships:
        yield warning("still-ships")
    for number in row.sources:
        if merged and number in case.fixes and (commit := case.fixes[number].reverted_by):
            yield warning("fix-reverted", fix=number, commit=commit)
    if not carrier:
        return
    to_target = unfinished and row.branch == carrier.line.target
    if to_target and landed_on_target(case, reading, row.sources, carrier.line):
        yield warning("landed")
    for companion in carrier.companions:
        link, release = companion.link, row.release
        if link.release and release and link.release != release.id:
            yield warning("other-release", link=link)
        if companion.off_line:
            yield warning("off-line", link=link)
        if merged and link.state != "merged":
            yield warning("alone", link=link)
        elif companion.mutual and link.state == "open":
            yield warning("mutual", link=link)
