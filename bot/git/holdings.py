"""Says whether a commit of a line has a fix, as one of its arrivals brought it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

from bot.git import content
from bot.git.arrivals import Arrival, Arrivals, Landed
from bot.git.history import BranchIndex
from bot.git.objects import Entry
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.model.landing import Tag

MAX_LATER = 100  # commits to a fix's files that are examined after it arrived


@dataclass(frozen=True)
class LineRefs:
    target: str  # the tips; they are the same on a line without staging
    shipping: str
    tags: tuple[Tag, ...]  # by version
    is_mainline: bool = False  # where only ancestry and reverts count, since all gets rewritten


class Holdings:
    def __init__(self, repo: Repository, fix: Landed, line: LineRefs) -> None:
        self._repo, self._fix, self._line = repo, fix, line
        self.finder = Arrivals(repo, fix)
        self.arrivals: list[Arrival] = []  # oldest first
        self.copies: list[Arrival] = []  # of those, which promotions made on the shipping branch
        self.index = cache(partial(BranchIndex, repo, fixes=fix.commits[:1]))
        self.date = partial(committed_at, repo)
        self.has = cache(partial(content.has, repo))
        self._lacks = cache(partial(content.lacks, repo))
        self.is_in = cache(self._look_in)

    def _look_in(self, arrival: Arrival, tip: str) -> bool:
        """The files have the last word. Where its lines have changed since, history tells."""
        repo, stands = self._repo, self.stands(arrival, tip)
        edits = (arrival.edit, self.finder.original)
        if (stands and self.on_target(arrival)) or any(self.has(edit, tip) for edit in edits):
            return True
        is_gone = self.is_lost(arrival) or self.missing(arrival, tip)
        if is_gone or self.index(self._line.target).contains(tip):
            return not is_gone and self.has_copy(arrival, tip)
        if twin := self._twin_on_staging(arrival, tip):
            return any(self.stands(each, twin) for each in self.arrivals)
        copied = any(self.stands(copy, tip) for copy in self.copies)
        if stands or copied or self._is_overwritten(arrival, tip):
            return True
        last = self.commits_since(arrival, tip)[-1:]
        return any(
            not repo.clues(commit).is_revert and self.is_in(arrival, self.parent(commit))
            for commit in last
        )

    def has_copy(self, arrival: Arrival, tip: str) -> bool:
        return any(copy.at >= arrival.at and self.stands(copy, tip) for copy in self.copies)

    def stands(self, arrival: Arrival, tip: str) -> bool:
        return self.index(tip).contains(arrival.commit) and not self.revert(arrival, tip)

    def revert(self, arrival: Arrival, tip: str) -> str | None:
        """The commit that undid the arrival, by its message or else by the files.

        Where no commit did, as after a forced push, it is the arrival's own.
        """
        index = self.index(tip)
        for revert in self.reverts(arrival, tip)[:1]:
            if not index.restoration_of(revert):
                return index.latest_form(revert)
        if tip == self._line.target and self.is_lost(arrival):
            return arrival.commit
        if (first := self.first_of(arrival)) is not arrival and index.contains(first.commit):
            shared = self.revert(first, tip)
            if shared and index.is_later(shared, arrival.commit):
                return shared
        if self._line.is_mainline or not (edit := self.missing(arrival, tip)):
            return None
        commit = content.since_when(self._repo, content.lacks, edit, tip)
        return commit if commit and index.is_later(commit, arrival.commit) else arrival.commit

    def reverts(self, arrival: Arrival, tip: str) -> list[str]:
        """Newest first. One that leaves the fix whole was aimed at another in the same PR."""
        index, prs = self.index(tip), filter(None, [self._fix.pr, arrival.pr])
        # An arrival may build on commits of the fix that were picked before it.
        earlier = (pick for pick in self.picks(tip) if index.is_later(arrival.commit, pick))
        return [
            revert
            for revert in index.reverts_of([*arrival.commits, *earlier], tuple(prs))
            if index.is_later(revert, arrival.commit)
            # A merge can bring in a copy from the line's other branch, which no revert has met.
            and (not index.contains(arrival.commit) or self.index(revert).contains(arrival.commit))
            and not (self.has(arrival.edit, revert) or self.has(self.finder.original, revert))
        ]

    def first_of(self, arrival: Arrival) -> Arrival:
        """A PR that found the fix there already shares the fate of what had brought it."""
        is_empty = arrival.own.before == arrival.own.after
        alike = (a for a in self.arrivals if is_empty or a.edit == arrival.edit)
        earlier = (a for a in alike if a.at < arrival.at)
        before = self.parent(arrival.start)
        return next((a for a in earlier if self.stands(a, before)), arrival)

    def is_lost(self, arrival: Arrival) -> bool:
        """Neither branch has its commit any more, as after a forced push."""
        tips = (self._line.target, self._line.shipping)
        return not any(self.index(tip).contains(arrival.commit) for tip in tips)

    def on_target(self, arrival: Arrival) -> bool:
        return self.is_lost(arrival) or self.index(self._line.target).contains(arrival.commit)

    def may_reach(self, arrival: Arrival, tip: str) -> bool:
        return self.date(tip) >= arrival.at or self.index(tip).contains(arrival.commit)

    def missing(self, arrival: Arrival, tip: str) -> content.Edit | None:
        """The arrival's edit if none of it is there, or the original's if its lines are back."""
        if self._lacks(arrival.edit, tip):
            return arrival.edit
        original = self.finder.original
        is_back = self._lacks(original, tip) and not self._lacks(original, arrival.commit)
        return original if is_back and not self.has(arrival.edit, tip) else None

    def picks(self, tip: str) -> list[str]:
        return [pick for part in self.finder.parts for pick in self.index(tip).picks_of(part)]

    def commits_since(self, arrival: Arrival, tip: str) -> list[str]:
        """A branch's later commits to the same files, oldest first."""
        since = f"^{arrival.commit}"
        found = content.touching(self._repo, arrival.edit, tip, since, most=MAX_LATER)
        return [commit for commit in reversed(found) if self.date(commit) >= arrival.at]

    def parent(self, commit: str) -> str:
        return next(iter(self._repo.workshop.commit(commit).parents), commit)

    def is_rebased(self, commit: str, originals: Iterable[str]) -> bool:
        copy, *others = map(self._repo.workshop.commit, (commit, *originals))
        return any((copy.author, copy.message) == (other.author, other.message) for other in others)

    def _twin_on_staging(self, arrival: Arrival, tip: str) -> str | None:
        """Staging's latest commit in which the fix's files are just as they are at this tip."""
        repo, paths = self._repo, content.paths_of(self._repo, arrival.edit)

        def files(commit: str) -> list[Entry | None]:
            return [repo.workshop.entry(repo.tree_of(commit), path) for path in paths]

        commits = [arrival.commit] if self.on_target(arrival) else []
        commits += self.commits_since(arrival, self._line.target)
        return next((c for c in reversed(commits) if files(c) == files(tip)), None)

    def _is_overwritten(self, arrival: Arrival, tip: str) -> bool:
        """Whether the tip has it together with later commits of staging to the same lines."""
        repo, own = self._repo, arrival.own
        return any(
            self.has(content.up_to(repo, own, later), tip) and not self.revert(arrival, later)
            for later in content.touching(repo, own, self._line.target, f"^{arrival.commit}")
        )
