"""Signing a person in through the App's web flow, and acting as them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from threading import Lock
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session

from bot.base.clock import Clock
from bot.config.schema import GitHub
from bot.github.account import Token
from bot.github.transport import TIMEOUT, GitHubError, Transport
from bot.github.trust import distrust
from bot.model.access import Access, Role
from bot.model.pull import GHOST, Event

LIFETIME = timedelta(hours=8)  # GitHub's, and ours for an App whose tokens never expire
MAX_COMMENTS = 500


@dataclass(frozen=True, repr=False)
class WebFlow:
    settings: GitHub
    client_id: str
    client_secret: str
    callback: str

    @property
    def _root(self) -> str:
        api = self.settings.api_url
        site = api.removesuffix("/api/v3") if "/api/v3" in api else re.sub(r"//api\.", "//", api)
        return f"{site}/login/oauth"

    def address(self, state: str, verifier: str) -> str:
        """Where the person authorizes the App."""
        with self._client() as client:
            return client.create_authorization_url(f"{self._root}/authorize", state, verifier)[0]

    def redeem(self, code: str, verifier: str) -> tuple[str, timedelta]:
        """A token and how long it lasts. A refusal's `reason` is GitHub's name for it."""
        address, ca_file = f"{self._root}/access_token", self.settings.ca_file
        verify = str(ca_file) if ca_file else True
        try:
            with self._client() as client:
                grant = client.fetch_token(
                    address, code=code, code_verifier=verifier, verify=verify
                )
            seconds = int(grant.get("expires_in") or LIFETIME.total_seconds())
            return grant["access_token"], min(timedelta(seconds=seconds), LIFETIME)
        except AuthlibBaseError as error:
            raise GitHubError(f"GitHub refused: {error.error}", 400, str(error.error)) from None
        except (requests.RequestException, ValueError, KeyError) as error:
            # The exception's own text can quote the request or its answer, and so a secret.
            why = f"({type(error).__name__}){distrust(error, ca_file)}"
            raise GitHubError(f"no token from {address} {why}") from None

    def _client(self) -> OAuth2Session:
        return OAuth2Session(
            self.client_id,
            self.client_secret,
            token_endpoint_auth_method="client_secret_post",
            redirect_uri=self.callback,
            code_challenge_method="S256",
            default_timeout=TIMEOUT,
        )


class User:
    """GitHub as one person, who may have several tabs open."""

    def __init__(self, settings: GitHub, token: str, clock: Clock) -> None:
        self._http, self._lock = Transport(settings, Token(token), clock), Lock()

    def close(self) -> None:
        self._http.close()

    def access(self, teams: Iterable[str]) -> Access:
        """Their role wherever the App is installed, and which of these teams they are in."""
        with self._lock:
            login = self._http.get("/user").data["login"]
            repos = [
                repo
                for installation in self._listed("/user/installations")
                if not installation.get("suspended_at")
                for repo in self._listed(f"/user/installations/{installation['id']}/repositories")
            ]
            return Access(
                login,
                {repo["id"]: _role(repo.get("permissions") or {}) for repo in repos},
                {repo["full_name"].casefold(): repo["id"] for repo in repos},
                frozenset(team for team in teams if self._is_in(team, login)),
            )

    def base_of(self, repo_id: int, number: int) -> str:
        with self._lock:
            pull = self._http.get(f"/repositories/{repo_id}/pulls/{number}").data
        return str(pull["base"]["ref"])

    def comment(self, repo_id: int, number: int, body: str) -> Event:
        path = f"/repositories/{repo_id}/issues/{number}/comments"
        with self._lock:
            return _event(self._http.write("POST", path, {"body": body}))

    def comments(self, repo_id: int, since: datetime) -> list[Event]:
        path = f"/repositories/{repo_id}/issues/comments"
        with self._lock:
            found = self._http.items(path, since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
            return list(map(_event, islice(found, MAX_COMMENTS)))

    def _listed(self, path: str) -> Iterator[Any]:
        """These lists come inside an object, under the last word of their address."""
        key, page = path.rpartition("/")[2], self._http.get(path, per_page=100)
        yield from page.data[key]
        while page.next_page:
            page = self._http.get(page.next_page)
            yield from page.data[key]

    def _is_in(self, team: str, login: str) -> bool:
        org, slug = team.split("/")
        try:
            membership = self._http.get(f"/orgs/{org}/teams/{slug}/memberships/{login}").data
        except GitHubError as error:
            if error.status not in (403, 404):
                raise
            return False
        return bool(membership["state"] == "active")


def _role(permissions: dict[str, bool]) -> Role:
    if permissions.get("admin") or permissions.get("maintain"):
        return "maintain"
    return "write" if permissions.get("push") else "read"


def _event(comment: dict[str, Any]) -> Event:
    by = comment["user"]["login"] if comment["user"] else GHOST
    at = datetime.fromisoformat(comment["created_at"])
    return Event(str(comment["id"]), "comment", by, at, comment["body"] or "")
