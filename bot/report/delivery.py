"""Sends each destination the day's digest, once."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from bot.base.clock import Clock
from bot.base.containment import explained
from bot.base.locks import exclusive
from bot.config.calendar import WEEKDAYS
from bot.config.reporting import Destination, Digest
from bot.config.schema import Config
from bot.report import privacy
from bot.report.board import Board, load_board
from bot.report.changes import snapshot
from bot.report.destinations import chat, issue, mail
from bot.report.digest import Letter, compose
from bot.report.filters import scoped
from bot.report.receipts import Receipt, read_receipt, write_receipt
from bot.report.wording import ReportWording, home_zone
from bot.store.store import Store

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
        if not receipt and when == "due" and not destination.issue and self._created_after(due):
            write_receipt(self.store, destination, Receipt(day))
            return Delivery(destination.name, "unknown")
        receipt = receipt or Receipt(day - timedelta(days=1))
        never_sent = when == "now" and not receipt.seen
        if receipt.day >= day and when != "again" and not never_sent:
            return None if when == "due" else Delivery(destination.name, "already")

        if when == "due" and receipt.retry_at and now < receipt.retry_at:
            return Delivery(destination.name, "failed", receipt.error)
        board = load_board(self.store, self.config, now)
        try:
            result, error = self._send(destination, board, receipt, day, when == "again")
        except Exception as failure:
            error = explained(failure)
            write_receipt(self.store, destination, receipt.failed(error, now))
            return Delivery(destination.name, "failed", error)
        seen = receipt.seen if result == "observing" else snapshot(board)
        write_receipt(self.store, destination, Receipt(day, seen, error))
        return Delivery(destination.name, result, error)

    def _send(
        self, destination: Destination, board: Board, receipt: Receipt, day: date, again: bool
    ) -> tuple[Result, str | None]:
        def news(public: bool) -> Letter | None:
            # Before it is narrowed, since a companion may be another repository's security fix.
            allowed = board if destination.private else privacy.discreet(board)
            own = scoped(allowed, destination.repos, destination.lines)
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

    def _created_after(self, due: datetime) -> bool:
        """A new database may have replaced a lost one, which sent that digest."""
        created = self.store.note("created")
        return created is not None and datetime.fromisoformat(created) >= due
