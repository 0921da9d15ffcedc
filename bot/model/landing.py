"""A fix's arrivals on a line, and what became of each."""

from dataclasses import dataclass
from datetime import datetime

from bot.model.change import Evidence


@dataclass(frozen=True)
class Tag:
    name: str
    commit: str
    at: datetime  # a lightweight tag has no date of its own, so this is its commit's
    annotated: bool = False
    earlier: tuple[datetime, ...] = ()  # the dates of the line's last few tags before it


@dataclass(frozen=True)
class Revert:
    commit: str
    at: datetime
    is_commit: bool = True  # not if the landing vanished; then these are the landing's own


@dataclass(frozen=True)
class Landing:
    commit: str  # the last of those that brought the fix
    at: datetime
    pr: int | None = None  # its carrier
    evidence: Evidence | None = None  # None if there is only the carrier's word
    inherited: bool = False  # the line was cut with the fix in it
    on_target: bool = True  # not if it went straight to the shipping branch, past staging
    tag: Tag | None = None  # the first that holds it
    revert: Revert | None = None
    still_ships: bool = False  # reverted on staging, but not on the shipping branch
    staged: bool = False  # not on the shipping branch yet
    promoted_at: datetime | None = None

    @property
    def is_settled(self) -> bool:
        """Only a new commit can change what became of it, and no tag can."""
        return self.tag is not None and not self.staged

    @property
    def stands(self) -> bool:
        return self.revert is None
