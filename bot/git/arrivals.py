"""Finds the commits that brought a fix to a branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.git import content
from bot.git.changeset import each_of
from bot.git.content import Edit
from bot.git.history import BranchIndex
from bot.git.presence import claims
from bot.git.queries import committed_at, parts_of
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
    start: str  # the first commit that it added to the branch itself, such as a PR's merge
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
        self.parts = parts_of(repo, fix.commits)
        # A merge commit is picked whole, or commit by commit.
        self._ways = [fix.commits] + ([self.parts[:-1]] if self.parts != fix.commits else [])

    def at(self, commits: tuple[str, ...], evidence: Evidence) -> Arrival:
        repo, last = self._repo, commits[-1]
        is_merge = len(repo.workshop.commit(last).parents) > 1
        start = last if is_merge else commits[0]
        own = content.edit_of(repo, start, last)
        exact = own.before == own.after or content.has(repo, self.original, last)
        edit = self.original if exact else own
        return Arrival(commits, committed_at(repo, last), start, own, edit, evidence)

    def of_carrier(self, carrier: Landed) -> Arrival:
        repo, merge = self._repo, carrier.commits[-1]
        parts = parts_of(repo, carrier.commits)
        named = tuple(name for part in parts for name in repo.clues(part).picked_from)
        names_all = any(all(commit.startswith(named) for commit in way) for way in self._ways)
        is_absent = content.lacks(repo, self.original, merge)
        evidence = Evidence("trailer", merge) if names_all and not is_absent else None
        whole = edit = content.edit_of(repo, carrier.commits[0], merge)
        if content.has(repo, self.original, merge):
            evidence, edit = evidence or Evidence("empty-pick", merge), self.original
        elif whole.before == whole.after or (is_absent and repo.clues(merge).reverts_commits):
            edit = self.original  # the PR is empty, or takes the fix out again
        elif not is_absent and any(map(self._is_whole_fix, parts[:-1])):
            edit = self.original  # its later commits change the same lines
        at = committed_at(repo, merge)
        return Arrival(self._own(parts), at, carrier.commits[0], whole, edit, evidence, carrier.pr)

    def on(self, index: BranchIndex, known: set[str]) -> Iterator[Arrival]:
        """Those on a branch, apart from the `known` commits."""
        repo, commits = self._repo, self._fix.commits
        if index.contains(commits[-1]) and commits[-1] not in known:
            yield self.at(self.parts, Evidence("ancestry", commits[-1]))
        seen = {*known, *self.parts}
        for way in self._ways:
            picks = [[p for p in index.picks_of(c) if p not in known][::-1] for c in way]
            for run in zip(*picks, strict=False):
                if run[-1] not in seen and self.bears_out(run[-1]):
                    yield self.at(tuple(dict.fromkeys(run)), Evidence("trailer", run[-1]))
                seen.update(run)
        last = each_of(repo, commits[-1:], self._fix.pr, self._fix.title)[0]
        for _, commit in claims(repo, index, last):
            if commit not in seen and self._brings_fix(commit):
                yield self.at((commit,), Evidence("empty-pick", commit))

    def bears_out(self, commit: str) -> bool:
        """Whether the files leave room for a trailer's word.

        A squashed promotion repeats the trailers of fixes that were reverted before it.
        """
        repo = self._repo
        if repo.clues(commit).reverts_commits or not repo.changes_of(commit):
            return content.has(repo, self.original, commit)
        return not content.lacks(repo, self.original, commit)

    def _own(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """A PR's commits, without those that are plainly another fix's or about other files."""
        repo = self._repo

        def files(*commits: str) -> set[bytes]:
            return {change.path for commit in commits for change in repo.changes_of(commit)}

        named = {part: repo.clues(part).picked_from for part in parts}
        picks = [part for part in parts if any(c.startswith(named[part]) for c in self.parts)]
        if not picks and len(parts) > 1 and (whole := tuple(filter(self._is_whole_fix, parts))):
            return tuple(dict.fromkeys([*whole, parts[-1]]))
        wanted = files(*picks) or set(content.paths_of(repo, self.original))
        others = {p for p in parts if (picks and named[p]) or any(map(self._is_earlier, named[p]))}
        own = (p for p in parts if p in picks or (files(p) & wanted and p not in others))
        return tuple(own) or parts

    def _is_earlier(self, name: str) -> bool:
        """Whether it names a commit that the fix's branch had before the fix."""
        repo, found = self._repo, self._repo.workshop.look_up(f"{name}^{{commit}}")
        before = repo.workshop.commit(self._fix.commits[0]).parents[:1]
        return found is not None and any(repo.is_ancestor(found[0], each) for each in before)

    def _is_whole_fix(self, commit: str) -> bool:
        parents = self._repo.workshop.commit(commit).parents
        return self._brings_fix(commit) and content.lacks(self._repo, self.original, parents[0])

    def _brings_fix(self, commit: str) -> bool:
        parents = self._repo.workshop.commit(commit).parents
        return (
            len(parents) == 1
            and content.has(self._repo, self.original, commit)
            and not content.has(self._repo, self.original, parents[0])
        )
