"""A release on one line, from code complete until it is tagged, and whether it may go."""

import math
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.backport import Promotion, Row
from bot.model.reasons import Reason
from bot.report.board import Board, Entry, RepoView
from bot.report.outlook import closes
from bot.rules.calendar import last_closed
from bot.rules.release import Objection, objections


@dataclass(frozen=True)
class Flight:
    repo: RepoView
    line: Line
    release: Release | None  # None if the line has no calendar
    now: datetime

    @cached_property
    def rows(self) -> list[Row]:
        own = (b for b in self.repo.backports if b.listed and b.line == self.line.branch)
        rows = (row for backport in own for row in backport.own_rows)
        return [row for row in rows if row.holds and row.release == self.release]

    @property
    def tag(self) -> str | None:
        return next((row.tag for row in self.rows if row.tag and self.release), None)

    @property
    def promotion(self) -> Promotion | None:
        """The latest that was not closed."""
        key = self.line.branch, self.release and self.release.id
        own = (p for p in self.repo.promotions if (p.line, p.release) == key)
        return max((p for p in own if p.state != "closed"), key=lambda p: p.pr, default=None)

    @cached_property
    def objections(self) -> list[Objection]:
        repo, mainline = self.repo, self.repo.info.default_branch if self.repo.info else ""
        return objections(
            self.line, self.release, repo.backports, repo.promotions, mainline, self.now,
            repo.follow_ups,
        )  # fmt: skip

    @property
    def warnings(self) -> list[Objection]:
        """Not being promoted yet is the usual course of things."""
        return [each for each in self.objections if each.reason is not Reason.NOT_PROMOTED]

    @property
    def is_promoted(self) -> bool:
        return not any(each.reason is Reason.NOT_PROMOTED for each in self.objections)

    @property
    def is_trusted(self) -> bool:
        """Not if the last pass is old, failed, or came before the latest code complete."""
        repo = self.repo
        closed = last_closed(repo.releases.get(self.line.branch, []), self.now)
        early = closed and repo.refreshed_at and repo.refreshed_at <= closed.code_complete
        return not (repo.stale or repo.failures or early)


def in_flight(board: Board) -> list[Flight]:
    """Those with something at stake: first those with warnings, and then the soonest."""
    found = (
        flight
        for repo in board.repos
        for line in repo.lines
        for flight in _untagged(repo, line, board.now)
        if _is_at_stake(flight)
    )
    return sorted(found, key=lambda flight: (not flight.warnings, closes(flight.release)))


def doubted(board: Board, flights: list[Flight]) -> list[Entry]:
    """The merged backports with a warning that none of these releases shows."""
    shown = {(f.repo.name, each.row.number) for f in flights for each in f.warnings if each.row}
    return [
        entry
        for entry in board.entries
        if entry.backport.doubts and (entry.repo.name, entry.backport.number) not in shown
    ]


def to_check(repo: RepoView, line: Line, release_id: str | None, now: datetime) -> Flight | None:
    """By default the nearest untagged one, passing over an empty one unless its day has come."""
    if release_id:
        named = (release for release in repo.releases[line.branch] if release.id == release_id)
        return next((Flight(repo, line, release, now) for release in named), None)
    closed = (f for f in _untagged(repo, line, now) if _is_at_stake(f) or _days_away(f) <= 1)
    return min((*closed, Flight(repo, line, repo.upcoming[line.branch], now)), key=_days_away)


def _untagged(repo: RepoView, line: Line, now: datetime) -> list[Flight]:
    """The closed releases. Of those past their day only the last, as some teams never tag."""
    closed = [r for r in repo.releases[line.branch] if r.code_complete < now]
    closed.sort(key=lambda release: release.release_date)
    routine, hotfixes = ([r for r in closed if r.is_hotfix == kind] for kind in (False, True))
    recent = routine[max(sum(release.is_out(now) for release in routine) - 1, 0) :]
    flights = [Flight(repo, line, release, now) for release in recent]
    overtaken = max((place + 1 for place, flight in enumerate(flights) if flight.tag), default=0)
    # Lines share a calendar, and a hotfix is only for those on which something was named.
    since = recent[0].release_date if recent else date.min
    urgent = (
        Flight(repo, line, r, now) for r in hotfixes if r.release_date >= since or not r.is_out(now)
    )
    return [*flights[overtaken:], *(f for f in urgent if not f.tag and _is_at_stake(f))]


def _days_away(flight: Flight) -> float:
    release = flight.release
    return abs((release.release_date - release.day_of(flight.now)).days) if release else math.inf


def _is_overdue(flight: Flight) -> bool:
    return bool(flight.release and flight.release.is_out(flight.now))


def _is_at_stake(flight: Flight) -> bool:
    """A release with no backport shows no tag, so it is taken to have gone out on its day."""
    promotion = flight.promotion
    if flight.rows or (promotion and promotion.state == "open"):
        return True
    awaited = (Reason.RELEASE_BLOCKER, Reason.NAMED)
    blocked = (each for each in flight.objections if each.reason in awaited)
    return not _is_overdue(flight) and bool(promotion or any(blocked))
