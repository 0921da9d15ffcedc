"""Offers a conflict to somebody else's program, and trusts nothing that comes back."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bot.git.adapt import Adaptation
from bot.git.changeset import Changeset
from bot.git.merge import Merge
from bot.git.objects import Entry, shown
from bot.git.repository import Repository
from bot.git.worktree import TIMEOUT, Answer, Conflicted, WorkTree
from bot.model.change import Caution

Resolver = Callable[[Repository, Conflicted], Answer]

_MARKERS = (
    re.compile(rb"^(?:<{7,}|>{7,}|\|{7,})(?: |\r?$)", re.M),
    re.compile(rb"^={7}\r?$", re.M),
)


@dataclass(frozen=True)
class Command:
    """The resolver that runs a shell command and waits for it."""

    command: str
    timeout: float = TIMEOUT  # seconds

    def __call__(self, repo: Repository, conflict: Conflicted) -> Answer:
        with WorkTree(repo, conflict) as tree:
            return tree.run(self.command, self.timeout)


def resolved(
    repo: Repository, fix: Changeset, merge: Merge, tree: str, onto: str, resolver: Resolver
) -> Adaptation | Caution:
    """What the resolver makes of the fix's `merge` into `tree`, or why that is refused."""
    shop = repo.workshop
    # A workflow on a branch of the repository runs with its secrets, before anybody reviews it.
    if guarded := [path for path in merge.paths if _is_guarded(path)]:
        return _refusal("guarded", guarded)
    changes = [*shop.changes(fix.before, fix.after), *shop.changes(tree, merge.tree)]
    paths = {*merge.paths, *(change.path for change in changes)}
    allowed = frozenset(path for path in paths if not _is_guarded(path))
    answer = resolver(repo, Conflicted(fix.commits[-1], onto, tree, merge, allowed))
    if answer.refusal:
        return answer.refusal

    files: dict[bytes, Entry | None] = {}
    for file in answer.files:
        path, content = file.path.encode("latin-1"), file.content.encode("latin-1")
        if path not in allowed:  # an answer that was given for another line
            return _refusal("outside", [path])
        now = shop.entry(merge.tree, path)
        if path not in merge.paths and (now.oid if now else "") != file.was:
            return _refusal("outdated", [path])
        files[path] = Entry(file.mode, shop.write("blob", content)) if file.mode else None
    result = shop.edit(merge.tree, files)
    if marked := marked_files(repo, fix, merge, tree, result, files):
        return _refusal("markers", marked)
    # Markers cannot be seen in a file that came back as UTF-16, say.
    was_text = (p for p in files if shop.text(shop.entry(merge.tree, p)) is not None)
    if garbled := [path for path in was_text if _is_unreadable(repo, result, path)]:
        return _refusal("unreadable", garbled)
    if unread := [p for p in merge.paths if p not in files and _is_unreadable(repo, result, p)]:
        return _refusal("untouched", unread)
    if not files:
        return _refusal("untouched", merge.paths)
    return _refusal("empty", []) if result == tree else Adaptation(result, resolved=True)


def marked_files(
    repo: Repository, fix: Changeset, merge: Merge, tree: str, result: str, edited: Iterable[bytes]
) -> list[bytes]:
    """Where a `result` of the fix's `merge` into `tree` still has conflict markers."""
    shop = repo.workshop

    def is_marked(path: bytes) -> bool:
        """A file may have such lines of its own, as a heading's rule or a test's data."""
        conflict = next((each[1:] for each in merge.conflicts if each.path == path), None)
        sides = conflict or [shop.entry(side, path) for side in (fix.before, tree, fix.after)]
        texts = [shop.text(entry) or b"" for entry in (*sides, shop.entry(result, path))]
        counts = ([len(marker.findall(text)) for text in texts] for marker in _MARKERS)
        return any(left > target + max(fixed - base, 0) for base, target, fixed, left in counts)

    return list(filter(is_marked, sorted({*edited, *merge.paths})))


def _is_guarded(path: bytes) -> bool:
    return os.path.normpath(path.lower()).partition(b"/")[0] == b".github"


def _is_unreadable(repo: Repository, tree: str, path: bytes) -> bool:
    """Too large to look for markers in, or binary, so that git left the fix's side out."""
    entry = repo.workshop.entry(tree, path)
    return entry is not None and repo.workshop.text(entry) is None


def _refusal(kind: str, paths: Iterable[bytes]) -> Caution:
    return Caution(f"resolver-{kind}", tuple(map(shown, paths)))
