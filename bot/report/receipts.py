"""What each destination of the digest was last sent."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from pydantic import TypeAdapter

from bot.config.reporting import Destination
from bot.config.schema import Config
from bot.report.changes import Snapshot
from bot.store.store import Store

LONGEST_PAUSE = timedelta(hours=1)


@dataclass(frozen=True)
class Receipt:
    day: date  # the latest day whose digest is dealt with
    seen: Snapshot | None = None
    error: str | None = None  # why the one after it has not gone out
    failing_since: datetime | None = None
    retry_at: datetime | None = None

    def failed(self, error: str, now: datetime) -> "Receipt":
        """The pause doubles, since a server may lock an account that keeps failing to log in."""
        since = self.failing_since or now
        retry_at = now + min(now - since, LONGEST_PAUSE)
        return replace(self, error=error, failing_since=since, retry_at=retry_at)


_RECEIPT = TypeAdapter(Receipt)


def read_receipt(store: Store, destination: Destination) -> Receipt | None:
    text = store.note(_key(destination))
    return _RECEIPT.validate_json(text) if text else None


def write_receipt(store: Store, destination: Destination, receipt: Receipt) -> None:
    store.set_note(_key(destination), _RECEIPT.dump_json(receipt, exclude_defaults=True).decode())


def delivery_errors(store: Store, config: Config) -> dict[str, str]:
    receipts = {to.name: read_receipt(store, to) for to in config.digest.to}
    return {name: receipt.error for name, receipt in receipts.items() if receipt and receipt.error}


def _key(destination: Destination) -> str:
    return f"digest:{destination.name.casefold()}"
