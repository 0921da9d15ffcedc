"""The routes behind the forms. The page decides nothing: it writes comments for the rules."""

import json
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from bot.base.clock import Clock
from bot.config.schema import Config, Repo
from bot.report import decisions
from bot.serve.web.forms import Form
from bot.serve.web.pages import Pages
from bot.serve.web.sessions import Sessions
from bot.serve.web.viewer import SignInNeeded
from bot.store.store import Store

RELOAD_SECONDS = 3


def add_routes(
    router: APIRouter,
    store: Store,
    config: Config,
    clock: Clock,
    sessions: Sessions | None,
    pages: Callable[..., Pages],
    request_pass: Callable[[Repo], None],
) -> None:
    Show = Annotated[Pages, Depends(pages)]

    @router.post("/decide")
    def decide(request: Request, show: Show, form: Form) -> Response:
        """Without a session, this only shows the comment to paste."""
        session = sessions.of(request) if sessions else None
        if sessions and not session and form.get("csrf"):  # the form was shown to a session
            raise SignInNeeded("ended", show.viewer.sign_in)
        made = decisions.read(show.query.everything, form)
        if made is None:
            raise HTTPException(404, "Nothing was posted: that form is not for what you can see.")
        if session and not session.sent_form(form):
            return HTMLResponse(show.decide(made, "session"), 403)
        if trouble := decisions.trouble(made):
            return HTMLResponse(show.decide(made, trouble), 400)
        if not session:
            return HTMLResponse(show.decide(made))
        session.outbox.send(session.user, made, clock())
        names = {decision.subject.repo.config.name for decision in made}
        for repo in config.repos:
            if repo.name in names:
                request_pass(repo)
        return RedirectResponse("sent", 303)

    @router.get("/sent")
    def sent(request: Request, show: Show) -> Response:
        if not (session := sessions.of(request) if sessions else None):
            raise show.viewer.must_sign_in()
        bot, _ = json.loads(store.note("login") or '["", ""]')
        session.outbox.collect_answers(session.user, bot)
        waiting = session.outbox.expects_answers(clock())
        reload = {"Refresh": str(RELOAD_SECONDS)} if waiting else {}
        return HTMLResponse(show.sent(session.outbox.posts, waiting), headers=reload)
