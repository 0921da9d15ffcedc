"""Finds what a shipping branch has of its own, which its staging branch lacks."""

from datetime import datetime

from bot.git import content
from bot.git.merge import replay
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.model.change import Parting

MAX_COMMITS = 200  # of each branch, since they last met


def parting(
    repo: Repository, shipping: str, staging: str, promotions: tuple[int, ...], since: datetime
) -> Parting | None:
    """None if merging would change nothing, or would only bring staging's own work back."""
    base = repo.merge_base(shipping, staging)
    if not base or base == shipping:
        return None
    merge = replay(repo, repo.tree_of(base), repo.tree_of(shipping), repo.tree_of(staging))
    if merge.clean and merge.tree == repo.tree_of(staging):
        return None
    limits = (f"--max-count={MAX_COMMITS}", "--no-merges")
    staged = repo.rev_list(*limits, staging, f"^{shipping}")
    written = {(c.author, c.message) for c in map(repo.workshop.commit, staged)}

    def is_copy(commit: str) -> bool:
        """Left by a promotion that was squashed or rebased, or that picked an exception."""
        clues, made = repo.clues(commit), repo.workshop.commit(commit)
        is_pick = any(original.startswith(clues.picked_from) for original in staged)
        return is_pick or clues.pr in promotions or (made.author, made.message) in written

    own = [c for c in repo.rev_list(*limits, shipping, f"^{staging}") if not is_copy(c)]
    if not any(committed_at(repo, commit) >= since for commit in own):
        return None

    def is_taken_back(revert: str) -> bool:
        before, after = content.edit_of(repo, revert, revert)
        again = replay(repo, before, after, merge.tree)
        return (
            again.clean
            and again.tree != merge.tree
            and content.has(repo, content.Edit(before, after), staging)
        )

    reverts = (commit for commit in staged if repo.clues(commit).is_revert)
    return Parting(
        tuple((commit, repo.clues(commit).subject) for commit in reversed(own)),
        conflicts=not merge.clean,
        undoes=tuple(filter(is_taken_back, reverts)),
    )
