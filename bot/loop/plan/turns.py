"""Tells whoever acts next on a PR to a line: its owner, its reviewers or the approvers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.loop.plan.backports import Backports
from bot.loop.plan.deadlines import Chased, chase
from bot.loop.plan.news import News, is_as_upgraded
from bot.loop.plan.result import Voice
from bot.model import markers
from bot.model.backport import Row
from bot.model.blockers import APPROVERS
from bot.model.case import Carrier
from bot.rules import people, readiness

_LEFT_TO_A_PERSON = ("adapted", "never-open", "unvouched")  # of the bot's reasons not to merge


@dataclass(frozen=True)
class Waiting:
    """A PR that the approvers hold up while a reminder is due."""

    carrier: Carrier
    row: Row
    key: str
    is_news: bool


def approvers_queue(cases: Iterable[Backports]) -> dict[int, Waiting]:
    """The first that is news gets the one message, which lists the others.

    Each of those then records it too, because that first PR may merge and sleep.
    """
    found = [(backports, c) for backports in cases for c in backports.rows.case.carriers.values()]
    said: dict[str, datetime] = {key: at for _, c in found for key, at in c.said.items()}
    queue = []
    for backports, carrier in found:
        scene, subject = backports.rows.scene, f"queue:{carrier.pull.number}"
        one = _chased(backports, carrier) if carrier.approvers and not carrier.muted else None
        is_theirs = one and any(b.who == APPROVERS and not b.person for b in one.row.blockers)
        if one and is_theirs and (key := one.reminder(scene.now, carrier.said, subject)):
            is_old = is_as_upgraded(scene, carrier) and not one.reminder(scene.now, carrier.said)
            is_news = bool(one.reminder(scene.now, said, subject)) and not is_old
            is_silent = not markers.summary_of(carrier.pull, scene.me)
            queue.append((is_silent, carrier.pull.number, Waiting(carrier, one.row, key, is_news)))
    return {number: waiting for _, number, waiting in sorted(queue, key=lambda item: item[:2])}


def news_of(backports: Backports, carrier: Carrier, queue: dict[int, Waiting]) -> list[News]:
    rows, one = backports.rows, _chased(backports, carrier)
    if not one:
        return []
    fixes = [rows.case.fixes[fix] for fix in carrier.sources]
    return [
        *chase(rows.voice, carrier, [one], fixes),
        *_readiness(backports, carrier, one),
        *_for_approvers(rows.voice, carrier, queue),
    ]


def _chased(backports: Backports, carrier: Carrier) -> Chased | None:
    rows, pull = backports.rows, carrier.pull
    scene = rows.scene
    if carrier.housekeeping or (pull.draft and not readiness.is_adapted_draft(scene, pull)):
        return None
    row = backports.by_carrier[pull.number][0]
    if row.state == "dropped":
        return None
    fixes = [rows.case.fixes[fix].pull for fix in carrier.subjects]
    return Chased(
        row,
        carrier.line,
        rows.placement_of(carrier, row.sources),
        not_before=None if pull.updated_at >= scene.quiet_before else scene.since,
        holders=people.holders(scene, carrier, row, fixes),
    )


def _readiness(backports: Backports, carrier: Carrier, one: Chased) -> Iterator[News]:
    """Once for each head."""
    rows, pull, row = backports.rows, carrier.pull, one.row
    scene, key = rows.scene, f"ready:{pull.head[:12]}"
    is_lively = pull.updated_at >= scene.quiet_before
    if row.state != "ready" or pull.queued or key in carrier.said or not is_lively:
        return
    intent = rows.intent_of(carrier)
    bot_will = intent.method and intent.restraint not in _LEFT_TO_A_PERSON
    if bot_will or intent.restraint == "unwanted":
        return
    if one.reminder(scene.now, carrier.said) or is_as_upgraded(scene, carrier):
        yield News((key,))
    elif people.persons(scene, [row.owner]):
        yield News((key,), rows.voice.say("ready.md", backport=row), (row.owner,))


def _for_approvers(voice: Voice, carrier: Carrier, queue: dict[int, Waiting]) -> Iterator[News]:
    own, untold = queue.get(carrier.pull.number), [w for w in queue.values() if w.is_news]
    if own and not own.is_news:
        yield News((own.key,))
    elif own and own is untold[0]:
        rows = sorted((waiting.row for waiting in untold), key=lambda row: row.number)
        text = voice.say("approvers.md", approvers=carrier.approvers, backports=rows)
        yield News(tuple(w.key for w in untold), text, carrier.approvers, len(untold) == 1)
