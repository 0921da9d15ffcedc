"""What a commit's files say about a change, whatever any message says."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from bot.git.merge import replay
from bot.git.repository import Repository

MAX_STEPS = 20  # commits examined in a file's history
MAX_PATHS = 100


class Edit(NamedTuple):
    """The change between two trees."""

    before: str
    after: str


def edit_of(repo: Repository, first: str, last: str) -> Edit:
    return Edit(repo.tree_before(first), repo.tree_of(last))


def has(repo: Repository, edit: Edit, commit: str) -> bool:
    """Whether applying the edit there would change nothing."""
    tree, changes = repo.tree_of(commit), repo.workshop.changes(*edit)
    found = [(change, repo.workshop.entry(tree, change.path)) for change in changes]
    # Equal files settle it without a merge or a download. A missing one may have been renamed.
    if not changes or any(entry and entry == change.old for change, entry in found):
        return False
    if all(entry and entry == change.new for change, entry in found):
        return True
    merge = replay(repo, edit.before, edit.after, tree)
    return merge.clean and merge.tree == tree


def lacks(repo: Repository, edit: Edit, commit: str) -> bool:
    """Whether none of the edit is there. A part of it is neither had nor lacked."""
    return has(repo, Edit(edit.after, edit.before), commit) and not has(repo, edit, commit)


def paths_of(repo: Repository, edit: Edit) -> list[bytes]:
    return [change.path for change in repo.workshop.changes(*edit)]


def touching(repo: Repository, edit: Edit, *revisions: str, most: int = MAX_STEPS) -> list[str]:
    """A branch's latest commits to the edit's files, newest first."""
    return last_to(repo, paths_of(repo, edit), *revisions, most=most)


def last_to(
    repo: Repository, paths: list[bytes], *revisions: str, most: int = MAX_STEPS
) -> list[str]:
    paths = list(dict.fromkeys(paths))[:MAX_PATHS]
    limits = ("--first-parent", f"--max-count={most}")
    return repo.commits_touching(paths, *limits, *revisions) if paths else []


def since_when(
    repo: Repository, is_so: Callable[[Repository, Edit, str], bool], edit: Edit, tip: str
) -> str | None:
    """The commit since which the branch has had, or has lacked, the edit."""
    same = takewhile(lambda commit: is_so(repo, edit, commit), touching(repo, edit, tip))
    return next(reversed(list(same)), None)


def up_to(repo: Repository, edit: Edit, commit: str) -> Edit:
    """The edit, with whatever else had happened to its files by that commit."""
    shop, tree = repo.workshop, repo.tree_of(commit)
    files = {path: shop.entry(tree, path) for path in paths_of(repo, edit)}
    return Edit(edit.before, shop.edit(edit.before, files))
