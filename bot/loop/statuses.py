"""Posts the gate, within the 1,000 statuses that GitHub takes for one commit and context."""

from contextlib import suppress
from dataclasses import replace

from bot.base.errors import ServicingError
from bot.github.checks import UNREADABLE
from bot.github.transport import GitHubError
from bot.loop.aftermath import Aftermath
from bot.loop.observe.sources import Sources
from bot.model.actions import SetStatus
from bot.model.pull import Check, same_name
from bot.rules.echoes import status_named

MAX_STATUSES = 990  # the count may lag a little
FULL = "GitHub takes no more statuses on this commit, so the gate stays shut; push a new commit"


def shuts_a_gate(sources: Sources, action: SetStatus) -> bool:
    shown = _shown(sources, action)
    may_be_open = not shown or any(
        old and (old.result == "success" or old == UNREADABLE) for old in shown.values()
    )
    return action.status.result != "success" and may_be_open


def post(sources: Sources, action: SetStatus, after: Aftermath) -> None:
    shown, status = _shown(sources, action), action.status
    if any(old and (old.result, old.description) == ("failure", FULL) for old in shown.values()):
        raise ServicingError(FULL)
    is_first = status.result != "success" and bool(shown) and not any(shown.values())
    is_last = not is_first and _count(sources, action) >= MAX_STATUSES - 1
    if is_last:  # with the same link, which holds the record
        status = replace(status, result="failure", description=FULL)
    sources.github.set_status(action.commit, status)
    for number in shown:
        after.set(number, action.commit, status)
    if is_last:
        raise ServicingError(FULL)


def _shown(sources: Sources, action: SetStatus) -> dict[int, Check | None]:
    """The status that each PR with this head has now."""
    pulls = (sources.tracked[n].pull for n in action.numbers if n in sources.tracked)
    return {
        pull.number: status_named(pull, action.status.name)
        or (UNREADABLE if UNREADABLE in pull.checks else None)
        for pull in pulls
        if pull.head == action.commit
    }


def _count(sources: Sources, action: SetStatus) -> int:
    """Asked of GitHub, since others can post there too and a database can be lost."""
    # A gate is shut even if it cannot be counted.
    with suppress(*[GitHubError] * (action.status.result != "success")):
        posted = sources.github.statuses(action.commit)
        return sum(same_name(status.name, action.status.name) for status in posted)
    return 0
