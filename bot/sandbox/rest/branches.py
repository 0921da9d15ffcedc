"""Branches, their protection, tags and refs."""

from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from bot.sandbox import lifecycle, protection
from bot.sandbox.gitstore import ZERO, GitFailure
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Response, found, reply
from bot.sandbox.model import Protection, node_id
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import PAGING, REPO, route

BRANCH = REPO + "/branches/{branch}"
SWITCHES = ("allow_force_pushes", "allow_deletions", "lock_branch")
Off = Literal[False] | None  # for rules that are not modelled, which clients send all the same


class RequiredCheck(BaseModel, extra="forbid"):
    context: str
    app_id: int = -1  # any source


class RequiredChecks(BaseModel, extra="forbid"):
    strict: bool
    contexts: list[str] = []
    checks: list[RequiredCheck] = []


class RequiredReviews(BaseModel, extra="forbid"):
    required_approving_review_count: int = Field(default=1, ge=0, le=6)
    dismiss_stale_reviews: bool = False
    require_code_owner_reviews: Off = None


def tip(call: Call, branch: str) -> str:
    return found(call.repo.git.branch(branch), "Branch not found")


def commit_link(call: Call, sha: str) -> Json:
    return {"sha": sha, "url": call.show.url(call.repo, f"commits/{sha}")}


def required_checks(rule: Protection | None) -> Json:
    checks = (rule.checks if rule else None) or {}
    pinned = [{"context": context, "app_id": app_id} for context, app_id in checks.items()]
    return {"contexts": list(checks), "checks": pinned}


@route("GET", REPO + "/branches", paging=PAGING)
def list_branches(call: Call, protected: bool | None = None) -> list[Json]:
    rules = call.repo.protections
    return call.page(
        [name for name in call.repo.git.names("heads") if protected in (None, name in rules)],
        lambda name: {
            "name": name,
            "commit": commit_link(call, tip(call, name)),
            "protected": name in rules,
        },
    )


@route("GET", BRANCH)
def get_branch(call: Call, branch: str) -> Json:
    repo, rule = call.repo, call.repo.protections.get(branch)
    url = call.show.url(repo, f"branches/{quote(branch)}")
    return {
        "name": branch,
        "commit": call.show.commit(repo, repo.git.commit(tip(call, branch))),
        "protected": rule is not None,
        "protection": {
            "enabled": rule is not None,
            "required_status_checks": required_checks(rule),
        },
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": call.show.html(repo, f"tree/{quote(branch)}")},
    }


@route("GET", BRANCH + "/protection")
def get_protection(call: Call, branch: str) -> Json:
    if not call.repo.shows_protection_to(call.user):
        raise Refusal(403, APP_REFUSED) if call.user.app else Refusal(404, "Not Found")
    tip(call, branch)
    rule = found(call.repo.protections.get(branch), "Branch not protected")
    url = call.show.url(call.repo, f"branches/{quote(branch)}/protection")
    data: Json = {
        "url": url,
        "enforce_admins": {"url": f"{url}/enforce_admins", "enabled": rule.enforce_admins},
        **{name: {"enabled": getattr(rule, name)} for name in SWITCHES},
    }
    if rule.checks is not None:
        data["required_status_checks"] = {
            "url": f"{url}/required_status_checks",
            "contexts_url": f"{url}/required_status_checks/contexts",
            "strict": rule.strict,
            **required_checks(rule),
        }
    if rule.approvals is not None:
        data["required_pull_request_reviews"] = {
            "url": f"{url}/required_pull_request_reviews",
            "required_approving_review_count": rule.approvals,
            "dismiss_stale_reviews": rule.dismiss_stale_reviews,
            "require_code_owner_reviews": False,
        }
    return data


