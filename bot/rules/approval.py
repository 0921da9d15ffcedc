"""Whether a PR is approved. An approval is for one change on one base, and no other."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from bot.base.hashing import short_hash
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier, Record
from bot.model.pull import Pull, same_name
from bot.rules import paths, recognise
from bot.rules.commands import Verb
from bot.rules.directives import Directives
from bot.rules.holds import holds
from bot.rules.orders import Order
from bot.rules.scene import Scene

Standing = Literal[
    "approved", "exempt", "none", "consider", "more-info", "rejected", "withdrawn", "unproven"
]


@dataclass(frozen=True)
class Verdict:
    standing: Standing
    record: Record | None = None
    markers: bool = False  # unwaived conflict markers shut the gate, whoever approved them
    hold: Obstacle | None = None  # so does this, and the approval outlasts it

    @property
    def passes(self) -> bool:
        return self.standing in ("approved", "exempt")

    @property
    def opens_gate(self) -> bool:
        return self.passes and not (self.markers or self.hold)


def base_id(pull: Pull) -> str:
    """Differs after every change of base, even one that was changed back."""
    return short_hash(f"{pull.base} {len(pull.events('retargeted'))}")


def latest(records: Iterable[Record | None], head: str) -> Record | None:
    """Of several accounts of one approval, a withdrawal always wins."""
    ranked = list(filter(None, records))
    if not ranked:
        return None
    newest = max(ranked, key=lambda record: record.at)
    same = [record for record in ranked if record.act == newest.act]
    return max(same, key=lambda record: (record.state != "valid", record.head == head))


def judge(
    scene: Scene, carrier: Carrier, directives: Directives, cuts: Collection[tuple[str, str]] = ()
) -> Verdict:
    """For an open PR. `cuts` are the shipping branch and the head of each promotion that is due."""
    assert carrier.inspection
    standing, record = _standing(scene, carrier, directives)
    promotes = (carrier.pull.base, carrier.pull.head) in cuts
    if standing not in ("approved", "rejected") and (promotes or _is_exempt(scene, carrier)):
        standing = "exempt"
    marked = bool(carrier.inspection.diff.conflict_markers)
    hold = next(iter(directives.unwaived(holds(scene, carrier, directives))), None)
    return Verdict(standing, record, marked and Kind.MARKERS not in directives.waivers, hold)


def _standing(
    scene: Scene, carrier: Carrier, directives: Directives
) -> tuple[Standing, Record | None]:
    record, order = carrier.record, directives.decision
    if order and directives.verb is Verb.APPROVE:
        record = _follow(scene, carrier, order, directives)
        by_state: dict[str, Standing] = {"valid": "approved", "unproven": "unproven"}
        return by_state.get(record.state, "withdrawn"), record
    if order and directives.verb is Verb.REJECT:
        return "rejected", rejection(carrier, order)
    if record and record.state == "valid":
        record = replace(record, state="overruled")
    if directives.verb is Verb.MORE_INFO:
        return "more-info", record
    asked = order or carrier.pull.has_label(scene.config.labels.consider)
    return "consider" if asked else "none", record


def rejection(carrier: Carrier, order: Order) -> Record:
    """It is dated after the record that it replaces, so that `latest` finds it."""
    pull, record = carrier.pull, carrier.record
    if record and record.act == order.key:
        return record
    at = max(order.at, record.at + timedelta(seconds=1)) if record else order.at
    return Record(order.key, order.by, at, base_id(pull), pull.head, "", "approver", "rejected")


def needs_proof(carrier: Carrier, directives: Directives) -> bool:
    """Whether only GitHub's dates of pushes can tie a new approval to the head."""
    order, record = directives.decision, carrier.record
    if not order or directives.verb is not Verb.APPROVE:
        return False
    settled = record and (record.act == order.key or order.at < record.at)
    return not (settled or carrier.head_was_seen_before(order.event, order.at))


def _follow(scene: Scene, carrier: Carrier, order: Order, directives: Directives) -> Record:
    assert carrier.inspection
    pull, record = carrier.pull, carrier.record
    fingerprint = carrier.inspection.diff.fingerprint
    if record and record.act == order.key:
        return _carried(scene, carrier, record)
    if record and order.at < record.at:
        # The later decision was deleted, which must not bring back an earlier approval.
        return replace(record, state="overruled") if record.state == "valid" else record
    basis: Literal["approver", "tell"] = "tell" if directives.tell_mode else "approver"
    new = Record(order.key, order.by, order.at, base_id(pull), pull.head, fingerprint, basis)
    seen = carrier.head_was_seen_before(order.event, order.at)
    head = pull.head if seen else head_when_given(carrier, order)
    if head == pull.head:
        return new
    if not record and order.by_label and carrier.sighting and carrier.sighting.imported:
        return replace(new, basis="import")
    if head:  # pushed to before the bot saw the approval
        return _carried(scene, carrier, replace(new, head=head, fingerprint=""))
    return replace(new, state="unproven")


def _carried(scene: Scene, carrier: Carrier, record: Record) -> Record:
    """The record, moved to the PR's present head if that is the same change."""
    assert carrier.inspection
    pull, diff = carrier.pull, carrier.inspection.diff
    if record.state != "valid":
        return record
    if record.base != base_id(pull):
        return replace(record, state="retargeted")
    if record.head == pull.head:
        # A rewound base changes what a PR brings. An empty one is being merged this moment.
        same = record.fingerprint == diff.fingerprint or not diff.paths
        return record if same else replace(record, state="retargeted")
    if _is_same_change(scene, carrier, record, diff.fingerprint):
        return replace(record, head=pull.head, fingerprint=diff.fingerprint)
    return replace(record, state="pushed")


def _is_same_change(scene: Scene, carrier: Carrier, record: Record, fingerprint: str) -> bool:
    if carrier.drift is None:  # the approved commit is gone, and only its fingerprint remains
        return record.fingerprint == fingerprint
    changed = [difference.path for difference in carrier.drift]
    return not changed or paths.covers(scene.config.keep_approval_paths, changed)


def head_when_given(carrier: Carrier, order: Order) -> str | None:
    """By GitHub's dates of pushes. They have whole seconds, so the same second proves nothing."""
    pull, pushes = carrier.pull, carrier.pushes
    if pushes is None or any(event.at >= order.at for event in pull.events("retargeted")):
        return None
    # A description can be edited to name the fix afterwards; a branch's name cannot.
    elsewhere = order.number != pull.number
    if elsewhere and not (recognise.names_fix_in_branch(pull) and pull.created_at < order.at):
        return None
    if order.host and pull.created_at >= order.at:
        return None
    if pushes and pushes[0].after != pull.head:
        return None
    moves = [push for push in pushes if push.before.strip("0") and push.at >= order.at]
    if any(push.at == order.at for push in moves):
        return None
    created_later = any(push.at > order.at and not push.before.strip("0") for push in pushes)
    return None if created_later else moves[-1].before if moves else pull.head


def _is_exempt(scene: Scene, carrier: Carrier) -> bool:
    assert carrier.inspection
    changed = carrier.inspection.diff.paths
    return carrier.inspection.branch_merge or (
        carrier.housekeeping
        and any(
            (not rule.authors or any(same_name(name, carrier.pull.author) for name in rule.authors))
            and (not rule.paths or paths.covers(rule.paths, changed))
            for rule in scene.config.housekeeping
        )
    )
