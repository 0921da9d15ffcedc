"""Tells a whole GraphQL answer from a partial one, whose nulls mean "unknown", not "absent"."""

from collections.abc import Iterator
from typing import Any

from bot.github.transport import GitHubError

REFUSALS = ("FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES")
# What some credentials may never read, and no approval, hold or request rests on. Fine-grained
# tokens cannot have the Checks permission, and a fork or an issue may be behind SAML.
_DISPENSABLE = {
    "contexts",  # a null there is an unreadable check, which blocks
    "branchProtectionRule",
    "refUpdateRule",
    "closingIssuesReferences",
    "headRepository",
    "signature",
}
# The schema lets these be null, but GitHub gives an empty list where there is nothing.
_NEVER_NULL = {
    "nodes", "pageInfo", "labels", "assignees", "reviews", "latestOpinionatedReviews",
    "timelineItems", "comments", "commits", "commit", "contexts", "label", "fullDatabaseId",
}  # fmt: skip


def flaw(node: Any, errors: list[dict[str, Any]]) -> GitHubError | None:
    """Why the answer about one PR cannot be used. `errors` are those with a path into it."""
    if serious := [error for error in errors if not _is_harmless(error)]:
        return failure("serve it", serious)
    if gap := "the PR" if node is None and not errors else next(_gaps(node, ""), None):
        return GitHubError(f"GitHub's answer about it is incomplete ({gap})")
    return None


def failure(verb: str, errors: list[dict[str, Any]]) -> GitHubError:
    reasons = "; ".join(dict.fromkeys(error["message"] for error in errors)) or "no reason given"
    refused = any(error["type"] in REFUSALS for error in errors)
    return GitHubError(f"GitHub could not {verb}: {reasons}", 403 if refused else None)


def _is_harmless(error: dict[str, Any]) -> bool:
    fields = [step for step in error["path"][2:] if isinstance(step, str) and step != "nodes"]
    if not fields:
        return bool(error["type"] == "NOT_FOUND")  # an issue's number, or nobody's
    within = "checkSuite" in fields  # which workflow ran takes the Actions permission
    return error["type"] in REFUSALS and (within or bool(_DISPENSABLE & set(fields[-1:])))


def _gaps(value: Any, field: str) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if inner is None and key in _NEVER_NULL:
            yield f"{field}.{key}".lstrip(".")
        elif key == "nodes":
            if None in inner and field not in _DISPENSABLE:
                yield field
            for node in inner:
                yield from _gaps(node, field)
        elif key == "pageInfo" and inner["hasNextPage"] is not False and not inner["endCursor"]:
            yield f"{field}.{key}"
        else:
            yield from _gaps(inner, key)
