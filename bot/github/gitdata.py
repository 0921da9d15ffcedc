"""The calls that signing needs: the git data API, and what GitHub knows of the bot's account."""

import base64
import re
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from bot.github.transport import Transport

ENTRIES_AT_ONCE = 100  # GitHub times out on a large tree


class Made(NamedTuple):
    commit: str
    verdict: str  # "valid", or why GitHub does not verify it


class GitData:
    """Objects are named by their content and move no ref, so repeating a write is harmless."""

    def __init__(self, transport: Transport, name: str) -> None:
        self._http, self._root = transport, f"/repos/{name}/git"

    def address_of(self, login: str) -> str:
        """An email address that GitHub holds to be the account's."""
        user = self._http.get(f"/users/{quote(login)}").data
        host = urlsplit(user["html_url"]).hostname or ""
        domain = host if re.search(r"\.[a-z]", host) else "github.com"  # a number is no domain
        return user["email"] or f"{user['id']}+{user['login']}@users.noreply.{domain}"

    def signing_keys(self, login: str) -> list[str]:
        keys = self._http.items(f"/users/{quote(login)}/ssh_signing_keys")
        return [" ".join(key["key"].split()[:2]) for key in keys]

    def blob(self, content: bytes) -> str:
        fields = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
        return str(self._http.write("POST", f"{self._root}/blobs", fields)["sha"])

    def tree(self, base: str, entries: list[dict[str, Any]]) -> str:
        for start in range(0, len(entries), ENTRIES_AT_ONCE):
            fields = {"base_tree": base, "tree": entries[start : start + ENTRIES_AT_ONCE]}
            base = self._http.write("POST", f"{self._root}/trees", fields)["sha"]
        return base

    def commit(self, tree: str, parent: str, message: str) -> Made:
        """GitHub signs an App's commit only if it names no author and no committer."""
        fields = {"message": message, "tree": tree, "parents": [parent]}
        made = self._http.write("POST", f"{self._root}/commits", fields)
        return Made(made["sha"], made["verification"]["reason"])
