"""The REST API. Importing a module of handlers registers its routes."""

from bot.sandbox.rest import (
    accounts,
    branches,
    checks,
    comments,
    history,
    issues,
    labels,
    milestones,
    pulls,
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
    "history",
    "issues",
    "labels",
    "milestones",
    "pulls",
    "repos",
    "reviews",
    "signed_by_app",
]
