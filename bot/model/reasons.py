"""Why a release should not go out.

A reason has a declaration here, a rule that `rules/release.py` reaches, and its words in
`templates/reason.md`. For one about a single merged backport, it is enough to name it beside a
warning in `loop/plan/details.py`.
"""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    """In the order in which they are listed."""

    STALE = "stale"
    NOT_PROMOTED = "not-promoted"
    NAMED = "named"
    RELEASE_BLOCKER = "release-blocker"
    SECURITY = "security"
    FIX_REVERTED = "fix-reverted"
    STILL_SHIPS = "still-ships"
    COMPANION = "companion"
    OLDER_LINE = "older-line"
    FOLLOW_UP = "follow-up"  # only a warning, as it is a guess


@dataclass(frozen=True)
class Doubt:
    """A warning on a backport that also speaks against shipping its release."""

    reason: Reason
    text: str = ""
    fix: int | None = None  # which of a batch's fixes it is about
    hotfix: str | None = None  # the release that it is against, if that is not the backport's own
