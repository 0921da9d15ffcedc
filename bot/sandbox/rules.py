"""Which rules govern a branch, and whom they bind. Classic protection is restated as rules."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.sandbox.messages import Json
from bot.sandbox.model import Protection, Repo, Ruleset, User

ROLE_IDS = {2: "maintain", 4: "write", 5: "admin"}


@dataclass
class Rule:
    type: str
    parameters: Json
    ruleset: Ruleset | None = None  # None for classic protection


def on(repo: Repo, branch: str, kind: str | None = None) -> list[Rule]:
    rules = classic(repo.protections[branch]) if branch in repo.protections else []
    rules += [
        Rule(rule["type"], rule.get("parameters", {}), ruleset)
        for ruleset in repo.rulesets.values()
        if ruleset.enforcement == "active"
        and any(targets(repo, pattern, branch) for pattern in ruleset.include)
        and not any(targets(repo, pattern, branch) for pattern in ruleset.exclude)
        for rule in ruleset.rules
    ]
    return [rule for rule in rules if kind in (None, rule.type)]


def classic(protection: Protection) -> list[Rule]:
    checks = {
        "strict_required_status_checks_policy": protection.strict,
        "required_status_checks": [
            {"context": context, "integration_id": app_id}
            for context, app_id in (protection.checks or {}).items()
        ],
    }
    reviews = {
        "required_approving_review_count": protection.approvals,
        "dismiss_stale_reviews_on_push": protection.dismiss_stale_reviews,
    }
    choices = [
        (not protection.allow_deletions or protection.lock_branch, Rule("deletion", {})),
        (not protection.allow_force_pushes, Rule("non_fast_forward", {})),
        (protection.lock_branch, Rule("lock_branch", {})),
        (protection.approvals is not None, Rule("pull_request", reviews)),
        (protection.checks is not None, Rule("required_status_checks", checks)),
        (protection.required_linear_history, Rule("required_linear_history", {})),
        (protection.required_signatures, Rule("required_signatures", {})),
    ]
    return [rule for is_on, rule in choices if is_on]


def targets(repo: Repo, pattern: str, branch: str) -> bool:
    if pattern == "~DEFAULT_BRANCH":
        return branch == repo.git.default_branch
    return pattern == "~ALL" or globs(pattern.split("/"), ["refs", "heads", *branch.split("/")])


def globs(pattern: list[str], name: list[str]) -> bool:
    """As Ruby's fnmatch on paths: only `**/` crosses a slash, so a final `**` is a mere `*`."""
    if not pattern or not name:
        return pattern == name
    if pattern[0] == "**" and pattern[1:]:
        return globs(pattern[1:], name) or globs(pattern, name[1:])
    return fnmatchcase(name[0], pattern[0]) and globs(pattern[1:], name[1:])


def binds(rule: Rule, repo: Repo, branch: str, user: User, merging: bool = False) -> bool:
    if rule.ruleset is None:
        # Deleting and forcing are closed to administrators too.
        closed = rule.type in ("deletion", "non_fast_forward")
        return closed or classic_binding(repo, branch, user) is not None
    return not any(
        is_actor(actor, repo, user) and (merging or actor["bypass_mode"] != "pull_request")
        for actor in rule.ruleset.bypass_actors
    )


def classic_binding(repo: Repo, branch: str, user: User) -> Protection | None:
    rule = repo.protections.get(branch)
    return rule if rule and (rule.enforce_admins or not repo.grants(user, "admin")) else None


def is_actor(actor: Json, repo: Repo, user: User) -> bool:
    kind, number = actor["actor_type"], actor["actor_id"]
    if user.app:
        return bool(kind == "Integration" and number == user.app.id)
    if kind == "RepositoryRole":
        return number in ROLE_IDS and repo.grants(user, ROLE_IDS[number])
    if kind == "OrganizationAdmin":
        return user.role == "admin"
    return bool(kind == "User" and number == user.id)


def required_checks(rules: list[Rule]) -> list[tuple[str, int | None]]:
    """Each context, and the App that it must come from."""
    return [
        (check["context"], check.get("integration_id"))
        for rule in rules
        for check in rule.parameters.get("required_status_checks", [])
    ]


def mismatch(rule: Rule, what: str, text: str) -> str | None:
    """How `text` breaks a pattern rule."""
    pattern, negate = rule.parameters["pattern"], rule.parameters.get("negate", False)
    operator = rule.parameters["operator"]
    verb, expression = {
        "starts_with": ("start with a matching", rf"\A{re.escape(pattern)}"),
        "ends_with": ("end with a matching", rf"{re.escape(pattern)}\Z"),
        "contains": ("contain a matching", re.escape(pattern)),
        "regex": ("match a given regex", pattern),
    }[operator]
    if bool(re.search(expression, text)) != negate:
        return None
    return f"{what} must {'not ' * negate}{verb} pattern: {pattern}"
