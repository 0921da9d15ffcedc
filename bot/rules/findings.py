"""Sorts what is known about a case into the findings for each of its backports."""

from collections.abc import Container, Sequence
from typing import Literal

from bot.config.schema import Line
from bot.model.case import Carrier, Case, Fix
from bot.model.landing import Landing
from bot.model.markers import Request
from bot.rules.reading import Reading
from bot.rules.scene import Scene
from bot.rules.state import Claim, Findings


def findings_for(
    scene: Scene, case: Case, reading: Reading, fix: int, line: Line, ready: Container[int] = ()
) -> Findings:
    """`ready` are the open carriers that have no blocker."""
    unmerged = (c for c in case.carriers_of(fix, line) if c.pull.state != "merged")
    claims = tuple(_claim(scene, reading, fix, carrier, ready) for carrier in unmerged)
    landings = case.landings.get((fix, line.branch), ())
    if fix not in case.fixes:  # a PR whose claims were all set aside
        return Findings(landings or tuple(case.carriers[fix].landings.values())[:1], claims)
    known, request = case.fixes[fix], reading.ledgers[fix].requests.get(line.branch)
    attempt = known.attempts.get(line.branch)
    tried = bool(attempt and not (attempt.error or attempt.waits) and known.pull.merged_at)
    trial = attempt.trial if attempt else None
    return Findings(
        tuple(landing for landing in landings if not _is_set_aside(landing, request)),
        claims,
        request,
        _gone(known, request),
        conflicts=tried and (not trial or trial.outcome == "conflict"),
        nominated=line.branch in known.nominations,
    )


def landed_on_target(
    case: Case, reading: Reading, fixes: Sequence[int], line: Line
) -> Landing | None:
    """If the line's target branch has every one of these fixes, the last of them to land."""
    found = []
    for fix in fixes:
        request = reading.ledgers[fix].requests.get(line.branch)
        standing = (
            landing
            for landing in case.landings.get((fix, line.branch), ())
            if landing.stands and landing.on_target and not _is_set_aside(landing, request)
        )
        if not (first := next(standing, None)):
            return None
        found.append(first)
    return max(found, key=lambda landing: landing.at, default=None)


def _is_set_aside(landing: Landing, request: Request | None) -> bool:
    """`anyway` overrules a merged PR's word that it carries the fix, though never a proof."""
    if not request or landing.evidence or landing.revert:
        return False
    return landing.pr in request.replaces and (request.insist or request.cancelled)


def _gone(fix: Fix, request: Request | None) -> Literal["fix-closed", "fix-reverted"] | None:
    if fix.pull.state == "closed":
        return "fix-closed"
    return "fix-reverted" if fix.reverted_by and not (request and request.insist) else None


def _claim(
    scene: Scene, reading: Reading, fix: int, carrier: Carrier, ready: Container[int]
) -> Claim:
    pull = carrier.pull
    # The bot's PR for another fix only carried this one along.
    is_for_fix = fix in carrier.subjects or not carrier.sources
    is_rejected = reading.directives[pull.number].verb == "reject"
    if pull.state == "closed":
        closers = [event.actor for event in pull.events("closed")]
        rejected = is_rejected or pull.has_label(scene.config.labels.rejected)
        abandoned = not carrier.by_bot and closers[-1:] == [pull.author] and not rejected
        return Claim(pull.number, "closed", pull.closed_at, is_for_fix and not abandoned)
    if is_rejected:
        return Claim(pull.number, "rejected", declines=is_for_fix)
    return Claim(pull.number, "ready" if pull.number in ready else "open")
