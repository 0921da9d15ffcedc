"""What a pull request's reviews add up to."""

from bot.sandbox import rules
from bot.sandbox.model import Pull, Review, User
from bot.sandbox.rules import Rule


def opinions(pull: Pull, writers_only: bool) -> list[Review]:
    """Each person's last approval or request for changes, unless it was dismissed."""
    last = {review.user: review for review in pull.reviews if review.state != "COMMENTED"}
    return [
        review
        for user, review in last.items()
        if review.state != "DISMISSED" and (pull.repo.grants(user, "write") or not writers_only)
    ]


def last_pusher(pull: Pull) -> User:
    log = pull.head_repo.activity if pull.head_repo else []
    return next((a.actor for a in reversed(log) if a.ref == f"refs/heads/{pull.head}"), pull.user)


def shortfall(pull: Pull, rule: Rule) -> str | None:
    """Why the reviews do not meet a `pull_request` rule."""
    reviews = opinions(pull, writers_only=True)
    if against := sum(review.state == "CHANGES_REQUESTED" for review in reviews):
        return f"{against} review requesting changes by reviewers with write access."
    if len(reviews) < (count := rule.parameters["required_approving_review_count"]):
        return f"At least {count} approving review is required by reviewers with write access."
    if rule.parameters.get("require_last_push_approval") and not any(
        review.commit == pull.head_sha and review.user is not last_pusher(pull)
        for review in reviews
    ):
        return "New changes require approval from someone other than the last pusher."
    return None


def decision(pull: Pull) -> str | None:
    """None where no approval is required, even if there are some."""
    asking = rules.on(pull.repo, pull.base, "pull_request")
    if asking and any(r.state == "CHANGES_REQUESTED" for r in opinions(pull, writers_only=True)):
        return "CHANGES_REQUESTED"
    if any(shortfall(pull, rule) for rule in asking):
        return "REVIEW_REQUIRED"
    counts = [rule.parameters["required_approving_review_count"] for rule in asking]
    return "APPROVED" if any(counts) else None


def dismiss_stale(pull: Pull) -> None:
    asking = rules.on(pull.repo, pull.base, "pull_request")
    if any(rule.parameters["dismiss_stale_reviews_on_push"] for rule in asking):
        for review in pull.reviews:
            if review.state == "APPROVED":
                review.state = "DISMISSED"
