"""Measures how much of a fix another change makes."""

from collections import defaultdict

from bot.git.content import Edit
from bot.git.merge import replay
from bot.git.objects import Change
from bot.git.patch import line_sets
from bot.git.repository import Repository
from bot.model.change import Likeness

MAX_FILES = 200  # of each change, whose lines are compared
MAX_MERGED = 5000  # files; of a larger fix only the paths are compared
MAX_WIDTH = 500

Lines = set[tuple[bytes, bytes]]  # each with its file


def likeness(repo: Repository, fix: Edit, other: Edit) -> Likeness:
    shop = repo.workshop
    ours, theirs = shop.changes(*fix), shop.changes(*other)
    if not (ours and theirs):
        return Likeness(shares_files=True)  # an empty change contradicts nothing
    touched = {change.path for change in theirs}
    common = touched.intersection(change.path for change in ours)
    if len(ours) > MAX_MERGED:
        return Likeness(shares_files=bool(common))
    # A file that the other branch lacks may have been renamed. Git finds that out by applying
    # the fix there, and a file that it cannot follow may still have its name.
    absent = [change for change in ours if not shop.entry(other.before, change.path)]
    namesakes = {_name(change.path) for change in absent}
    common |= {path for path in touched if _name(path) in namesakes}
    if not (common or any(change.old for change in absent)):
        return Likeness()
    merge = replay(repo, fix.before, fix.after, other.before)
    expected = {*merge.paths, *(change.path for change in shop.changes(other.before, merge.tree))}
    common |= touched & expected
    if not common:
        return Likeness()
    again = replay(repo, fix.before, fix.after, other.after)
    if merge.clean and expected and again.clean and again.tree == other.after:
        return Likeness(shares_files=True, share=1.0, is_whole=True)

    ours, theirs = ours[:MAX_FILES], [c for c in theirs if c.path in common][:MAX_FILES]
    repo.download_changes([*ours, *theirs])
    paired = {_name(c.path) for c in ours} & {_name(c.path) for c in theirs}
    (removed, added), (also_removed, also_added) = (_lines(repo, c, paired) for c in (ours, theirs))
    made = (removed & also_removed) | (added & also_added)
    share = len(made) / max(len(removed | added), 1)
    if added:  # any other change to the same lines removes them too
        share = min(share, len(added & also_added) / len(added))
    undone = len(added & also_removed) + len(removed & also_added)
    needed = {c.path for c in ours if c.old and c not in absent} & expected
    # Where the fix would still apply afterwards, the same lines have gone to another place.
    lacking = {change.path for change in shop.changes(other.after, again.tree)} - {*again.paths}
    is_spread = {_name(path) for path in needed} <= {name for name, _ in made}
    return Likeness(
        shares_files=True,
        share=share,
        is_whole=is_spread and lacking.isdisjoint(needed),
        undoes=undone > max(len(made), len(removed | added) / 2),
    )


def _name(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def _lines(repo: Repository, changes: list[Change], paired: set[bytes]) -> tuple[Lines, Lines]:
    """Removed and added. The files whose names differ between the two changes count as one."""
    found: defaultdict[int, Lines] = defaultdict(set)
    for change in changes:
        name = _name(change.path) if _name(change.path) in paired else b""
        for side, lines in enumerate(line_sets(repo, change)):
            found[side].update((name, line.strip()[:MAX_WIDTH]) for line in lines if line.strip())
    reindented = found[0] & found[1]
    return found[0] - reindented, found[1] - reindented
