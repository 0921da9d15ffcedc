"""Relates mainline fixes to a line's own commits by their lines, whatever any message says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from bot.audit.mainline import Arrival
from bot.git.content import last_to
from bot.git.objects import shown
from bot.git.patch import line_sets
from bot.git.repository import Repository

RECENTLY = timedelta(days=60)  # a later change to a fix's lines is ordinary development
NEARLY = 0.7  # of the lines, for one change to pass for another
FEW_LINES = 3  # as many as two changes may share by chance
MAX_FILES = 200


class Lines(NamedTuple):
    """Without blank ones, and those that only move or are indented."""

    removed: frozenset[bytes]
    added: frozenset[bytes]


class Reader:
    """Reads each commit once, for all the lines."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.lines = lru_cache(512)(self._lines)

    def _lines(self, commit: str) -> Lines:
        changes = self.repo.changes_of(commit)
        if len(changes) > MAX_FILES:
            return Lines(frozenset(), frozenset())
        self.repo.download_changes(changes)
        sides = [line_sets(self.repo, change) for change in changes]
        old, new = (frozenset(line.strip() for s in sides for line in s[i]) for i in (0, 1))
        return Lines(old - new - {b""}, new - old - {b""})

    def origin(self, fix: Arrival) -> str | None:
        """The mainline commit that added most of what the fix removes."""
        removed, paths = self.lines(fix.commit).removed, self._edited(fix)
        earlier = last_to(self.repo, paths, f"{fix.commit}^")
        return next((c for c in earlier if _is_most(self.lines(c).added, removed)), None)

    def still_has(self, tip: str, fix: Arrival) -> bool:
        """Whether a branch has most of what the fix removes."""
        shop, tree = self.repo.workshop, self.repo.tree_of(tip)
        files = [shop.entry(tree, path) for path in self._edited(fix)]
        self.repo.download(files)
        held = (line.strip() for file in files for line in (shop.text(file) or b"").split(b"\n"))
        return _is_most(frozenset(held), self.lines(fix.commit).removed)

    def _edited(self, fix: Arrival) -> list[bytes]:
        return [change.path for change in self.repo.changes_of(fix.commit) if change.old]


class OwnCommits:
    """What landed on a line after it was branched. Files are read only where names suggest it."""

    def __init__(self, reader: Reader, landed: Sequence[Arrival]) -> None:
        self._reader, self._repo = reader, reader.repo
        self._by_name = defaultdict(list)
        for arrival in landed:
            for name in _names(arrival.paths) if len(arrival.paths) <= MAX_FILES else ():
                self._by_name[name].append(arrival)

    def copies_of(self, fix: Arrival) -> Iterator[str]:
        """Commits with nearly the fix's lines, which do not say that they copy something else."""
        names = _names(fix.paths)
        for commit in (c for near in self._near(fix) for c in (near.commit, *near.parts)):
            if self._repo.clues(commit).picked_from:
                continue
            files = _names([shown(change.path) for change in self._repo.changes_of(commit)])
            if 2 * len(names & files) < max(len(names), len(files)):
                continue
            ours, theirs = self._reader.lines(fix.commit), self._reader.lines(commit)
            removed, added = ours.removed & theirs.removed, ours.added & theirs.added
            needed = max(NEARLY * (len(ours.removed) + len(ours.added)), FEW_LINES)
            # Two changes that replace the same lines are not the same change.
            if len(removed) + len(added) >= needed and 2 * len(added) >= len(ours.added):
                yield commit

    def corrected_by(self, fix: Arrival) -> Iterator[Arrival]:
        """The recent ones that brought most of what the fix removes.

        One that lands after its correction lacks it all the same.
        """
        for near in self._near(fix):
            if near.aside != "housekeeping" and near.when >= fix.when - RECENTLY:
                removed = self._reader.lines(fix.commit).removed
                if removed and _is_most(self._reader.lines(near.commit).added, removed):
                    yield near

    def _near(self, fix: Arrival) -> list[Arrival]:
        """Those that share a file's name with the fix, newest first."""
        found = {near for name in _names(fix.paths) for near in self._by_name.get(name, ())}
        return sorted(found, key=lambda near: (near.when, near.commit), reverse=True)


def _is_most(some: frozenset[bytes], lines: frozenset[bytes]) -> bool:
    return 2 * len(some & lines) > len(lines)


def _names(paths: Sequence[str]) -> set[str]:
    return {path.rpartition("/")[2] for path in paths}
