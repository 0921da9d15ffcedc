"""The whole server: the guarded site, and the two routes that are open to machines."""

import logging
from collections.abc import Awaitable, Callable, Mapping

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from bot.base.clock import Clock
from bot.base.errors import ServicingError
from bot.config.schema import Config, Repo
from bot.report.filters import BadFilter
from bot.report.wording import ReportWording
from bot.serve.web import webhook
from bot.serve.web.guard import HEADERS, Guard
from bot.serve.web.signin import sign_in
from bot.serve.web.site import root_of, site
from bot.serve.web.viewer import SignInNeeded
from bot.store.store import Store

log = logging.getLogger(__name__)

FOR_PROGRAMS = ("/api/", "/webhook", "/healthz", "/metrics")


def create_app(
    store: Store,
    config: Config,
    environ: Mapping[str, str],
    clock: Clock,
    request_pass: Callable[[Repo], None],
) -> FastAPI:
    guard, wording, started = Guard(config, environ, clock), ReportWording(config), clock()
    secret = environ.get("GITHUB_WEBHOOK_SECRET", "").strip()
    app = FastAPI(openapi_url=None)
    app.add_middleware(_head_as_get)
    app.include_router(site(store, config, wording, clock, guard, request_pass))
    if guard.sessions:
        app.include_router(sign_in(guard, guard.sessions))

    @app.get("/healthz")
    def health() -> Response:
        """A pass that fails still ends. GitHub being down is no reason to restart the bot."""
        latest = max(started, store.latest_pass() or started)
        stuck = clock() - latest > config.serve.stale_after
        return JSONResponse({"status": "stuck" if stuck else "ok"}, 503 if stuck else 200)

    @app.post("/webhook")
    async def wake(request: Request) -> Response:
        body = await webhook.verified_body(request, secret)
        if repo := await run_in_threadpool(webhook.repository_in, body, config, store):
            await run_in_threadpool(request_pass, repo)
        return JSONResponse({"queued": repo is not None}, 202)

    @app.middleware("http")
    async def add_headers(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        status, message = error.status_code, error.detail
        if request.scope["path"].startswith(FOR_PROGRAMS):
            return JSONResponse({"error": message}, status, error.headers)
        text = wording.render(
            "page/error.html", status=status, message=message, root=root_of(request)
        )
        return HTMLResponse(text, status, error.headers)

    @app.exception_handler(SignInNeeded)
    def offer_sign_in(request: Request, need: SignInNeeded) -> Response:
        if request.scope["path"].startswith(FOR_PROGRAMS):
            return refuse(request, HTTPException(401, "Sign in first, in a browser."))
        values = {"reason": need.reason, "address": need.address, "password": bool(guard.password)}
        text = wording.render("page/sign_in.html", root=root_of(request), **values)
        return HTMLResponse(text, need.status)

    @app.exception_handler(ServicingError)
    def explain(request: Request, error: ServicingError) -> Response:
        if isinstance(error, BadFilter):
            return refuse(request, HTTPException(400, str(error)))
        log.error("cannot show %s: %s", request.scope["path"], error)
        return refuse(request, HTTPException(500, "This page failed. The bot's log says why."))

    return app


def _head_as_get(app: ASGIApp) -> ASGIApp:
    """FastAPI's routes do not answer HEAD. The server still sees it, and leaves the body out."""
    return lambda scope, receive, send: app(
        {**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope, receive, send
    )
