"""The releases that a calendar gives, and what makes a calendar impossible."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dateutil import tz
from dateutil.relativedelta import relativedelta, weekday

from bot.base.errors import ServicingError
from bot.config.calendar import ORDINALS, WEEKDAYS, Calendar, Override

# Months to look either side of an instant: beyond the longest lead and any likely run of skips.
HORIZON = 18
FIRST_YEAR, LAST_YEAR = 1900, 9000


@dataclass(frozen=True)
class Release:
    """One patch of one line."""

    id: str  # its month, or an extra release's own name
    month: str
    code_complete: datetime  # UTC, because arithmetic within one zone ignores daylight saving
    release_date: date
    timezone: str
    set_by_person: bool = False
    is_hotfix: bool = field(default=False, compare=False)  # it takes only the fixes named for it

    @property
    def local_code_complete(self) -> datetime:
        return self.code_complete.astimezone(ZoneInfo(self.timezone))

    @property
    def is_extra(self) -> bool:
        return self.id != self.month

    def day_of(self, instant: datetime) -> date:
        return instant.astimezone(ZoneInfo(self.timezone)).date()

    def days_left(self, now: datetime) -> int:
        return (self.day_of(self.code_complete) - self.day_of(now)).days

    def is_out(self, now: datetime) -> bool:
        return self.day_of(now) > self.release_date


def releases(
    calendar: Calendar, first: date, months: int, end_of_support: date | None = None
) -> list[Release]:
    """The releases of `months` months, from the month of `first`, in order of release."""
    if first.year < FIRST_YEAR or first.year + months // 12 > LAST_YEAR:
        raise ServicingError(
            f"{first.year} is outside the calendar, which covers {FIRST_YEAR} to {LAST_YEAR}"
        )
    wanted = _months(first.replace(day=1), months)
    found = [_monthly(calendar, day) for month, day in wanted.items() if month not in calendar.skip]
    found += [release for release in _extras(calendar) if release.month in wanted]
    supported = (r for r in found if not end_of_support or r.release_date <= end_of_support)
    return sorted(supported, key=lambda release: (release.release_date, release.id))


def impossibility(calendar: Calendar) -> str | None:
    """The key that makes this calendar impossible, and what to do about it."""
    for month in calendar.overrides:
        if month in calendar.skip:
            return f'overrides."{month}": this month is also in `skip`; remove one of them'
    for name in calendar.extra:
        if len(name) == 7 and name[4] == "-" and name.replace("-", "").isdigit():
            return f'extra."{name}": a month names its regular release; choose another id'
    for table, entries in (("overrides", calendar.overrides), ("extra", calendar.extra)):
        for name, entry in entries.items():
            if problem := _unclear_time(calendar, entry.code_complete):
                return f'{table}."{name}".code_complete: {problem}'
    for release in _extras(calendar):
        if problem := _closes_too_late(release):
            return f'extra."{release.id}": {problem}'
    for month in calendar.overrides:
        if not FIRST_YEAR < int(month.partition("-")[0]) < LAST_YEAR:
            return f'overrides."{month}": the calendar covers {FIRST_YEAR} to {LAST_YEAR}'
        start = date.fromisoformat(f"{month}-01")
        if problem := _closes_too_late(_monthly(calendar, start)):
            return f'overrides."{month}": {problem}'
        days = (_neighbour(calendar, start, -1), start, _neighbour(calendar, start, 1))
        for one, other in pairwise(_monthly(calendar, day) for day in days if day):
            if one.code_complete >= other.code_complete or one.release_date >= other.release_date:
                return (
                    f'overrides."{month}": {one.id} would not close and ship before {other.id}; '
                    "check the dates, or put one of the months in `skip`"
                )
    return None


def _neighbour(calendar: Calendar, start: date, direction: int) -> date | None:
    """The nearest month in that direction that is not skipped."""
    months = (start + relativedelta(months=direction * step) for step in range(1, HORIZON))
    return next((day for day in months if f"{day:%Y-%m}" not in calendar.skip), None)


@lru_cache(64)
def _months(first: date, count: int) -> Mapping[str, date]:
    starts = (first + relativedelta(months=step) for step in range(count))
    return {f"{start:%Y-%m}": start for start in starts}


def _monthly(calendar: Calendar, start: date) -> Release:
    rule = calendar.release, calendar.code_complete_days_before, calendar.code_complete_time
    return _dated(start, calendar.overrides.get(start.isoformat()[:7]), *rule, calendar.timezone)


@lru_cache(4096)  # every pass and page asks for years of each line's releases
def _dated(
    start: date, override: Override | None, recurrence: str, lead: int, hour: time, zone: str
) -> Release:
    month, override = f"{start:%Y-%m}", override or Override()
    ordinal, day = recurrence.split()
    nth = weekday(WEEKDAYS.index(day), ORDINALS[ordinal])
    usual = start + relativedelta(day=31 if ordinal == "last" else 1, weekday=nth)
    ships = override.release_date or usual
    closes = _instant(override.code_complete or ships - timedelta(days=lead), hour, zone)
    return Release(month, month, closes, ships, zone, override.code_complete is not None)


def _extras(calendar: Calendar) -> Iterator[Release]:
    for name, extra in calendar.extra.items():
        closes = _instant(extra.code_complete, calendar.code_complete_time, calendar.timezone)
        ships = extra.release_date
        hotfix = not _is_in_a_pause(calendar, ships) if extra.hotfix is None else extra.hotfix
        yield Release(name, f"{ships:%Y-%m}", closes, ships, calendar.timezone, True, hotfix)


def _is_in_a_pause(calendar: Calendar, day: date) -> bool:
    """In a run of skipped months, the extra releases are the routine ones."""
    before, own, after = (f"{day + relativedelta(months=step):%Y-%m}" for step in (-1, 0, 1))
    return own in calendar.skip and (before in calendar.skip or after in calendar.skip)


def _instant(when: datetime | date, hour: time, zone: str) -> datetime:
    if not isinstance(when, datetime):
        when = datetime.combine(when, hour)
    return when.replace(tzinfo=when.tzinfo or ZoneInfo(zone)).astimezone(UTC)


def _unclear_time(calendar: Calendar, when: datetime | date | None) -> str | None:
    if not isinstance(when, datetime) or when.tzinfo:
        return None
    local = when.replace(tzinfo=ZoneInfo(calendar.timezone))
    if tz.datetime_exists(local) and not tz.datetime_ambiguous(local):
        return None
    return f"daylight saving skips or repeats {when} in {calendar.timezone}; add an offset"


def _closes_too_late(release: Release) -> str | None:
    if not release.is_out(release.code_complete):
        return None
    return (
        f"code complete ({release.local_code_complete:%Y-%m-%d}) is after the release "
        f"({release.release_date}); correct it, or set `release_date` too"
    )