@route("PUT", BRANCH + "/protection", "admin")
def set_protection(
    call: Call,
    branch: str,
    required_status_checks: RequiredChecks | None,
    enforce_admins: bool | None,
    required_pull_request_reviews: RequiredReviews | None,
    restrictions: None,
    allow_force_pushes: bool | None = False,
    allow_deletions: bool | None = False,
    lock_branch: bool | None = False,
    allow_fork_syncing: Off = None,
    block_creations: Off = None,
    required_conversation_resolution: Off = None,
    required_linear_history: Off = None,
) -> Json:
    tip(call, branch)
    statuses, reviews = required_status_checks, required_pull_request_reviews
    checks: dict[str, int | None] | None = None
    if statuses:
        checks = dict.fromkeys(statuses.contexts)
        checks |= {c.context: None if c.app_id == -1 else c.app_id for c in statuses.checks}
    call.repo.protections[branch] = Protection(
        checks=checks,
        strict=bool(statuses and statuses.strict),
        approvals=reviews.required_approving_review_count if reviews else None,
        dismiss_stale_reviews=bool(reviews and reviews.dismiss_stale_reviews),
        enforce_admins=bool(enforce_admins),
        allow_force_pushes=bool(allow_force_pushes),
        allow_deletions=bool(allow_deletions),
        lock_branch=bool(lock_branch),
    )
    return get_protection(call, branch)


@route("DELETE", BRANCH + "/protection", "admin")
def delete_protection(call: Call, branch: str) -> None:
    found(call.repo.protections.pop(branch, None), "Branch not protected")


@route("GET", REPO + "/tags", paging=PAGING)
def list_tags(call: Call) -> list[Json]:
    def show(name: str) -> Json:
        ref = f"refs/tags/{name}"
        return {
            "name": name,
            "node_id": node_id("REF", ref),
            "commit": commit_link(call, call.commit(ref)),
            "zipball_url": call.show.url(call.repo, f"zipball/{quote(ref)}"),
            "tarball_url": call.show.url(call.repo, f"tarball/{quote(ref)}"),
        }

    return call.page(call.repo.git.names("tags")[::-1], show)


@route("GET", REPO + "/git/ref/{ref}")
def get_ref(call: Call, ref: str) -> Json:
    sha = found(call.repo.git.refs.get(f"refs/{ref}"))
    kind = "tag" if sha in call.repo.git.peeled else "commit"
    return {
        "ref": f"refs/{ref}",
        "node_id": node_id("REF", f"refs/{ref}"),
        "url": call.show.url(call.repo, f"git/refs/{quote(ref)}"),
        "object": {"type": kind, "sha": sha, "url": call.show.url(call.repo, f"git/{kind}s/{sha}")},
    }


@route("GET", REPO + "/git/matching-refs/{ref}")
def list_refs(call: Call, ref: str) -> list[Json]:
    names = sorted(name.removeprefix("refs/") for name in call.repo.git.refs)
    return [get_ref(call, name) for name in names if name.startswith(ref)]


def move(call: Call, ref: str, sha: str) -> None:
    if not ref.startswith("refs/") or ref.count("/") < 2 or "\0" in ref:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if ref.startswith("refs/pull/"):
        raise Refusal(422, "refs/pull/* is read-only.")
    branch, old = ref.removeprefix("refs/heads/"), call.repo.git.refs.get(ref, ZERO)
    if obstacle := protection.push_obstacle(call.repo, call.user, branch, old, sha):
        raise Refusal(422, obstacle)
    try:
        lifecycle.move_ref(call.repo, call.user, ref, sha)
    except GitFailure:
        raise Refusal(422, "Reference update failed") from None


@route("POST", REPO + "/git/refs", "write")
def create_ref(call: Call, ref: str, sha: str) -> Response:
    if ref in call.repo.git.refs:
        raise Refusal(422, "Reference already exists")
    if call.commit(sha) != sha:
        raise Refusal(422, "Object does not exist")
    move(call, ref, sha)
    return reply(get_ref(call, ref.removeprefix("refs/")), 201)


@route("PATCH", REPO + "/git/refs/{ref}", "write")
def update_ref(call: Call, ref: str, sha: str, force: bool = False) -> Json:
    old = call.repo.git.refs.get(f"refs/{ref}")
    if old is None:
        raise Refusal(422, "Reference does not exist")
    if call.commit(sha) != sha:
        raise Refusal(422, "Object does not exist")
    if not force and not call.repo.git.is_ancestor(old, sha):
        raise Refusal(422, "Update is not a fast forward")
    if sha != old:
        move(call, f"refs/{ref}", sha)
    return get_ref(call, ref)


@route("DELETE", REPO + "/git/refs/{ref}", "write")
def delete_ref(call: Call, ref: str) -> None:
    if f"refs/{ref}" not in call.repo.git.refs:
        raise Refusal(422, "Reference does not exist")
    if ref == f"heads/{call.repo.git.default_branch}":
        raise Refusal(422, "Cannot delete the default branch")
    move(call, f"refs/{ref}", ZERO)
