"""Small questions about branches and tags."""

from collections.abc import Iterable
from datetime import UTC, datetime

from bot.git.merge import replay
from bot.git.repository import Repository, full_sha


def merges_cleanly(repo: Repository, base: str, head: str, tip: str) -> bool:
    return replay(repo, repo.tree_of(base), repo.tree_of(head), repo.tree_of(tip)).clean


def messages(repo: Repository, head: str, excluding: str, limit: int) -> list[str]:
    """Oldest first."""
    commits = repo.rev_list(f"--max-count={limit}", full_sha(head), f"^{full_sha(excluding)}")
    return [repo.workshop.commit(commit).text for commit in reversed(commits)]


def committed_at(repo: Repository, commit: str) -> datetime:
    return datetime.fromtimestamp(int(repo.workshop.commit(commit).committer.split()[-2]), UTC)


def dated(repo: Repository, commits: Iterable[str], not_behind: str) -> dict[str, datetime]:
    """When each was committed, oldest first, leaving out those that `not_behind` descends from."""
    wanted = set(map(full_sha, commits))
    listing = "\n".join([*wanted, f"^{full_sha(not_behind)}^@"]).encode()
    lines = repo.run("rev-list", "--timestamp", "--stdin", stdin=listing).splitlines()
    found = ((commit, int(stamp)) for stamp, commit in map(str.split, reversed(lines)))
    ordered = sorted((pair for pair in found if pair[0] in wanted), key=lambda pair: pair[1])
    return {commit: datetime.fromtimestamp(stamp, UTC) for commit, stamp in ordered}


def merged_in_at(repo: Repository, commit: str, tip: str) -> datetime | None:
    """The date of the merge that brought a commit to a branch, if one did."""
    later = set(repo.rev_list("--ancestry-path", full_sha(tip), f"^{full_sha(commit)}"))
    own = repo.rev_list("--first-parent", "--timestamp", tip, f"^{commit}")
    dated = [(stamp, sha) for stamp, sha in zip(own[::2], own[1::2], strict=True) if sha in later]
    if not dated or repo.workshop.commit(dated[-1][1]).parents[0] == commit:
        return None
    return datetime.fromtimestamp(int(dated[-1][0]), UTC)
