"""Says what a change is, and whether two changes are the same one."""

import hashlib
import re
from collections import Counter
from typing import Literal

from bot.git.merge import replay
from bot.git.objects import Change, shown
from bot.git.patch import MARKER, changed_lines, patch_between
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.model.change import Diff, Difference, Span

MAX_LISTED = 20  # lines a side, for each file
MAX_WIDTH = 200
MAX_DETAILED = 100  # further files are named, without their lines


def span_of(repo: Repository, head: str, base_tip: str) -> Span:
    """What a PR shows: everything from the merge base to its head."""
    base = repo.merge_base(base_tip, head)
    if base is None:
        raise GitError(f"{head[:12]} and {base_tip[:12]} have no history in common")
    return Span(base, head)


def summarise(repo: Repository, span: Span) -> Diff:
    trees = repo.tree_of(span.base), repo.tree_of(span.head)
    digest = hashlib.sha256()
    signs: Counter[bytes] = Counter()
    marked: dict[str, None] = {}
    in_hunk, blob_ids, path = False, b"", b""
    for line in patch_between(repo, *trees):
        if line.startswith(b"@@"):
            in_hunk, line = True, b"@@" + line.split(b"@@", 2)[2]
        elif line.startswith(b"diff "):
            in_hunk = False
        elif in_hunk:
            signs[line[:1]] += 1
            if line.startswith(b"+") and MARKER.match(line[1:]):
                marked[shown(path)] = None
        elif line.startswith((b"index ", b"similarity ")):
            blob_ids, line = line, b""
        elif line.startswith(b"Binary "):
            line += blob_ids
        elif line.startswith(b"+++ "):
            path = _unquoted(line[4:].rstrip(b"\t\n")).removeprefix(b"b/")
        digest.update(line)
    paths = tuple(shown(change.path) for change in repo.workshop.changes(*trees))
    return Diff(f"1:{digest.hexdigest()[:20]}", paths, signs[b"+"], signs[b"-"], tuple(marked))


def differences(repo: Repository, original: Span, other: Span) -> tuple[Difference, ...]:
    """Empty exactly when replaying `original` onto the base of `other` gives its head."""
    shop = repo.workshop
    before, after = repo.tree_of(original.base), repo.tree_of(original.head)
    base, head = repo.tree_of(other.base), repo.tree_of(other.head)
    merge = replay(repo, before, after, base)
    if merge.clean and merge.tree == head:
        return ()

    # Where the replay is clean it says what to expect; elsewhere only the original can.
    expected = {change.path: change for change in shop.changes(base, merge.tree)}
    originals = {change.path: change for change in shop.changes(before, after)}
    for path in merge.paths:
        expected[path] = originals.get(path, Change(path, None, None))
    for path, old, _, new in merge.conflicts:
        if path not in originals:  # the target knows it by another name
            expected[path] = Change(path, old, new)
    actual = {change.path: change for change in shop.changes(base, head)}
    paths = sorted({*merge.paths, *(change.path for change in shop.changes(merge.tree, head))})
    detailed = set(paths[:MAX_DETAILED])
    repo.download_changes(c for c in (*expected.values(), *actual.values()) if c.path in detailed)

    def compare(path: bytes) -> Difference:
        theirs, ours = expected.get(path), actual.get(path)
        kind: Literal["missing", "extra", "changed"]
        kind = "changed" if theirs and ours else "missing" if theirs else "extra"
        if path not in detailed:
            return Difference(shown(path), kind)
        wanted, found = (Counter(changed_lines(repo, c) if c else ()) for c in (theirs, ours))
        if kind == "changed" and wanted == found:
            return Difference(shown(path), "placement")
        lacking, surplus = list((wanted - found).elements()), list((found - wanted).elements())
        more = len(lacking[MAX_LISTED:]) + len(surplus[MAX_LISTED:])
        return Difference(shown(path), kind, _listed(lacking), _listed(surplus), more)

    return tuple(map(compare, paths))


def _listed(lines: list[bytes]) -> tuple[str, ...]:
    """A carriage return is spelled out, since it may be the only difference."""
    return tuple(
        shown(line.removesuffix(b"\n")[: MAX_WIDTH * 4])[:MAX_WIDTH].replace("\r", "\\r")
        for line in lines[:MAX_LISTED]
    )


def _unquoted(path: bytes) -> bytes:
    """Undoes the C-style quoting that git gives unusual paths in a patch."""
    if quoted := re.fullmatch(rb'"(.*)"', path):
        return quoted[1].decode("unicode_escape").encode("latin-1")
    return path
