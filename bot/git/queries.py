"""Small questions about branches and tags."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from bot.git.merge import replay
from bot.git.repository import Repository, full_sha
from bot.model.landing import Tag


def merges_cleanly(repo: Repository, base: str, head: str, tip: str) -> bool:
    return replay(repo, repo.tree_of(base), repo.tree_of(head), repo.tree_of(tip)).clean


def messages(repo: Repository, head: str, excluding: str, limit: int) -> list[str]:
    """Oldest first."""
    commits = repo.rev_list(f"--max-count={limit}", full_sha(head), f"^{full_sha(excluding)}")
    return [repo.workshop.commit(commit).text for commit in reversed(commits)]


def committed_at(repo: Repository, commit: str) -> datetime:
    return _date_in(repo.workshop.commit(commit).committer)


def parts_of(repo: Repository, landed: tuple[str, ...]) -> tuple[str, ...]:
    """The commits of a merged PR that can be reverted one by one, oldest first."""
    first, *merged = repo.workshop.commit(landed[-1]).parents or ("",)
    if not merged:
        return landed
    found = repo.graph.between(merged[0], [first]) if repo.graph and not merged[1:] else None
    if found and all(len(repo.workshop.commit(commit).parents) == 1 for commit in found[0]):
        return (*reversed(found[0]), landed[-1])  # a straight run has only one order
    return (*repo.rev_list("--reverse", "--no-merges", *merged, f"^{first}"), landed[-1])


def descendants(repo: Repository, commit: str, tips: Iterable[str]) -> set[str]:
    """The commit, and all that lie between it and any of the tips."""
    listing = "\n".join([*map(full_sha, tips), f"^{full_sha(commit)}"]).encode()
    found = repo.workshop.git("rev-list", "--ancestry-path", "--stdin", stdin=listing)
    return {commit, *found.stdout.decode().split()}


def read_tags(repo: Repository, objects: tuple[tuple[str, str], ...]) -> tuple[Tag, ...]:
    """From each tag's name and the object that it points to, in the order given."""
    tags: list[Tag] = []
    for name, oid in objects:
        commit = repo.resolve(oid)
        header = repo.workshop.read(oid, "tag").partition(b"\n\n")[0] if oid != commit else b""
        tagger = re.search(rb"^tagger .*", header, re.M)
        at = _date_in(tagger[0]) if tagger else committed_at(repo, commit)
        tags.append(Tag(name, commit, at, bool(tagger), tuple(tag.at for tag in tags[-5:])))
    return tuple(tags)


def _date_in(signature: bytes) -> datetime:
    return datetime.fromtimestamp(int(signature.split()[-2]), UTC)


def merged_in_at(repo: Repository, commit: str, tip: str) -> datetime | None:
    """The date of the merge that brought a commit to a branch, if one did."""
    later = descendants(repo, commit, [tip])
    own = repo.rev_list("--first-parent", "--timestamp", tip, f"^{commit}")
    dated = [(stamp, sha) for stamp, sha in zip(own[::2], own[1::2], strict=True) if sha in later]
    if not dated or repo.workshop.commit(dated[-1][1]).parents[0] == commit:
        return None
    return datetime.fromtimestamp(int(dated[-1][0]), UTC)
