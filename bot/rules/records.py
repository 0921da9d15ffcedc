"""Records of approvals and rejections, as the gate's status carries them in its link.

    https://github.com/acme/runtime/pull/7#servicing-1=7,valid,approver,rm,1705363200,...

A status names its creator and can be neither edited nor deleted, so unlike a marker it can
vouch for a decision after the database is lost. Release 0.1.0 skips an entry whose state is
`rejected`, so no release takes one for an approval.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote, unquote

from pydantic import TypeAdapter

from bot.base.errors import ServicingError
from bot.model.case import Record
from bot.model.pull import Check, same_name
from bot.rules.scene import Scene

FORMAT = 1
_PREFIX = "#servicing-"
_RECORD = TypeAdapter(Record)


def link(url: str, records: dict[int, Record], head: str) -> str:
    entries = (
        f"{number},{r.state},{r.basis},{quote(r.by)},{int(r.at.timestamp())},{r.act},{r.base},"
        f"{r.fingerprint},{'' if r.head == head else r.head}"
        for number, r in sorted(records.items())
    )
    return f"{url}{_PREFIX}{FORMAT}={';'.join(entries)}" if records else url


def published(scene: Scene, statuses: Iterable[Check], number: int, head: str) -> list[Record]:
    """The records about one PR among a commit's statuses. Only the bot's own are believed."""
    found = []
    for status in statuses:
        version, _, entries = status.url.partition(_PREFIX)[2].partition("=")
        if not (
            entries and scene.is_me(status.creator) and same_name(status.name, scene.config.gate)
        ):
            continue
        if version != str(FORMAT):
            raise ServicingError(f"its approval is recorded in format {version}; upgrade the bot")
        for entry in entries.split(";"):
            with suppress(ValueError):  # cut short, so it vouches for nothing
                found += [_record(entry, head)] if entry.startswith(f"{number},") else []
    return found


def _record(entry: str, head: str) -> Record:
    _, state, basis, by, at, act, base, fingerprint, approved = entry.split(",")
    return _RECORD.validate_python(
        {
            "act": act,
            "by": unquote(by),
            "at": datetime.fromtimestamp(int(at), UTC),
            "base": base,
            "head": approved or head,
            "fingerprint": fingerprint,
            "basis": basis,
            "state": state,
        }
    )
