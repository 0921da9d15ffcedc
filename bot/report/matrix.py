"""Fixes by lines."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.model.backport import Gap
from bot.report.board import Board, Entry, RepoView
from bot.report.filters import Filters, versions
from bot.report.outlook import by_urgency


@dataclass
class Row:
    repo: RepoView
    fix: int | None  # None for a commit that came without a PR
    title: str
    entries: list[Entry] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def began_on(self, version: str) -> bool:
        """Whether that is the default branch, and the fix is its own."""
        if not self.repo.info or version != self.repo.info.default_branch:
            return False
        return all(each.row.sources for each in self.repo.backports if each.fix == self.fix)


def rows(board: Board, filters: Filters) -> list[Row]:
    """The whole row of each fix that has a matching cell: open work, then gaps, then the rest."""
    found: dict[tuple[str, int | str], Row] = {}

    def row(repo: RepoView, key: int | str, title: str) -> Row:
        fix = key if isinstance(key, int) else None
        return found.setdefault((repo.name, key), Row(repo, fix, title))

    for entry in by_urgency(board.entries):
        for fix in entry.backport.sources or [entry.fix]:
            title = entry.backport.fix_titles.get(fix, entry.title)
            row(entry.repo, fix, title).entries.append(entry)
    for repo, gap in board.gaps:
        row(repo, gap.fix or gap.commit, gap.title).gaps.append(gap)
    for entry in board.inherited:
        if known := found.get((entry.repo.name, entry.fix)):
            known.entries.append(entry)
    matching = (
        row
        for row in found.values()
        if any(map(filters.admits, row.entries))
        or any(filters.admits_gap(row.repo, gap) for gap in row.gaps)
    )
    return sorted(matching, key=_rank)


def tables(shown: Iterable[Row]) -> dict[tuple[str, ...], list[Row]]:
    """By columns. Repositories that number their versions differently get a table each."""
    by_versions: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in shown:
        by_versions[tuple(versions([row.repo]))].append(row)

    def with_mainline(columns: tuple[str, ...], own: list[Row]) -> tuple[str, ...]:
        used = [entry.backport.version for row in own for entry in row.entries]
        used += [gap.version for row in own for gap in row.gaps]
        return tuple(dict.fromkeys([*columns, *used]))

    found: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for columns, own in by_versions.items():
        found[with_mainline(columns, own)] += own
    return found


def _rank(row: Row) -> int:
    return 0 if any(entry.unfinished for entry in row.entries) else 1 if row.gaps else 2
