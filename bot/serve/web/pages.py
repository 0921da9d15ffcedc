"""What goes into each page. docs/page.md lists the variables that the templates get."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from fastapi import HTTPException

from bot.base.errors import ServicingError
from bot.model.pull import same_name
from bot.report import agenda, decisions, filters, fixes, flights, matrix, outlook, releases
from bot.report.board import Board
from bot.report.decisions import Decision
from bot.report.filters import BadFilter, Filters, find_release
from bot.report.notes import render_notes
from bot.report.wording import ReportWording
from bot.rules.commands import Verb
from bot.rules.lines import age
from bot.serve.web.guard import ASSETS, POLICY
from bot.serve.web.posting import Post
from bot.serve.web.query import Listing, Query
from bot.serve.web.viewer import Viewer
from bot.store.store import Store

PAGE_SIZE = 50
QUEUE_SIZE = 20
OVERVIEW_SIZE = 15


@dataclass(frozen=True)
class Pages:
    wording: ReportWording
    query: Query
    digest_errors: dict[str, str]
    root: str | None  # the way up to the overview; None where there is no other page to link to
    viewer: Viewer
    store: Store | None = None  # a static page has no search

    def overview(self) -> str:
        """A search takes the place of the lists. What is above them heeds only the scope."""
        board, broad = self.query.board, self.query.broad
        searching = self.query.filters != broad.filters
        listed = self.query.listing() if searching else broad.listing(state="attention")
        deadlines, closed = outlook.deadlines(board), flights.in_flight(board)
        return self._render(
            "overview",
            deadlines=deadlines,
            figures={each.release: self._figures(each) for each in deadlines},
            flights=closed,
            doubted=flights.doubted(board, closed),
            picture=releases.picture(board),
            searching=searching,
            listed=listed,
            unlisted=self._unlisted(),
            attention=listed.entries,
            whom=outlook.whom_to_ask(broad.listing(state="at-risk").found),
            ready=broad.listing(state="ready").entries,
            suggested=broad.listing(state="suggested").entries,
            gaps=matrix.rows(board, Filters(state="gap")) if board.gaps else [],
            limit=len(board.entries) if self.root is None else OVERVIEW_SIZE,
        )

    def _figures(self, deadline: outlook.Deadline) -> dict[str, list[Listing]]:
        """What is at risk, ready and merged, by version."""
        release = deadline.release.id if deadline.release else filters.NO_RELEASE

        def figure(line: outlook.Tally, state: str) -> Listing:
            asked = {"line": line.version, "release": release, "state": state}
            found = self.query.broad.listing(**asked)
            if all(entry.repo.name in line.repos for entry in found.found):
                return found
            # Others have a line and a release of these names, with another deadline.
            return self.query.broad.listing(**asked, repo=filters.joined(sorted(line.repos)))

        states = ("at-risk", "ready", "merged")
        return {line.version: [figure(line, state) for state in states] for line in deadline.lines}

    def backports(self) -> str:
        page = self.query.paged(self.query.entries, PAGE_SIZE)
        return self._render("backports", page=page, unlisted=self._unlisted())

    def _unlisted(self) -> list[matrix.Row]:
        """These fixes have no state, owner or release, so a filter on those leaves none."""
        query = self.query
        if not (self.store and query.filters.q) or query.given.keys() - {"q", "repo", "line"}:
            return []
        repos = Filters(repo=query.filters.repo).repos(query.everything)
        return fixes.unlisted(self.store, repos, query.filters.q)

    def matrix(self) -> str:
        page = self.query.paged(matrix.rows(self.query.board, self.query.filters), PAGE_SIZE)
        return self._render("matrix", page=page, tables=matrix.tables(page.items))

    def approvals(self) -> str:
        """It is paged by fix, and counted by backport, as everywhere else."""
        queue = agenda.cards(self.query.entries)
        page = self.query.paged(queue, QUEUE_SIZE)
        cards = agenda.with_other_lines(page.items, self.query.everything)
        subjects = (subject for card in cards for subject in card.subjects if subject.head)
        return self._render(
            "approvals",
            page=replace(
                page,
                items=[entry for card in cards for entry in card.entries],
                total=sum(len(card.entries) for card in queue),
            ),
            cards=cards,
            fixes=len(queue),
            approve_all=decisions.comments(Decision(each, Verb.APPROVE) for each in subjects),
        )

    def mine(self) -> str:
        query, viewer = self.query.broad, self.viewer
        if not viewer.login:
            raise viewer.must_sign_in()
        entries = query.entries
        queue = [card for card in agenda.cards(entries) if viewer.approves(card.repo)]
        return self._with(query)._render(
            "mine",
            held=agenda.held_up_by(viewer.login, entries),
            queue=queue,
            cards=agenda.with_other_lines(queue[:QUEUE_SIZE], query.everything),
            suggestions=[
                each for each in agenda.suggestions(query.board) if viewer.writes(each.subject.repo)
            ],
            limit=PAGE_SIZE,
        )

    def decide(self, made: list[Decision], trouble: str | None = None) -> str:
        comments = [] if trouble else decisions.comments(made)
        limit = decisions.MAX_DECISIONS
        return self._render(
            "decide", "approvals", decisions=made, trouble=trouble, comments=comments, limit=limit
        )

    def sent(self, posts: list[Post], waiting: bool) -> str:
        known = {repo.name for repo in self.query.everything.repos}  # they may have lost one since
        shown = [post for post in posts if post.decisions[0].subject.repo.name in known]
        return self._render("sent", posts=shown, waiting=waiting)

    def security(self) -> str:
        if not self.viewer.sees_security(self.query.everything):
            raise HTTPException(
                404,
                "Only a page that has a password and is not public shows this, "
                "or one where you are signed in with write access.",
            )
        return self._with(self.query.broad)._render("security")

    def releases(self) -> str:
        listed = releases.worth_listing(self.query.board)
        page = self.query.paged(listed, PAGE_SIZE)
        return self._with(self.query.broad)._render("releases", page=page)

    def release(self, given: str) -> str:
        query, everything = self.query, self.query.everything
        try:
            release_id = find_release(everything, given)
        except BadFilter as error:
            raise HTTPException(404, str(error)) from None
        own = releases.contents(query.matching).get(release_id) or releases.Contents(release_id)
        # Somebody will paste these, so no filter touches them.
        landed = Query(everything, everything, Filters(release=release_id, state="landed")).entries
        notes = {
            version: render_notes(self.wording, everything.entries, version, release_id)
            for version in sorted({entry.backport.version for entry in landed}, key=age)
        }
        pages = self._with(replace(query, filters=replace(query.filters, release="")))
        return pages._render(
            "release", here=f"releases/{release_id}", contents=own, notes=notes, limit=PAGE_SIZE
        )

    def fix(self, store: Store, name: str, given: str) -> str:
        board = self.query.everything
        repo = next((repo for repo in board.repos if same_name(repo.name, name)), None)
        if not repo or not repo.info:
            known = (repo.name for repo in board.repos if repo.info)
            raise HTTPException(404, str(BadFilter("repository", name, known)))
        number = int(given) if re.fullmatch(r"[0-9]{1,9}", given) else 0
        story = fixes.story(store, repo, number)
        if not story:
            raise HTTPException(
                404, f"{repo.name}#{given[:20]} is no fix or backport that the bot follows."
            )
        pages = self._with(Query(board, board, Filters()))
        may_act = self.viewer.writes(repo) or self.viewer.approves(repo)
        openings = agenda.openings(story, board.now) if may_act else []
        return pages._render(
            "fix", story=story, row=story.row, moments=story.moments, openings=openings
        )

    def _with(self, query: Query) -> "Pages":
        """For a view that heeds only some filters, and so must show only those."""
        return replace(self, query=query)

    def _render(self, name: str, here: str | None = None, **values: object) -> str:
        query = self.query
        return self.wording.render(
            f"page/{name}.html",
            view=name,
            here=here or name.removeprefix("overview"),
            root=self.root,
            policy=POLICY,
            viewer=self.viewer,
            query=query,
            board=query.board,
            now=query.board.now,
            digest_errors=self.digest_errors,
            awaiting=sum(entry.awaits_approval for entry in query.board.entries),
            choices={
                "repo": [repo.name for repo in query.everything.repos],
                "line": filters.versions_in_use(query.everything),
                "state": filters.STATES,
            },
            **values,
        )


def write_overview(wording: ReportWording, board: Board, directory: Path) -> None:
    """The overview alone, as files that any web server or browser can open."""
    files = {name: wording.render(f"page/{name}") for name in ASSETS}
    files["index.html"] = Pages(
        wording, Query(board, board, Filters()), {}, None, Viewer()
    ).overview()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (directory / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ServicingError(f"cannot write to {directory}: {error.strerror}") from None
