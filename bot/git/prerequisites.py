"""Searches for earlier mainline commits after which a conflicting fix applies cleanly."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice

from bot.change import Prerequisite
from bot.git.fix import Fix, each_of
from bot.git.history import BranchIndex
from bot.git.merge import Merge
from bot.git.objects import Change
from bot.git.patch import edits_between, shifted, size_of
from bot.git.picking import pick
from bot.git.presence import hearsay, proof
from bot.git.repository import Repository

MAX_CHAIN = 3
MAX_TRIALS = 12  # chains tried for one conflict
MAX_MAINLINE = 5_000  # how far back to look
MAX_FILE_HISTORY = 40
MAX_SUSPECTS = 3  # for one conflicting file
MAX_FILES = 300  # a commit that touches more is no prerequisite to offer


def prerequisites(
    repo: Repository, index: BranchIndex, fixes: Sequence[Fix], present: Collection[Fix]
) -> tuple[Prerequisite, ...]:
    """The shortest chain found, oldest first. Only a chain that was tried is ever returned."""
    first, onto = fixes[0].commits[0], index.tip
    mainline = repo.rev_list("--first-parent", f"--max-count={MAX_MAINLINE}", first, f"^{onto}")
    age = {commit: position for position, commit in enumerate(mainline[1:])}
    if not age:
        return ()
    horizon = [f"^{c}" for c in (onto, *repo.workshop.commit(mainline[-1]).parents[:1])]

    @cache
    def is_missing(commit: str) -> bool:
        if commit not in age or len(repo.changes_of(commit)) > MAX_FILES:
            return False
        (fix,) = each_of(repo, [commit])
        return not (proof(repo, index, fix) or hearsay(repo, index, fix, conflicts=False))

    @cache
    def suspects(commit: str, change: Change) -> list[str]:
        missing = filter(is_missing, _touched_before(repo, commit, change, horizon))
        return list(islice(missing, MAX_SUSPECTS))

    # Breadth first: whichever commit of a chain conflicts, try each of its suspects before it.
    queue: deque[tuple[str, ...]] = deque([()])
    seen = set(queue)
    for _ in range(MAX_TRIALS + 1):
        if not queue:
            break
        chain = queue.popleft()
        earlier = each_of(repo, chain) if chain else []
        run = pick(repo, [*earlier, *fixes], onto, present)
        if run.stuck is None:
            all_count = {*earlier, fixes[-1]}.isdisjoint(run.skipped)
            if all_count and run.steps[-1].tree != repo.tree_of(onto):
                return tuple(_describe(repo, commit) for commit in chain)
        elif len(chain) < MAX_CHAIN and (change := _conflicting_change(repo, *run.stuck)):
            for suspect in suspects(run.stuck[0].commits[0], change):
                longer = tuple(sorted({*chain, suspect}, key=age.__getitem__, reverse=True))
                if longer not in seen:
                    seen.add(longer)
                    queue.append(longer)
    return ()


def _conflicting_change(repo: Repository, fix: Fix, merge: Merge) -> Change | None:
    """One of the fix's files that conflicts. Any will do, since a chain has to settle them all."""
    named = {path for notice in merge.notices for path in notice.paths}
    bases = {conflict.base for conflict in merge.conflicts if conflict.base}
    changes = repo.workshop.changes(fix.before, fix.after)
    return next((c for c in changes if c.path in named or c.old in bases), None)


def _touched_before(
    repo: Repository, commit: str, change: Change, horizon: list[str]
) -> Iterator[str]:
    """Earlier commits that changed the lines at or beside this change, newest first."""
    shop = repo.workshop
    walk = ("--first-parent", f"--max-count={MAX_FILE_HISTORY}", commit, *horizon)
    history = {
        earlier: shop.entry(repo.tree_before(earlier), change.path)
        for earlier in repo.commits_touching([change.path], *walk)
        if earlier != commit
    }
    repo.download(history.values())
    ranges = [(e.start, e.end) for e in edits_between(repo, change.old, change.new) or ()]
    newer = change.old
    for earlier, older in history.items():
        undo = edits_between(repo, newer, older) if ranges else None
        if undo is None:  # created, deleted or binary: any change to the file may matter
            yield earlier
        else:
            if any(edit.touches(*lines) for edit in undo for lines in ranges):
                yield earlier
            # Follow the lines into the older version, widened to whatever was rewritten there.
            for edit in undo:
                ranges = [
                    (min(start, edit.start), max(end, edit.end))
                    if edit.touches(start, end)
                    else (start, end)
                    for start, end in ranges
                ]
            ranges = [
                (shifted(start, (e for e in undo if e.start < start)), shifted(end, undo))
                for start, end in ranges
            ]
        newer = older


def _describe(repo: Repository, commit: str) -> Prerequisite:
    clues = repo.clues(commit)
    additions, deletions = size_of(repo, repo.tree_before(commit), repo.tree_of(commit))
    return Prerequisite(commit, clues.subject, clues.pr, additions, deletions)
