"""Reviews and checks, and what branch protection makes of them."""

from bot.sandbox.gitstore import ZERO
from bot.sandbox.model import CheckRun, Protection, Pull, Repo, Review, Status, User

PASSING = ("success", "neutral", "skipped")
LOCKED = "Cannot change this locked branch"
BEHIND = "Head branch is not up to date with the base branch."


def latest_statuses(repo: Repo, sha: str) -> list[Status]:
    return list({status.context.lower(): status for status in repo.statuses.get(sha, [])}.values())


def latest_runs(repo: Repo, sha: str) -> list[CheckRun]:
    return list({(run.creator, run.name): run for run in repo.check_runs.get(sha, [])}.values())


def outcomes(repo: Repo, sha: str) -> list[tuple[str, User, str]]:
    """The name, creator and state of each status and check run."""
    statuses = [(s.context, s.creator, s.state) for s in latest_statuses(repo, sha)]
    runs = [(r.name, r.creator, r.conclusion or "pending") for r in latest_runs(repo, sha)]
    return statuses + runs


def recent_app(repo: Repo, context: str) -> int | None:
    """The id of the App, if it was one, that last reported this check."""
    statuses = [(s.created_at, s.context, s.creator) for on in repo.statuses.values() for s in on]
    runs = [(r.created_at, r.name, r.creator) for on in repo.check_runs.values() for r in on]
    reports = sorted(statuses + runs, key=lambda report: report[0])
    apps = [creator.app for _, name, creator in reports if name.lower() == context.lower()]
    return apps[-1].id if apps and apps[-1] else None


def combine(states: list[str]) -> str:
    if any(state not in (*PASSING, "pending") for state in states):
        return "failure"
    return "pending" if not states or "pending" in states else "success"


def opinions(pull: Pull, writers_only: bool) -> list[Review]:
    """Each person's last approval or request for changes, unless it was dismissed."""
    last = {review.user: review for review in pull.reviews if review.state != "COMMENTED"}
    return [
        review
        for user, review in last.items()
        if review.state != "DISMISSED" and (pull.repo.grants(user, "write") or not writers_only)
    ]


def review_decision(pull: Pull) -> str | None:
    rule = pull.repo.protections.get(pull.base)
    if not rule or not rule.approvals:
        return None
    states = [review.state for review in opinions(pull, writers_only=True)]
    if "CHANGES_REQUESTED" in states:
        return "CHANGES_REQUESTED"
    return "APPROVED" if len(states) >= rule.approvals else "REVIEW_REQUIRED"


def binding_rule(repo: Repo, branch: str, user: User) -> Protection | None:
    rule = repo.protections.get(branch)
    return rule if rule and (rule.enforce_admins or not repo.grants(user, "admin")) else None


def unmet_check(repo: Repo, rule: Protection, sha: str) -> str | None:
    for context, app_id in (rule.checks or {}).items():
        states = [
            state
            for name, creator, state in outcomes(repo, sha)
            if name.lower() == context.lower()
            and (app_id is None or (creator.app and creator.app.id == app_id))
        ]
        if (state := combine(states)) != "success":
            word = "expected" if not states else "failing" if state == "failure" else state
            return f'Required status check "{context}" is {word}.'
    return None


def merge_obstacle(pull: Pull, rule: Protection | None) -> str | None:
    if rule is None:
        return None
    if rule.lock_branch:
        return LOCKED
    if review_decision(pull) not in (None, "APPROVED"):
        return (
            f"At least {rule.approvals} approving review is required by reviewers "
            "with write access."
        )
    if rule.strict and not pull.repo.git.is_ancestor(pull.base_tip, pull.head_sha):
        return BEHIND
    return unmet_check(pull.repo, rule, pull.head_sha)


def push_obstacle(repo: Repo, user: User, branch: str, old: str, new: str) -> str | None:
    rule = repo.protections.get(branch)
    if rule is None:
        return None
    # Deleting and forcing are closed to administrators too.
    if new == ZERO:
        return (
            None if rule.allow_deletions and not rule.lock_branch else "Cannot delete this branch"
        )
    if old != ZERO and not rule.allow_force_pushes and not repo.git.is_ancestor(old, new):
        return "Cannot force-push to this branch"
    if binding_rule(repo, branch, user) is None:
        return None
    if rule.lock_branch:
        return LOCKED
    if rule.approvals is not None:
        return "Changes must be made through a pull request."
    return unmet_check(repo, rule, new)
