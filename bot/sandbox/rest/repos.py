"""A repository's settings and forks, and who may do what in it."""

from typing import Annotated, Literal

from pydantic import Field

from bot.sandbox import forks
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Response, found, invalid, reply
from bot.sandbox.model import ROLES, Repo, User
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import PAGING, REPO, route

FLAG_NAMES = {"read": "pull", "write": "push"}
LEGACY_ROLES = {"triage": "read", "maintain": "write"}
METHOD_SETTINGS = {
    "allow_merge_commit": "merge",
    "allow_squash_merge": "squash",
    "allow_rebase_merge": "rebase",
}
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")]


def flags(repo: Repo, user: User) -> dict[str, bool]:
    held = {FLAG_NAMES.get(role, role): repo.grants(user, role) for role in ROLES}
    return held | {"pull": repo.visible_to(user)}


def in_full(call: Call, repo: Repo) -> Json:
    data = dict(call.show.repo(repo))
    if repo.parent:
        source = next(other for other in repo.network if other.parent is None)
        data |= {"parent": call.show.repo(repo.parent), "source": call.show.repo(source)}
    if repo.grants(call.viewer, "write"):
        data |= {
            "delete_branch_on_merge": repo.delete_branch_on_merge,
            **{key: repo.merge_methods[method] for key, method in METHOD_SETTINGS.items()},
            "squash_merge_commit_title": "PR_TITLE",
            "squash_merge_commit_message": "COMMIT_MESSAGES",
        }
    if call.viewer:
        held = flags(repo, call.viewer)
        # An App has permissions instead of a role, so these flags say nothing about it.
        data["permissions"] = dict.fromkeys(held, False) if call.viewer.app else held
    return data


@route("GET", REPO)
def get_repo(call: Call) -> Json:
    return in_full(call, call.repo)


@route("DELETE", REPO)
def delete_repo(call: Call) -> None:
    call.require("admin")
    forks.delete(call.repo, call.user)


@route("POST", REPO + "/forks")
def create_fork(
    call: Call, name: Name | None = None, default_branch_only: bool = False
) -> Response:
    if call.user.app:  # It has no account of its own to fork into.
        raise Refusal(403, APP_REFUSED)
    if not call.repo.git.refs:
        raise Refusal(403, "The repository exists, but it contains no Git content.")
    fork = forks.fork(call.repo, call.user, name or call.repo.name, default_branch_only)
    return reply(in_full(call, fork), 202)


@route("PATCH", REPO, "admin")
def update_repo(
    call: Call,
    name: Name | None = None,
    private: bool | None = None,
    archived: bool | None = None,
    default_branch: str | None = None,
    delete_branch_on_merge: bool | None = None,
    allow_merge_commit: bool = True,
    allow_squash_merge: bool = True,
    allow_rebase_merge: bool = True,
) -> Json:
    repo = call.repo
    if repo.archived and archived is not False:
        raise Refusal(403, "Repository was archived so is read-only.")
    if default_branch is not None and repo.git.branch(default_branch) is None:
        raise invalid("Repository", "invalid", field="default_branch")
    sent = {method: call.sent[key] for key, method in METHOD_SETTINGS.items() if key in call.sent}
    if not any((repo.merge_methods | sent).values()):
        raise invalid("Repository", "invalid", field="merge_commit_allowed")
    if name is not None:
        key = f"{repo.owner.login}/{name}".lower()
        if key != repo.full_name.lower() and call.hub.is_taken(key):
            raise invalid("Repository", "custom", message="name already exists on this account")
        repo.name, call.hub.names[key] = name, repo
    if default_branch is not None:
        repo.git.set_head(default_branch)
    if private is not None:
        repo.private = private
    if archived is not None:
        repo.archived = archived
    if delete_branch_on_merge is not None:
        repo.delete_branch_on_merge = delete_branch_on_merge
    repo.merge_methods |= sent
    return get_repo(call)


@route("GET", REPO + "/collaborators", paging=PAGING)
def list_collaborators(
    call: Call, permission: Literal["pull", "triage", "push", "maintain", "admin"] = "pull"
) -> list[Json]:
    if not call.has("write"):
        raise Refusal(403, "Must have push access to view repository collaborators.")
    repo = call.repo
    people = (u for u in call.hub.users.values() if u.kind == "User" and not u.deleted)
    return call.page(
        [user for user in people if repo.role_of(user) and flags(repo, user)[permission]],
        lambda user: (
            call.show.user(user)
            | {"role_name": repo.role_of(user), "permissions": flags(repo, user)}
        ),
    )


@route("GET", REPO + "/collaborators/{username}/permission")
def get_permission(call: Call, username: str) -> Json:
    if not call.has("write"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    user = found(call.hub.user(username), f"{username} is not a user")
    # An App is no collaborator, and anybody at all can read a public repository.
    role = "" if user.app else call.repo.role_of(user) or ("" if call.repo.private else "read")
    return {
        "permission": LEGACY_ROLES.get(role, role) or "none",
        "role_name": role,
        "user": {**call.show.user(user), "role_name": role, "permissions": flags(call.repo, user)},
    }
