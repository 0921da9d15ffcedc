"""Whether a PR is approved. An approval is for one change on one base, and no other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from bot.facts import Port, Record
from bot.pull import Pull, same_name
from bot.rules import paths
from bot.rules.directives import Directives
from bot.rules.orders import Order, digest
from bot.scene import Scene

Standing = Literal[
    "approved", "exempt", "none", "consider", "more-info", "rejected", "withdrawn", "unproven"
]


@dataclass(frozen=True)
class Verdict:
    standing: Standing
    record: Record | None = None

    @property
    def passes(self) -> bool:
        return self.standing in ("approved", "exempt")


def base_id(pull: Pull) -> str:
    """Differs after every change of base, even one that was changed back."""
    return digest(f"{pull.base} {len(pull.events('retargeted'))}")


def latest(records: Iterable[Record | None], head: str) -> Record | None:
    """Of several accounts of one approval, a withdrawal always wins."""
    ranked = list(filter(None, records))
    if not ranked:
        return None
    newest = max(ranked, key=lambda record: record.at)
    same = [record for record in ranked if record.act == newest.act]
    return max(same, key=lambda record: (record.state != "valid", record.head == head))


def judge(scene: Scene, port: Port, directives: Directives) -> Verdict:
    """For an open PR."""
    record, order = port.record, directives.decision
    if order and directives.verb == "approve":
        record = _follow(scene, port, order, directives)
        if record.state == "valid":
            return Verdict("approved", record)
        standing: Standing = "unproven" if record.state == "unproven" else "withdrawn"
    else:
        if record and record.state == "valid":
            record = replace(record, state="overruled")
        if directives.verb == "reject":
            return Verdict("rejected", record)
        by_verb: dict[str | None, Standing] = {"consider": "consider", "more-info": "more-info"}
        standing = by_verb.get(directives.verb, "none")
        if standing == "none" and port.pull.has_label(scene.config.labels.consider):
            standing = "consider"
    return Verdict("exempt" if _is_exempt(scene, port) else standing, record)


def needs_proof(port: Port, directives: Directives) -> bool:
    """Whether only GitHub's dates of pushes can tie a new approval to the head."""
    order = directives.decision
    if not order or directives.verb != "approve" or (port.record and port.record.act == order.key):
        return False
    return not _seen_before(port, order)


def _follow(scene: Scene, port: Port, order: Order, directives: Directives) -> Record:
    assert port.inspection
    pull, record = port.pull, port.record
    fingerprint = port.inspection.diff.fingerprint
    if record and record.act == order.key:
        if record.state != "valid":
            return record
        if record.base != base_id(pull):
            return replace(record, state="retargeted")
        if record.head == pull.head or _is_same_change(scene, port, record, fingerprint):
            return replace(record, head=pull.head, fingerprint=fingerprint)
        return replace(record, state="pushed")
    if record and order.at < record.at:
        # The later approval was deleted, which must not bring back an earlier one.
        return replace(record, state="overruled") if record.state == "valid" else record
    basis: Literal["approver", "tell"] = "tell" if directives.tell_mode else "approver"
    new = Record(order.key, order.by, order.at, base_id(pull), pull.head, fingerprint, basis)
    if _seen_before(port, order) or _pushed_before(port, order):
        return new
    if not record and order.by_label and port.sighting and port.sighting.imported:
        return replace(new, basis="import")
    return replace(new, state="unproven")


def _is_same_change(scene: Scene, port: Port, record: Record, fingerprint: str) -> bool:
    if port.drift is None:  # the approved commit is gone, and only its fingerprint remains
        return record.fingerprint == fingerprint
    changed = [difference.path for difference in port.drift]
    return not changed or paths.covers(scene.config.keep_approval_paths, changed)


def _seen_before(port: Port, order: Order) -> bool:
    seen = port.sighting
    return seen is not None and order.event.id not in seen.earlier and seen.at <= order.at


def _pushed_before(port: Port, order: Order) -> bool:
    """GitHub's dates have whole seconds, so the same second proves nothing."""
    pull = port.pull
    if port.pushes is None or any(e.at >= order.at for e in pull.events("retargeted")):
        return False
    if port.pushes and port.pushes[0].after != pull.head:
        return False
    never_moved = all(not push.before.strip("0") for push in port.pushes)
    if never_moved and (order.number == pull.number or pull.created_at < order.at):
        return True
    return bool(port.pushes) and port.pushes[0].at < order.at


def _is_exempt(scene: Scene, port: Port) -> bool:
    assert port.inspection
    changed = port.inspection.diff.paths
    return port.inspection.branch_merge or (
        port.housekeeping
        and any(
            (not rule.authors or any(same_name(name, port.pull.author) for name in rule.authors))
            and (not rule.paths or paths.covers(rule.paths, changed))
            for rule in scene.config.housekeeping
        )
    )
