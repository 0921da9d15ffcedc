"""What a backport inherits from its fixes: urgency, notes, companions and warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.loop.plan.result import Voice
from bot.model.backport import UNFINISHED, Moment, Row
from bot.model.case import Carrier, Fix, Thread
from bot.rules import notes, remarks
from bot.rules.reading import Reading


def with_details(
    voice: Voice,
    reading: Reading,
    backport: Row,
    fixes: Sequence[Fix],
    carrier: Carrier | None = None,
) -> Row:
    scene = voice.scene
    threads: list[Thread] = [*filter(None, [carrier]), *fixes]
    said = [reading.remarks[thread.pull.number] for thread in threads]
    pulls = [thread.pull for thread in threads]
    return replace(
        backport,
        fix_titles={fix.pull.number: fix.pull.title for fix in fixes},
        release_blocker=any(
            remarks.is_blocker(scene, *pair) for pair in zip(threads, said, strict=True)
        ),
        follow_up=next((thread.follow_up for thread in threads if thread.follow_up), None),
        companions=tuple(companion.link for companion in carrier.companions) if carrier else (),
        warnings=tuple(_warnings(voice, backport, fixes, carrier)),
        verified_by=next((remark.verified.by for remark in said if remark.verified), None),
        release_note=notes.release_note(pulls),
        tracker_ids=notes.tracker_ids(scene.config.tracker_ids, pulls),
    )


def verifications(reading: Reading, backport: Row) -> Iterator[Moment]:
    for number in (*filter(None, [backport.pr]), *backport.sources):
        if order := reading.remarks[number].verified:
            yield Moment(
                number, backport.line, "verified", order.at, order.by, order.command.argument
            )


def _warnings(
    voice: Voice, backport: Row, fixes: Sequence[Fix], carrier: Carrier | None
) -> Iterator[str]:
    """What is wrong without being a blocker, or after it is too late to block."""

    def warning(kind: str, **values: object) -> str:
        return " ".join(voice.say("warning.md", kind=kind, backport=backport, **values).split())

    for thread in (*fixes, carrier) if backport.state in UNFINISHED else ():
        if thread and thread.muted:
            yield warning("muted", number=thread.pull.number)
    if not carrier:
        return
    if carrier.landing.still_ships:
        yield warning("still-ships")
    merged = backport.state == "merged"
    for fix in fixes:
        if fix.reverted_by and merged:
            yield warning("fix-reverted", fix=fix.pull.number, commit=fix.reverted_by)
    for companion in carrier.companions:
        link, release = companion.link, backport.release
        if link.release and release and link.release != release.id:
            yield warning("other-release", link=link)
        if companion.off_line:
            yield warning("off-line", link=link)
        if merged and link.state != "merged":
            yield warning("alone", link=link)
        elif companion.mutual and link.state == "open":
            yield warning("mutual", link=link)
