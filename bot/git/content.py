"""What a commit's files say about a change, whatever any message says."""

from itertools import takewhile
from typing import Literal, NamedTuple

from bot.git.merge import replay
from bot.git.repository import Repository

MAX_STEPS = 20  # commits examined in a file's history
MAX_PATHS = 100

# "unclear" is a part of it, or other lines in its place.
Stance = Literal["present", "absent", "unclear"]


class Edit(NamedTuple):
    """The change between two trees."""

    before: str
    after: str


def edit_of(repo: Repository, first: str, last: str) -> Edit:
    return Edit(repo.tree_before(first), repo.tree_of(last))


def stance(repo: Repository, edit: Edit, commit: str) -> Stance:
    tree, changes = repo.tree_of(commit), repo.workshop.changes(*edit)
    if not changes:
        return "unclear"

    def has(before: str, after: str) -> bool:
        merge = replay(repo, before, after, tree)
        return merge.clean and merge.tree == tree

    # Equal files settle it without a merge, and so without downloading any.
    found = [repo.workshop.entry(tree, change.path) for change in changes]
    if found == [change.old for change in changes]:
        return "absent"
    if found == [change.new for change in changes] or has(edit.before, edit.after):
        return "present"
    return "absent" if has(edit.after, edit.before) else "unclear"


def touching(repo: Repository, edit: Edit, *revisions: str) -> list[str]:
    """A branch's latest commits to the edit's files, newest first."""
    paths = [change.path for change in repo.workshop.changes(*edit)][:MAX_PATHS]
    return repo.commits_touching(paths, "--first-parent", f"--max-count={MAX_STEPS}", *revisions)


def turning_point(repo: Repository, edit: Edit, tip: str) -> str | None:
    """The commit since which the edit has been as it is at the tip."""
    now = stance(repo, edit, tip)
    same = takewhile(lambda commit: stance(repo, edit, commit) == now, touching(repo, edit, tip))
    return next(reversed(list(same)), None)


def up_to(repo: Repository, edit: Edit, commit: str) -> Edit:
    """The edit, with whatever else had happened to its files by that commit."""
    shop, tree = repo.workshop, repo.tree_of(commit)
    files = {change.path: shop.entry(tree, change.path) for change in shop.changes(*edit)}
    return Edit(edit.before, shop.edit(edit.before, files))
