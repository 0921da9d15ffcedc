"""Reads what protects a branch, by the calls that need no admin rights."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any
from urllib.parse import quote

from bot.github.transport import GitHubError, Transport
from bot.model.protection import METHODS, Pattern, Protection, RequiredCheck

CLASSIC = """refUpdateRule {
  requiredStatusCheckContexts requiredApprovingReviewCount requiresSignatures requiresLinearHistory
}"""


def read_rulesets(
    transport: Transport, repo: str, branch: str, etag: str | None
) -> tuple[Protection, str | None] | None:
    """With an ETag for the next time, or None if they are as they were."""
    try:
        page = transport.get(f"/repos/{repo}/rules/branches/{quote(branch)}", etag, per_page=100)
    except GitHubError as error:
        if error.status in (403, 404):  # the plan or the server has no rulesets
            return Protection(), None
        raise
    if page.status == 304:
        return None
    found = reduce(or_, map(_rule, transport.items_from(page)), Protection())
    return found, None if page.next_page else page.etag  # it vouches for one page only


def read_classic(transport: Transport, repo: str, branches: Sequence[str]) -> list[Protection]:
    owner, name = repo.split("/")
    refs = {f"ref{index}": f"refs/heads/{branch}" for index, branch in enumerate(branches)}
    variables = "".join(f", ${ref}: String!" for ref in refs)
    fields = " ".join(f"{ref}: ref(qualifiedName: ${ref}) {{ {CLASSIC} }}" for ref in refs)
    text = f"""query($owner: String!, $name: String!{variables}) {{
      repository(owner: $owner, name: $name) {{ {fields} }}
    }}"""
    data, _ = transport.query(text, retry=True, owner=owner, name=name, **refs)
    # What is left out here is learnt from the first PR to that branch.
    found = (data or {}).get("repository") or {}
    return [classic(found.get(ref)) for ref in refs]


def classic(ref: Any) -> Protection:
    rule = (ref or {}).get("refUpdateRule")
    if not rule:
        return Protection()
    switches = {
        "required_signatures": rule["requiresSignatures"],
        "required_linear_history": rule["requiresLinearHistory"],
    }
    return Protection(
        kinds=tuple(kind for kind, is_on in switches.items() if is_on),
        checks=tuple(map(RequiredCheck, filter(None, rule["requiredStatusCheckContexts"] or ()))),
        reviews=rule["requiredApprovingReviewCount"] or 0,
    )


def _rule(rule: Any) -> Protection:
    kind, given = rule["type"], rule.get("parameters") or {}
    checks = tuple(
        RequiredCheck(check["context"], check.get("integration_id"))
        for check in given.get("required_status_checks", ())
    )
    return Protection(
        kinds=(kind,),
        checks=checks,
        # GitHub ignores this switch in a rule that names no check.
        strict=bool(checks and given.get("strict_required_status_checks_policy")),
        reviews=given.get("required_approving_review_count", 0),
        methods=tuple(m for m in METHODS if m in (given.get("allowed_merge_methods") or METHODS)),
        name_patterns=(_pattern(given),) if kind == "branch_name_pattern" else (),
        message_patterns=(_pattern(given),) if kind == "commit_message_pattern" else (),
    )


def _pattern(given: Any) -> Pattern:
    return Pattern(given["operator"], given["pattern"], given.get("negate", False))
