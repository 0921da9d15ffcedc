"""The REST API. Importing a module of handlers registers its routes."""

from bot.sandbox.rest import (
    accounts,
    branches,
    checks,
    comments,
    contents,
    history,
    issues,
    labels,
    milestones,
    pulls,
    refs,
    repos,
    reviews,
)
from bot.sandbox.rest.routing import answer, signed_by_app

__all__ = [
    "accounts",
    "answer",
    "branches",
    "checks",
    "comments",
    "contents",
    "history",
    "issues",
    "labels",
    "milestones",
    "pulls",
    "refs",
    "repos",
    "reviews",
    "signed_by_app",
]
