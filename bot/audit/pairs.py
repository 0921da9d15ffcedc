"""Pairs the backports in a clone's history with the fixes that they came from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bot.audit.lookup import Lookup
from bot.git.repository import Repository

PairedBy = Literal["trailer", "reference", "title"]
_RELEASE_TAG = re.compile(r"(.*?\d+\.\d+)\.\d+")


@dataclass(frozen=True)
class Pair:
    """One backport that landed."""

    source: str
    onto: str  # the line just before
    landed: str
    line: str
    at: int  # when it reached the line, in seconds since 1970
    paired_by: PairedBy


def find_pairs(repo: Repository, mainline: str) -> list[Pair]:
    """Newest first. A commit counts if it names one fix, or has its title, and shares a file."""
    graph = _Graph(repo, mainline, tips := list(_tips(repo)))
    own = list(graph.own_commits(tips))
    fixes = _Fixes(repo, graph.reached_from(mainline) - {commit for commit, _, _ in own})
    pairs = []
    for commit, line, at in own:
        source, paired_by = fixes.behind(commit)
        if source and graph.parents[source] and graph.dates[source] <= at:
            names, theirs = (
                {change.path.rpartition(b"/")[2] for change in repo.changes_of(each)}
                for each in (source, commit)
            )
            if names & theirs:
                pairs.append(Pair(source, graph.parents[commit][0], commit, line, at, paired_by))
    # A merged PR and a commit in it may both name the fix. The merge is what landed.
    unique = {(pair.source, pair.line): pair for pair in reversed(pairs)}
    return sorted(unique.values(), key=lambda pair: (-pair.at, pair.landed))


def _tips(repo: Repository) -> Iterator[tuple[str, str]]:
    """Each line and a tip of it, oldest first. A line whose branch is gone is known by its tags."""
    for line, branches in Lookup(repo).lines:
        yield from ((line.branch, branch.tip) for branch in branches)
    fields = "--format=%(refname:strip=2) %(*objectname) %(objectname)"
    for row in repo.run("for-each-ref", "--sort=version:refname", fields, "refs/tags").splitlines():
        name, commit, *_ = row.split()
        if (series := _RELEASE_TAG.fullmatch(name)) and repo.has(commit):
            yield series[1], repo.resolve(commit)


class _Graph:
    def __init__(self, repo: Repository, mainline: str, tips: list[tuple[str, str]]) -> None:
        starts = "\n".join([mainline, *(tip for _, tip in tips)]).encode()
        listed = repo.workshop.git("rev-list", "--timestamp", "--parents", "--stdin", stdin=starts)
        rows = [row.split() for row in listed.stdout.decode().splitlines()]
        self.parents = {commit: parents for _, commit, *parents in rows}
        self.dates = {commit: int(stamp) for stamp, commit, *_ in rows}
        self._mainline = mainline

    def reached_from(self, tip: str, known: frozenset[str] | set[str] = frozenset()) -> set[str]:
        found, pending = set(), [tip]
        while pending:
            if (commit := pending.pop()) not in found and commit not in known:
                found.add(commit)
                pending += self.parents[commit]
        return found

    def own_commits(self, tips: list[tuple[str, str]]) -> Iterator[tuple[str, str, int]]:
        """What each line gained, with the time. A line may have been merged back since."""
        taken, known = set(self._first_parents(self._mainline)), self.reached_from(self._mainline)
        for line, tip in tips:
            chain = [commit for commit in self._first_parents(tip) if commit not in taken]
            taken.update(chain)
            for arrival in reversed(chain):
                brought = self.reached_from(arrival, known)
                known |= brought
                parts = sorted(c for c in brought - {arrival} if len(self.parents[c]) == 1)
                for commit in (arrival, *parts) if self.parents[arrival] else ():
                    yield commit, line, self.dates[arrival]

    def _first_parents(self, tip: str) -> Iterator[str]:
        commits = [tip]
        while commits:
            yield commits[0]
            commits = self.parents[commits[0]]


class _Fixes:
    """The mainline's commits, by each thing that a backport may say of one."""

    def __init__(self, repo: Repository, commits: set[str]) -> None:
        self._repo = repo
        self._by: defaultdict[tuple[str, object], list[str]] = defaultdict(list)
        for commit in commits:
            clues = repo.clues(commit)
            for key in (("id", commit[:7]), ("pr", clues.pr), ("title", clues.title)):
                self._by[key].append(commit)

    def behind(self, commit: str) -> tuple[str | None, PairedBy]:
        """The one fix that a commit is a backport of. One that names several is of none."""
        clues = self._repo.clues(commit)
        named = [
            c for sha in clues.picked_from for c in self._by["id", sha[:7]] if c.startswith(sha)
        ]
        found: dict[PairedBy, list[str]] = {
            "trailer": named,
            "reference": [c for pr in clues.references for c in self._by["pr", pr]],
            "title": self._by["title", clues.title] if clues.title else [],
        }
        for paired_by, commits in found.items():
            if commits:
                is_sure = len(set(commits)) == 1
                undoes = clues.is_revert and not self._repo.clues(commits[0]).is_revert
                return commits[0] if is_sure and not undoes else None, paired_by
        return None, "title"
