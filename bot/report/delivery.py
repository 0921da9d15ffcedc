"""Sends each destination the day's digest, once."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from bot.clock import Clock
from bot.config.calendar import WEEKDAYS
from bot.config.reporting import Destination, Digest
from bot.config.schema import Config
from bot.errors import ServicingError
from bot.github.transport import RateLimited
from bot.locks import exclusive
from bot.report import privacy
from bot.report.board import Board, load_board
from bot.report.changes import snapshot
from bot.report.destinations import chat, issue, mail
from bot.report.digest import Letter, compose
from bot.report.filters import scoped
from bot.report.receipts import Receipt, read_receipt, write_receipt
from bot.report.wording import ReportWording, home_zone
from bot.store.store import Store

log = logging.getLogger(__name__)

Result = Literal["sent", "already", "empty", "observing", "unknown", "failed"]
# When it is "due", "now" unless today's has gone out, or "again" even if it has.
When = Literal["due", "now", "again"]


@dataclass(frozen=True)
class Delivery:
    destination: str
    result: Result
    error: str | None = None


def last_due(settings: Digest, zone: ZoneInfo, now: datetime) -> datetime:
    """When the latest digest fell due. A repeated hour counts the first time."""
    days = (now.astimezone(zone).date() - timedelta(days=back) for back in range(8))
    times = (
        datetime.combine(day, settings.time, zone)
        for day in days
        if WEEKDAYS[day.weekday()] in settings.days
    )
    return next(at for at in times if at.astimezone(UTC) <= now)


@dataclass(frozen=True)
class Courier:
    store: Store
    config: Config
    environ: Mapping[str, str]
    clock: Clock

    def deliver(self, when: When = "due") -> list[Delivery]:
        """One destination's failure stays with it, and it alone is tried again next time."""
        with exclusive(self.config.data_dir, "digest"):
            found = (self._attend(destination, when) for destination in self.config.digest.to)
            return list(filter(None, found))

    def _attend(self, destination: Destination, when: When) -> Delivery | None:
        now, zone = self.clock(), home_zone(self.config)
        today, due = now.astimezone(zone).date(), last_due(self.config.digest, zone, now)
        day = due.date() if when == "due" else today
        receipt = read_receipt(self.store, destination)
        if not receipt and day < today:  # a new destination is owed nothing from before
            write_receipt(self.store, destination, Receipt(day))
            return None
        if not receipt and when == "due" and not destination.issue and self._rebuilt_after(due):
            write_receipt(self.store, destination, Receipt(day))
            return Delivery(destination.name, "unknown")
        receipt = receipt or Receipt(day - timedelta(days=1))
        if receipt.day >= day and when != "again":
            return None if when == "due" else Delivery(destination.name, "already")

        board = load_board(self.store, self.config, now)
        try:
            result, error = self._send(destination, board, receipt, day, when == "again")
        except Exception as failure:
            error = str(failure)
            if not isinstance(failure, ServicingError | RateLimited):
                log.exception("unexpected failure in the digest to %s", destination.name)
                error = f"unexpected {type(failure).__name__}; see the log"
            write_receipt(self.store, destination, replace(receipt, error=error))
            return Delivery(destination.name, "failed", error)
        seen = receipt.seen if result == "observing" else snapshot(board)
        write_receipt(self.store, destination, Receipt(day, seen, error))
        return Delivery(destination.name, result, error)

    def _send(
        self, destination: Destination, board: Board, receipt: Receipt, day: date, again: bool
    ) -> tuple[Result, str | None]:
        def news(public: bool) -> Letter | None:
            own = scoped(board, destination.repos, destination.lines)
            digest = compose(privacy.public(own) if public else own, receipt.seen)
            silent = digest.empty and not (again or self.config.digest.send_empty)
            return None if silent else Letter(digest, self.config, ReportWording(self.config))

        if destination.issue:
            with issue.opened(self.config, destination, self.environ, self.clock) as target:
                if target.observed:
                    return "observing", None
                if not again and target.has(day):
                    return "already", None
                if letter := news(destination.public or not target.private):
                    target.post(letter, day)
        elif letter := news(destination.public):
            key = str(board.now if again else day)
            if destination.apprise:
                chat.send(letter, destination.apprise, self.environ)
            elif refused := mail.send(letter, destination, self.environ, key):
                return "sent", f"the mail server refused {', '.join(refused)}"
        return "sent" if letter else "empty", None

    def _rebuilt_after(self, due: datetime) -> bool:
        """Whether this database replaced a lost one, which may have sent that digest."""
        created = self.store.note("created")
        if not created or datetime.fromisoformat(created) < due:
            return False
        states = (last.state for last in self.store.last_passes().values())
        return any(s and s.since and s.since < datetime.fromisoformat(created) for s in states)
