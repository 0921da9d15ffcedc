"""What is coming: the next deadlines, what threatens them, and whom to ask."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bot.config.releases import Release
from bot.report.board import Board, Entry, RepoView
from bot.rules.lines import age, is_supported

NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass
class Tally:
    """One version's backports for one release, in the repositories that share its dates."""

    version: str
    blocked: int = 0
    ready: int = 0
    merged: int = 0
    repos: set[str] = field(default_factory=set)

    @property
    def total(self) -> int:
        return self.blocked + self.ready + self.merged


@dataclass(frozen=True)
class Deadline:
    """The lines that close at one instant, or without a release, those that have no calendar."""

    release: Release | None
    lines: list[Tally]
    repos: list[str]  # those that it applies to; empty if that is all of them

    @property
    def blocked(self) -> int:
        return sum(line.blocked for line in self.lines)

    @property
    def ready(self) -> int:
        return sum(line.ready for line in self.lines)

    def worst_first(self, room: int) -> list[Tally]:
        """By version, unless there are too many to show."""
        if len(self.lines) <= room:
            return self.lines
        return sorted(self.lines, key=lambda line: (-line.blocked, -line.ready))


def deadlines(board: Board) -> list[Deadline]:
    """Each line's next code complete, soonest first, and any past one that has an exception."""
    tallies: dict[Release | None, dict[str, Tally]] = defaultdict(dict)
    repos: dict[Release | None, set[str]] = defaultdict(set)

    def tally(release: Release | None, repo: RepoView, version: str) -> Tally:
        repos[release].add(repo.name)
        found = tallies[release].get(version) or Tally(version)
        found.repos.add(repo.name)
        return tallies[release].setdefault(version, found)

    for repo in board.repos:
        for line in repo.lines:
            if is_supported(line, board.now):
                tally(repo.upcoming[line.branch], repo, line.version)
    closed = []
    for entry in board.entries:
        backport, upcoming = entry.backport, entry.repo.upcoming[entry.backport.line]
        if entry.at_risk:
            tally(backport.release, entry.repo, backport.version).blocked += 1
        elif backport.state == "ready" and not entry.deferred:
            tally(backport.release, entry.repo, backport.version).ready += 1
        elif backport.state == "merged" and (
            backport.release == upcoming or board.now <= closes(backport.release) < NEVER
        ):
            tally(backport.release, entry.repo, backport.version).merged += 1
        elif backport.state == "merged" and backport.release:
            closed.append(entry)
    for entry in closed:  # their release counts only on a line where it has an exception
        if entry.backport.version in tallies.get(entry.backport.release, ()):
            tally(entry.backport.release, entry.repo, entry.backport.version).merged += 1
    everywhere = set().union(*repos.values())
    return [
        Deadline(
            release,
            sorted(tallies[release].values(), key=lambda line: age(line.version)),
            [] if repos[release] == everywhere else sorted(repos[release]),
        )
        for release in sorted(tallies, key=closes)
    ]


def closes(release: Release | None) -> datetime:
    return release.code_complete if release else NEVER


def by_urgency(entries: Iterable[Entry]) -> list[Entry]:
    """Unfinished work first: release blockers, then by deadline, misses and age."""

    def urgency(entry: Entry) -> tuple[object, ...]:
        backport = entry.backport
        if not entry.unfinished:
            latest = backport.merged_at or backport.since
            return (1 if backport.state == "suggested" else 2, NEVER - latest)
        return (
            0,
            not backport.release_blocker,
            closes(backport.release),
            not entry.blocked,
            -len(backport.missed),
            backport.since,
        )

    return sorted(entries, key=urgency)


def whom_to_ask(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Each backport once, under whoever acts next. Those who hold up the most come first."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in by_urgency(entries):
        groups[entry.actors[0]].append(entry)

    def weight(who: str) -> tuple[object, ...]:
        first = groups[who][0].backport
        return not first.release_blocker, closes(first.release), -len(groups[who])

    return {who: groups[who] for who in sorted(groups, key=weight)}
