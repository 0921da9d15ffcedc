"""What one release branch has, and what it could take."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Literal

from bot.audit.changed import RECENTLY, OwnCommits, Reader
from bot.audit.excerpts import Excerpts
from bot.audit.mainline import Arrival, own_arrivals
from bot.git.adapt import adapted
from bot.git.changeset import each_of
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.objects import shown
from bot.git.picking import pick
from bot.git.presence import MAX_CLAIMS, hearsay, proof
from bot.git.process import GitError
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.model.change import Evidence, Outcome

TELLING_TITLE = 4  # words; a shorter title, like "Fix a typo", is too often a coincidence
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Standing:
    outcome: Outcome | Literal["unknown"]
    evidence: Evidence | None = None
    files: tuple[str, ...] = ()  # where the plain pick conflicts
    in_part: bool = False  # some commits of a merged PR were picked
    error: str | None = None  # why it is unknown
    more_files: bool = False  # a sweeping change was tried only until it was sure to conflict


class Survey:
    """Indexes a branch once. `inherits`, `claim` and `plainly_has` read no file's content."""

    def __init__(
        self,
        reader: Reader,
        tip: str,
        mainline: str,
        fixes: Sequence[Arrival],
        culprits: Collection[str],
        forgiving: bool,
        quick: bool = True,
    ) -> None:
        """It answers for the mainline's `fixes`, newest first, and for `culprits`.

        If `forgiving`, messages decide alone where git fails to compare the content.
        If `quick`, a sweeping change is tried only until it is sure to conflict.
        """
        repo = self._repo = reader.repo
        self._reader, self._tip, self._mainline = reader, tip, mainline
        self._landed = {fix.commit for fix in fixes}
        self._since = max(min((f.when for f in fixes), default=_EPOCH) - RECENTLY, _EPOCH)
        start = repo.workshop.commit(fixes[-1].commit).parents[0] if fixes else mainline
        self._start, self._quick = start, quick
        self._foreign = _not_in(repo, tip, culprits)
        # The index has to reach back to a culprit only if it may have been backported.
        self._index = BranchIndex(repo, tip, [start, *self._foreign])
        self._forgiven = (GitError,) if forgiving else ()
        self._excerpts = Excerpts(repo, tip, (start, mainline), self._forgiven)
        self._tried = cache(self._try)
        self.claim = cache(self._claim)
        self.evidence = cache(self._evidence)

    def inherits(self, fix: Arrival) -> bool:
        """Its history has the commit or, as when the line is merged back, all that was merged."""
        has, merged = self._index.contains, self._repo.workshop.commit(fix.commit).parents[1:]
        is_merged_back = any(all(map(has, each)) for each in (merged, fix.parts) if each)
        return (has(fix.commit) or is_merged_back) and not self._index.revert_of(fix.commit)

    def is_source_of(self, fix: Arrival) -> bool:
        """The mainline merged this line, perhaps with commits on top to settle the conflicts."""
        return not self._index.contains(fix.commit) and any(map(self._index.contains, fix.parts))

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

    def corrected_by(self, fix: Arrival) -> str | None:
        """The mainline commit, lately backported here, that added most of what the fix removes."""
        repo, reader = self._repo, self._reader
        with suppress(*self._forgiven):
            # What the mainline merged from the line is no backport, nor what the line merged.
            near = self._own.corrected_by(fix)
            is_corrected = any(not repo.is_ancestor(each.commit, fix.commit) for each in near)
            origin = is_corrected and reader.still_has(self._tip, fix) and reader.origin(fix)
            if origin and not repo.is_ancestor(origin, self._tip):
                return origin
        return None

    def lately_got(self, culprit: Arrival, fix: Arrival) -> bool:
        """Whether the fix's culprit came as a backport, and recently."""
        evidence = self.evidence(culprit) if culprit.commit in self._foreign else None
        commit = evidence and evidence.kind != "ancestry" and evidence.commit
        return bool(commit and committed_at(self._repo, commit) >= fix.when - RECENTLY)

    def trial(self, fix: Arrival) -> Standing:
        """For a fix that is not there. Unlike `attempt`, it stores nothing in the repository."""
        try:
            tried = self._tried(fix)
        except GitError as error:
            return Standing("unknown", error=str(error))
        copies = (copy for part in fix.parts for copy in self._index.picks_of(part))
        return replace(tried, in_part=any(not self._is_undone(copy, fix) for copy in copies))

    def _try(self, fix: Arrival) -> Standing:
        # Adapting asks what the line has had since the fix. One start for all spares the walks.
        change = replace(each_of(self._repo, [fix.commit])[0], commits=(self._start,))
        for portion in self._excerpts.portions(change) if self._quick else ():
            onto = self._excerpts.for_fix(portion)
            merge = replay(self._repo, portion.before, portion.after, onto)
            if not (merge.clean or adapted(self._repo, portion, merge, self._tip)):
                return Standing("conflict", files=tuple(map(shown, merge.paths)), more_files=True)
        onto = self._excerpts.for_fix(change)
        merge = replay(self._repo, change.before, change.after, onto)
        if merge.clean:
            return Standing("present" if merge.tree == onto else "clean")
        fitted = adapted(self._repo, change, merge, self._tip)
        is_adapted = fitted and self._repo.workshop.changes(onto, fitted.tree)
        return Standing(
            "adapted" if is_adapted else "conflict", files=tuple(map(shown, merge.paths))
        )

    def _evidence(self, fix: Arrival) -> Evidence | None:
        if not self.inherits(fix):
            with suppress(*self._forgiven):
                return self._in_files(fix)
        return self.claim(fix)

    def _in_files(self, fix: Arrival) -> Evidence | None:
        """As the engine finds a fix present, and then by its lines alone."""
        repo, index = self._repo, self._index
        (change,) = each_of(repo, [fix.commit])
        if found := proof(repo, index, change):
            return found
        if (outcome := self._tried(fix).outcome) == "present":
            return Evidence("empty-pick")
        if found := hearsay(repo, index, change, conflicts=outcome != "clean"):
            return found
        copies = (c for c in self._own.copies_of(fix) if not self._is_undone(c, fix))
        # What the mainline had before the fix is no copy of it, though the fix may restore it.
        copy = next((c for c in copies if not repo.is_ancestor(c, fix.commit)), None)
        return Evidence("lines", copy) if copy else None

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
    def _own(self) -> OwnCommits:
        landed = own_arrivals(self._repo, self._tip, self._mainline, self._since)
        return OwnCommits(self._reader, landed)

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
