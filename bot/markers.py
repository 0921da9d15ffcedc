"""What the bot records in its own comments, so that it can do without its database.

A marker is an HTML comment on the last line: `<!-- servicing-bot:1 KIND JSON -->`. Writers can
edit comments, so a marker holds nothing that a writer could not ask for anyway.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.errors import ServicingError
from bot.pull import Event, Pull, same_name

FORMAT = 1
_MARKER = re.compile(r"<!-- servicing-bot:(\d{1,9}) (\w+) ([^<>\r\n]*) -->\s*\Z")

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """The latest word on backporting a fix to one line."""

    key: str  # of the command or label that gave it
    by: str
    at: datetime
    cancelled: bool = False
    reason: str = ""
    by_label: bool = False
    rule: str = ""  # the watch rule that asked, on the author's behalf
    redirected: bool = False  # named the shipping branch, and goes to staging
    insist: bool = False
    together: tuple[str, ...] = ()  # earlier commits and PRs to carry along
    refresh: bool = False  # asked again while a PR was open
    replaces: tuple[int, ...] = ()  # PRs that had been closed or reverted by then
    told: bool = False  # the asker has been notified that it is stuck


@dataclass(frozen=True)
class Ledger:
    """Kept in the one comment that the bot edits."""

    requests: dict[str, Request] = field(default_factory=dict)  # by the line's shipping branch
    handled: dict[str, datetime] = field(default_factory=dict)  # orders, and when they were given


_LEDGER = TypeAdapter(Ledger)
_KEYS = TypeAdapter(tuple[str, ...])
_NUMBERS = TypeAdapter(tuple[int, ...])


def summary_marker(ledger: Ledger) -> str:
    return _write("summary", _LEDGER, ledger)


def notice_marker(keys: tuple[str, ...]) -> str:
    return _write("notice", _KEYS, keys)


def fixes_marker(fixes: tuple[int, ...]) -> str:
    return _write("fixes", _NUMBERS, fixes)


def has_marker(text: str) -> bool:
    return "<!-- servicing-bot:" in text


def purpose_of(text: str) -> str:
    """The same for two comments of which a PR needs only one."""
    return "summary" if _kind(text) == "summary" else text.rpartition("\n")[2]


def summary_of(pull: Pull, me: str) -> Event | None:
    return next(iter(_own(pull.events("comment"), me, "summary")), None)


def ledger_of(pull: Pull, me: str) -> Ledger:
    summary = summary_of(pull, me)
    return (summary and _read(_LEDGER, summary.text)) or Ledger()


def notices_of(pull: Pull, me: str) -> dict[str, datetime]:
    """The key of each thing that the bot has said once, and when."""
    return notices_in(pull.events("comment"), me)


def notices_in(comments: Iterable[Event], me: str) -> dict[str, datetime]:
    own = _own(comments, me, "notice")
    return {key: comment.at for comment in own for key in _read(_KEYS, comment.text) or ()}


def carried_fixes(body: str) -> tuple[int, ...]:
    """People write below the marker in a description, so here it may be on any line."""
    lines = (line for line in body.splitlines() if _kind(line) == "fixes")
    return next((_read(_NUMBERS, line) or () for line in lines), ())


def since_record(since: datetime) -> str:
    """The description of the pending label, which dates the first import."""
    return (
        f"A backport is unfinished. Kept by servicing-bot:{FORMAT} since {since:%Y-%m-%dT%H:%M:%SZ}"
    )


def read_since(description: str) -> datetime | None:
    match = re.search(r"servicing-bot:\d+ since (\S+)Z", description)
    try:
        return datetime.fromisoformat(match[1]).replace(tzinfo=UTC) if match else None
    except ValueError:
        return None


def _write(kind: str, adapter: TypeAdapter[T], value: T) -> str:
    data = adapter.dump_json(value, exclude_defaults=True).decode()
    inert = re.sub(r"[<>@]|-(?=-)", lambda match: f"\\u{ord(match[0]):04x}", data)
    return f"<!-- servicing-bot:{FORMAT} {kind} {inert} -->"


def _kind(text: str) -> str | None:
    match = _MARKER.search(text)
    return match[2] if match else None


def _own(comments: Iterable[Event], me: str, kind: str) -> list[Event]:
    return [c for c in comments if same_name(c.actor, me) and _kind(c.text) == kind]


def _read(adapter: TypeAdapter[T], text: str) -> T | None:
    match = _MARKER.search(text)
    assert match
    if int(match[1]) > FORMAT:
        raise ServicingError(
            f"it has a marker in format {match[1]}, from a newer servicing-bot; upgrade this one"
        )
    try:
        return adapter.validate_json(match[3])
    except ValidationError:
        return None  # somebody edited it; the commands that it recorded are read again
