"""What the daily digest says. `delivery` decides when and where it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from bot.config.schema import Config
from bot.model.backport import Gap
from bot.report import outlook
from bot.report.board import Board, Entry, RepoView, load_board
from bot.report.changes import Snapshot, changes, new_gaps
from bot.report.flights import Flight, doubted, in_flight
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
    flights: list[Flight]  # between code complete and their tag
    doubted: list[Entry]  # merged for a later release, with a warning
    exposed: list[Entry]  # the lines that lack a security fix, unless somebody has declined it

    @property
    def warnings(self) -> int:
        return len(self.doubted) + sum(len(flight.warnings) for flight in self.flights)

    @property
    def headline(self) -> Deadline | None:
        """The soonest deadline that has work at stake, or else just the soonest."""
        busy = (d for d in self.deadlines if d.blocked or d.ready)
        return next(busy, next(iter(self.deadlines), None))

    @property
    def empty(self) -> bool:
        work = (self.release_blockers, self.at_risk, self.ready, self.awaiting_approval)
        news = (self.conflicts, self.suggestions, self.gaps, self.changes, self.board.troubled)
        return not any((*work, *news, self.flights, self.doubted, self.exposed))


def compose(board: Board, last: Snapshot | None) -> Digest:
    last = last or Snapshot(board.now - timedelta(days=1))
    changed = changes(board, last)
    unfinished = outlook.by_urgency(entry for entry in board.entries if entry.unfinished)
    others = [entry for entry in unfinished if not entry.backport.release_blocker]
    flights = in_flight(board)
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
        gaps=[(repo, gap) for repo, gap in new_gaps(board, last) if not _is_suggested(repo, gap)],
        changes=changed,
        flights=flights,
        doubted=doubted(board, flights),
        exposed=[entry for entry in board.exposed if not entry.backport.cancelled],
    )


def _is_suggested(repo: RepoView, gap: Gap) -> bool:
    own = (b.row for b in repo.backports if (b.fix, b.line) == (gap.fix, gap.line))
    return any(row.state == "suggested" for row in own)


@dataclass(frozen=True)
class Letter:
    """A digest, ready to be put into words in any format."""

    digest: Digest
    config: Config
    wording: ReportWording

    @cached_property
    def subject(self) -> str:
        values = {"digest": self.digest, "now": self.digest.board.now}
        return one_line(self.wording.render("digest/subject.txt", **values))

    def body(self, template: str, fits: Callable[[str], bool] = lambda _: True) -> str:
        """To fit, it lists fewer and fewer rows, down to the counts, and only then is cut."""
        rows = self.config.digest.rows
        while not fits(text := self._render(template, rows)) and rows:
            rows = rows * 2 // 3
        while not fits(text) and len(text) > 1:
            text = text[: len(text) * 9 // 10 - 1] + "…"
        return text

    def _render(self, template: str, rows: int) -> str:
        return self.wording.render(
            f"digest/{template}",
            digest=self.digest,
            subject=self.subject,
            now=self.digest.board.now,
            rows=rows,
            page_url=self.config.serve.url,
        )


def digest_text(store: Store, config: Config, now: datetime) -> str:
    """The whole digest as plain text, with the changes since the latest one that was sent."""
    receipts = (read_receipt(store, destination) for destination in config.digest.to)
    seen = (receipt.seen for receipt in receipts if receipt and receipt.seen)
    last = max(seen, key=lambda snapshot: snapshot.at, default=None)
    digest = compose(load_board(store, config, now), last)
    letter = Letter(digest, config, ReportWording(config))
    return f"{letter.subject}\n\n{letter.body('plain.txt')}"
