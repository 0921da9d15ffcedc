"""Who the bot is on GitHub: a token's owner, or an App. Secrets come from the environment."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from github import Auth
from jwt import PyJWTError

from bot.base.clock import Clock
from bot.base.errors import ServicingError
from bot.config.schema import GitHub, Repo
from bot.github.transport import Credential, GitHubError, Transport
from bot.github.trust import check_ca_file

# PyGithub renews in a token's last 20 seconds, which a first fetch can outlast.
RENEW_BEFORE = timedelta(minutes=20)


class Token(Credential):
    source = "GITHUB_TOKEN"

    def __init__(self, token: str) -> None:
        self._token = token

    @property
    def token(self) -> str:
        return self._token


class _AppKey(Credential):
    def __init__(self, app_id: str, key: str) -> None:
        self._auth = Auth.AppAuth(app_id, key)

    @property
    def token(self) -> str:
        try:
            return self._auth.token
        except (PyJWTError, ValueError, TypeError, AttributeError):
            raise ServicingError("the App's private key is not an RSA private key in PEM") from None


class _Installation(Credential):
    def __init__(self, app: Transport, repo: str, clock: Clock) -> None:
        self._app, self._repo, self._clock = app, repo, clock
        self._path = self._locate()
        self._grant: tuple[str, datetime] | None = None

    @property
    def token(self) -> str:
        if not self._grant or self._grant[1] - RENEW_BEFORE < self._clock():
            try:
                grant = self._app.write("POST", self._path)
            except GitHubError as error:
                if error.status != 404:
                    raise
                self._path = self._locate()  # installing the App again gives it a new id
                grant = self._app.write("POST", self._path)
            self._grant = grant["token"], datetime.fromisoformat(grant["expires_at"])
        return self._grant[0]

    def renew(self) -> bool:
        self._grant = None
        return True

    def _locate(self) -> str:
        installation = self._app.find(f"/repos/{self._repo}/installation")
        if not installation:
            raise GitHubError(f"the App is not installed on {self._repo}; install it there", 404)
        return f"/app/installations/{installation['id']}/access_tokens"


class Account:
    def __init__(self, settings: GitHub, environ: Mapping[str, str], clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        if settings.ca_file:
            check_ca_file(settings.ca_file)
        credential = _credential(settings, environ)
        self._is_app = isinstance(credential, _AppKey)
        self._root = Transport(settings, credential, clock)
        self._installations: dict[str, Transport] = {}

    def close(self) -> None:
        for transport in (self._root, *self._installations.values()):
            transport.close()

    def identify(self, known: tuple[str, str] | None) -> tuple[str, str]:
        """The login and its ETag. Passing the last answer back makes the question free."""
        if self._settings.login:
            return self._settings.login, ""
        try:
            response = self._root.get("/app" if self._is_app else "/user", known and known[1])
        except GitHubError as error:
            if error.status == 403:
                hint = 'set github.login, such as "github-actions[bot]"'
                raise GitHubError(
                    f"{error}. This token cannot ask who it is; {hint}", 403
                ) from None
            raise
        if known and response.status == 304:
            return known
        login = f"{response.data['slug']}[bot]" if self._is_app else response.data["login"]
        return login, response.etag or ""

    def quota_of(self, repo: str) -> str:
        """The same for repositories that draw on one quota. An App has one for each owner."""
        return repo.partition("/")[0].casefold() if self._is_app else ""

    def sharers(self, repo: str, repos: Sequence[Repo]) -> int:
        return [self.quota_of(other.name) for other in repos].count(self.quota_of(repo))

    def transport(self, repo: str) -> Transport:
        if not self._is_app:
            return self._root
        owner = self.quota_of(repo)
        if owner not in self._installations:
            credential = _Installation(self._root, repo, self._clock)
            self._installations[owner] = Transport(self._settings, credential, self._clock)
        return self._installations[owner]


def _credential(settings: GitHub, environ: Mapping[str, str]) -> Credential:
    app_id = settings.app_id or environ.get("GITHUB_APP_ID", "").strip()
    key = environ.get("GITHUB_APP_PRIVATE_KEY", "").strip()
    if file := environ.get("GITHUB_APP_PRIVATE_KEY_FILE"):
        try:
            key = Path(file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ServicingError(f"GITHUB_APP_PRIVATE_KEY_FILE: {error.strerror}") from None
    if app_id and key:
        return _AppKey(app_id, key)
    if app_id or key:
        raise ServicingError(
            "a GitHub App needs both its id (github.app_id or GITHUB_APP_ID) and its key "
            "(GITHUB_APP_PRIVATE_KEY or GITHUB_APP_PRIVATE_KEY_FILE)"
        )
    token = environ.get("GITHUB_TOKEN", "").strip()
    if not token:
        raise ServicingError("no credentials: set GITHUB_TOKEN, or a GitHub App's id and key")
    if not re.fullmatch(r"[!-~]+", token):
        raise ServicingError("GITHUB_TOKEN holds a space or another character that no token has")
    return Token(token)
