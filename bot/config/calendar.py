"""The `[calendar]` table."""

import re
from datetime import time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from bot.config.values import (
    Day,
    DayOrInstant,
    Many,
    Month,
    Table,
    Text,
    TimeOfDay,
    Zone,
    read_month,
)

ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _read_recurrence(text: str) -> str:
    short = {"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth"}
    short |= {day[:3]: day for day in WEEKDAYS}
    match [short.get(word, word) for word in text.lower().replace("-", " ").split()]:
        case [ordinal, day] if ordinal in ORDINALS and day in WEEKDAYS:
            return f"{ordinal} {day}"
    raise ValueError(
        f"{text!r} is not a day that every month has; "
        'write first, second, third, fourth or last and a weekday, like "second tuesday"'
    )


class Lead(Table):
    """How long before code complete a reminder falls due."""

    working_days: int = 0
    span: timedelta = timedelta()


def _read_lead(value: Any) -> Any:
    if isinstance(value, Lead):
        return value
    match = re.fullmatch(
        r"(\d{1,3}) ?(working day|day|hour)s?( before)?", " ".join(str(value).lower().split())
    )
    if not match or not int(match[1]):
        raise ValueError(f'cannot read {value!r}; write "2 working days", "7 days" or "4 hours"')
    if match[2] == "working day":
        return Lead(working_days=int(match[1]))
    return Lead(span=timedelta(**{f"{match[2]}s": int(match[1])}))


class Override(Table):
    code_complete: DayOrInstant | None = None
    release_date: Day | None = None


class Extra(Table):
    code_complete: DayOrInstant
    release_date: Day
    hotfix: bool | None = None


class Calendar(Table):
    timezone: Zone = "America/Los_Angeles"
    release: Annotated[str, AfterValidator(_read_recurrence)] = "second tuesday"
    code_complete_days_before: int = Field(default=29, ge=0, le=180)
    code_complete_time: TimeOfDay = time(16)
    skip: Many[Month] = ()
    overrides: dict[Month, Override] = Field(default_factory=dict, max_length=500)
    extra: dict[Text, Extra] = Field(default_factory=dict, max_length=500)
    reminders: Many[Annotated[Lead, BeforeValidator(_read_lead)]] = (Lead(working_days=2),)

    @property
    def size(self) -> int:
        return len(self.overrides) + len(self.extra) + len(self.skip) + len(self.reminders)

    @field_validator("overrides", mode="before")
    @classmethod
    def _each_month_once(cls, table: Any) -> Any:
        if isinstance(table, dict) and len({read_month(key) for key in table}) < len(table):
            raise ValueError("a month is given twice, in different spellings; keep one")
        return table
