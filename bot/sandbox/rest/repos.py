"""A repository's settings, and who may do what in it."""

from typing import Annotated

from pydantic import Field

from bot.sandbox.messages import Json, Refusal, found, invalid
from bot.sandbox.model import ROLES, User
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import REPO, route

FLAG_NAMES = {"read": "pull", "write": "push"}
LEGACY_ROLES = {"triage": "read", "maintain": "write"}


def flags(call: Call, user: User) -> dict[str, bool]:
    held = {FLAG_NAMES.get(role, role): user.has(role) for role in ROLES}
    return held | {"pull": call.repo.visible_to(user)}


@route("GET", REPO)
def get_repo(call: Call) -> Json:
    if call.viewer is None:
        return call.show.repo(call.repo)
    held = flags(call, call.viewer)
    # An App has permissions instead of a role, so these flags say nothing about it.
    shown = dict.fromkeys(held, False) if call.viewer.app else held
    return {**call.show.repo(call.repo), "permissions": shown}


@route("PATCH", REPO, "admin")
def update_repo(
    call: Call,
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")] | None = None,
    private: bool | None = None,
    archived: bool | None = None,
    default_branch: str | None = None,
    delete_branch_on_merge: bool | None = None,
) -> Json:
    repo = call.repo
    if repo.archived and archived is not False:
        raise Refusal(403, "Repository was archived so is read-only.")
    if default_branch is not None and repo.git.branch(default_branch) is None:
        raise invalid("Repository", "invalid", field="default_branch")
    if name is not None:
        key = f"{repo.owner.login}/{name}".lower()
        holder = call.hub.names.get(key, repo)
        if holder is not repo and holder.full_name.lower() == key:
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
    return get_repo(call)


@route("GET", REPO + "/collaborators/{username}/permission")
def get_permission(call: Call, username: str) -> Json:
    if not call.user.has("write"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    user = found(call.hub.user(username), f"{username} is not a user")
    # An App is no collaborator, and anybody at all can read a public repository.
    role = "" if user.app else user.role or ("" if call.repo.private else "read")
    return {
        "permission": LEGACY_ROLES.get(role, role) or "none",
        "role_name": role,
        "user": {**call.show.user(user), "role_name": role, "permissions": flags(call, user)},
    }
