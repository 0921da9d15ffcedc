"""Reads what landed on the mainline."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from bot.audit.housekeeping import is_housekeeping
from bot.git.history import BranchIndex
from bot.git.objects import shown
from bot.git.patch import MAX_FILES
from bot.git.queries import committed_at
from bot.git.repository import Repository, full_sha

MAX_PARTS = 100  # a merge of more commits is a whole branch, and only its own message counts

Aside = Literal["housekeeping", "reverted"]


@dataclass(frozen=True, eq=False)  # hashed by identity, as it is a key of caches
class Arrival:
    """One commit, or one merge with all that it brought in."""

    commit: str
    parts: tuple[str, ...]  # the commits that a merge brought in
    when: datetime
    pr: int | None
    title: str
    text: str  # its message and those of its parts
    paths: tuple[str, ...]
    aside: Aside | None  # why no line is expected to have it


def arrivals(
    repo: Repository,
    mainline: str,
    since: datetime,
    track: Callable[[list[str]], Iterable[str]] = iter,
) -> list[Arrival]:
    """The first-parent commits since then, newest first."""
    start = f"--since-as-filter={since.astimezone(UTC):%Y-%m-%d %H:%M:%S} +0000"
    listed = repo.rev_list("--first-parent", "--min-parents=1", start, full_sha(mainline))
    if not listed:
        return []
    parts = _parts(repo, listed)
    index = BranchIndex(repo, mainline, listed[-1:])
    return [read(repo, c, parts[c], reverted=bool(index.revert_of(c))) for c in track(listed)]


def read(repo: Repository, commit: str, parts: tuple[str, ...], reverted: bool = False) -> Arrival:
    clues = repo.clues(commit)
    paths = tuple(shown(change.path) for change in repo.changes_of(commit))
    chore = not 0 < len(paths) <= MAX_FILES or is_housekeeping(clues.subject, paths)
    return Arrival(
        commit,
        parts,
        when=committed_at(repo, commit),
        pr=clues.pr,
        title=clues.subject,
        text="\n\n".join(repo.workshop.commit(c).text for c in (commit, *parts)),
        paths=paths,
        aside="housekeeping" if chore else "reverted" if reverted else None,
    )


def _parts(repo: Repository, listed: list[str]) -> dict[str, tuple[str, ...]]:
    """What each merge brought in, oldest first, from one walk for all of them."""
    walk = repo.workshop.lines("rev-list", "--parents", listed[0], f"^{listed[-1]}^")
    unseen = {commit: parents for commit, *parents in (line.decode().split() for line in walk)}
    found = {}
    for arrival in reversed(listed):
        brought, pending = [], unseen.pop(arrival)[1:]
        while pending:
            commit = pending.pop()
            parents = unseen.pop(commit, [])
            pending += parents
            if len(parents) == 1:
                brought.append(commit)
        found[arrival] = tuple(reversed(brought)) if len(brought) <= MAX_PARTS else ()
    return found
