"""What goes into each page. docs/page.md lists the variables that the templates get."""

import re
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException

from bot.base.errors import ServicingError
from bot.model.pull import same_name
from bot.report import matrix, outlook, releases
from bot.report.board import Board
from bot.report.filters import STATES, BadFilter, Filters, find_release, scoped, versions
from bot.report.notes import render_notes
from bot.report.wording import ReportWording
from bot.serve.web.guard import POLICY
from bot.serve.web.query import Query
from bot.store.store import Store

PAGE_SIZE = 50
QUEUE_SIZE = 20
OVERVIEW_SIZE = 15
ASSETS = {"style.css": "text/css", "icon.svg": "image/svg+xml"}


@dataclass(frozen=True)
class Pages:
    wording: ReportWording
    query: Query
    digest_errors: dict[str, str]
    root: str | None  # the way up to the overview; None where there is no other page to link to

    def overview(self) -> str:
        board, entries = self.query.board, self.query.entries
        attention = [
            entry
            for entry in entries
            if entry.at_risk or (entry.unfinished and entry.backport.release_blocker)
        ]
        deadlines = outlook.deadlines(board)
        return self._render(
            "overview",
            deadlines=deadlines,
            picture=releases.picture(board),
            attention=entries if self.query.filters.state else attention,
            whom=outlook.whom_to_ask(entry for entry in entries if entry.at_risk),
            ready=[entry for entry in entries if entry.backport.state == "ready"],
            suggested=[entry for entry in entries if entry.backport.state == "suggested"],
            limit=len(entries) if self.root is None else OVERVIEW_SIZE,
        )

    def backports(self) -> str:
        return self._render("backports", page=self.query.paged(self.query.entries, PAGE_SIZE))

    def matrix(self) -> str:
        page = self.query.paged(matrix.rows(self.query.board, self.query.filters), PAGE_SIZE)
        return self._render("matrix", page=page, tables=matrix.tables(page.items))

    def approvals(self) -> str:
        """Those with every answer come first, since the meeting can decide them."""
        waiting = [entry for entry in self.query.entries if entry.awaits_approval]
        waiting.sort(
            key=lambda e: (not e.backport.release_blocker, not all(e.backport.answers.values()))
        )
        return self._render("approvals", page=self.query.paged(waiting, QUEUE_SIZE))

    def releases(self) -> str:
        listed = releases.worth_listing(self.query.board)
        return self._render("releases", page=self.query.paged(listed, PAGE_SIZE))

    def release(self, given: str) -> str:
        try:
            release_id = find_release(self.query.board, given)
        except BadFilter as error:
            raise HTTPException(404, str(error)) from None
        matching = self.query.board.where(self.query.filters.admits)
        own = releases.contents(matching).get(release_id) or releases.Contents(release_id)
        landed = {entry.backport.version for entry in own.landed}
        notes = {
            version: render_notes(self.wording, own.landed, version, release_id)
            for version in versions(matching.repos)
            if version in landed
        }
        return self._render("release", contents=own, notes=notes, limit=PAGE_SIZE)

    def fix(self, store: Store, name: str, given: str) -> str:
        board = self.query.everything
        repo = next((repo for repo in board.repos if same_name(repo.name, name)), None)
        if not repo or not repo.info:
            known = (repo.name for repo in board.repos if repo.info)
            raise HTTPException(404, str(BadFilter("repository", name, known)))
        number = int(given) if re.fullmatch(r"[0-9]{1,9}", given) else 0
        row = matrix.row_of(scoped(board, [repo.name]), number)
        if not row or not row.fix:
            raise HTTPException(
                404, f"{repo.name}#{given[:20]} is no fix or backport that the bot follows."
            )
        # The links include earlier PRs for the same fix, which were closed.
        numbers = {row.fix, *store.linked(repo.info.id, [row.fix])}
        numbers |= {entry.backport.number for entry in row.entries}
        moments = store.moments(repo.info.id, numbers)
        return self._render("fix", row=row, moments=moments)

    def _render(self, name: str, **values: object) -> str:
        query = self.query
        return self.wording.render(
            f"page/{name}.html",
            view=name,
            root=self.root,
            policy=POLICY,
            query=query,
            board=query.board,
            now=query.board.now,
            digest_errors=self.digest_errors,
            awaiting=sum(entry.awaits_approval for entry in query.board.entries),
            choices={
                "repo": [repo.name for repo in query.everything.repos],
                "line": versions(query.everything.repos),
                "state": STATES,
            },
            **values,
        )


def write_overview(wording: ReportWording, board: Board, directory: Path) -> None:
    """The overview alone, as files that any web server or browser can open."""
    files = {name: wording.render(f"page/{name}") for name in ASSETS}
    files["index.html"] = Pages(wording, Query(board, board, Filters()), {}, None).overview()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (directory / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ServicingError(f"cannot write to {directory}: {error.strerror}") from None
