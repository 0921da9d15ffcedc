"""Cuts a branch down to the files that can matter to a fix, for trying it there.

Given a whole branch, git reads every file that might be a renamed one, once for each fix. That is
slow, and fails if the clone lacks any of them.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from heapq import nlargest
from itertools import islice

from bot.git.changeset import Changeset
from bot.git.objects import Entry, directories
from bot.git.process import GitError
from bot.git.repository import Repository

MAX_RIVALS = 3  # files that git may choose from, as the new name of one
RESEMBLANCE = 0.4  # of their bytes; git asks for half, and counts a little differently
SWEEPING = 20  # files; so large a change is first tried a few files at a time
AT_A_TIME = 5


class Excerpts:
    def __init__(
        self,
        repo: Repository,
        tip: str,
        mainline: tuple[str, ...],
        forgiven: tuple[type[GitError], ...],
    ) -> None:
        """`mainline` holds commits that span the fixes, whose files the branch may have moved."""
        self._repo, self._shop, self._forgiven = repo, repo.workshop, forgiven
        self._tree, self._mainline = repo.tree_of(tip), mainline
        self._size, self._lines = cache(self._read_size), cache(self._read_lines)
        self._resembling = cache(self._find_resembling)

    def portions(self, fix: Changeset) -> Iterator[Changeset]:
        """Of a sweeping change, the files that both sides edited. Each merges on its own."""
        changes = self._shop.changes(fix.before, fix.after)
        contested = (
            (path, new)
            for path, old, new in (changes if len(changes) > SWEEPING else ())
            if old and new and self._shop.entry(self._tree, path) not in (None, old, new)
        )
        while files := dict(islice(contested, AT_A_TIME)):
            yield replace(fix, after=self._shop.edit(fix.before, files))

    def for_fix(self, fix: Changeset) -> str:
        """The tree from before the fix, with the branch's version of whatever matters."""
        entry = self._shop.entry
        paths = {*self._paths(fix)}
        folders = {folder for path in paths for folder in directories(path)}
        paths |= {b".gitattributes", *(folder + b"/.gitattributes" for folder in folders)}
        sides = [entry(tree, folder) for folder in folders for tree in (fix.before, self._tree)]
        if not all(side.is_directory for side in sides if side):
            return self._tree  # a file and a directory share a name
        theirs = {path: entry(self._tree, path) for path in paths - folders}
        return self._shop.edit(
            fix.before, {p: found for p, found in theirs.items() if found != entry(fix.before, p)}
        )

    def _paths(self, fix: Changeset) -> Iterator[bytes]:
        entry, lost, folders = self._shop.entry, {}, set()
        for path, old, _ in self._shop.changes(fix.before, fix.after):
            yield path
            if not old:
                folders.add(path.rpartition(b"/")[0])
            elif not entry(self._tree, path):
                lost[path] = old
        # A new file follows its directory, if the branch has that under another name.
        for folder in filter(None, folders):
            if (old := entry(fix.before, folder)) and not entry(self._tree, folder):
                inside = (
                    self._shop.changes(self._shop.empty_tree, old.oid) if old.is_directory else []
                )
                lost |= {folder + b"/" + name: new for name, _, new in inside if new}
        with suppress(*self._forgiven):
            self._repo.download(lost.values())
        for path, old in lost.items():
            yield path
            rivals = self._resembling(path.rpartition(b"/")[2], old)
            yield from [rival for rival in rivals if not entry(fix.before, rival)][:MAX_RIVALS]

    def _find_resembling(self, name: bytes, file: Entry) -> list[bytes]:
        """The branch's own files that this one may have become, the likeliest first."""
        size, shares = self._size(file), {}
        for path, stray in self._strays.items():
            smaller, larger = sorted((size, self._size(stray)))
            if stray == file:
                shares[path] = 3.0
            elif smaller > RESEMBLANCE * larger:
                ours, theirs = self._lines(file), self._lines(stray)
                shared = sum(min(ours[line], theirs[line]) for line in ours.keys() & theirs.keys())
                if shared >= RESEMBLANCE * larger:
                    shares[path] = shared / larger + path.endswith(b"/" + name)
        return nlargest(4 * MAX_RIVALS, shares, key=shares.__getitem__)

    @cached_property
    def _strays(self) -> dict[bytes, Entry]:
        """The branch's files that the mainline lacks."""
        trees = map(self._repo.tree_of, self._mainline)
        changes = (change for tree in trees for change in self._shop.changes(tree, self._tree))
        found = {path: new for path, old, new in changes if new and not old}
        with suppress(*self._forgiven):
            self._repo.download(found.values())
        return found

    def _read_size(self, file: Entry) -> int:
        found = self._shop.look_up(file.oid)
        return found[1] if found else 0

    def _read_lines(self, file: Entry) -> dict[int, int]:
        """The bytes that each line takes up in it. None, if it is binary."""
        lines = Counter((self._shop.text(file) or b"").splitlines())
        return {hash(line): (len(line) + 1) * times for line, times in lines.items()}
