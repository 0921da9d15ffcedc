"""The state of a backport. Nothing else decides it; docs/architecture.md has the table."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.model.backport import State
from bot.model.landing import Landing
from bot.model.markers import Request

Ending = Literal["cancelled", "rejected", "closed", "reverted", "fix-closed", "fix-reverted"]


@dataclass(frozen=True)
class Claim:
    """A carrier that has not merged. One that has is a landing."""

    pr: int
    state: Literal["open", "ready", "rejected", "closed"]
    closed_at: datetime | None = None
    declines: bool = True  # its closing or rejection is a no to this fix


@dataclass(frozen=True)
class Findings:
    """All that is known about one fix on one line."""

    landings: tuple[Landing, ...] = ()  # oldest first
    claims: tuple[Claim, ...] = ()  # the fix's own first, then the newest
    request: Request | None = None
    fix_gone: Literal["fix-closed", "fix-reverted"] | None = None
    conflicts: bool = False
    nominated: bool = False

    @property
    def outcomes(self) -> list[Claim | Landing]:
        return [*self.claims, *self.landings]

    def of_carrier(self, pr: int) -> "Findings":
        """What one PR shows by itself. The request only says whether it was cancelled."""
        landings = tuple(landing for landing in self.landings if landing.pr == pr)
        claims = tuple(claim for claim in self.claims if claim.pr == pr)
        request = self.request
        cancelled = request and request.cancelled and all(_answers(request, c) for c in claims)
        return Findings(landings, claims, request if cancelled and claims else None)


@dataclass(frozen=True)
class Position:
    """A state, and the evidence that explains it."""

    state: State
    pr: int | None = None
    landing: Landing | None = None
    ending: Ending | None = None

    @property
    def holds(self) -> bool:
        return self.landing is not None and self.landing.stands


def position_of(found: Findings) -> Position | None:
    """The first match wins, so what git holds outranks what any PR says."""
    if standing := [landing for landing in found.landings if landing.stands]:
        landing = min(standing, key=_rank)
        return Position("shipped" if landing.tag else "merged", landing.pr, landing)
    for claim in found.claims:
        if claim.state in ("open", "ready"):
            return Position(claim.state, claim.pr)
    if needs_new_pr(found):
        return Position("conflict" if found.conflicts else "waiting")
    if tagged := [landing for landing in found.landings if landing.tag]:
        return Position("shipped", tagged[-1].pr, tagged[-1], "reverted")
    return last_ending(found) or (Position("suggested") if found.nominated else None)


def needs_new_pr(found: Findings) -> bool:
    """Whether the request is live: nothing has answered it, and nothing is about to.

    Closing its PR or reverting its landing declines it, until somebody asks again.
    """
    request = found.request
    if not request or request.cancelled or request.met or found.fix_gone:
        return False
    return not any(_answers(request, item) for item in found.outcomes)


def last_ending(found: Findings) -> Position | None:
    """Why nothing is under way any more."""
    request, items = found.request, found.outcomes
    if request and not request.met:
        items = [item for item in items if _answers(request, item)]
        if not items:
            return Position("dropped", ending="cancelled" if request.cancelled else found.fix_gone)
    ends: list[tuple[datetime, Position]] = []
    for item in items:
        if isinstance(item, Landing) and item.revert:
            ends.append((item.revert.at, Position("dropped", item.pr, item, "reverted")))
        elif isinstance(item, Claim) and item.closed_at:
            ending: Ending = "cancelled" if request and request.cancelled else "closed"
            ends.append((item.closed_at, Position("dropped", item.pr, ending=ending)))
        elif isinstance(item, Claim) and item.state == "rejected":
            return Position("dropped", item.pr, ending="rejected")
    if not ends:  # a request that was met, by a commit that the branch no longer has
        return Position("dropped", ending="reverted") if request else None
    # The bot closes its PR when the fix lands without it, so a revert wins a tie.
    return max(ends, key=lambda end: (end[0], end[1].ending == "reverted"))[1]


def _answers(request: Request, item: Claim | Landing) -> bool:
    """Whether it is an outcome of this request, and not something that had ended before it."""
    if isinstance(item, Landing):
        if not item.revert:
            return True
        # A PR that was reverted before the request can be restored after it, and reverted anew.
        if item.pr and (request.insist or item.pr not in request.replaces):
            return item.pr not in request.replaces
        return item.revert.at > request.at
    if item.state in ("open", "ready"):
        return True
    ended_before = item.pr in request.replaces or (item.closed_at or request.at) < request.at
    return item.declines and not (item.closed_at and ended_before)


def _rank(landing: Landing) -> tuple[bool, datetime | None, bool, bool]:
    """The earliest tag, then a landing that git proves, then one that has a PR."""
    tagged_at = landing.tag.at if landing.tag else None
    return not tagged_at, tagged_at, not landing.evidence, not landing.pr
