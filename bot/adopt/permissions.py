"""Judges a credential by what can be learnt of it without writing."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.adopt.findings import Finding, fault, ok, unchecked, warning
from bot.config.schema import Repo
from bot.github.probe import Grants

# All that the bot ever needs, as an App's manifest spells it.
PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "pull_requests": "write",
    "issues": "write",
    "statuses": "write",
    "checks": "read",
    "workflows": "write",
    "members": "read",
}
ACTIONS_LOGIN = "github-actions[bot]"
_LEVELS = ("none", "read", "write", "admin")


@dataclass(frozen=True)
class Access:
    me: str
    private: bool
    grants: Grants
    refused_reads: set[str]
    sees_roles: bool
    push_error: str | None


def needed(repo: Repo) -> dict[str, str]:
    levels = PERMISSIONS | ({} if repo.approval else {"statuses": "read"})
    if not any("/" in name for name in repo.approvers):
        del levels["members"]
    return levels


def judge(repo: Repo, access: Access) -> Iterator[Finding]:
    if not access.sees_roles:
        yield fault("no-role", me=access.me)
    for name, level in needed(repo).items():
        if found := _permission(repo, access, name, level):
            yield found


def _permission(repo: Repo, access: Access, name: str, level: str) -> Finding | None:
    values = {"name": name, "level": level, "grants": access.grants}
    if name == "members" and access.grants.permissions is None:
        return None  # looking the teams up shows it
    held = _held(access, name)
    cannot_write = warning if repo.mode == "observe" else fault
    if name in access.refused_reads or (held == "none" and name != "workflows"):
        return fault("permission-missing", **values)
    if name == "contents" and access.push_error:
        return cannot_write("cannot-push", error=access.push_error, **values)
    if held is None:
        proven = level == "read" or name == "contents"
        return ok("permission", **values) if proven else unchecked("needs-a-write", **values)
    if _LEVELS.index(held) >= _LEVELS.index(level):
        return ok("permission", **values)
    if name == "workflows":
        return warning("no-workflows", actions=access.me == ACTIONS_LOGIN, **values)
    return cannot_write("permission-missing", **values)


def _held(access: Access, name: str) -> str | None:
    """None where GitHub does not say."""
    permissions, scopes = access.grants.permissions, access.grants.scopes
    if permissions is not None:
        return permissions.get(name, "none")
    if name == "workflows" and access.me == ACTIONS_LOGIN:
        return "none"
    if scopes is None:
        return None
    if name == "workflows":
        return "write" if "workflow" in scopes else "none"
    enough = "repo" in scopes or ("public_repo" in scopes and not access.private)
    return "write" if enough and access.sees_roles else "read"
