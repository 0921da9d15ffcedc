"""Shares one credential's hourly quota between the repositories that use it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass
class _Hour:
    resets: datetime
    limit: int
    remaining: int
    spent: Counter[str] = field(default_factory=Counter)


class Allowance:
    """The first half of an hour's quota goes to whoever needs it, and the rest in equal shares."""

    def __init__(self) -> None:
        self._hours: dict[str, _Hour] = {}  # REST and GraphQL are counted apart
        self._payer, self._sharers = "", 1

    def charge_to(self, repo: str, sharers: int) -> None:
        self._payer, self._sharers = repo, sharers

    def note(self, status: int, headers: dict[str, str]) -> None:
        keys = ("resource", "reset", "limit", "remaining")
        if not all(f"x-ratelimit-{key}" in headers for key in keys):
            return  # Enterprise Server may have no limit
        resource, reset, limit, remaining = (headers[f"x-ratelimit-{key}"] for key in keys)
        resets = datetime.fromtimestamp(float(reset), UTC)
        hour = self._hours.get(resource)
        if not hour or hour.resets != resets:
            hour = self._hours[resource] = _Hour(resets, int(limit), int(remaining))
        hour.remaining = int(remaining)
        hour.spent[self._payer] += status != 304

    def wait_until(self, now: datetime) -> datetime | None:
        """When the present repository may go on, if it has had its share."""
        for hour in self._hours.values() if self._sharers > 1 else ():
            scarce = now < hour.resets and hour.remaining < hour.limit / 2
            if scarce and hour.spent[self._payer] > hour.limit / self._sharers:
                return hour.resets
        return None
