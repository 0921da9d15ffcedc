"""Replays a change onto another tree, exactly as `git cherry-pick` would."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bot.git.objects import Change, Entry, directories, format_commit
from bot.git.patch import within_limit
from bot.git.process import failure
from bot.git.repository import Repository
from bot.git.workshop import Files

_NOBODY = b"- <-> 0 +0000"
_AFFECTS_MERGING = re.compile(rb"merge|binary")


class Conflict(NamedTuple):
    """One path's three versions: before the fix, on the target and after the fix."""

    path: bytes
    base: Entry | None
    target: Entry | None
    fix: Entry | None


class Notice(NamedTuple):
    kind: str  # git's stable name for it, such as "CONFLICT (modify/delete)"
    paths: tuple[bytes, ...]


@dataclass(frozen=True)
class Merge:
    tree: str  # holds conflict markers unless clean
    clean: bool
    conflicts: tuple[Conflict, ...] = ()
    notices: tuple[Notice, ...] = ()
    union: bool = False  # .gitattributes may have settled a conflict by keeping both sides

    @property
    def paths(self) -> list[bytes]:
        """Where it conflicts. A few kinds of conflict leave no versions, only a notice."""
        named = [path for notice in self.notices for path in notice.paths]
        return sorted({conflict.path for conflict in self.conflicts} or set(named))


def replay(repo: Repository, before: str, after: str, onto: str, attributes: bool = True) -> Merge:
    """Applies the change between the trees `before` and `after` to the tree `onto`."""
    if before == onto:
        return Merge(after, clean=True)
    if after in (before, onto):
        return Merge(onto, clean=True)
    shop = repo.workshop
    changes = within_limit(shop.changes(before, after))
    if all(_is_unopposed(repo, change, before, onto) for change in changes):
        return Merge(shop.edit(onto, {change.path: change.new for change in changes}), clean=True)
    repo.download(_needed(repo, changes, before, onto))

    # Before 2.40 merge-tree cannot be told the base, so give it a history with no other choice.
    def commit(tree: str, *parents: str) -> str:
        return shop.write("commit", format_commit(tree, parents, _NOBODY, _NOBODY, b""))

    root = commit(before)
    sides = commit(onto, root), commit(after, root)

    def merge(rules: Files) -> Merge:
        done = shop.merge_tree(*sides, rules)
        if not done.stdout:
            raise failure("merge-tree", done.stderr)
        return _parse(done.stdout, done.returncode == 0, any(b"union" in text for _, text in rules))

    if not attributes:
        return merge(frozenset())
    paths = [change.path for change in changes]
    rules = _attributes(repo, onto, paths)
    result = merge(rules)
    # A file that the target renamed falls under the attributes of its new directory.
    renamed = {change.path for change in shop.changes(onto, result.tree)}.difference(paths)
    all_rules = rules | _attributes(repo, onto, renamed) if renamed else rules
    return result if all_rules == rules else merge(all_rules)


def _is_unopposed(repo: Repository, change: Change, before: str, onto: str) -> bool:
    """The target has the file, or its place, just as the fix found it, so git need not be asked.

    A removal may be half of a rename, and a new file may have to follow its directory.
    """
    shop = repo.workshop
    if not (change.new and change.new.is_file) or shop.entry(onto, change.path) != change.old:
        return False
    folders = () if change.old else directories(change.path)
    sides = (shop.entry(tree, folder) for folder in folders for tree in (before, onto))
    return all(entry and entry.is_directory for entry in sides)


def _needed(
    repo: Repository, changes: list[Change], before: str, onto: str
) -> Iterator[Entry | None]:
    """The blobs that git may read during the merge."""
    shop = repo.workshop
    lost_file = False
    lost_directories: set[bytes] = set()
    for path, old, new in changes:
        current = shop.entry(onto, path)
        yield from (old, new, current)
        if not (current and current.is_blob):
            lost_file |= old is not None
            lost_directories.update(
                directory + b"/"
                for directory in directories(path)
                if shop.entry(before, directory) and not shop.entry(onto, directory)
            )
    if lost_file or lost_directories:  # git will look for renames among the target's new files
        prefixes = tuple(lost_directories)
        for path, old, new in shop.changes(before, onto):
            if old is None or (new is None and path.startswith(prefixes)):
                yield old or new


def _attributes(repo: Repository, tree: str, paths: Iterable[bytes]) -> Files:
    """The .gitattributes files that could change how these paths merge."""
    shop = repo.workshop
    folders = {directory + b"/" for path in paths for directory in directories(path)}
    found = {
        path: entry
        for path in (folder + b".gitattributes" for folder in {b"", *folders})
        if not {b"", b".", b".."} & set(path.split(b"/")) and (entry := shop.entry(tree, path))
    }
    repo.download(found.values())
    texts = {path: shop.text(entry) or b"" for path, entry in found.items()}
    return frozenset(file for file in texts.items() if _AFFECTS_MERGING.search(file[1]))


def _parse(output: bytes, clean: bool, union: bool) -> Merge:
    fields = iter(output.split(b"\0"))
    tree = next(fields).decode()
    stages: dict[bytes, list[Entry | None]] = {}
    while field := next(fields, b""):
        info, _, path = field.partition(b"\t")
        mode, oid, stage = info.split()
        stages.setdefault(path, [None] * 3)[int(stage) - 1] = Entry(int(mode, 8), oid.decode())
    notices = []
    while (count := next(fields, b"")).isdigit():  # advice about submodules may follow
        paths = tuple(next(fields) for _ in range(int(count)))
        kind, _ = next(fields).decode(), next(fields)
        if kind.startswith("CONFLICT"):
            notices.append(Notice(kind, paths))
    conflicts = tuple(Conflict(path, *versions) for path, versions in stages.items())
    return Merge(tree, clean, conflicts, tuple(notices), union)
