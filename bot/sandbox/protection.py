"""What the rules make of a push or a merge."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.sandbox import checks, reviews, rules, signing
from bot.sandbox.gitstore import ZERO, Commit
from bot.sandbox.messages import Refusal
from bot.sandbox.model import Pull, Repo, User
from bot.sandbox.rules import Rule

BEHIND = "Head branch is not up to date with the base branch."
QUEUE = "Changes must be made through the merge queue"
QUEUE_REFS = "refs/heads/gh-readonly-queue/"
COMMIT_RULES = ("required_signatures", "required_linear_history", "commit_message_pattern")


class Violation(NamedTuple):
    rule: Rule
    reason: str


def refuse(status: int, violations: list[Violation]) -> None:
    """Raise the API's answer, if there is a violation."""
    if reasons := [reason for rule, reason in violations if rule.ruleset]:
        raise Refusal(status, "\n\n".join(["Repository rule violations found", *reasons, ""]))
    if violations:
        raise Refusal(status, violations[0].reason)


def of_push(repo: Repo, ref: str, old: str, new: str) -> list[Violation]:
    """Whoever pushes; `binding` leaves those that stop one person."""
    if not ref.startswith("refs/heads/"):
        return []
    branch = ref.removeprefix("refs/heads/")
    return [
        Violation(rule, reason)
        for rule in rules.on(repo, branch)
        for reason in against_push(rule, repo, branch, old, new)
        if reason
    ]


def of_merge(pull: Pull) -> list[Violation]:
    """Whoever merges and by whichever method, a queue included."""
    return [
        Violation(rule, reason)
        for rule in rules.on(pull.repo, pull.base)
        for reason in against_merge(rule, pull)
        if reason
    ]


def of_method(pull: Pull, actor: User, method: str, sha: str) -> list[Violation]:
    """What else stops `actor` from merging directly, which would move the base to `sha`."""
    return [
        Violation(rule, reason)
        for rule in rules.on(pull.repo, pull.base)
        if (reason := against_method(rule, pull, actor, method, sha))
    ]


def binding(
    violations: list[Violation], repo: Repo, ref: str, user: User, merging: bool = False
) -> list[Violation]:
    branch = ref.removeprefix("refs/heads/")
    return [each for each in violations if rules.binds(each.rule, repo, branch, user, merging)]


def vet_write(repo: Repo, user: User, ref: str, new: str) -> None:
    """Refuse a move of a ref through the API that a push could not make."""
    if ref.startswith(QUEUE_REFS):
        raise Refusal(422, f"{QUEUE_REFS}* is read-only.")
    refuse(422, binding(of_push(repo, ref, repo.git.refs.get(ref, ZERO), new), repo, ref, user))


def against_push(rule: Rule, repo: Repo, branch: str, old: str, new: str) -> Iterator[str | None]:
    if new == ZERO:
        if rule.type == "deletion":
            yield "Cannot delete this branch"
    elif rule.type in COMMIT_RULES:
        added = repo.git.unseen(new) if old == ZERO else repo.git.between(old, new)
        yield against_commits(rule, repo, added)
    elif old == ZERO:
        if rule.type == "creation":
            yield "Cannot create ref due to creations being restricted."
        elif rule.type == "branch_name_pattern":
            yield rules.mismatch(rule, "Branch name", branch)
        elif rule.type != "update" and not rule.parameters.get("do_not_enforce_on_create"):
            yield from against_tip(rule, repo, new)
    elif rule.type == "non_fast_forward" and not repo.git.is_ancestor(old, new):
        yield "Cannot force-push to this branch"
    elif rule.type == "pull_request":
        yield "Changes must be made through a pull request."
    elif rule.type == "merge_queue":
        yield QUEUE
    else:
        yield from against_tip(rule, repo, new)


def against_merge(rule: Rule, pull: Pull) -> Iterator[str | None]:
    repo = pull.repo
    if rule.type == "pull_request":
        yield reviews.shortfall(pull, rule)
    elif rule.type in ("required_signatures", "commit_message_pattern"):
        # These hold even for commits that squashing would leave behind.
        yield against_commits(rule, repo, repo.git.between(pull.base_tip, pull.head_sha))
    elif (
        rule.parameters.get("strict_required_status_checks_policy")
        and (rules.required_checks([rule]) or not rule.ruleset)
        and not rules.on(repo, pull.base, "merge_queue")  # which brings it up to date itself
        and not repo.git.is_ancestor(pull.base_tip, pull.head_sha)
    ):
        yield BEHIND
    yield from against_tip(rule, repo, pull.head_sha)


def against_method(rule: Rule, pull: Pull, actor: User, method: str, sha: str) -> str | None:
    if rule.type == "merge_queue":
        return QUEUE
    if method not in rule.parameters.get("allowed_merge_methods", [method]):
        return not_allowed(method)
    if rule.type == "required_signatures" and method == "rebase":
        return "Base branch requires signed commits. Rebase merges cannot be automatically signed."
    if rule.type == "required_signatures" and method == "squash" and actor is not pull.user:
        return "Base branch requires signed commits. Only the author can squash and merge."
    if rule.type in COMMIT_RULES:
        return against_commits(rule, pull.repo, pull.repo.git.between(pull.base_tip, sha))
    return None


def not_allowed(method: str) -> str:
    what = "Merge commits" if method == "merge" else f"{method.title()} merges"
    return f"{what} are not allowed on this repository."


def against_tip(rule: Rule, repo: Repo, sha: str) -> Iterator[str]:
    """What a push and a merge must both meet."""
    if rule.type == "lock_branch":
        yield "Cannot change this locked branch"
    if rule.type == "update":
        yield "Cannot update this protected ref."
    for name in rule.parameters.get("required_deployment_environments", []):
        yield f"Missing successful active {name} deployment."  # Nothing is ever deployed here.
    for context, app_id in rules.required_checks([rule]):
        if (word := checks.verdict(repo, sha, context, app_id)) != "success":
            yield f'Required status check "{context}" is {word}.'


def against_commits(rule: Rule, repo: Repo, commits: list[Commit]) -> str | None:
    for commit in commits:
        if rule.type == "required_linear_history" and len(commit.parents) > 1:
            return "This branch must not contain merge commits."
        if rule.type == "required_signatures" and not signing.verify(repo, commit.sha).verified:
            return "Commits must have verified signatures."
        if rule.type == "commit_message_pattern" and (
            reason := rules.mismatch(rule, "Commit message", commit.message)
        ):
            return reason
    return None
