"""Reminders before code complete, word of a miss after it, and word that a slip has undone one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.config.schema import Line
from bot.loop.plan.news import News, is_as_upgraded
from bot.loop.plan.result import Voice
from bot.model.backport import UNFINISHED, Row
from bot.model.case import Thread
from bot.rules import schedule
from bot.rules.schedule import Placement


@dataclass(frozen=True)
class Chased:
    row: Row
    line: Line
    placement: Placement
    not_before: datetime | None  # a reminder that fell due earlier is not sent
    holders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by kind of blocker

    def reminder(
        self, now: datetime, said: Mapping[str, datetime], subject: str = "reminder"
    ) -> str | None:
        release = self.placement.release
        if not (release and self.row.state in UNFINISHED):
            return None
        return schedule.reminder_due(self.line, release, now, self.not_before, said, subject)


def chase(
    voice: Voice, thread: Thread, chased: Sequence[Chased], fixes: Sequence[Thread] = ()
) -> Iterator[News]:
    """For a fix, `chased` has each line on which it is stuck."""
    scene = voice.scene
    # A miss that was told on the fix is not told again on the PR that opens later.
    told = {key: at for one in (*fixes, thread) for key, at in one.said.items()}
    for one in (one for one in chased if one.row.state != "shipped"):
        row, reminder = one.row, one.reminder(scene.now, thread.said)
        if keys := schedule.misses_undone(one.line, one.placement, told):
            text = voice.say("back_in.md", backport=row, reminded=bool(reminder))
            yield News(keys) if is_as_upgraded(scene, thread) else News(keys, text, (row.owner,))
        if key := schedule.miss_untold(scene, one.line, one.placement, told):
            yield News((key,), voice.say("missed.md", backports=[row]), (row.owner,))
        if reminder:
            text = voice.say("reminder.md", backports=[row], holders=one.holders)
            holders = (who for people in one.holders.values() for who in people)
            yield News((reminder,), text, (row.owner, *holders))
