"""What the bot knows of a PR before GitHub's reads show it."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.model.pull import Check, Event


@dataclass(frozen=True)
class Echo:
    """One accepted write. With no details, it only says that the PR changed at that time."""

    number: int
    at: datetime  # by GitHub's clock
    event: Event | None = None  # a comment as it now stands, or what the timeline gains
    fields: dict[str, str] = field(default_factory=dict)  # new values of the Pull's own
    assignee: str | None = None
    status: Check | None = None
    replaced: Check | None = None  # by that status
    head: str | None = None  # it holds only while this is the PR's head
    stage: str | None = None  # that the write moved it on from; empty if the write opened it
    holds: tuple[int | None, ...] = ()  # the PRs whose tasks wait until a read shows it
