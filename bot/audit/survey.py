"""What one release branch has, and what it could take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bot.audit.mainline import Landing
from bot.change import Evidence, Outcome
from bot.git.engine import find_present
from bot.git.fix import each_of
from bot.git.history import BranchIndex
from bot.git.objects import shown
from bot.git.picking import pick
from bot.git.repository import Repository


@dataclass(frozen=True)
class Standing:
    outcome: Outcome | Literal["unknown"]
    evidence: Evidence | None = None
    files: tuple[str, ...] = ()  # where the plain pick conflicts
    error: str | None = None  # why it is unknown


class Survey:
    """Indexes a branch once. Only `evidence`, `was_given` and `trial` read any file's content."""

    def __init__(self, repo: Repository, tip: str, mainline: str, oldest: Sequence[str]) -> None:
        """It answers for the `oldest` commits and for those that descend from one of them."""
        self._repo, self.tip, self._mainline = repo, tip, mainline
        self._index = BranchIndex(repo, tip, oldest)
        self._evidence: dict[str, Evidence | None] = {}

    def inherits(self, fix: Landing) -> bool:
        return self._index.contains(fix.commit) and not self.reverts(fix)

    def reverts(self, fix: Landing) -> bool:
        return bool(self._index.revert_of(fix.commit))

    def claims(self, fix: Landing) -> bool:
        """Whether the branch's history or messages say that it has the fix."""
        if self.inherits(fix):
            return True
        index, repo = self._index, self._repo
        picks = [pick for commit in (fix.commit, *fix.parts) for pick in index.picks_of(commit)]
        namesakes = [*index.referring_to(fix.pr or 0), *index.titled(repo.clues(fix.commit).title)]
        return any(
            not index.revert_of(commit, filter(None, [fix.pr]))
            and (commit in picks or self._resembles(commit, fix))
            for commit in (*picks, *namesakes)
        )

    def evidence(self, fix: Landing) -> Evidence | None:
        if fix.commit not in self._evidence:
            self._evidence[fix.commit] = self._find(fix)
        return self._evidence[fix.commit]

    def was_given(self, fix: Landing) -> bool:
        """Whether somebody brought the fix here."""
        if self.claims(fix):
            return self.evidence(fix) is not None
        # A backport that left no clue has still changed each of the fix's files.
        if not (self._changed.issuperset(fix.paths) and self.evidence(fix)):
            return False
        # A pick is also empty where the fault never arrived, but then it was so from the start.
        at_first = pick(self._repo, each_of(self._repo, [fix.commit]), self._fork)
        return bool(at_first.steps or at_first.stuck)

    def trial(self, fix: Landing) -> Standing:
        """For a fix that is not there. Unlike `attempt`, it stores nothing in the repository."""
        run = pick(self._repo, each_of(self._repo, [fix.commit]), self.tip, adapt=True)
        merge = run.stuck[1] if run.stuck else run.steps[0].merge
        outcome: Outcome = "conflict" if run.stuck else "clean" if merge.clean else "adapted"
        return Standing(outcome, files=tuple(map(shown, merge.paths)))

    def _find(self, fix: Landing) -> Evidence | None:
        if self.inherits(fix):
            return Evidence("ancestry", fix.commit)
        return find_present(self._repo, [fix.commit], self.tip, index=self._index)

    def _resembles(self, commit: str, fix: Landing) -> bool:
        if self._repo.clues(commit).is_revert and not self._repo.clues(fix.commit).is_revert:
            return False
        names = {path.rpartition("/")[2] for path in fix.paths}
        theirs = (shown(change.path) for change in self._repo.changes_of(commit))
        return any(path.rpartition("/")[2] in names for path in theirs)

    @cached_property
    def _fork(self) -> str:
        return self._repo.merge_base(self.tip, self._mainline) or self.tip

    @cached_property
    def _changed(self) -> set[str]:
        trees = map(self._repo.tree_of, (self._fork, self.tip))
        return {shown(change.path) for change in self._repo.workshop.changes(*trees)}
