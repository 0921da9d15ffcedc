"""Puts all that a PR's people have yet to hear into one comment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.loop.plan.result import Voice, signed
from bot.model import markers
from bot.model.actions import Action, Comment
from bot.model.case import Fix, Thread
from bot.rules.people import persons
from bot.rules.reading import Reading
from bot.rules.scene import Scene


@dataclass(frozen=True)
class News:
    """Something to say once. With no text it is only recorded, since other words cover it."""

    keys: tuple[str, ...]
    text: str = ""
    people: tuple[str, ...] = ()  # whom it mentions
    in_summary: bool = True  # a first summary says as much, and notifies by itself


def is_as_upgraded(scene: Scene, thread: Thread) -> bool:
    """Release 0.1.0 wrote its summary, and nobody has since worked on what blocked it.

    That release kept fewer records, so what looks untold may have been so for weeks.
    """
    summary = markers.summary_of(thread.pull, scene.me)
    if not summary or thread.ledger.told is not None:
        return False
    acts = (event for event in thread.pull.timeline if not scene.is_me(event.actor))
    has_moved = any(event.at > (summary.edited_at or summary.at) for event in acts)
    return not (has_moved and summary.text.startswith("### Not ready to merge"))


def tell(
    voice: Voice,
    thread: Thread,
    reading: Reading,
    notices: Sequence[Comment],
    news: Sequence[News],
    summary: str,
    create: bool,
) -> list[Action]:
    """The notices and the news, and then the summary, which records what no notice does."""
    scene, number = voice.scene, thread.pull.number
    ledger = reading.ledgers[number]
    elsewhere = [notice for notice in notices if notice.number != number]
    replies = [News(*markers.read_notice(n.text)) for n in notices if n.number == number]
    is_first = create and not markers.summary_of(thread.pull, scene.me)
    if is_first and replies and isinstance(thread, Fix):  # a command has caused both
        summary = markers.as_opening("\n\n".join(reply.text for reply in replies)) + summary
        news, replies = [*replies, *news], []
    spoken = [item for item in news if item.text and not (is_first and item.in_summary)]
    if replies or spoken:
        spoken += [item for item in news if not item.text]
    rest = [item for item in news if item not in spoken]
    told = dict.fromkeys([*(ledger.told or ()), *(key for item in rest for key in item.keys)])
    called = persons(scene, [*ledger.called, *(who for item in rest for who in item.people)])
    ledger = replace(ledger, told=tuple(told), called=called)
    if called:
        summary += "\n\n" + voice.say("called.md", people=called)
    reading = replace(reading, ledgers=reading.ledgers | {number: ledger})
    said = [*replies, *spoken]
    return [*elsewhere, *_as_one(number, said), *voice.summary(thread, reading, summary, create)]


def _as_one(number: int, said: Sequence[News]) -> list[Comment]:
    keys = tuple(key for item in said for key in item.keys)
    text = "\n\n".join(item.text for item in said if item.text)
    return [Comment(number, signed(text, markers.notice_marker(keys)))] if said else []
