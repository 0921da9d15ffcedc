"""What GitHub itself demands before a merge: checks, reviews and the base branch's other rules."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.model.protection import RequiredCheck
from bot.model.pull import Check, Pull, is_app, same_name
from bot.rules.scene import Scene

CI_GRACE = timedelta(minutes=10)  # for checks to appear on a new head, where no rule names them
# The rules whose effect on a merge the bot can tell for itself, or that have none.
_UNDERSTOOD = (
    "creation", "deletion", "non_fast_forward", "branch_name_pattern", "merge_queue",
    "required_status_checks", "required_linear_history",
)  # fmt: skip


def demands(scene: Scene, carrier: Carrier) -> Iterator[Obstacle]:
    assert carrier.inspection
    pull, rules = carrier.pull, scene.protection(carrier.pull.base)
    yield from _checks(scene, carrier)
    yield from _review(scene, pull)
    # A queue brings each PR up to date by itself.
    must_be_current = rules.strict and not has_queue(scene, pull)
    is_current = carrier.inspection.base == scene.branches.get(pull.base)
    if pull.merge_state == "behind" or (must_be_current and not is_current):
        yield Obstacle(Kind.BEHIND, {"branch": pull.base, "by_bot": False}, True, enforced=True)
    if rules.signatures and not pull.signed:
        yield Obstacle(Kind.UNSIGNED, {"branch": pull.base}, enforced=True)


def unexplained(scene: Scene, pull: Pull, found: Sequence[Obstacle]) -> Obstacle | None:
    """GitHub's own verdict, where the blockers that were found do not account for it."""
    if pull.queued:
        return None
    rules, gate = scene.protection(pull.base), scene.config.gate
    if not shows_open_gate(scene, pull):
        if found:
            return None
        if any(same_name(check.name, gate) for check in rules.checks):
            return Obstacle(Kind.CHECKS, {"failing": [], "pending": [gate]}, enforced=True)
    explained = any(o.enforced or o.kind in (Kind.DRAFT, Kind.ADAPTED) for o in found)
    if pull.merge_state == "blocked" and not explained:
        suspects = [kind for kind in rules.kinds if kind not in _UNDERSTOOD]
        return Obstacle(Kind.BLOCKED, {"branch": pull.base, "rules": suspects}, enforced=True)
    if pull.merge_state == "unknown" and not found:
        return Obstacle(Kind.UNDECIDED, enforced=True)
    return None


def awaits_verdict(scene: Scene, pull: Pull, gate_is_new: bool) -> bool:
    """It may well be ready, and GitHub has only begun to work out whether it would merge it."""
    is_candidate = pull.state == "open" and not (pull.draft or pull.queued or pull.review_required)
    is_reviewed = len(pull.approving_reviewers) >= scene.config.required_reviews
    if not (is_candidate and is_reviewed and scene.line_of(pull) and shows_open_gate(scene, pull)):
        return False
    may_lag = gate_is_new and all(check.result == "success" for check in pull.checks)
    return pull.merge_state == "unknown" or (pull.merge_state == "blocked" and may_lag)


def shows_open_gate(scene: Scene, pull: Pull) -> bool:
    gates = [check for check in pull.checks if _is_gate(scene, check.name)]
    return not scene.needs_approval(pull) or {check.result for check in gates} == {"success"}


def has_queue(scene: Scene, pull: Pull) -> bool:
    return pull.has_queue or scene.protection(pull.base).queue


def other_checks(scene: Scene, pull: Pull) -> list[Check]:
    return [check for check in pull.checks if not same_name(check.name, scene.config.gate)]


def head_is_new(scene: Scene, carrier: Carrier) -> bool:
    return carrier.sighting is None or scene.now - carrier.sighting.at < CI_GRACE


def _is_gate(scene: Scene, name: str) -> bool:
    return scene.config.approval and same_name(name, scene.config.gate)


def _checks(scene: Scene, carrier: Carrier) -> Iterator[Obstacle]:
    """Where no check is named as required, every one that has reported counts.

    So do those that ran on an earlier head, until they have had the time to start on this one.
    """
    pull, earlier = carrier.pull, carrier.reported if head_is_new(scene, carrier) else ()
    protected = [c for c in scene.protection(pull.base).checks if not _is_gate(scene, c.name)]
    names = scene.config.required_checks
    if names is None:
        names = () if protected else (*earlier, *(c.name for c in other_checks(scene, pull)))
    enforced = [(check.name, _results_for(check, pull)) for check in protected]
    wanted: list[tuple[str, set[str]]] = [
        (name, {check.result for check in pull.checks if same_name(check.name, name)})
        for name in names
        if not same_name(name, scene.config.gate)
        if not any(same_name(name, check.name) for check in protected)
    ]
    unmet = [(name, results) for name, results in wanted + enforced if results != {"success"}]
    failing = list(dict.fromkeys(name for name, results in unmet if "failure" in results))
    pending = list(dict.fromkeys(name for name, _ in unmet if name not in failing))
    if unmet:
        yield Obstacle(
            Kind.CHECKS,
            {"failing": failing, "pending": pending},
            owners_turn=bool(failing),
            enforced=any(results != {"success"} for _, results in enforced),
        )


def _results_for(required: RequiredCheck, pull: Pull) -> set[str]:
    reports = [c for c in pull.checks if same_name(c.name, required.name) and not c.manual]
    if required.app is not None:
        # A status names its App's account and not its id, so GitHub's verdict has to settle that.
        statuses = [check for check in reports if is_app(check.creator or "")]
        reports = [check for check in reports if check.app == required.app] or statuses
    return {check.result for check in reports}


def _review(scene: Scene, pull: Pull) -> Iterator[Obstacle]:
    protected, given = scene.protection(pull.base).reviews, len(pull.approving_reviewers)
    needed = max(scene.config.required_reviews, protected) - given
    if pull.objecting_reviewers or needed > 0 or pull.review_required:
        yield Obstacle(
            Kind.REVIEW,
            {"objectors": pull.objecting_reviewers, "needed": max(needed, 1)},
            owners_turn=bool(pull.objecting_reviewers),
            enforced=pull.review_required or given < protected,
        )
