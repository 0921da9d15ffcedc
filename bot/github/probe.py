"""The reads that only `init` and `doctor` make."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from bot.github.account import Account
from bot.github.client import read_repo
from bot.github.transport import GitHubError

# For each permission, a read that needs it.
_READS = {
    "contents": "commits",
    "pull_requests": "pulls",
    "issues": "issues",
    "statuses": "commits/{branch}/statuses",
    "checks": "commits/{branch}/check-runs",
}


@dataclass(frozen=True)
class Grants:
    """What GitHub tells of a credential. Of a fine-grained or Actions token, that is nothing."""

    permissions: dict[str, str] | None = None  # an App's
    scopes: frozenset[str] | None = None  # a classic token's


class ProbingAccount(Account):
    def grants(self, repo: str) -> Grants:
        if self._is_app:
            return Grants(self._root.get(f"/repos/{repo}/installation").data["permissions"])
        scopes = self._root.get(f"/repos/{repo}").headers.get("x-oauth-scopes")
        return Grants(
            scopes=None if scopes is None else frozenset(scopes.replace(",", " ").split())
        )


class Probe:
    def __init__(self, account: Account, name: str) -> None:
        self.transport = account.transport(name)
        self.info, _ = read_repo(self.transport, name, None)
        self._root = f"/repos/{self.info.name}"

    def workflows(self) -> Iterator[tuple[str, str]]:
        """Paths and texts, those named after backports first."""
        paths = [path for path, kind in self.listing(".github/workflows").items() if kind == "file"]
        for path in sorted(paths, key=lambda path: "backport" not in path.casefold()):
            if path.endswith((".yml", ".yaml")):
                yield path, self.text(path) or ""

    def text(self, path: str) -> str | None:
        """GitHub leaves out the content of a file above 1 MB."""
        data = self.transport.find(f"{self._root}/contents/{quote(path)}")
        if not isinstance(data, dict):
            return None
        return base64.b64decode(data.get("content", "")).decode("utf-8-sig", "replace")

    def listing(self, folder: str) -> dict[str, str]:
        """The type of each path in a folder: "file", "dir" and so on."""
        entries = self.transport.find(f"{self._root}/contents/{folder}")
        return {e["path"]: e["type"] for e in entries} if isinstance(entries, list) else {}

    def labels(self) -> list[str]:
        return [item["name"] for item in self.transport.items(f"{self._root}/labels")]

    def user_exists(self, login: str) -> bool:
        return self.transport.find(f"/users/{quote(login)}") is not None

    def team_has_members(self, team: str) -> bool | None:
        """None for a team that does not exist or is hidden from the bot."""
        org, slug = team.split("/")
        members = self._unless_refused(f"/orgs/{org}/teams/{slug}/members", per_page=1)
        return None if members is None else bool(members)

    def sees_roles(self) -> bool:
        """Whoever is asked about, GitHub answers 403 to an account without push access."""
        owner = self.info.name.partition("/")[0]
        try:
            self.transport.find(f"{self._root}/collaborators/{owner}/permission")
        except GitHubError as error:
            if error.status != 403:
                raise
            return False
        return True

    def refused_reads(self) -> set[str]:
        branch = quote(self.info.default_branch)
        return {
            permission
            for permission, path in _READS.items()
            if self._unless_refused(f"{self._root}/{path.format(branch=branch)}", per_page=1)
            is None
        }

    def _unless_refused(self, path: str, **query: Any) -> Any:
        try:
            return self.transport.get(path, **query).data
        except GitHubError as error:
            if error.status == 409:  # the repository is empty, which is no refusal
                return []
            if error.status not in (403, 404):
                raise
            return None
