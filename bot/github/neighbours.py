"""Reads a PR or an issue in any repository, such as a companion change."""

from typing import Literal

from bot.github.account import Account
from bot.github.transport import GitHubError, Transport
from bot.model.backport import Link, Seen


class Neighbours:
    def __init__(self, account: Account, home: str) -> None:
        self._account, self._home = account, home

    def read(self, repo: str, number: int, known: Seen | None) -> Seen:
        """Asking again about something unchanged costs no quota."""
        try:
            http = self._transport(repo)
            response = http.get(f"/repos/{repo}/issues/{number}", known.etag if known else None)
            if known and response.status == 304:
                return known
            # An issue that was transferred answers from its new repository.
            private = http.get(response.data["repository_url"]).data["private"]
        except GitHubError as error:
            if error.status in (403, 404, 410, 451):
                return Seen(Link(repo, number, "unreadable"))
            raise
        issue = response.data
        merged = (issue.get("pull_request") or {}).get("merged_at")
        state: Literal["open", "merged", "closed"] = "merged" if merged else issue["state"]
        link = Link(repo, number, state, issue["html_url"], issue["title"], private)
        return Seen(link, issue.get("body") or "", response.etag)

    def _transport(self, repo: str) -> Transport:
        """Where the App is not installed, its token for home still reads what is public."""
        try:
            return self._account.transport(repo)
        except GitHubError as error:
            if error.status != 404:
                raise
            return self._account.transport(self._home)
