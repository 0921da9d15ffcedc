"""What one release branch has, and what it could take."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from bot.audit.mainline import Arrival
from bot.git.changeset import each_of
from bot.git.engine import find_present
from bot.git.history import BranchIndex
from bot.git.objects import shown
from bot.git.picking import pick
from bot.git.presence import MAX_CLAIMS
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.model.change import Evidence, Outcome

TELLING_TITLE = 4  # words; a shorter title, like "Fix a typo", is too often a coincidence


@dataclass(frozen=True)
class Standing:
    outcome: Outcome | Literal["unknown"]
    evidence: Evidence | None = None
    files: tuple[str, ...] = ()  # where the plain pick conflicts
    in_part: bool = False  # some commits of a merged PR were picked
    error: str | None = None  # why it is unknown


class Survey:
    """Indexes a branch once. `inherits`, `claim` and `plainly_has` read no file's content."""

    def __init__(
        self,
        repo: Repository,
        tip: str,
        mainline: str,
        oldest: str,
        landed: Collection[str],
        culprits: Collection[str],
        forgiving: bool,
    ) -> None:
        """It answers for the commits that `landed` from the `oldest` on, and for `culprits`.

        If `forgiving`, messages decide alone where git fails to compare the content.
        """
        self._tip = tip
        self._repo, self._mainline, self._landed = repo, mainline, landed
        self._foreign = _not_in(repo, tip, culprits)
        # The index has to reach back to a culprit only if it may have been backported.
        self._index = BranchIndex(repo, tip, [oldest, *self._foreign])
        self._forgiven = (GitError,) if forgiving else ()
        self.claim = cache(self._claim)
        self.evidence = cache(self._evidence)

    def inherits(self, fix: Arrival) -> bool:
        return self._index.contains(fix.commit) and not self._index.revert_of(fix.commit)

    def plainly_has(self, fix: Arrival) -> bool:
        """Whether the claim is good enough to spare reading the files."""
        claim = self.claim(fix)
        words = self._repo.clues(fix.commit).title.split()
        return claim is not None and (claim.kind != "title" or len(words) >= TELLING_TITLE)

    def was_given(self, fix: Arrival) -> bool:
        """Whether somebody brought the fix here."""
        if self.claim(fix):
            return self.evidence(fix) is not None
        # A backport that left no clue has still changed each of the fix's files.
        if self._changed.issuperset(fix.paths) and self.evidence(fix):
            # A pick is also empty where the fault never arrived, but then it always was.
            with suppress(*self._forgiven):
                at_first = pick(self._repo, each_of(self._repo, [fix.commit]), self._fork)
                return bool(at_first.steps or at_first.stuck)
        return False

    def has_culprit(self, culprit: Arrival) -> bool:
        if culprit.commit in self._foreign:
            return self.was_given(culprit)
        return not self._index.revert_of(culprit.commit)

    def trial(self, fix: Arrival) -> Standing:
        """For a fix that is not there. Unlike `attempt`, it stores nothing in the repository."""
        try:
            run = pick(self._repo, each_of(self._repo, [fix.commit]), self._tip, adapt=True)
        except GitError as error:
            return Standing("unknown", error=str(error))
        merge = run.stuck[1] if run.stuck else run.steps[0].merge
        outcome: Outcome = "conflict" if run.stuck else "clean" if merge.clean else "adapted"
        in_part = any(
            not self._is_undone(copy, fix)
            for part in fix.parts
            for copy in self._index.picks_of(part)
        )
        return Standing(outcome, files=tuple(map(shown, merge.paths)), in_part=in_part)

    def _evidence(self, fix: Arrival) -> Evidence | None:
        if not self.inherits(fix):
            with suppress(*self._forgiven):
                return find_present(self._repo, [fix.commit], self._tip, index=self._index)
        return self.claim(fix)

    def _claim(self, fix: Arrival) -> Evidence | None:
        """What history and messages say, as far as the trees bear it out."""
        if self.inherits(fix):
            return Evidence("ancestry", fix.commit)
        standing = (Evidence(k, c) for k, c in self._claimants(fix) if not self._is_undone(c, fix))
        return next(standing, None)

    def _claimants(
        self, fix: Arrival
    ) -> Iterator[tuple[Literal["trailer", "reference", "title"], str]]:
        for source in (fix.commit, *fix.parts):
            yield from (("trailer", commit) for commit in self._index.picks_of(source))
        referring = self._index.referring_to(fix.pr)[:MAX_CLAIMS] if fix.pr else []
        yield from (("reference", commit) for commit in referring if self._resembles(commit, fix))
        titled = self._index.titled(self._repo.clues(fix.commit).title)[:MAX_CLAIMS]
        yield from (("title", commit) for commit in titled if self._resembles(commit, fix))

    def _resembles(self, commit: str, fix: Arrival) -> bool:
        undoes = self._repo.clues(commit).is_revert and not self._repo.clues(fix.commit).is_revert
        if undoes or commit in self._landed:  # a mainline commit is no backport
            return False
        names = {path.rpartition("/")[2] for path in fix.paths}
        theirs = (shown(change.path) for change in self._repo.changes_of(commit))
        return any(path.rpartition("/")[2] in names for path in theirs)

    def _is_undone(self, commit: str, fix: Arrival) -> bool:
        """A revert says so, or every file is back to what it was."""
        if self._index.revert_of(commit, filter(None, [fix.pr])):
            return True
        tree, changes = self._repo.tree_of(self._tip), self._repo.changes_of(commit)
        return bool(changes) and all(
            self._repo.workshop.entry(tree, change.path) == change.old for change in changes
        )

    @cached_property
    def _fork(self) -> str:
        return self._repo.merge_base(self._tip, self._mainline) or self._tip

    @cached_property
    def _changed(self) -> set[str]:
        trees = map(self._repo.tree_of, (self._fork, self._tip))
        return {shown(change.path) for change in self._repo.workshop.changes(*trees)}


def _not_in(repo: Repository, tip: str, commits: Collection[str]) -> set[str]:
    """Those that are not in the tip's history, from one walk for all of them."""
    listing = "\n".join([*commits, f"^{tip}"]).encode()
    walked = repo.workshop.git("rev-list", "--stdin", stdin=listing).stdout.decode().split()
    return set(commits).intersection(walked)
