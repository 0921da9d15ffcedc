"""Decides whether a fix is on a branch already."""

from collections.abc import Iterator, Sequence
from typing import Literal

from bot.git.changeset import Changeset
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.objects import Change
from bot.git.patch import line_sets
from bot.git.repository import Repository
from bot.model.change import Evidence

RESEMBLANCE = 0.25  # the share of a fix's lines that makes a namesake its backport
MAX_CLAIMS = 20
MAX_COMPARED = 200  # files
MAX_SAMPLE = 50_000  # lines
MAX_WIDTH = 500


def presence(
    repo: Repository, index: BranchIndex, fixes: Sequence[Changeset], whole: Changeset | None
) -> tuple[Evidence | None, list[Changeset]]:
    """The weakest evidence, if there is some for every fix; and the fixes that are surely there."""
    found = {fix: _evidence(repo, index, fix) for fix in fixes}
    sure = [fix for fix, evidence in found.items() if evidence and evidence.conclusive]
    if len(sure) == len(found):
        return found[fixes[-1]], sure
    if whole and (evidence := _evidence(repo, index, whole)):
        return evidence, sure
    if all(found.values()):
        return next(found[fix] for fix in reversed(fixes) if fix not in sure), sure
    return None, sure


def proof(repo: Repository, index: BranchIndex, fix: Changeset) -> Evidence | None:
    """The fix's commits, or picks that name them, are on the branch and still stand."""
    found = None
    for commit in fix.commits:
        found = _copy_of(repo, index, commit, fix) or _copy_of_merged(repo, index, commit, fix)
        if not found:
            return None
    return found


def hearsay(
    repo: Repository, index: BranchIndex, fix: Changeset, conflicts: bool
) -> Evidence | None:
    """A commit that names the fix's PR or bears its title, and that the content bears out."""
    changes = repo.workshop.changes(fix.before, fix.after)
    for kind, commit in claims(repo, index, fix):
        theirs = repo.changes_of(commit)
        credible = _shared_lines(repo, changes, theirs) >= RESEMBLANCE
        if conflicts and not credible:  # a port by hand may have no line in common
            same_files = not _file_names(changes).isdisjoint(_file_names(theirs))
            credible = kind == "reference" or (same_files and not repo.clues(commit).picked_from)
        if credible and _stands(repo, index, commit, fix):
            return Evidence(kind, commit)
    return None


def claims(
    repo: Repository, index: BranchIndex, fix: Changeset
) -> Iterator[tuple[Literal["reference", "title"], str]]:
    """Commits whose message alone suggests that they carry the fix."""
    found: dict[str, Literal["reference", "title"]] = {}
    for pr in sorted(fix.prs):
        found |= dict.fromkeys(index.referring_to(pr)[:MAX_CLAIMS], "reference")
    for title in sorted(fix.titles):
        for commit in index.titled(title)[:MAX_CLAIMS]:
            found.setdefault(commit, "title")
    last = fix.commits[-1]
    for commit, kind in found.items():
        undoes = repo.clues(commit).reverts_subject and not repo.clues(last).reverts_subject
        if not undoes and not repo.is_ancestor(commit, last):
            yield kind, commit


def _evidence(repo: Repository, index: BranchIndex, fix: Changeset) -> Evidence | None:
    if found := proof(repo, index, fix):
        return found
    tree = repo.tree_of(index.tip)
    merge = replay(repo, fix.before, fix.after, tree)
    if merge.clean and merge.tree == tree:
        return Evidence("empty-pick")
    return hearsay(repo, index, fix, conflicts=not merge.clean)


def _copy_of(repo: Repository, index: BranchIndex, commit: str, fix: Changeset) -> Evidence | None:
    if index.contains(commit) and _stands(repo, index, commit, fix):
        return Evidence("ancestry", commit)
    standing = (pick for pick in index.picks_of(commit) if _stands(repo, index, pick, fix))
    return next((Evidence("trailer", pick) for pick in standing), None)


def _copy_of_merged(
    repo: Repository, index: BranchIndex, merge: str, fix: Changeset
) -> Evidence | None:
    """A merged PR is often backported commit by commit."""
    parents = repo.workshop.commit(merge).parents
    if len(parents) != 2 or not index.picks_of(parents[1]):
        return None
    merged = repo.rev_list("--no-merges", parents[1], f"^{parents[0]}")
    copies = [_copy_of(repo, index, commit, fix) for commit in merged]
    return copies[0] if copies and all(copies) else None


def _stands(repo: Repository, index: BranchIndex, commit: str, fix: Changeset) -> bool:
    """Neither a revert says that the commit was undone, nor does the content show it."""
    if index.revert_of(commit, fix.prs):
        return False
    before, after, tip = repo.tree_before(commit), repo.tree_of(commit), repo.tree_of(index.tip)
    changes = repo.changes_of(commit)
    if not changes or any(c.new and repo.workshop.entry(tip, c.path) == c.new for c in changes):
        return True
    undone = replay(repo, after, before, tip)
    return not (undone.clean and undone.tree == tip)


def _shared_lines(repo: Repository, ours: list[Change], theirs: list[Change]) -> float:
    """The share of our added and removed lines that they add and remove too."""
    names = _file_names(ours)
    theirs = sorted(theirs, key=lambda change: names.isdisjoint(_file_names([change])))
    ours, theirs = ours[:MAX_COMPARED], theirs[:MAX_COMPARED]
    repo.download_changes([*ours, *theirs])
    mine = _sample(repo, ours)
    return len(mine & _sample(repo, theirs)) / max(len(mine), 1)


def _sample(repo: Repository, changes: list[Change]) -> set[tuple[int, bytes]]:
    """The added and removed lines of as many files as make a fair sample."""
    found: set[tuple[int, bytes]] = set()
    for change in changes:
        for sign, lines in enumerate(line_sets(repo, change)):
            found.update((sign, line.strip()[:MAX_WIDTH]) for line in lines if line.strip())
        if len(found) > MAX_SAMPLE:
            break
    return found


def _file_names(changes: list[Change]) -> set[bytes]:
    return {change.path.rpartition(b"/")[2] for change in changes}
