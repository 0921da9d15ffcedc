"""Reads what landed on the mainline."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from bot.audit.housekeeping import is_housekeeping, recurring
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
    return _arrivals(repo, first_parents(repo, mainline, since), track)


def own_arrivals(repo: Repository, tip: str, mainline: str, since: datetime) -> list[Arrival]:
    """Those of a line, without what it had when it was branched."""
    inherited = set(first_parents(repo, mainline, since))
    return _arrivals(repo, [c for c in first_parents(repo, tip, since) if c not in inherited], iter)


def first_parents(repo: Repository, tip: str, since: datetime) -> list[str]:
    start = f"--since-as-filter={since.astimezone(UTC):%Y-%m-%d %H:%M:%S} +0000"
    return repo.rev_list("--first-parent", "--min-parents=1", start, full_sha(tip))


def landed_as(repo: Repository, tip: str, numbers: Collection[int]) -> dict[int, list[str]]:
    """The commits that say that they landed each of these PRs, oldest first."""
    search = ("--reverse", "-E", f"--grep=[#/-]({'|'.join(map(str, numbers))})([^0-9]|$)")

    def walk(*how: str) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for commit in repo.rev_list(*search, *how, full_sha(tip)):
            if (pr := repo.clues(commit).pr) and pr in numbers:
                found.setdefault(pr, []).append(commit)
        return found

    found = walk() if numbers else {}
    # A line that was merged back brings its backports along, and they may keep the fix's number.
    direct = walk("--first-parent") if any(own[1:] for own in found.values()) else {}
    return {pr: _last_landing(repo, direct.get(pr, own)) for pr, own in found.items()}


def _last_landing(repo: Repository, commits: list[str]) -> list[str]:
    """A script can land one PR again after a revert."""
    if not commits[1:]:
        return commits
    index = BranchIndex(repo, commits[-1], commits)
    return [commit for commit in commits if index.revert_of(commit) in (None, *commits)]


def _arrivals(
    repo: Repository, listed: list[str], track: Callable[[list[str]], Iterable[str]]
) -> list[Arrival]:
    if not listed:
        return []
    parts = _parts(repo, listed)
    index = BranchIndex(repo, listed[0], listed[-1:])
    found = [read(repo, c, parts[c], reverted=bool(index.revert_of(c))) for c in track(listed)]
    routine = recurring({each.commit: (each.title, each.paths) for each in found})
    return [replace(a, aside="housekeeping") if a.commit in routine else a for a in found]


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
