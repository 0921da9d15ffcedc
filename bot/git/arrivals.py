"""Finds the commits that brought a fix to a branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.git import content
from bot.git.changeset import each_of
from bot.git.content import Edit
from bot.git.history import BranchIndex
from bot.git.presence import claims
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.model.change import Evidence


@dataclass(frozen=True)
class Landed:
    """What a PR put on its base branch."""

    pr: int
    title: str
    commits: tuple[str, ...]  # oldest first


@dataclass(frozen=True)
class Arrival:
    commits: tuple[str, ...]  # reverting any of them reverts the fix; the last completes it
    at: datetime
    own: Edit  # all that those commits changed
    edit: Edit  # the fix's part of that, where it can be told apart
    evidence: Evidence | None
    pr: int | None = None

    @property
    def commit(self) -> str:
        return self.commits[-1]


class Arrivals:
    """Ancestry, a trailer or the content proves an arrival. A title or a reference never does."""

    def __init__(self, repo: Repository, fix: Landed) -> None:
        self._repo, self._fix = repo, fix
        self.original = content.edit_of(repo, fix.commits[0], fix.commits[-1])
        self._parts = parts_of(repo, fix.commits)

    def at(self, commit: str, evidence: Evidence) -> Arrival:
        return self._arrival((commit,), evidence)

    def of_carrier(self, carrier: Landed) -> Arrival:
        """A commit that names only other originals is another fix's, and no part of this one."""
        repo, merge = self._repo, carrier.commits[-1]
        parts = parts_of(repo, carrier.commits)
        picks = [part for part in parts if self._names_fix(part)]
        own = [part for part in parts if part in picks or not repo.clues(part).picked_from]
        stance = content.stance(repo, self.original, merge)
        evidence = None
        if picks and stance != "absent":
            evidence = Evidence("trailer", picks[-1])
        elif stance == "present":
            evidence = Evidence("empty-pick", merge)
        whole = content.edit_of(repo, carrier.commits[0], merge)
        # A PR that is empty, or that takes the fix out again, has no change to look for.
        hollow = whole.before == whole.after or (
            stance == "absent" and bool(repo.clues(merge).reverts_commits)
        )
        edit = self.original if stance == "present" or hollow else whole
        commits = tuple(own) if picks else parts
        return Arrival(commits, committed_at(repo, merge), whole, edit, evidence, carrier.pr)

    def on(self, index: BranchIndex, known: set[str]) -> Iterator[Arrival]:
        """Those on a branch, apart from the `known` commits."""
        repo, commits = self._repo, self._fix.commits
        if index.contains(commits[-1]) and commits[-1] not in known:
            yield self._arrival(self._parts, Evidence("ancestry", commits[-1]))
        seen = {*known, *self._parts}
        # A merge commit is picked whole, or commit by commit.
        for originals in dict.fromkeys([commits, self._parts[:-1] or commits]):
            picks = [[p for p in index.picks_of(c) if p not in known][::-1] for c in originals]
            for run in zip(*picks, strict=False):
                if run[-1] not in seen and not self._is_hollow(run[-1]):
                    yield self._arrival(tuple(dict.fromkeys(run)), Evidence("trailer", run[-1]))
                seen.update(run)
        last = each_of(repo, commits[-1:], self._fix.pr, self._fix.title)[0]
        for _, commit in claims(repo, index, last):
            if commit not in seen and self._brings_fix(commit):
                yield self.at(commit, Evidence("empty-pick", commit))

    def _arrival(self, commits: tuple[str, ...], evidence: Evidence) -> Arrival:
        repo, last = self._repo, commits[-1]
        is_merge = len(repo.workshop.commit(last).parents) > 1
        own = content.edit_of(repo, last if is_merge else commits[0], last)
        exact = own.before == own.after or content.stance(repo, self.original, last) == "present"
        edit = self.original if exact else own
        return Arrival(commits, committed_at(repo, last), own, edit, evidence)

    def _names_fix(self, commit: str) -> bool:
        named = self._repo.clues(commit).picked_from
        return any(part.startswith(named) for part in self._parts)

    def _is_hollow(self, commit: str) -> bool:
        """A squashed promotion repeats the trailers of fixes that were reverted before it."""
        has_reverts = bool(self._repo.clues(commit).reverts_commits)
        return has_reverts and content.stance(self._repo, self.original, commit) != "present"

    def _brings_fix(self, commit: str) -> bool:
        parents = self._repo.workshop.commit(commit).parents
        return (
            len(parents) == 1
            and content.stance(self._repo, self.original, commit) == "present"
            and content.stance(self._repo, self.original, parents[0]) != "present"
        )


def parts_of(repo: Repository, landed: tuple[str, ...]) -> tuple[str, ...]:
    """The commits of a merged PR that can be reverted one by one, oldest first."""
    first, *merged = repo.workshop.commit(landed[-1]).parents or ("",)
    if not merged:
        return landed
    return (*repo.rev_list("--reverse", "--no-merges", *merged, f"^{first}"), landed[-1])
