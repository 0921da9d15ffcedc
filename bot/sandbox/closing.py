"""Keywords that close issues. They count only on the way into the default branch."""

import re

from bot.sandbox import tracker
from bot.sandbox.model import Issue, Pull, Repo, User

KEYWORD = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?:([\w.-]+/[\w.-]+)?#|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def named_in(text: str, home: Repo, viewer: User) -> list[Issue]:
    issues = []
    for short, long, number in KEYWORD.findall(text):
        repo = home.hub.repo(short or long or home.full_name, viewer)
        issue = repo.issues.get(int(number)) if repo else None
        if issue and issue not in issues:
            issues.append(issue)
    return issues


def linked(pull: Pull, viewer: User) -> list[Issue]:
    """The issues and pull requests that the description promises to close."""
    if pull.base != pull.repo.git.default_branch:
        return []
    return named_in(pull.body or "", pull.repo, viewer)


def close(issues: list[Issue], actor: User) -> None:
    for issue in issues:
        if issue.repo.grants(actor, "triage") or actor is issue.user:
            tracker.set_state(issue, actor, "closed")


def close_by_commits(repo: Repo, actor: User, old: str, new: str) -> None:
    for commit in repo.git.between(old, new):
        named = named_in(commit.message, repo, actor)
        close([issue for issue in named if not isinstance(issue, Pull)], actor)
