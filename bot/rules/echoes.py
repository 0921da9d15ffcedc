"""Lays the bot's recent writes over a PR, since GitHub's reads can lag behind them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from bot.model.actions import Dequeue, SetStatus, Task
from bot.model.echo import Echo
from bot.model.pull import Check, Event, Pull, same_name

LAG = timedelta(minutes=1)  # after this, a read is believed


def unshown(pull: Pull, echoes: Sequence[Echo]) -> list[Echo]:
    """Those that a fresh read lacks, unless somebody may have undone them since."""
    overtaken = all(echo.at < pull.updated_at for echo in echoes)
    # A status moves no date, so no date shows whether a read is older than it.
    return [e for e in echoes if (e.status or not overtaken) and _lacks(pull, e)]


def added(echoes: Sequence[Echo], new: Echo) -> list[Echo]:
    """A later write to the same thing takes the place of an earlier one."""
    return [*(echo for echo in echoes if _subject(echo) != _subject(new)), new]


def overlaid(pull: Pull, echoes: Sequence[Echo]) -> Pull:
    for echo in echoes:
        if _lacks(pull, echo):
            pull = _with(pull, echo)
    return pull


def stage_of(pull: Pull) -> str:
    return f"{pull.state} {pull.head} {'queued' if pull.queued else ''}"


def must_wait(task: Task, echoes: Sequence[Echo]) -> bool:
    """Whether it rests on a read that is known to be behind. What stops a merge never waits."""
    stops = all(
        isinstance(action, Dequeue)
        or (isinstance(action, SetStatus) and action.status.result != "success")
        for action in task.actions
    )
    return not stops and any(task.number in echo.holds for echo in echoes)


def status_named(pull: Pull, name: str) -> Check | None:
    return next((c for c in pull.checks if c.creator and same_name(c.name, name)), None)


def _subject(echo: Echo) -> object:
    event = echo.event
    about = event and (event.id if event.kind == "comment" else event.text.casefold())
    status = echo.status and echo.status.name
    return echo.number, about, sorted(echo.fields), echo.assignee, status, echo.stage


def _lacks(pull: Pull, echo: Echo) -> bool:
    if echo.head not in (None, pull.head):
        return False
    if status := echo.status:
        shown = status_named(pull, status.name)
        ours = shown and same_name(shown.creator or "", status.creator or "")
        return shown != status and bool(ours or shown in (None, echo.replaced))
    if echo.fields:
        return pull.state != "merged" and any(getattr(pull, k) != v for k, v in echo.fields.items())
    if echo.assignee:
        return not any(same_name(login, echo.assignee) for login in pull.assignees)
    if echo.stage is not None:
        return echo.stage == stage_of(pull)
    if not (event := echo.event):
        return pull.updated_at < echo.at
    if event.kind != "comment":
        return pull.has_label(event.text) != (event.kind == "labeled")
    return not any(e.id == event.id and _is_current(e, event) for e in pull.timeline)


def _is_current(shown: Event, written: Event) -> bool:
    later = shown.edited_at and shown.edited_at > (written.edited_at or written.at)
    return bool(later) or shown.text == written.text


def _with(pull: Pull, echo: Echo) -> Pull:
    changes: dict[str, Any] = dict(echo.fields)
    if "head" in changes:
        changes |= {"checks": (), "signed": False}
    if changes.keys() & {"head", "base"}:
        changes["merge_state"] = "unknown"
    if echo.assignee:
        changes["assignees"] = (*pull.assignees, echo.assignee)
    if echo.status:
        old = status_named(pull, echo.status.name)
        changes["checks"] = (*(check for check in pull.checks if check is not old), echo.status)
    if event := echo.event:
        timeline = {e.id: e for e in (*pull.timeline, event)}  # an edit keeps its place
        changes |= {"timeline": tuple(timeline.values()), "stamp": None}
        if event.kind in ("labeled", "unlabeled"):
            others = (label for label in pull.labels if not same_name(label, event.text))
            changes["labels"] = (*others, *[event.text] * (event.kind == "labeled"))
    return replace(pull, **changes)
