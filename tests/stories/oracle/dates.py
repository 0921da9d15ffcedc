"""The default calendar, worked out afresh."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("America/Los_Angeles")
# The second Tuesday of each month of 2024, by release.
RELEASE_DAYS = {
    f"2024-{month:02}": day
    for month in range(1, 13)
    for day in (date(2024, month, number) for number in range(8, 15))
    if day.weekday() == 1
}
CODE_COMPLETES = [
    datetime.combine(day - timedelta(days=29), time(16), ZONE) for day in RELEASE_DAYS.values()
]


def next_code_complete(now):
    return next(at for at in CODE_COMPLETES if at >= now)


def day_of(instant):
    return instant.astimezone(ZONE).date()
