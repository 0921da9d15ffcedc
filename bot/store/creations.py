"""Counts a credential's writes, because GitHub allows 500 content creations an hour.

GitHub does not say which writes create content, so all of them count.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.base.clock import Clock
from bot.base.errors import Postponed
from bot.store.store import Store

# An action begins below the first, and stops at the second, as signing takes a write a file.
# The rest is left for gates that must shut, and for the digest.
ORDINARY, CEILING = 400, 440
MINUTES = 61  # an hour, and the minute that it began in


class Spent(Postponed):
    def __init__(self, until: datetime) -> None:
        super().__init__(
            f"GitHub allows 500 content creations an hour; work resumes at {until:%H:%M} UTC"
        )


@dataclass
class Creations:
    """Kept in the store, so that later runs and other workers count along."""

    store: Store
    quota: str
    clock: Clock
    _urgent: bool = False

    def admit(self, urgent: bool) -> None:
        """Before each action. Raises `Spent` if it must wait."""
        self._urgent = urgent
        self._check(self.store.note(f"creations:{self.quota}"), ORDINARY)

    def count(self) -> None:
        """Before the write, whose answer may be lost."""
        now = self._minute()

        def add(note: str | None) -> str:
            self._check(note, CEILING)
            recent = self._recent(note)
            return json.dumps(recent | {now: recent.get(now, 0) + 1})

        self.store.change_note(f"creations:{self.quota}", add)

    def _check(self, note: str | None, limit: int) -> None:
        recent, total = self._recent(note), 0
        for minute in sorted(recent, reverse=True):
            total += recent[minute]
            if total >= limit and not self._urgent:
                raise Spent(datetime.fromtimestamp(60 * (minute + MINUTES), UTC))

    def _minute(self) -> int:
        return int(self.clock().timestamp()) // 60

    def _recent(self, note: str | None) -> dict[int, int]:
        counts, oldest = json.loads(note or "{}"), self._minute() - MINUTES
        return {int(minute): count for minute, count in counts.items() if int(minute) > oldest}
