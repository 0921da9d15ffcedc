"""Settles a conflict as a sibling did: the same fix's backport to another line."""

from collections.abc import Iterator
from dataclasses import replace

from bot.git.adapt import Adaptation, adapted
from bot.git.changeset import Changeset
from bot.git.merge import Merge, replay
from bot.git.objects import Change, Commit, Entry
from bot.git.patch import MARKER, Edit, edits_between, split_lines, with_edits
from bot.git.portion import NEAR, TELLING, commits_in, file_names, portion
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.git.resolver import marked_files
from bot.model.change import Sibling

MAX_FILES = 1000
TRAILER = b"Resolved-like: "


def sibling_at(repo: Repository, commit: str, branch: str = "", whole: bool = False) -> Sibling:
    """One commit as a sibling. A merge counts against its first parent."""
    if not (parents := repo.workshop.commit(commit).parents):
        raise GitError(f"{commit[:12]} has no parent, so it is no backport")
    return Sibling(parents[0], commit, branch, repo.clues(commit).pr, whole=whole)


def is_derived(repo: Repository, sibling: Sibling) -> bool:
    """It has its resolution from yet another sibling."""
    return any(b"\n" + TRAILER in commit.message for commit in commits_in(repo, sibling))


def contributions(repo: Repository, sibling: Sibling, taken: list[Change]) -> list[Commit]:
    """Its commits that had a hand in what was taken, or all of them if renames hide that."""
    names, commits = file_names(change.path for change in taken), commits_in(repo, sibling)

    def had_a_hand(commit: Commit) -> bool:
        changes = repo.workshop.changes(repo.tree_before(commit.oid), commit.tree)
        return not names.isdisjoint(file_names(change.path for change in changes))

    return list(filter(had_a_hand, commits)) or commits


def like(
    repo: Repository, fix: Changeset, plain: Merge, tree: str, sibling: Sibling, onto: str | None
) -> Adaptation | None:
    """Applies the sibling's part in this fix to `tree`, where the `plain` pick conflicts.

    Given the target's commit as `onto`, the sibling's lines may be fitted in as a fix's would be.
    """
    shop = repo.workshop
    base, head = repo.tree_of(sibling.base), repo.tree_of(sibling.head)
    everything = shop.changes(base, head)
    if len(everything) > MAX_FILES:
        return None
    there = replay(repo, fix.before, fix.after, base)
    due_there = {*there.paths, *(change.path for change in shop.changes(base, there.tree))}
    part = everything if sibling.whole else portion(repo, fix, sibling, there, due_there)
    if not part:
        return None

    def apply(changes: list[Change]) -> tuple[Changeset, Merge]:
        after = shop.edit(base, {change.path: change.new for change in changes})
        return replace(fix, before=base, after=after), replay(repo, base, after, tree)

    # The fix's own change serves for a file where it applies, and the sibling has none that does.
    own = {c.path: c.new for c in shop.changes(tree, plain.tree) if c.path not in plain.paths}
    theirs, merge = apply(part)
    if misfits := own.keys() & merge.paths:
        theirs, merge = apply([change for change in part if change.path not in misfits])
    result: Adaptation | None = Adaptation(merge.tree)
    if not merge.clean:
        result = adapted(repo, theirs, merge, onto) if onto else None
    if not result:
        return None

    paths, taken = {*own, *plain.paths}, {change.path for change in part} - misfits
    changes = shop.changes(tree, result.tree)
    done = taken | {change.path for change in changes}
    moved = file_names(done - paths)
    kept = {change.path: _completed(repo, change, plain, base, there) for change in changes}
    for path in sorted(paths - done):
        if file_names([path]) <= moved:
            continue
        had_no_say = path not in due_there or (path in there.paths and not shop.entry(base, path))
        if path in misfits or (had_no_say and path in own):
            kept[path] = own[path]
        elif not shop.entry(tree, path) and path not in own:
            result.left_out.append(path)
        elif had_no_say:
            return None
        else:
            result.omitted.append(path)
    result.tree = shop.edit(result.tree, kept)
    if marked_files(repo, fix, plain, tree, result.tree, done):
        return None
    result.not_taken = [change.path for change in everything if change not in part]
    result.like = sibling
    return result


def _completed(
    repo: Repository, change: Change, plain: Merge, base: str, there: Merge
) -> Entry | None:
    """A changed file, with the fix's hunks that apply here and never came up on the other line.

    That line may lack the code, or may have had the hunk already.
    """
    path, old, new = change
    made = edits_between(repo, old, new)
    if not (old and new and made and repo.workshop.entry(base, path)):
        return new
    offered = [hunk for _, hunk in _clean_edits(repo, repo.workshop.entry(base, path), path, there)]
    added = {line.strip() for edit in made for line in edit.lines if len(line.strip()) >= TELLING}
    missed = [
        edit
        for edit, hunk in _clean_edits(repo, old, path, plain)
        if hunk not in offered and added.isdisjoint(line.strip() for line in edit.lines)
        if not any(edit.touches(other.start - NEAR, other.end + NEAR) for other in made)
    ]
    return new._replace(oid=with_edits(repo, old, [*made, *missed])) if missed else new


def _clean_edits(
    repo: Repository, old: Entry | None, path: bytes, merge: Merge
) -> Iterator[tuple[Edit, object]]:
    """What a merge does to a file outside its conflict markers, with and without its position."""
    lines, is_inside = split_lines(repo.workshop.text(old) or b""), False
    for edit in edits_between(repo, old, repo.workshop.entry(merge.tree, path)) or ():
        if markers := MARKER.findall(b"".join(edit.lines)):
            is_inside = markers[-1].startswith(b"<")
        elif not is_inside:
            yield edit, (lines[edit.start : edit.end], edit.lines)
