"""Whether the bot is to merge a PR, by which method, and what makes it hold back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bot.base.hashing import short_hash
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.model.protection import Method
from bot.model.pull import Event, Pull, is_app
from bot.rules import calendar, protection
from bot.rules.approval import Verdict
from bot.rules.directives import Directives, MergeOrder
from bot.rules.scene import Scene

CI_GRACE = timedelta(minutes=10)  # for a first check to appear, where no rule names one
_QUEUE_FAILURES = ("fail", "time", "conflict")  # GitHub does not document its reasons' spelling

# Why the bot leaves a PR alone that a person could merge.
Restraint = Literal["adapted", "unvouched", "closed", "unchecked", "unwanted"]


@dataclass(frozen=True)
class Intent:
    method: Method | None = None  # unset if nobody has told the bot to merge it
    order: MergeOrder | None = None  # the one that stands
    lapsed: MergeOrder | None = None
    restraint: Restraint | None = None
    basis: str = ""  # while this stays the same, so would GitHub's refusal

    @property
    def acts(self) -> bool:
        return self.method is not None and self.restraint is None


def intent(
    scene: Scene, carrier: Carrier, directives: Directives, verdict: Verdict | None, wanted: bool
) -> Intent:
    """For an open PR. It is not `wanted` if its fix was cancelled there, or has landed already."""
    pull, given = carrier.pull, directives.merge
    order = given if given and _stands(scene, carrier, given.order.event, given.order.at) else None
    method = scene.config.auto_merge or None
    if order:
        method = order.method or method or (*usable_methods(scene, pull, scene.me), "squash")[0]
    if carrier.housekeeping or not method:
        return Intent(lapsed=given)
    circumstances = (
        pull.head, pull.base, pull.approving_reviewers, sorted(map(repr, pull.checks)),
        scene.protection(pull.base), scene.repo.methods, method, order and order.order.key,
    )  # fmt: skip
    return Intent(
        method,
        order,
        None if order else given,
        _restraint(scene, carrier, directives, verdict, order) if wanted else "unwanted",
        short_hash(repr(circumstances)),
    )


def obstacles(scene: Scene, carrier: Carrier, intended: Intent) -> Iterator[Obstacle]:
    pull, refusal = carrier.pull, carrier.refusal
    if pull.queued:
        return
    if not protection.has_queue(scene, pull):
        yield from _method(scene, pull, intended)
    if refusal and refusal.basis == intended.basis:
        yield Obstacle(Kind.REFUSED, {"reason": refusal.reason})
    removal = last_ejection(scene, pull)
    asked_again = removal and intended.order and intended.order.order.at > removal.at
    if removal and _stands(scene, carrier, removal, removal.at) and not asked_again:
        yield Obstacle(Kind.EJECTED, {"by": removal.actor, "reason": removal.text})


def usable_methods(scene: Scene, pull: Pull, by: str | None) -> list[Method]:
    """Those that GitHub would let this account use. None stands for any person who may write."""
    rules = scene.protection(pull.base)
    is_author = scene.is_me(pull.author) == scene.is_me(by)
    barred = {
        "merge": rules.linear,
        "rebase": rules.signatures,  # GitHub cannot sign the commits that it rewrites
        "squash": rules.signatures and not is_author,
    }
    return [m for m in rules.methods if m in scene.repo.methods and not barred[m]]


def last_ejection(scene: Scene, pull: Pull) -> Event | None:
    """The last removal from the merge queue, unless the bot chose it."""
    for event in pull.events("dequeued")[-1:]:
        reason = event.text.casefold()
        failed = any(word in reason for word in _QUEUE_FAILURES)
        if reason != "merged" and (failed or not scene.is_me(event.actor)):
            return event
    return None


def needs_pushes(scene: Scene, carrier: Carrier, directives: Directives) -> bool:
    """Whether only GitHub's dates of pushes can tell if an order or an ejection still stands."""
    dated = [(e, e.at) for e in filter(None, [last_ejection(scene, carrier.pull)])]
    dated += [(given.order.event, given.order.at) for given in filter(None, [directives.merge])]
    return not all(carrier.head_was_seen_before(event, at) for event, at in dated)


def _stands(scene: Scene, carrier: Carrier, event: Event, at: datetime) -> bool:
    """Nothing was pushed since, apart from the bot's own merges from the base."""
    pull, pushes = carrier.pull, carrier.pushes
    if carrier.head_was_seen_before(event, at):
        return True
    retargeted = any(change.at >= at for change in pull.events("retargeted"))
    if retargeted or pushes is None or (pushes and pushes[0].after != pull.head):
        return False
    since = (p for p in pushes if p.at > at or (p.at == at and p.before.strip("0")))
    return all(scene.is_me(push.by) and push.kind == "push" for push in since)


def _method(scene: Scene, pull: Pull, intended: Intent) -> Iterator[Obstacle]:
    own = usable_methods(scene, pull, scene.me)
    values = {
        "method": intended.method,
        "usable": own,
        "signed": scene.protection(pull.base).signatures,
    }
    if intended.method and intended.method not in own:
        yield Obstacle(Kind.METHOD, values, owners_turn=bool(intended.order or own))
    elif not intended.acts and not usable_methods(scene, pull, None):
        yield Obstacle(Kind.METHOD, values | {"method": None}, owners_turn=bool(own))


def _restraint(
    scene: Scene,
    carrier: Carrier,
    directives: Directives,
    verdict: Verdict | None,
    order: MergeOrder | None,
) -> Restraint | None:
    pull = carrier.pull
    if _was_adapted(carrier) and all(map(is_app, pull.approving_reviewers)):
        return "adapted"
    if _would_slip_into_closed_release(scene, carrier, directives):
        return "closed"
    approved = verdict is not None and verdict.standing == "approved"
    if order or approved or pull.head_reviewed:
        return None
    if not carrier.untouched:
        return "unvouched"
    is_new = carrier.sighting is None or scene.now - carrier.sighting.at < CI_GRACE
    return "unchecked" if is_new and not protection.other_checks(scene, pull) else None


def _was_adapted(carrier: Carrier) -> bool:
    """The bot opens drafts for no other reason."""
    changes = [event.kind for event in carrier.pull.events("ready", "drafted")]
    return carrier.by_bot and (changes[0] == "ready" if changes else carrier.pull.draft)


def _would_slip_into_closed_release(scene: Scene, carrier: Carrier, directives: Directives) -> bool:
    """Staging is cut at code complete, but a shipping branch gets tagged as it stands."""
    closed = calendar.last_closed(scene.releases(carrier.line), scene.now)
    if carrier.pull.base != carrier.line.branch or not closed or closed.is_out(scene.now):
        return False
    pin, branded = directives.pin, scene.branded.get(carrier.pull.base)
    reopened = branded is not None and branded > closed.code_complete
    return not (reopened or (pin and pin.is_exception and pin.release == closed))
