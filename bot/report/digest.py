"""What the daily digest says. `delivery` decides when and where it goes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.config.schema import Config
from bot.model import Gap
from bot.report import outlook
from bot.report.board import Board, Entry, RepoView, load_board
from bot.report.changes import Snapshot, changes, new_gaps
from bot.report.outlook import Deadline
from bot.report.receipts import read_receipt
from bot.report.wording import ReportWording, one_line
from bot.store.store import Store


@dataclass(frozen=True)
class Digest:
    board: Board
    since: datetime
    deadlines: list[Deadline]
    release_blockers: list[Entry]
    at_risk: dict[str, list[Entry]]  # by who must act
    ready: list[Entry]
    awaiting_approval: list[Entry]
    conflicts: list[Entry]
    suggestions: list[Entry]
    gaps: list[tuple[RepoView, Gap]]
    changes: dict[str, list[Entry]]

    @property
    def headline(self) -> Deadline | None:
        """The soonest deadline that has work at stake, or else just the soonest."""
        busy = (d for d in self.deadlines if d.blocked or d.ready)
        return next(busy, next(iter(self.deadlines), None))

    @property
    def empty(self) -> bool:
        work = (self.release_blockers, self.at_risk, self.ready, self.awaiting_approval)
        news = (self.conflicts, self.suggestions, self.gaps, self.changes, self.board.troubled)
        return not any((*work, *news))


def compose(board: Board, last: Snapshot | None) -> Digest:
    last = last or Snapshot(board.now - timedelta(days=1))
    changed = changes(board, last)
    unfinished = outlook.by_urgency(entry for entry in board.entries if entry.unfinished)
    others = [entry for entry in unfinished if not entry.backport.release_blocker]
    return Digest(
        board=board,
        since=last.at,
        deadlines=outlook.deadlines(board),
        release_blockers=[entry for entry in unfinished if entry.backport.release_blocker],
        at_risk=outlook.whom_to_ask(
            entry for entry in others if entry.at_risk and entry.backport.state != "conflict"
        ),
        ready=[entry for entry in others if entry.backport.state == "ready"],
        awaiting_approval=[entry for entry in unfinished if entry.awaits_approval],
        conflicts=[entry for entry in others if entry.backport.state == "conflict"],
        suggestions=changed.pop("suggested", []),
        gaps=new_gaps(board, last),
        changes=changed,
    )


def subject(config: Config, digest: Digest) -> str:
    text = ReportWording(config).render("digest/subject.txt", digest=digest, now=digest.board.now)
    return one_line(text)


def render(config: Config, digest: Digest, template: str, rows: int | None = None) -> str:
    """`rows` is how many backports each section may list."""
    return ReportWording(config).render(
        f"digest/{template}",
        digest=digest,
        subject=subject(config, digest),
        now=digest.board.now,
        rows=config.digest.rows if rows is None else rows,
        page_url=config.serve.url,
    )


def digest_text(store: Store, config: Config, now: datetime) -> str:
    """The whole digest as plain text, with the changes since the latest one that was sent."""
    receipts = (read_receipt(store, destination) for destination in config.digest.to)
    seen = (receipt.seen for receipt in receipts if receipt and receipt.seen)
    last = max(seen, key=lambda snapshot: snapshot.at, default=None)
    digest = compose(load_board(store, config, now), last)
    return f"{subject(config, digest)}\n\n{render(config, digest, 'plain.txt')}"
