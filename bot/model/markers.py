"""What the bot records in its own comments, so that it can do without its database.

A marker is an HTML comment on a line of its own: `<!-- servicing-bot:1 KIND JSON -->`. Writers can
edit comments, so a marker holds nothing that a writer could not ask for anyway, and is checked
like any other input.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeVar

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from bot.base.errors import ServicingError
from bot.model.grammar import COMMIT, NUMBER
from bot.model.pull import Event, Pull, same_name

FORMAT = 1
_MARKER = re.compile(r"^<!-- servicing-bot:(\d{1,9}) (\w+) ([^<>\r\n]*) -->[ \t\r]*$", re.M)
_OPENS, _CLOSES = "<!-- reply -->\n", "\n<!-- /reply -->\n\n---\n\n"
EARLIER_CHANGE = f"^(?:{COMMIT}|#{NUMBER})$"  # a commit or a PR
_SLACK = timedelta(days=365)  # a command on a backport PR can be older than its fix

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """The latest word on backporting a fix to one line."""

    key: str  # of the command or label that gave it
    # Counting in the pattern would unroll all of Unicode's letters, at every start.
    by: Annotated[str, Field(pattern=r"^[\w.-]+(\[bot\])?$", max_length=105)]
    at: AwareDatetime
    cancelled: bool = False
    reason: str = ""
    by_label: bool = False
    rule: str = ""  # the watch rule that asked, on the author's behalf
    redirected: bool = False  # named the shipping branch, and goes to staging
    insist: bool = False
    together: tuple[Annotated[str, Field(pattern=EARLIER_CHANGE)], ...] = ()  # to carry along
    refresh: bool = False  # asked again while a PR was open
    replaces: tuple[int, ...] = ()  # PRs that had been closed or reverted by then
    told: bool = False  # the asker has been notified that it is stuck
    met: bool = False  # the fix has stood on the line since, and no PR of this request shows that


@dataclass(frozen=True)
class Ledger:
    """Kept in the one comment that the bot edits."""

    requests: dict[str, Request] = field(default_factory=dict)  # by the line's shipping branch
    handled: dict[str, AwareDatetime] = field(default_factory=dict)  # orders, and when given
    hosts: tuple[Annotated[int, Field(gt=0, lt=10**9)], ...] = ()  # where else some were given
    told: tuple[str, ...] | None = None  # keys that no notice holds; 0.1.0 left it unset
    called: tuple[Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)?$", max_length=201)], ...] = ()


_LEDGER = TypeAdapter(Ledger)
_KEYS = TypeAdapter(tuple[str, ...])


def summary_marker(ledger: Ledger) -> str:
    return _write("summary", _LEDGER, ledger)


def notice_marker(keys: tuple[str, ...]) -> str:
    return _write("notice", _KEYS, keys)


def read_notice(text: str) -> tuple[tuple[str, ...], str]:
    """The keys and the words of one that the bot has just composed."""
    marker = _last(text)
    assert marker
    return _KEYS.validate_json(marker[3]), text[: marker.start()].strip()


def as_opening(reply: str) -> str:
    """For the top of a summary, where it outlasts the bot's edits."""
    return f"{_OPENS}{reply}{_CLOSES}"


def opening_of(summary: str) -> str:
    reply, closes, _ = summary.replace("\r\n", "\n").partition(_CLOSES)
    return reply + closes if closes and reply.startswith(_OPENS) else ""


def has_marker(text: str) -> bool:
    return "<!-- servicing-bot:" in text


def purpose_of(text: str) -> str:
    """The same for two comments of which a PR needs only one."""
    return "summary" if _kind(text) == "summary" else text.rpartition("\n")[2]


def summary_of(pull: Pull, me: str) -> Event | None:
    return next(iter(_own(pull.events("comment"), me, "summary")), None)


def ledger_of(pull: Pull, me: str) -> Ledger:
    """Empty if it is damaged, so that the commands which it recorded are read again."""
    summary = summary_of(pull, me)
    return (summary and _ledger_in(summary, pull)) or Ledger()


def is_damaged(summary: Event, pull: Pull) -> bool:
    return summary.edited_by_another and not _ledger_in(summary, pull)


def notices_of(pull: Pull, me: str) -> dict[str, datetime]:
    """The key of each thing that the bot has said once, and when."""
    summary = summary_of(pull, me)
    in_summary = dict.fromkeys(ledger_of(pull, me).told or (), summary.at) if summary else {}
    return in_summary | notices_in(pull.events("comment"), me)


def notices_in(comments: Iterable[Event], me: str) -> dict[str, datetime]:
    own = _own(comments, me, "notice")
    return {key: comment.at for comment in own for key in _recorded(_KEYS, comment) or ()}


def since_record(since: datetime, issues_since: datetime) -> str:
    """The description of the pending label, which dates the first import. It takes 100 letters."""
    dates = f"since {since:%Y-%m-%dT%H:%M:%SZ}, issues {issues_since:%Y-%m-%d}"
    return f"A backport is unfinished. Kept by servicing-bot:{FORMAT} {dates}"


def read_since(description: str) -> datetime | None:
    return _instant(re.search(r"servicing-bot:\d+ since (\S+)Z", description))


def read_issues_since(description: str) -> datetime | None:
    """Release 0.1.0 left it out."""
    return _instant(re.search(r"Z, issues (\S+)", description))


def _instant(match: re.Match[str] | None) -> datetime | None:
    try:
        return datetime.fromisoformat(match[1]).replace(tzinfo=UTC) if match else None
    except ValueError:
        return None


def _write(kind: str, adapter: TypeAdapter[T], value: T) -> str:
    data = adapter.dump_json(value, exclude_defaults=True).decode()
    inert = re.sub(r"[<>@]|-(?=-)", lambda match: f"\\u{ord(match[0]):04x}", data)
    return f"<!-- servicing-bot:{FORMAT} {kind} {inert} -->"


def _last(text: str) -> re.Match[str] | None:
    """An earlier one may be in text that the bot quotes, and people may have written below."""
    return next(reversed(list(_MARKER.finditer(text))), None)


def _kind(text: str) -> str | None:
    marker = _last(text)
    return marker[2] if marker else None


def _own(comments: Iterable[Event], me: str, kind: str) -> list[Event]:
    return [c for c in comments if same_name(c.actor, me) and _kind(c.text) == kind]


def _ledger_in(summary: Event, pull: Pull) -> Ledger | None:
    ledger = _recorded(_LEDGER, summary)
    if not (ledger and summary.edited_at and summary.edited_by_another):
        return ledger
    # A request dated in the future would outrank every real one.
    dates = (request.at for request in ledger.requests.values())
    possible = all(pull.created_at - _SLACK <= at <= summary.edited_at for at in dates)
    return ledger if possible else None


def _recorded(adapter: TypeAdapter[T], comment: Event) -> T | None:
    marker = _last(comment.text)
    assert marker
    if int(marker[1]) <= FORMAT:
        with suppress(ValidationError):
            return adapter.validate_json(marker[3])
    elif not comment.edited_by_another:
        raise ServicingError(
            f"it has a marker in format {marker[1]}, from a newer servicing-bot; upgrade this one"
        )
    return None
