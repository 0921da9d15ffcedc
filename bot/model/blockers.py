"""What can stand in a backport's way.

A blocker has a declaration here, a rule that `rules/readiness.py` reaches, and its words in
`templates/blocker.md`.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

OWNER, APPROVERS, REVIEWERS, OPERATOR, CI = "owner", "approvers", "reviewers", "operator", "CI"
MAY_WAIVE, NO_WAIVER = True, False


class Kind(StrEnum):
    """Its stored spelling, who acts next, whether it can be waived, and its wording's values."""

    TEMPLATE = "template", OWNER, MAY_WAIVE, "sections"
    REVIEW = "review", REVIEWERS, MAY_WAIVE, "objectors needed"
    CHECKS = "checks", CI, MAY_WAIVE, "failing pending"
    NO_MERGE = "no-merge", OWNER, MAY_WAIVE, "label"
    LOCKED = "locked", APPROVERS, MAY_WAIVE, "branch branding"
    STAGING = "staging", OWNER, MAY_WAIVE, "branch hotfix"
    NEWER_LINE = "newer-line", OWNER, MAY_WAIVE, "fix lines"
    PATH_RULE = "path-rule", OWNER, MAY_WAIVE, "rule files"
    MARKERS = "markers", OWNER, MAY_WAIVE, "files"
    DEFERRED = "deferred", APPROVERS, MAY_WAIVE, "release after"
    UNSUPPORTED = "unsupported", APPROVERS, MAY_WAIVE, "line"
    COMPANION = "companion", OWNER, MAY_WAIVE, "link"
    FIX_REVERTED = "fix-reverted", OWNER, MAY_WAIVE, "fix commit branch"
    APPROVAL = "approval", APPROVERS, NO_WAIVER, "standing by reason labelled others unanswered"
    DRAFT = "draft", OWNER, NO_WAIVER
    ADAPTED = "adapted", OWNER, NO_WAIVER
    MERGE_CONFLICT = "merge-conflict", OWNER, NO_WAIVER, "branch"
    BEHIND = "behind", CI, NO_WAIVER, "branch by_bot"
    UNSIGNED = "unsigned", OWNER, NO_WAIVER, "branch"
    BLOCKED = "blocked", OWNER, NO_WAIVER, "branch rules"
    UNDECIDED = "undecided", CI, NO_WAIVER
    METHOD = "method", OPERATOR, NO_WAIVER, "method usable signed"
    REFUSED = "refused", OWNER, NO_WAIVER, "reason"
    EJECTED = "ejected", OWNER, NO_WAIVER, "by reason"
    # Of a backport that has no PR.
    FIX_UNMERGED = "fix-unmerged", OWNER, NO_WAIVER, "fix"
    CONFLICT = "conflict", OWNER, NO_WAIVER, "line attempt"
    EVIDENCE = "evidence", OWNER, NO_WAIVER, "line evidence"
    LOOKALIKE = "lookalike", OWNER, NO_WAIVER, "line fix pr"
    RESOLVER = "resolver", OWNER, NO_WAIVER, "line"
    PREREQUISITE = "prerequisite", OWNER, NO_WAIVER, "line fixes"
    UNDONE = "undone", OWNER, NO_WAIVER, "line commit"
    ERROR = "error", OPERATOR, NO_WAIVER, "line message"
    OBSERVING = "observing", OPERATOR, NO_WAIVER, "line"

    actor: str
    waivable: bool
    variables: frozenset[str]

    def __new__(cls, spelling: str, actor: str, waivable: bool, variables: str = "") -> Self:
        kind = str.__new__(cls, spelling)
        kind._value_, kind.actor, kind.waivable = spelling, actor, waivable
        kind.variables = frozenset(variables.split())
        return kind


WAIVABLE = {kind.value: kind for kind in Kind if kind.waivable}


@dataclass(frozen=True)
class Obstacle:
    """A blocker before it is put into words."""

    kind: Kind
    values: dict[str, Any] = field(default_factory=dict)
    owners_turn: bool = False  # whoever usually acts is waiting for the owner
    enforced: bool = False  # GitHub itself would refuse the merge, so no waiver helps

    def __post_init__(self) -> None:
        if undeclared := self.values.keys() - self.kind.variables:
            raise TypeError(f"the blocker {self.kind} does not declare {sorted(undeclared)}")

    @property
    def group(self) -> str | None:
        """Who acts next, where that is not the backport's owner."""
        return None if self.owners_turn or self.kind.actor == OWNER else self.kind.actor
