"""Who is signed in. Sessions live in this process alone, so no token is ever written down."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Lock
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response

from bot.base.clock import Clock
from bot.base.errors import Explained, ServicingError
from bot.base.hashing import short_hash
from bot.config.reporting import is_loopback
from bot.config.schema import Config
from bot.github.transport import GitHubError
from bot.github.user import User, WebFlow
from bot.model.access import Access
from bot.serve.web.posting import Outbox

CLIENT_ID, CLIENT_SECRET = "GITHUB_APP_CLIENT_ID", "GITHUB_APP_CLIENT_SECRET"
CALLBACK = "signed-in"
RECHECK = timedelta(minutes=5)  # how long somebody can still see what was taken from them
RECHECK_TO_POST = timedelta(seconds=5)  # so that a revoked token fails before the first comment
MAX_EACH, MAX_SESSIONS = 10, 5000


def web_flow(config: Config, environ: Mapping[str, str]) -> WebFlow | None:
    """None if sign-in is off."""
    client_id, secret = (environ.get(name, "").strip() for name in (CLIENT_ID, CLIENT_SECRET))
    if not (client_id or secret):
        return None
    if not (client_id and secret):
        raise ServicingError(f"sign-in needs both {CLIENT_ID} and {CLIENT_SECRET}")
    if not config.serve.url:
        raise ServicingError("sign-in needs serve.url, to which GitHub sends people back")
    url = urlsplit(config.serve.url)
    if url.scheme != "https" and not is_loopback(url.hostname or ""):
        raise ServicingError("sign-in needs https in serve.url, or sessions could be stolen")
    return WebFlow(config.github, client_id, secret, config.serve.url + CALLBACK)


@dataclass(repr=False)
class Session:
    user: User
    access: Access
    checked_at: datetime
    ends_at: datetime
    csrf: str = field(default_factory=secrets.token_urlsafe)
    outbox: Outbox = field(default_factory=Outbox)

    def sent_form(self, fields: Mapping[str, str]) -> bool:
        """Whether the form is one that this session was shown."""
        return secrets.compare_digest(fields.get("csrf", "").encode(), self.csrf.encode())


@dataclass(frozen=True)
class Cookie:
    purpose: str
    url: str

    @property
    def _is_secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def _name(self) -> str:
        """The prefix keeps other hosts from setting it, and the hash parts pages on one host."""
        return f"{'__Host-' * self._is_secure}servicing-{self.purpose}-{short_hash(self.url)}"

    def read(self, request: Request) -> str:
        return request.cookies.get(self._name, "")

    def write(self, response: Response, value: str, lifetime: timedelta) -> None:
        # Not "strict", which would withhold it on the way back from GitHub.
        response.set_cookie(
            self._name, value, int(lifetime.total_seconds()),
            secure=self._is_secure, httponly=True, samesite="lax",
        )  # fmt: skip

    def clear(self, response: Response) -> None:
        self.write(response, "", timedelta())


class Sessions:
    def __init__(self, flow: WebFlow, config: Config, clock: Clock) -> None:
        self.flow, self.url = flow, flow.callback.removesuffix(CALLBACK)
        self._cookie, self._clock = Cookie("session", self.url), clock
        self._teams = {name for repo in config.repos for name in repo.approvers if "/" in name}
        self._by_key: dict[str, Session] = {}  # oldest first
        self._lock = Lock()

    def start(self, code: str, verifier: str, response: Response) -> Session:
        now = self._clock()
        token, lifetime = self.flow.redeem(code, verifier)
        user, key = User(self.flow.settings, token, self._clock), secrets.token_urlsafe()
        session = Session(user, user.access(self._teams), now, now + lifetime)
        with self._lock:
            self._by_key[key] = session
            known = list(self._by_key.items())
        own = [k for k, other in known if other.access.login == session.access.login]
        over = [k for k, other in known if other.ends_at <= now]
        for old in (*own[:-MAX_EACH], *over, *(k for k, _ in known[:-MAX_SESSIONS])):
            self._end(old)
        self._cookie.write(response, key, lifetime)
        return session

    def of(self, request: Request) -> Session | None:
        key, now = self._cookie.read(request), self._clock()
        session = self._by_key.get(key)
        good_for = RECHECK_TO_POST if request.method == "POST" else RECHECK
        if session and session.checked_at + good_for <= now < session.ends_at:
            try:
                session.access, session.checked_at = session.user.access(self._teams), now
            except Explained as error:
                if not (isinstance(error, GitHubError) and error.status == 401):
                    raise HTTPException(
                        503, "GitHub cannot say just now what you may see. Reload in a minute."
                    ) from None
                session.ends_at = now  # they have revoked it
        if session and session.ends_at <= now:
            self._end(key)
        return self._by_key.get(key)

    def stop(self, request: Request, fields: Mapping[str, str], response: Response) -> None:
        """Asks GitHub nothing, so that it works when GitHub does not."""
        key = self._cookie.read(request)
        if session := self._by_key.get(key):
            if not session.sent_form(fields):
                raise HTTPException(403, "You are still signed in. Reload the page, and try again.")
            self._end(key)
            self._cookie.clear(response)

    def _end(self, key: str) -> None:
        with self._lock:
            if session := self._by_key.pop(key, None):
                session.user.close()
