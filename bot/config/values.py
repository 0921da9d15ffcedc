"""Configuration values, read in the ways that people write them."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

T = TypeVar("T")


class Table(BaseModel):
    """A TOML table. `Time-Zone` is read as `time_zone`; unknown keys are refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        spelled = {}
        for key, value in table.items():
            if (name := re.sub(r"[-\s]", "_", key.strip().lower())) in spelled:
                raise ValueError(f"`{name}` is given twice, in different spellings; use that one")
            spelled[name] = value
        return spelled


def _parse(text: str, example: str) -> tuple[datetime, set[str]]:
    """The parsed value, and which of its fields the text really gave."""
    from dateutil import parser  # like pathspec, slow to import and seldom needed

    year_first = bool(re.match(r"\s*\d{4}", text))
    one, other = datetime(2001, 1, 1, 0), datetime(2004, 3, 3, 1)  # noqa: DTZ001
    zone = re.search(r"\b(?!AM|PM|UTC|GMT)[A-Z]{1,3}[SD]?T\b", text)
    if zone and zone[0] not in ("OCT", "SEPT", "SAT"):
        raise ValueError(f"{zone[0]} in {text!r} is ambiguous; drop it to use `timezone`")
    try:
        first, second = (parser.parse(text, default=default) for default in (one, other))
        swapped = first if year_first else parser.parse(text, default=one, dayfirst=True)
    except (ValueError, OverflowError):
        raise ValueError(f"cannot read {text!r}; write it like {example}") from None
    if swapped != first:
        raise ValueError(f"{text!r} could be day or month first; write it like {example}")
    fields = ("year", "month", "day", "hour")
    return first, {name for name in fields if getattr(first, name) == getattr(second, name)}


def read_month(text: Any) -> str:
    if match := re.fullmatch(r"\s*(\d{4})[-/.](0?[1-9]|1[0-2])\s*", str(text)):
        return f"{match[1]}-{int(match[2]):02}"
    value, given = _parse(str(text), "2024-02")
    if given != {"year", "month"}:
        raise ValueError(f"{str(text)!r} is not a month; write it like 2024-02")
    return f"{value:%Y-%m}"


def _read_date(value: Any) -> Any:
    if isinstance(value, date):
        return value
    parsed, given = _parse(str(value), "2024-01-16")
    if not given >= {"year", "month", "day"}:
        raise ValueError(f"{value!r} is not a whole date; write it like 2024-01-16")
    return parsed if "hour" in given else parsed.date()


def _read_time(value: Any) -> time:
    if isinstance(value, time):
        return value
    if str(value).strip().lower() == "end of day":
        return time(23, 59, 59)
    parsed, given = _parse(str(value), '"16:00"')
    if given != {"hour"} or parsed.tzinfo:
        raise ValueError(f'{value!r} is not a time of day; write it like "16:00"')
    return parsed.time()


@cache
def _zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in available_timezones()}


def _read_zone(name: str) -> str:
    if zone := _zones().get(name.casefold().replace(" ", "_")):
        return zone
    raise ValueError(f'{name!r} is not a time zone; use a name such as "America/Los_Angeles"')


def _read_branch(name: str) -> str:
    if not name or re.search(r"^[-/.]|[\x00-\x20~^:?*\[\\]|\.\.|@\{|[/.]$", name):
        raise ValueError(f'{name!r} is not a branch name; write it like "release/8.0"')
    return name.removeprefix("refs/heads/")


def _read_version(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("put the version in quotes, because TOML reads 8.10 as 8.1")
    return str(value) if isinstance(value, int) else value


def _forward_slashes(path: T) -> T:
    """In double quotes, TOML has already turned the backslash of `src\\tests` into a tab."""
    if re.search(r"\\[\w.*]|[\x00-\x1f]", str(path)):
        raise ValueError("write the path with forward slashes, like src/tests")
    return path


def _check_glob(pattern: str) -> str:
    from pathspec import GitIgnoreSpec

    GitIgnoreSpec.from_lines([_forward_slashes(pattern)])
    return pattern


def _check_pattern(pattern: str) -> str:
    # Counted repeats are unrolled when a pattern is compiled, before any time limit applies.
    if math.prod(int(n) or 1 for n in re.findall(r"\{(\d{1,99})", pattern)) > 10_000:
        raise ValueError("its counted repeats multiply to more than 10,000; use * or +")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}); escape with a backslash") from None
    return pattern


def listed_once(names: Sequence[str], advice: str = "keep one") -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name} is listed twice; {advice}")


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
Month = Annotated[str, BeforeValidator(read_month)]
Day = Annotated[date, BeforeValidator(_read_date)]
DayOrInstant = Annotated[datetime | date, BeforeValidator(_read_date)]
TimeOfDay = Annotated[time, BeforeValidator(_read_time)]
Zone = Annotated[str, AfterValidator(_read_zone)]
Branch = Annotated[str, AfterValidator(_read_branch)]
Version = Annotated[Text, BeforeValidator(_read_version)]
Folder = Annotated[Path, AfterValidator(_forward_slashes)]
Glob = Annotated[Text, Field(max_length=1000), AfterValidator(_check_glob)]
Patterns = Many[Annotated[Text, Field(max_length=1000), AfterValidator(_check_pattern)]]
Globs = Many[Glob]
