"""The routes that show the board. None of them writes to the store."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from bot.base.clock import Clock
from bot.config.schema import Config, Repo
from bot.report.board import load_board
from bot.report.receipts import delivery_errors
from bot.report.wording import ReportWording
from bot.serve.web import deciding, feeds
from bot.serve.web.guard import ASSETS, Guard
from bot.serve.web.pages import Pages
from bot.serve.web.query import Query, read_query
from bot.serve.web.viewer import Viewer
from bot.store.store import Store


def root_of(request: Request) -> str:
    """Links are relative, so the page works under any prefix that a proxy gives it."""
    return "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"


def site(
    store: Store,
    config: Config,
    wording: ReportWording,
    clock: Clock,
    guard: Guard,
    request_pass: Callable[[Repo], None],
) -> APIRouter:
    router = APIRouter(default_response_class=HTMLResponse, dependencies=[Depends(guard.admit)])
    Looking = Annotated[Viewer, Depends(guard.admit)]

    def query(request: Request, viewer: Looking) -> Query:
        board = viewer.narrow(load_board(store, config, clock()))
        return read_query(board, request.query_params.multi_items())

    Asked = Annotated[Query, Depends(query)]

    def pages(request: Request, asked: Asked, viewer: Looking) -> Pages:
        errors = delivery_errors(store, config) if viewer.sees_digest_errors(config) else {}
        return Pages(wording, asked, errors, root_of(request), viewer, store)

    Show = Annotated[Pages, Depends(pages)]

    def add_page(path: str, render: Callable[[Pages], str]) -> None:
        @router.get(path)
        def page(show: Show) -> str:
            return render(show)

    add_page("/", Pages.overview)
    add_page("/backports", Pages.backports)
    add_page("/matrix", Pages.matrix)
    add_page("/approvals", Pages.approvals)
    add_page("/mine", Pages.mine)
    add_page("/releases", Pages.releases)
    add_page("/security", Pages.security)

    @router.get("/releases/{release_id:path}")
    def release(show: Show, release_id: str) -> str:
        return show.release(release_id)

    @router.get("/fix/{owner}/{name}/{number}")
    def fix(show: Show, owner: str, name: str, number: str) -> str:
        return show.fix(store, f"{owner}/{name}", number)

    @router.get("/api/backports")
    def as_json(asked: Asked) -> Response:
        return Response(feeds.as_json(asked.matching), media_type="application/json")

    @router.get("/backports.csv")
    def as_csv(asked: Asked) -> Response:
        download = {"Content-Disposition": 'attachment; filename="backports.csv"'}
        table = feeds.as_csv(asked.entries, wording)
        return Response(table, media_type="text/csv", headers=download)

    @router.get("/calendar.ics")
    def as_icalendar(asked: Asked) -> Response:
        return Response(feeds.as_icalendar(asked.board, wording), media_type="text/calendar")

    @router.get("/metrics")
    def metrics(asked: Asked) -> Response:
        text = feeds.as_metrics(asked.board, len(delivery_errors(store, config)))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/style.css")
    @router.get("/icon.svg")
    def asset(request: Request) -> Response:
        name = request.url.path.removeprefix("/")
        return Response(wording.render(f"page/{name}"), media_type=ASSETS[name])

    deciding.add_routes(router, store, config, clock, guard.sessions, pages, request_pass)
    return router
