"""What each destination of the digest was last sent."""

from dataclasses import dataclass
from datetime import date

from pydantic import TypeAdapter

from bot.config.reporting import Destination
from bot.config.schema import Config
from bot.report.changes import Snapshot
from bot.store.store import Store


@dataclass(frozen=True)
class Receipt:
    day: date  # the latest day whose digest is dealt with
    seen: Snapshot | None = None
    error: str | None = None  # why the one after it has not gone out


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
