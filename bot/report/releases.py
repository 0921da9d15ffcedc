"""The board by release, and the calendar as a picture."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from dateutil.rrule import MONTHLY, rrule

from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.backport import Promotion
from bot.report.board import Board, Entry, RepoView
from bot.report.outlook import by_urgency
from bot.rules.lines import age

BEFORE, AFTER = timedelta(days=21), timedelta(days=70)  # what the picture spans, around today
MAX_LANES = 6


@dataclass
class Scheduled:
    """A release, and the lines that have it with just these dates."""

    release: Release
    opens: datetime  # the code complete before it
    lines: list[tuple[RepoView, Line]] = field(default_factory=list)

    @property
    def versions(self) -> list[str]:
        return sorted({line.version for _, line in self.lines}, key=age)

    @property
    def by_repo(self) -> dict[str, list[str]]:
        """The versions of each repository."""
        found: dict[str, list[str]] = defaultdict(list)
        for repo, line in self.lines:
            found[repo.name].append(line.version)
        return dict(found)


def schedule(board: Board) -> list[Scheduled]:
    """By code complete, from well before now to well after."""
    found: dict[Release, Scheduled] = {}
    for repo in board.repos:
        for line in repo.lines:
            for before, release in pairwise(repo.releases[line.branch]):
                found.setdefault(release, Scheduled(release, before.code_complete))
                found[release].lines.append((repo, line))
    return sorted(found.values(), key=lambda scheduled: scheduled.release.code_complete)


@dataclass(frozen=True)
class Picture:
    """The releases under way, on one axis."""

    now: datetime
    lanes: list[Scheduled]

    @property
    def months(self) -> list[date]:
        start, end = self.now - BEFORE, self.now + AFTER - timedelta(days=7)  # room for the name
        return [first.date() for first in rrule(MONTHLY, start, bymonthday=1, until=end)]

    def x(self, at: datetime | date) -> float:
        """In percent of the width."""
        if not isinstance(at, datetime):
            at = datetime.combine(at, time(12), UTC)
        return round(100 * min(max((at - self.now + BEFORE) / (BEFORE + AFTER), 0), 1), 2)


def picture(board: Board) -> Picture:
    soon = board.now + AFTER
    lanes = [s for s in schedule(board) if s.opens < soon and not s.release.is_out(board.now)]
    visible = [s for s in lanes if s.release.code_complete < soon] or lanes
    return Picture(board.now, visible[:MAX_LANES])


@dataclass
class Contents:
    """Everything under one release id. Lines with calendars of their own give it several dates."""

    id: str
    dates: dict[Release, set[str]] = field(default_factory=lambda: defaultdict(set))  # versions
    repos: dict[Release, set[str]] = field(default_factory=lambda: defaultdict(set))  # likewise
    blocked: list[Entry] = field(default_factory=list)
    ready: list[Entry] = field(default_factory=list)
    landed: list[Entry] = field(default_factory=list)
    missed: list[Entry] = field(default_factory=list)
    promotions: list[tuple[RepoView, Promotion]] = field(default_factory=list)

    @property
    def used(self) -> bool:
        return any((self.blocked, self.ready, self.landed, self.missed, self.promotions))


def contents(board: Board) -> dict[str, Contents]:
    """By id, for every release that is on a calendar nearby or has a backport."""
    found: dict[str, Contents] = {}

    def of(release_id: str) -> Contents:
        return found.get(release_id) or found.setdefault(release_id, Contents(release_id))

    for scheduled in schedule(board):
        of(scheduled.release.id).dates[scheduled.release].update(scheduled.versions)
        of(scheduled.release.id).repos[scheduled.release].update(scheduled.by_repo)
    for entry in by_urgency(board.entries):
        for missed in entry.backport.missed:
            of(missed).missed.append(entry)
        if (release := entry.backport.release) and (entry.landed or entry.unfinished):
            own = of(release.id)
            own.dates[release].add(entry.backport.version)
            own.repos[release].add(entry.repo.name)
            group = own.landed if entry.landed else own.blocked if entry.blocked else own.ready
            group.append(entry)
    for repo in board.repos:
        for promotion in repo.promotions:
            of(promotion.release).promotions.append((repo, promotion))
    return found


def worth_listing(board: Board) -> list[Contents]:
    """Those under way and those that hold anything, latest first."""
    under_way = {lane.release.id for lane in picture(board).lanes}
    listed = (own for own in contents(board).values() if own.used or own.id in under_way)
    return sorted(
        listed,
        key=lambda own: max((str(r.release_date) for r in own.dates), default=own.id),
        reverse=True,
    )
