"""Git's line-by-line view of a change."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

from bot.git.objects import Change, Entry
from bot.git.process import GitError
from bot.git.repository import Repository

MAX_FILES = 50_000
MARKER = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)", re.M)  # ======= alone is also a heading's rule
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)


class Edit(NamedTuple):
    """Replaces the old version's lines from `start` up to `end`, counted from zero."""

    start: int
    end: int
    lines: tuple[bytes, ...]

    def touches(self, start: int, end: int) -> bool:
        """Overlaps those lines or adjoins them; to git, either is a conflict."""
        return self.start <= end and start <= self.end


def within_limit(changes: list[Change]) -> list[Change]:
    if len(changes) > MAX_FILES:
        raise GitError(f"the change touches {len(changes):,} files; the limit is {MAX_FILES:,}")
    return changes


def shifted(position: int, edits: Iterable[Edit]) -> int:
    """Where a position between two old lines is after the edits."""
    return position + sum(len(e.lines) - (e.end - e.start) for e in edits if e.end <= position)


def split_lines(text: bytes) -> list[bytes]:
    """Lines with their endings. As for git, only a line feed ends one."""
    return BytesIO(text).readlines()


def edits_between(repo: Repository, old: Entry | None, new: Entry | None) -> list[Edit] | None:
    """None unless both are text files."""
    before, after = repo.workshop.text(old), repo.workshop.text(new)
    if not old or not new or before is None or after is None:
        return None
    new_lines = split_lines(after)
    patch = repo.workshop.patch(old.oid, new.oid)
    edits = []
    for hunk in _HUNK.finditer(patch):
        old_at, removed, new_at, added = map(int, hunk.groups(b"1"))
        start = old_at - 1 if removed else old_at
        edits.append(
            Edit(start, start + removed, tuple(new_lines[new_at - 1 : new_at - 1 + added]))
        )
    return edits


def with_edits(repo: Repository, old: Entry, edits: Iterable[Edit]) -> str:
    """The blob of a text file after edits that do not overlap."""
    lines = split_lines(repo.workshop.text(old) or b"")
    for edit in sorted(edits, reverse=True):
        lines[edit.start : edit.end] = edit.lines
    return repo.workshop.write("blob", b"".join(lines))


def changed_lines(repo: Repository, change: Change) -> list[bytes]:
    """One file's removed and added lines, signed. What has no lines is shown by its id."""
    _, old, new = change
    shop = repo.workshop
    lines = []
    if old and new and old.mode != new.mode:
        lines += [b"-(mode %o)" % old.mode, b"+(mode %o)" % new.mode]
    elif new and not old and new.mode != 0o100644:
        lines.append(b"+(mode %o)" % new.mode)
    if old and new and old.oid == new.oid:
        return lines
    before, after = (shop.text(side) if side else b"" for side in (old, new))
    if before is None or after is None:
        sides = ((b"-", old), (b"+", new))
        return lines + [b"%s(object %s)" % (sign, e.oid.encode()) for sign, e in sides if e]
    old_lines = split_lines(before)
    whole = Edit(0, len(old_lines), tuple(split_lines(after)))
    for edit in edits_between(repo, old, new) or [whole]:
        lines += [b"-" + line for line in old_lines[edit.start : edit.end]]
        lines += [b"+" + line for line in edit.lines]
    return lines


def patch_between(repo: Repository, old_tree: str, new_tree: str) -> Iterator[bytes]:
    repo.download_changes(within_limit(repo.workshop.changes(old_tree, new_tree)))
    return repo.workshop.lines("diff-tree", "-r", "-p", "-M", "--full-index", old_tree, new_tree)


def line_sets(repo: Repository, change: Change) -> tuple[set[bytes], set[bytes]]:
    """The lines that a file loses and gains, without their order. Needs no diff, so it is quick."""
    before, after = (
        set((repo.workshop.text(side) or side.oid.encode()).split(b"\n")) if side else set()
        for side in (change.old, change.new)
    )
    return before - after, after - before


def size_of(repo: Repository, old_tree: str, new_tree: str) -> tuple[int, int]:
    """Lines added and removed."""
    repo.download_changes(repo.workshop.changes(old_tree, new_tree))
    table = repo.workshop.git("diff-tree", "-r", "-M", "--numstat", old_tree, new_tree).stdout
    rows = re.findall(rb"^(\d+)\t(\d+)\t", table, re.M)
    return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)
