"""Settles a conflicted pick with the fix's own lines, where that needs no judgement."""

from dataclasses import dataclass, field

from bot.git.changeset import Changeset
from bot.git.fitting import fit
from bot.git.merge import Conflict, Merge
from bot.git.objects import Entry
from bot.git.patch import edits_between, split_lines
from bot.git.repository import Repository
from bot.model.change import Sibling

MAX_FILES = 100
_CONTENT = {"CONFLICT (contents)"}
_ABSENT = {"CONFLICT (modify/delete)", "CONFLICT (rename/delete)"}
_MOVED = {"CONFLICT (directory rename suggested)"}


@dataclass
class Adaptation:
    tree: str
    places: list[tuple[bytes, int]] = field(default_factory=list)
    left_out: list[bytes] = field(default_factory=list)
    moved: list[bytes] = field(default_factory=list)
    like: Sibling | None = None
    omitted: list[bytes] = field(default_factory=list)  # the fix's files that it left alone
    not_taken: list[bytes] = field(default_factory=list)  # its files that are not this fix's
    resolved: bool = False


def adapted(repo: Repository, fix: Changeset, merge: Merge, onto: str) -> Adaptation | None:
    """None unless every conflict can be settled. `onto` is the target branch's commit."""
    unsettled = {conflict.path for conflict in merge.conflicts}
    if not 0 < len(unsettled) <= MAX_FILES or any(
        unsettled.isdisjoint(notice.paths) for notice in merge.notices
    ):
        return None
    result = Adaptation(merge.tree)
    files: dict[bytes, Entry | None] = {}
    absent: set[bytes] = set()
    # Fitting takes the most time, so whatever else may refuse goes first.
    for conflict in sorted(merge.conflicts, key=all):
        path, base, target, fixed = conflict
        notices = [notice for notice in merge.notices if path in notice.paths]
        kinds = {notice.kind for notice in notices}
        if kinds == _CONTENT and (fitted := _fitted(repo, conflict)):
            files[path] = fitted[0]
            result.places += [(path, line) for line in fitted[1]]
        elif kinds and kinds <= _ABSENT and base and fixed and not target:
            files[path] = None
            result.left_out.append(path)
            absent.update(name for notice in notices for name in notice.paths)
        elif kinds == _MOVED and fixed and not base and not target:
            result.moved.append(path)  # git has put it in the target's directory already
            result.places.append((path, 1))
        else:
            return None
    if absent and _ever_had(repo, onto, fix.commits[0], absent):
        return None  # somebody removed it on purpose, or moved its code elsewhere
    result.tree = repo.workshop.edit(merge.tree, files)
    return result


def _fitted(repo: Repository, conflict: Conflict) -> tuple[Entry, tuple[int, ...]] | None:
    _, base, target, fixed = conflict
    if not (base and target and fixed and (ours := edits_between(repo, base, fixed))):
        return None
    shop = repo.workshop
    base_lines, target_lines = (split_lines(shop.text(side) or b"") for side in (base, target))
    # Replacing lines that the target lacks never fits. Seeing that spares the larger diff.
    has = set(target_lines).issuperset
    if not all(has(base_lines[edit.start : edit.end]) or has(edit.lines) for edit in ours):
        return None
    theirs = edits_between(repo, base, target)
    result = fit(base_lines, target_lines, theirs, ours) if theirs else None
    if result is None:
        return None
    mode = target.mode if fixed.mode == base.mode else fixed.mode
    # Git's merge may align the lines otherwise and see a conflict where no edits touch.
    return Entry(mode, shop.write("blob", result.text)), result.places or (1,)


def _ever_had(repo: Repository, onto: str, fix: str, paths: set[bytes]) -> bool:
    """Whether the branch had any of these paths when it parted from the mainline, or since."""
    fork = repo.merge_base(onto, fix)
    if fork and any(repo.workshop.entry(repo.tree_of(fork), path) for path in paths):
        return True
    return bool(repo.commits_touching(sorted(paths), "--max-count=1", onto, f"^{fix}"))
