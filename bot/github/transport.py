"""Requests with the retries, pacing and rate limits that GitHub asks for.

PyGithub's own retry resends failed writes, and its objects fetch missing fields one request at a
time, so this uses its requester directly.
"""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from github import Auth, Github

from bot.base.clock import Clock
from bot.base.errors import RateLimited, ServicingError
from bot.config.schema import GitHub
from bot.github.allowance import Allowance
from bot.github.trust import distrust

API_VERSION = "2022-11-28"
FIRST_PAUSE, LONGEST_PAUSE = 60, 960  # seconds, after a rate limit that names no time
TIMEOUT = 30  # seconds
READ_PAUSES = (0.2, 1.0)
# GitHub allows 80 creations a minute: this many at once, then one a second, stays within that.
WRITE_BURST = 20
SETTLE = 5  # gaps between writes, for one that got no answer to show before the bot looks for it


class GitHubError(ServicingError):
    def __init__(self, message: str, status: int | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason or message  # in GitHub's own words

    @property
    def transient(self) -> bool:
        """Worth another look. A write that failed this way may have happened all the same."""
        return self.status is None or self.status >= 500


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    data: Any

    @property
    def etag(self) -> str | None:
        return self.headers.get("etag")

    @property
    def next_page(self) -> str | None:
        links = requests.utils.parse_header_links(self.headers.get("link", ""))
        return next((link["url"] for link in links if link.get("rel") == "next"), None)


class Credential(Auth.Auth):
    """A token that may be replaced when GitHub stops accepting it."""

    source = "the App's id and key"

    @property
    def token_type(self) -> str:
        return "Bearer"

    def renew(self) -> bool:
        return False


class Transport:
    """One credential's connection. Like PyGithub, not for use by several threads at once."""

    def __init__(self, settings: GitHub, credential: Credential, clock: Clock) -> None:
        self.credential = credential
        self.allowance = Allowance()
        self.on_write: Callable[[], None] = lambda: None
        self.date = clock().replace(microsecond=0)  # of the last answer, by GitHub's clock
        self._clock = clock
        self._gap = settings.seconds_between_writes
        self._paid_until = 0.0
        self._limited_until: datetime | None = None
        self._pause = FIRST_PAUSE
        self._ca_file = settings.ca_file
        self._requester = Github(
            auth=credential,
            base_url=settings.api_url,
            user_agent="servicing-bot",
            api_version=API_VERSION,
            timeout=TIMEOUT,
            verify=str(settings.ca_file) if settings.ca_file else True,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def close(self) -> None:
        self._requester.close()

    def get(self, path: str, etag: str | None = None, **query: Any) -> Response:
        headers = {"If-None-Match": etag} if etag else {}
        return _retried(lambda: self._send("GET", path, query, headers, None))

    def find(self, path: str) -> Any:
        """The resource, or None where GitHub says that there is none."""
        try:
            return self.get(path).data
        except GitHubError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str, **query: Any) -> Iterator[Any]:
        return self.items_from(self.get(path, per_page=100, **query))

    def items_from(self, page: Response) -> Iterator[Any]:
        yield from page.data
        while page.next_page:
            page = self.get(page.next_page)
            yield from page.data

    def query(
        self, text: str, *, retry: bool = True, **variables: Any
    ) -> tuple[Any, list[dict[str, Any]]]:
        """A GraphQL query's data and errors; either can come with the other."""
        body = {"query": text, "variables": variables}
        answer = (_retried(lambda: self._query(body)) if retry else self._query(body)).data
        return answer.get("data"), answer.get("errors", [])

    def write(self, method: str, path: str, body: Any = None) -> Any:
        """Sent once. After a failure the caller looks again before it repeats anything."""
        now = time.monotonic()
        self._paid_until = max(self._paid_until, now) + self._gap
        time.sleep(max(self._paid_until - now - WRITE_BURST * self._gap, 0))
        self.on_write()
        try:
            response = self._send(method, path, {}, {}, body)
        except GitHubError as error:
            if error.transient:
                self.settle()
            raise
        self._pause = FIRST_PAUSE
        return response.data

    def mutate(self, text: str, **variables: Any) -> None:
        """A GraphQL write. It is refused with status 200, and an error that has a type."""
        body = {"query": text, "variables": variables}
        errors = (self.write("POST", self._requester.graphql_url, body) or {}).get("errors", [])
        kinds, answer = {e.get("type") for e in errors}, Response(200, {}, {"errors": errors})
        if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
            raise self._limited(answer)
        if errors:
            reason = _reason(answer)
            raise GitHubError(f"GitHub refused: {reason}", None if None in kinds else 422, reason)

    def settle(self) -> None:
        """Gives GitHub a moment to show a write."""
        time.sleep(SETTLE * self._gap)

    def _query(self, body: Any) -> Response:
        """Rate limits and timeouts can both come with status 200."""
        response = self._send("POST", self._requester.graphql_url, {}, {}, body)
        kinds = {error.get("type") for error in (response.data or {}).get("errors", [])}
        if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or "rate limit" in _reason(response).lower():
            raise self._limited(response)
        if not response.data or kinds & {None, "RESOURCE_LIMITS_EXCEEDED"}:  # a timeout has no type
            raise GitHubError(f"GitHub did not finish a query: {_reason(response)}")
        return response

    def _send(
        self, method: str, path: str, query: dict[str, Any], headers: dict[str, str], body: Any
    ) -> Response:
        if self._limited_until and self._clock() < self._limited_until:
            raise RateLimited(self._limited_until)
        if until := self.allowance.wait_until(self._clock()):
            raise RateLimited(until, only_share=True)
        response = self._exchange(method, path, query, headers, body)
        self.allowance.note(response.status, response.headers)
        try:
            self.date = parsedate_to_datetime(response.headers["date"]).astimezone(UTC)
        except (KeyError, ValueError):
            self.date = self._clock().replace(microsecond=0)
        if response.status == 401 and self.credential.renew():
            response = self._exchange(method, path, query, headers, body)
        if response.status < 300 or response.status == 304:
            return response
        if _is_rate_limit(response):
            raise self._limited(response)
        where = path.removeprefix(self._requester.base_url).partition("?")[0]
        advice = f". Check {self.credential.source}" if response.status == 401 else ""
        raise GitHubError(
            f"GitHub answered {response.status} to {method} {where}: {_reason(response)}{advice}",
            response.status,
            _reason(response),
        )

    def _exchange(
        self, method: str, path: str, query: dict[str, Any], headers: dict[str, str], body: Any
    ) -> Response:
        headers = {"Accept": "application/vnd.github+json", **headers}
        url = self._requester.base_url
        try:
            status, received, text = self._requester.requestJson(method, path, query, headers, body)
        except requests.RequestException as error:
            # The exception's own text can quote a header, and so the token.
            why = distrust(error, self._ca_file)
            raise GitHubError(f"no answer from {url} ({type(error).__name__}){why}") from None
        except RuntimeError as error:  # PyGithub's word for a redirect that it will not follow
            raise GitHubError(f"{url} redirects elsewhere; check github.api_url", 301) from error
        try:
            return Response(status, received, json.loads(text or "null"))
        except ValueError:
            if status < 300:
                raise GitHubError(f"{url} did not answer in JSON; check github.api_url") from None
            return Response(status, received, None)

    def _limited(self, response: Response) -> RateLimited:
        headers = response.headers
        if "retry-after" in headers:
            until = self._clock() + timedelta(seconds=float(headers["retry-after"]))
        elif headers.get("x-ratelimit-remaining") == "0":
            until = datetime.fromtimestamp(float(headers["x-ratelimit-reset"]), UTC)
        else:
            until = self._clock() + timedelta(seconds=self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        self._limited_until = until
        return RateLimited(until)


def _retried(read: Callable[[], Response]) -> Response:
    for pause in READ_PAUSES:
        try:
            return read()
        except GitHubError as error:
            if not error.transient:
                raise
        time.sleep(pause)
    return read()


def _is_rate_limit(response: Response) -> bool:
    return response.status == 429 or (
        response.status == 403
        and (
            "retry-after" in response.headers
            or response.headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in _reason(response).lower()
        )
    )


def _reason(response: Response) -> str:
    data = response.data if isinstance(response.data, dict) else {}
    errors = data.get("errors") or []
    details = map(_detail, errors if isinstance(errors, list) else [errors])
    reasons = dict.fromkeys(filter(None, [data.get("message"), *details]))
    return "; ".join(reasons) or "no reason given"


def _detail(error: str | dict[str, str]) -> str:
    if isinstance(error, str):
        return error
    return error.get("message") or f"{error.get('field', '')} {error.get('code', '')}".strip()
