"""Reminders before code complete, and word of a miss after it."""

from collections.abc import Sequence
from datetime import datetime

from bot.config.schema import Line
from bot.loop.plan.result import Plan, Voice
from bot.model.backport import UNFINISHED, Row
from bot.model.case import Thread
from bot.rules import schedule
from bot.rules.schedule import Placement

# A backport, its line and place in the calendar, and the instant before which nothing is due.
Chased = tuple[Row, Line, Placement, datetime | None]


def chase(
    plan: Plan, voice: Voice, thread: Thread, chased: list[Chased], fixes: Sequence[Thread] = ()
) -> None:
    """A fix that is stuck on several lines gets one comment for all of them."""
    scene, number = voice.scene, thread.pull.number
    # A miss that was told on the fix is not told again on the PR that opens later.
    told = {key: at for one in (*fixes, thread) for key, at in one.said.items()}
    misses: dict[str, Row] = {}
    reminders: dict[str, Row] = {}
    for backport, line, placement, not_before in chased:
        if backport.state != "shipped" and (
            key := schedule.miss_untold(scene, line, placement, told)
        ):
            misses[key] = backport
        if backport.state in UNFINISHED and placement.release:
            key = schedule.reminder_due(line, placement.release, scene.now, not_before, thread.said)
            if key:
                reminders[key] = backport
    for purpose, due in (("missed", misses), ("reminder", reminders)):
        if due:
            notice = voice.notice(number, list(due), f"{purpose}.md", backports=list(due.values()))
            plan.do(purpose, number, notice)
