"""Looks in a branch's history for a fix."""

from collections.abc import Iterator
from typing import Literal

from bot.change import Evidence
from bot.git.fix import Fix
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.repository import Repository


def proof(repo: Repository, index: BranchIndex, fix: Fix) -> Evidence | None:
    """The fix's commit, or a pick that names it, is on the branch and still stands."""
    (commit,) = fix.commits
    if index.contains(commit) and _stands(repo, index, commit, fix):
        return Evidence("ancestry", commit)
    for pick in index.picks_of(commit):
        if _stands(repo, index, pick, fix):
            return Evidence("trailer", pick)
    return None


def hearsay(repo: Repository, index: BranchIndex, fix: Fix) -> Evidence | None:
    """A commit that names the fix's PR or bears its title, and resembles it."""
    for kind, commit in _claims(index, fix):
        if _stands(repo, index, commit, fix):
            return Evidence(kind, commit)
    return None


def _claims(index: BranchIndex, fix: Fix) -> Iterator[tuple[Literal["reference", "title"], str]]:
    for pr in sorted(fix.prs):
        yield from (("reference", commit) for commit in index.referring_to(pr))
    for title in sorted(fix.titles):
        yield from (("title", commit) for commit in index.titled(title))


def _stands(repo: Repository, index: BranchIndex, commit: str, fix: Fix) -> bool:
    """Neither a revert says that the commit was undone, nor does the content show it."""
    if index.revert_of(commit, fix.prs):
        return False
    before, after, tip = repo.tree_before(commit), repo.tree_of(commit), repo.tree_of(index.tip)
    if before == after:
        return True
    undone = replay(repo, after, before, tip)
    return not (undone.clean and undone.tree == tip)
