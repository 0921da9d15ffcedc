"""Searches for earlier mainline commits after which a conflicting fix applies cleanly."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice

from bot.git.changeset import Changeset, each_of
from bot.git.history import BranchIndex
from bot.git.merge import Merge
from bot.git.objects import Change, Entry
from bot.git.patch import Edit, edits_between, shifted, size_of
from bot.git.picking import pick
from bot.git.presence import hearsay, proof
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.model.change import Prerequisite

MAX_CHAIN = 3
MAX_TRIALS = 12  # chains tried for one conflict
MAX_MAINLINE = 5_000  # how far back to look
MAX_FILE_HISTORY = 40
MAX_SUSPECTS = 3  # for one conflicting file
MAX_FILES = 300  # a commit that touches more is no prerequisite to offer


def prerequisites(
    repo: Repository, index: BranchIndex, fixes: Sequence[Changeset], present: Collection[Changeset]
) -> tuple[Prerequisite, ...]:
    """The shortest chain found, oldest first. Only a chain that was tried is ever returned."""
    onto = index.tip
    mainline = _Mainline(repo, index, fixes[0].commits[0])
    # Breadth first: whichever commit of a chain conflicts, try each of its suspects before it.
    queue: deque[tuple[str, ...]] = deque([()])
    seen = set(queue)
    for _ in range(MAX_TRIALS + 1):
        if not queue:
            break
        chain = queue.popleft()
        # The search is a courtesy: a chain that git cannot try must not hide the conflict.
        with suppress(GitError):
            earlier = each_of(repo, chain) if chain else []
            run = pick(repo, [*earlier, *fixes], onto, present)
            if run.stuck is None:
                all_count = {*earlier, fixes[-1]}.isdisjoint(run.skipped)
                if all_count and run.steps[-1].tree != repo.tree_of(onto):
                    return tuple(_describe(repo, commit) for commit in chain)
            elif len(chain) < MAX_CHAIN and (change := _conflicting_change(repo, *run.stuck)):
                for suspect in mainline.suspects(run.stuck[0].commits[0], change):
                    longer = tuple(
                        sorted({*chain, suspect}, key=mainline.age.__getitem__, reverse=True)
                    )
                    if longer not in seen:
                        seen.add(longer)
                        queue.append(longer)
    return ()


def _conflicting_change(repo: Repository, fix: Changeset, merge: Merge) -> Change | None:
    """One of the fix's files that conflicts. Any will do, since a chain has to settle them all."""
    named = {path for notice in merge.notices for path in notice.paths}
    bases = {conflict.base for conflict in merge.conflicts if conflict.base}
    changes = repo.workshop.changes(fix.before, fix.after)
    return next((c for c in changes if c.path in named or c.old in bases), None)


class _Mainline:
    """The commits before a fix that are not in the target's history."""

    def __init__(self, repo: Repository, index: BranchIndex, fix: str) -> None:
        self._repo, self._index = repo, index
        commits = repo.rev_list("--first-parent", f"-n{MAX_MAINLINE}", fix, f"^{index.tip}")
        self.age = {commit: position for position, commit in enumerate(commits[1:])}
        horizon = repo.workshop.commit(commits[-1]).parents[:1] if commits else (fix,)
        self._walk = ("--first-parent", f"-n{MAX_FILE_HISTORY}", fix, *(f"^{c}" for c in horizon))
        self._history = cache(self._read_history)
        self._is_missing = cache(self._check_missing)
        self._edits = lru_cache(2 * MAX_FILE_HISTORY)(partial(edits_between, repo))

    def suspects(self, commit: str, change: Change) -> list[str]:
        missing = filter(self._is_missing, self._touched_before(commit, change))
        return list(islice(missing, MAX_SUSPECTS))

    def _touched_before(self, commit: str, change: Change) -> Iterator[str]:
        """Earlier commits that changed the lines at or beside this change, newest first."""
        ranges = [(edit.start, edit.end) for edit in self._edits(change.old, change.new) or ()]
        newer = change.old
        for earlier, older in self._history(change.path).items():
            if self.age[earlier] <= self.age.get(commit, -1):
                continue
            undo = self._edits(newer, older) if ranges else None
            # For a file that was created, deleted or is binary, any change may matter.
            if undo is None or any(edit.touches(*lines) for edit in undo for lines in ranges):
                yield earlier
            ranges = [_followed(start, end, undo or []) for start, end in ranges]
            newer = older

    def _read_history(self, path: bytes) -> dict[str, Entry | None]:
        """The commits that touch a path, each with the version that it replaced."""
        repo = self._repo
        history = {
            commit: repo.workshop.entry(repo.tree_before(commit), path)
            for commit in repo.commits_touching([path], *self._walk)
            if commit in self.age
        }
        repo.download(history.values())
        return history

    def _check_missing(self, commit: str) -> bool:
        repo, index = self._repo, self._index
        (fix,) = each_of(repo, [commit])
        return len(repo.changes_of(commit)) <= MAX_FILES and not (
            proof(repo, index, fix) or hearsay(repo, index, fix, conflicts=False)
        )


def _followed(start: int, end: int, edits: list[Edit]) -> tuple[int, int]:
    """Where some lines are after the edits, widened to whatever was rewritten beside them."""
    near = [edit for edit in edits if edit.touches(start, end)]
    start, end = min([start, *(e.start for e in near)]), max([end, *(e.end for e in near)])
    return shifted(start, (edit for edit in edits if edit.start < start)), shifted(end, edits)


def _describe(repo: Repository, commit: str) -> Prerequisite:
    clues = repo.clues(commit)
    additions, deletions = size_of(repo, repo.tree_before(commit), repo.tree_of(commit))
    return Prerequisite(commit, clues.subject, clues.pr, additions, deletions)
