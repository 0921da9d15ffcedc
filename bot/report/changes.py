"""What changed since a digest, found by comparing the board with a snapshot taken then.

Timestamps would not do: a tag is often older than the day on which the bot first sees it.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from bot.model.backport import Gap
from bot.report.board import Board, Entry, RepoView

KINDS = ("missed", "withdrawn", "reverted", "dropped", "merged", "shipped", "approved", "new")


@dataclass(frozen=True)
class Mark:
    state: str
    approved: bool = False
    misses: int = 0


@dataclass(frozen=True)
class Snapshot:
    at: datetime
    marks: dict[str, Mark] | None = None  # None before the first digest: then times must do


def snapshot(board: Board) -> Snapshot:
    """Leaves out what is over, so that it does not grow with history."""
    live = (e for e in board.entries if e.backport.state not in ("shipped", "dropped"))
    marks = {_key(entry): _mark(entry) for entry in (*live, *filter(_is_undone, board.entries))}
    return Snapshot(board.now, marks | {_gap_key(*pair): Mark("gap") for pair in board.gaps})


def changes(board: Board, last: Snapshot) -> dict[str, list[Entry]]:
    """Each backport under its most important change. New suggestions are under "suggested"."""
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry in board.entries:
        if kind := _change(entry, last):
            found[kind].append(entry)
    return {kind: found[kind] for kind in (*KINDS, "suggested") if kind in found}


def new_gaps(board: Board, last: Snapshot) -> list[tuple[RepoView, Gap]]:
    return [pair for pair in board.gaps if _gap_key(*pair) not in (last.marks or {})]


def _change(entry: Entry, last: Snapshot) -> str | None:
    backport, now = entry.backport, _mark(entry)
    before = (last.marks or {}).get(_key(entry))
    if _is_undone(entry):
        return "reverted" if not before and last.marks is not None else None
    if not before:
        if (backport.merged_at or backport.since) > last.at:
            return "new" if entry.unfinished else now.state
        return "suggested" if now.state == "suggested" else None
    if now.state != before.state and not entry.unfinished:
        return now.state
    if not entry.unfinished:
        return None
    if before.state == "suggested":
        return "new"
    if now.misses > before.misses:
        return "missed"
    if now.approved != before.approved:
        return "approved" if now.approved else "withdrawn"
    return None


def _mark(entry: Entry) -> Mark:
    backport = entry.backport
    return Mark(backport.state, backport.approval == "approved", len(backport.missed))


def _key(entry: Entry) -> str:
    """By its fix, so that it stays the same when a request gets its PR."""
    key = f"{entry.repo.config.name} {entry.fix} {entry.backport.line}"
    return f"{key} {entry.backport.reverted_by}" if _is_undone(entry) else key


def _is_undone(entry: Entry) -> bool:
    return entry.backport.state == "shipped" and not entry.backport.holds


def _gap_key(repo: RepoView, gap: Gap) -> str:
    return f"{repo.config.name} {gap.commit} {gap.line}"
