"""Reads `--since`."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

from dateutil.relativedelta import relativedelta
from pydantic import TypeAdapter

from bot.base.errors import ServicingError
from bot.config.values import DayOrInstant, read_month

_SPAN = re.compile(
    r"(?:(?:last|past)\s+)?(?P<count>\d{1,6}|an?\b|one\b)?[\s.]*"
    r"(?P<unit>h(?:our)?|d(?:ay)?|w(?:eek|k)?|m(?:o|onth)?|y(?:ear|r)?)s?(?:[\s.]+ago)?"
)
_UNITS = {
    "h": relativedelta(hours=1),
    "d": relativedelta(days=1),
    "w": relativedelta(weeks=1),
    "m": relativedelta(months=1),
    "y": relativedelta(years=1),
}
_EPOCH = datetime.fromtimestamp(0, UTC)  # git has no earlier dates


def read_since(text: str, now: datetime) -> datetime:
    """A span back from now, or the start of a day, a month or a year, in UTC unless it says."""
    with suppress(ValueError, OverflowError):
        start = _span(text.strip().lower(), now) or _date(text.strip(), now)
        if start > now:
            raise ServicingError(f"--since: {text!r} is in the future")
        return max(start, _EPOCH)
    raise ServicingError(
        f"--since: {text[:100]!r} is unclear; write it like 2024-01-16, 'Jan 2024' or '90 days'"
    )


def _span(text: str, now: datetime) -> datetime | None:
    if text in ("today", "yesterday"):
        return datetime.combine(now, time(), UTC) - _UNITS["d"] * (text == "yesterday")
    if not (span := _SPAN.fullmatch(text)):
        return None
    count = int(span["count"]) if (span["count"] or "").isdigit() else 1
    return now - _UNITS[span["unit"][0]] * count


def _date(text: str, now: datetime) -> datetime:
    if re.fullmatch(r"\d{4}", text):
        return datetime(int(text), 1, 1, tzinfo=UTC)
    if re.search(r"\d{4}", text) or not re.search("[A-Za-z]{3}", text):
        return _with_year(text)
    start = _with_year(f"{text} {now.year}")  # "3 March" is the last one
    return start if start <= now else start - _UNITS["y"]


def _with_year(text: str) -> datetime:
    with suppress(ValueError):
        text = f"{read_month(text)}-01"
    value: datetime | date = TypeAdapter(DayOrInstant).validate_python(text)
    instant = value if isinstance(value, datetime) else datetime.combine(value, time())
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)
