"""The unit that the engine applies or looks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.git.messages import plain_title
from bot.git.process import GitError
from bot.git.repository import Repository


@dataclass(frozen=True)
class Changeset:
    """One commit, or an unbroken run of them taken as one change."""

    commits: tuple[str, ...]
    before: str  # trees
    after: str
    prs: frozenset[int]
    titles: frozenset[str]


def each_of(
    repo: Repository, commits: Sequence[str], pr: int | None = None, title: str | None = None
) -> list[Changeset]:
    if not commits:
        raise GitError("there are no commits to apply")
    return [_fix(repo, [commit], pr, title) for commit in commits]


def whole_of(
    repo: Repository, commits: Sequence[str], pr: int | None, title: str | None
) -> Changeset | None:
    """Several commits as one change, if each directly follows the one before."""
    unbroken = all(repo.workshop.commit(b).parents[:1] == (a,) for a, b in pairwise(commits))
    return _fix(repo, commits, pr, title) if len(commits) > 1 and unbroken else None


def _fix(repo: Repository, commits: Sequence[str], pr: int | None, title: str | None) -> Changeset:
    before, after = repo.tree_before(commits[0]), repo.tree_of(commits[-1])
    clues = repo.clues(commits[-1])
    return Changeset(
        tuple(commits),
        before,
        after,
        prs=frozenset(filter(None, [pr, clues.pr])),
        titles=frozenset(filter(None, [plain_title(title or ""), clues.title])),
    )
