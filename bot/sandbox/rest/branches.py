"""Branches and their protection."""

from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from bot.sandbox import checks, rules
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, found
from bot.sandbox.model import Protection
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import PAGING, REPO, route

BRANCH = REPO + "/branches/{branch}"
SWITCHES = ("allow_force_pushes", "allow_deletions", "lock_branch", "required_linear_history")
Off = Literal[False] | None  # for rules that are not modelled, which clients send all the same


class RequiredCheck(BaseModel, extra="forbid"):
    context: str
    app_id: int | None = None  # -1 is any source, and none is the latest one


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


def is_protected(call: Call, branch: str) -> bool:
    return branch in call.repo.protections or bool(rules.on(call.repo, branch))


def required_checks(rule: Protection | None) -> Json:
    apps = (rule.checks if rule else None) or {}
    pinned = [{"context": context, "app_id": app_id} for context, app_id in apps.items()]
    return {"contexts": list(apps), "checks": pinned}


@route("GET", REPO + "/branches", paging=PAGING)
def list_branches(call: Call, protected: bool | None = None) -> list[Json]:
    return call.page(
        [b for b in call.repo.git.names("heads") if protected in (None, is_protected(call, b))],
        lambda name: {
            "name": name,
            "commit": call.show.commit_link(call.repo, tip(call, name)),
            "protected": is_protected(call, name),
        },
    )


@route("GET", BRANCH)
def get_branch(call: Call, branch: str) -> Json:
    repo, rule = call.repo, call.repo.protections.get(branch)
    url = call.show.url(repo, f"branches/{quote(branch)}")
    level = "off"
    if rule and rule.checks is not None:
        level = "everyone" if rule.enforce_admins else "non_admins"
    return {
        "name": branch,
        "commit": call.show.commit(repo, repo.git.commit(tip(call, branch))),
        "protected": is_protected(call, branch),
        "protection": {
            "enabled": rule is not None,
            "required_status_checks": {"enforcement_level": level, **required_checks(rule)},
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
        "required_signatures": {
            "url": f"{url}/required_signatures",
            "enabled": rule.required_signatures,
        },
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
    required_linear_history: bool | None = False,
) -> Json:
    tip(call, branch)
    statuses, reviews = required_status_checks, required_pull_request_reviews
    apps: dict[str, int | None] | None = None
    if statuses:
        given = dict.fromkeys(statuses.contexts) | {c.context: c.app_id for c in statuses.checks}
        apps = {
            context: None if app_id == -1 else app_id or checks.recent_app(call.repo, context)
            for context, app_id in given.items()
        }
    before = call.repo.protections.get(branch)
    call.repo.protections[branch] = Protection(
        checks=apps,
        strict=bool(statuses and statuses.strict),
        approvals=reviews.required_approving_review_count if reviews else None,
        dismiss_stale_reviews=bool(reviews and reviews.dismiss_stale_reviews),
        enforce_admins=bool(enforce_admins),
        allow_force_pushes=bool(allow_force_pushes),
        allow_deletions=bool(allow_deletions),
        lock_branch=bool(lock_branch),
        required_linear_history=bool(required_linear_history),
        required_signatures=bool(before and before.required_signatures),
    )
    return get_protection(call, branch)


@route("DELETE", BRANCH + "/protection", "admin")
def delete_protection(call: Call, branch: str) -> None:
    found(call.repo.protections.pop(branch, None), "Branch not protected")


@route("POST", BRANCH + "/protection/required_signatures", "admin")
def require_signatures(call: Call, branch: str) -> Json:
    found(call.repo.protections.get(branch), "Branch not protected").required_signatures = True
    return dict(get_protection(call, branch)["required_signatures"])


@route("DELETE", BRANCH + "/protection/required_signatures", "admin")
def waive_signatures(call: Call, branch: str) -> None:
    found(call.repo.protections.get(branch), "Branch not protected").required_signatures = False
