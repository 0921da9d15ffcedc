"""Tells the bot's commits from people's, whether or not they were signed on their way out."""

from collections.abc import Iterable

from bot.git.objects import Commit
from bot.git.repository import Identity, Repository, full_sha


def mark(branch: str, tree: str) -> str:
    """The trailer of a signed copy.

    GitHub dates the commits that it signs, so only the branch keeps two lines at one tip from
    sharing a head. A person's squash of the bot's PR has the same author, committer and trailers
    as the bot's commit, so only the tree shows whether it holds anything else.
    """
    return f"Picked-for: {branch}{_of_tree(tree)}"


def is_raw(commit: Commit, bot: Identity) -> bool:
    """Unsigned, as the engine makes it."""
    return not commit.signed and commit.committer.startswith(bot.spelled())


def is_own(commit: Commit, bot: Identity) -> bool:
    if commit.committer.startswith(bot.spelled()):
        return True
    by_key = commit.committer.startswith(f"{bot.name} <".encode())
    as_app = commit.author.lower().startswith(f"{bot.login.lower()} <".encode())
    by_github = as_app and commit.committer.startswith(b"GitHub")
    marked = f"{_of_tree(commit.tree)}\n".encode() in commit.message + b"\n"
    return commit.signed and marked and len(commit.parents) == 1 and (by_key or by_github)


def raw_picks(repo: Repository, tip: str, bases: Iterable[str], bot: Identity) -> list[Commit]:
    """The unsigned commits that the engine put on top of `bases`, oldest first."""
    new = {*repo.rev_list(full_sha(tip), *(f"^{base}" for base in bases if repo.has(base)))}
    found = []
    while tip in new and is_raw(commit := repo.workshop.commit(tip), bot):
        found.append(commit)
        tip = commit.parents[0]
    return found[::-1]


def copy_of(repo: Repository, pick: str, among: Iterable[str], bot: Identity) -> str | None:
    """The bot's commit that has the same trees as `pick`, step by step, on the same base."""

    def same(ours: str, theirs: str) -> bool:
        while ours != theirs:
            one, other = repo.workshop.commit(ours), repo.workshop.commit(theirs)
            if not (one.tree == other.tree and is_own(one, bot) and is_own(other, bot)):
                return False
            ours, theirs = one.parents[0], other.parents[0]
        return True

    return next((commit for commit in among if same(pick, commit)), None)


def _of_tree(tree: str) -> str:
    return f" (tree {tree[:12]})"
