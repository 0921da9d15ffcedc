"""The routes that sign people in and out."""

import logging
import secrets
from datetime import timedelta
from urllib.parse import quote, unquote, urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.base.errors import Explained
from bot.base.logs import fields
from bot.github.transport import GitHubError
from bot.serve.web.forms import Form
from bot.serve.web.guard import Guard
from bot.serve.web.sessions import CALLBACK, Cookie, Sessions
from bot.serve.web.viewer import SignInNeeded

log = logging.getLogger(__name__)

TO_AUTHORIZE = timedelta(minutes=10)
MAX_PATH = 1000  # so that it fits in a cookie


def sign_in(guard: Guard, sessions: Sessions) -> APIRouter:
    router, pending = APIRouter(), Cookie("sign-in", sessions.url)

    def back_to(path: str) -> Response:
        """Whatever the path is, it comes after the page's own address and its slash."""
        return RedirectResponse(sessions.url + path.lstrip("/\\"), 303)

    @router.get("/sign-in")
    def leave(request: Request) -> Response:
        state, verifier = secrets.token_urlsafe(), secrets.token_urlsafe(48)
        path = quote(request.query_params.get("next", ""), safe="")
        response = RedirectResponse(sessions.flow.address(state, verifier), 303)
        kept = f"{state}.{verifier}.{path if len(path) <= MAX_PATH else ''}"
        pending.write(response, kept, TO_AUTHORIZE)
        return response

    @router.get(f"/{CALLBACK}")
    def come_back(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
        expected, verifier, path, *_ = [*pending.read(request).split(".", 2), "", ""]
        again = f"{sessions.url}sign-in?{urlencode({'next': unquote(path)})}"
        if not (expected and secrets.compare_digest(state.encode(), expected.encode())):
            raise SignInNeeded("stale", again, 400)
        if error == "access_denied":
            raise SignInNeeded("cancelled", again, 403)
        response = back_to(unquote(path))
        try:
            if not code:
                raise GitHubError(f"GitHub sent no code: {error[:100]}")
            session = sessions.start(code, verifier, response)
        except Explained as failure:
            if isinstance(failure, GitHubError) and failure.reason == "bad_verification_code":
                raise SignInNeeded("stale", again, 400) from None
            log.error("cannot sign somebody in: %s", failure)
            raise SignInNeeded("failed", again, 502) from None
        log.info("signed in", extra=fields(login=session.access.login))
        pending.clear(response)
        return response

    @router.post("/sign-out")
    def sign_out(request: Request, form: Form) -> Response:
        # Relative, since the page's policy lets a form lead only to the host that showed it.
        response = RedirectResponse("./", 303)
        sessions.stop(request, form, response)
        return response

    @router.get("/password")
    def by_password(request: Request) -> Response:
        """Makes the browser ask for it. From then on, it sends it with every request."""
        if not guard.password:
            raise HTTPException(404)
        guard.check_password(request)
        return RedirectResponse("./", 303)

    return router
