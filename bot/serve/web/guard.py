"""Who may see the page."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request

from bot.base.clock import Clock
from bot.base.errors import ServicingError
from bot.config.reporting import is_loopback
from bot.config.schema import Config
from bot.serve.web.attempts import Attempts
from bot.serve.web.sessions import Sessions, web_flow
from bot.serve.web.viewer import SignInNeeded, Viewer

POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
ASSETS = {"style.css": "text/css", "icon.svg": "image/svg+xml"}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="servicing-bot", charset="UTF-8"'}


class Guard:
    def __init__(self, config: Config, environ: Mapping[str, str], clock: Clock) -> None:
        self._settings = settings = config.serve
        self._attempts, flow = Attempts(clock), web_flow(config, environ)
        self.password = environ.get("SERVICING_PAGE_PASSWORD", "").strip()
        self.sessions = Sessions(flow, config, clock) if flow else None
        if not (self.password or flow or settings.public or is_loopback(settings.host)):
            raise ServicingError(
                f"serve.host: {settings.host} can be reached from other machines. Set up sign-in "
                "or SERVICING_PAGE_PASSWORD, or serve.public = true to show public repositories"
            )

    def admit(self, request: Request) -> Viewer:
        settings, viewer = self._settings, Viewer(sign_in=self._sign_in_from(request))
        if self.sessions and request.scope["path"].removeprefix("/") in ASSETS:
            return viewer  # the page that offers sign-in needs them
        if self.sessions and (session := self.sessions.of(request)):
            return replace(viewer, access=session.access, csrf=session.csrf)
        # A challenge would make a browser ask for the password, in place of offering sign-in.
        is_browser = "text/html" in request.headers.get("accept", "")
        if self.password and (_password_in(request) or not (self.sessions and is_browser)):
            self.check_password(request)
            return viewer if settings.public else replace(viewer, audience="private")
        if settings.public and not self.password:
            return viewer
        if self.sessions:
            raise SignInNeeded("ended" if request.method == "POST" else "needed", viewer.sign_in)
        # Any web site can point a name of its own at 127.0.0.1, and so read what is there.
        host = re.sub(r":\d*$", "", request.headers.get("host", "")).strip("[]").lower()
        if not is_loopback(host) and host != urlsplit(settings.url or "").hostname:
            raise HTTPException(403, "To serve the page under this name, put it in serve.url.")
        # With a `url`, a proxy may be passing the page on to anybody.
        return Viewer("discreet" if settings.url else "private")

    def check_password(self, request: Request) -> None:
        guess = _password_in(request)
        is_right = bool(guess) and hmac.compare_digest(guess, self.password.encode())
        if guess:
            self._attempts.note(request.client.host if request.client else "", guess, is_right)
        if not is_right:
            raise HTTPException(401, "Give the page's password, with any user name.", _CHALLENGE)

    def _sign_in_from(self, request: Request) -> str:
        if not self.sessions:
            return ""
        path, query = (request.scope[key].decode("latin-1") for key in ("raw_path", "query_string"))
        here = f"{path}?{query}".strip("/?") if request.method == "GET" else ""
        return f"{self.sessions.url}sign-in?{urlencode({'next': here})}"


def _password_in(request: Request) -> bytes:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
