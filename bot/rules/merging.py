"""Whether the bot is to merge a PR, by which method, and what makes it hold back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bot.base.hashing import short_hash
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.model.protection import Method
from bot.model.pull import Event, Pull, is_app
from bot.rules import calendar, protection
from bot.rules.approval import Verdict
from bot.rules.directives import Directives, MergeOrder
from bot.rules.holds import closed_to
from bot.rules.scene import Scene

_QUEUE_FAILURES = ("fail", "time", "conflict")  # GitHub does not document its reasons' spelling

# Why the bot leaves a PR alone that a person could merge.
Restraint = Literal[
    "unwanted", "adapted", "closed", "never-open", "fix-unmerged", "dormant", "unvouched",
    "unchecked",
]  # fmt: skip
FixStanding = Literal["merged", "unmerged", "unwanted"]  # the last: cancelled there, or landed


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
    scene: Scene,
    carrier: Carrier,
    directives: Directives,
    verdict: Verdict | None,
    fix: FixStanding,
) -> Intent:
    """For an open PR."""
    pull, given = carrier.pull, directives.merge
    order = given if given and _stands(scene, carrier, given.order.event, given.order.at) else None
    method = None if scene.is_on_mainline(pull) else scene.config.auto_merge or None
    if order:
        method = order.method or method or (*usable_methods(scene, pull, scene.me), "squash")[0]
    if not carrier.is_backport or not method:
        restraint = _restraint(scene, carrier, directives, fix)
        return Intent(lapsed=None if order else given, restraint=restraint)
    circumstances = (
        pull.head, scene.branches.get(pull.base), pull.approving_reviewers,
        sorted(map(repr, pull.checks)), pull.base,
        scene.protection(pull.base), scene.repo.methods, method, order and order.order.key,
    )  # fmt: skip
    return Intent(
        method,
        order,
        None if order else given,
        _restraint(scene, carrier, directives, fix)
        or (None if order else _doubt(scene, carrier, verdict, fix)),
        short_hash(repr(circumstances)),
    )


def obstacles(scene: Scene, carrier: Carrier, intended: Intent) -> Iterator[Obstacle]:
    pull, refusal = carrier.pull, carrier.refusal
    if pull.queued:
        return
    if not protection.has_queue(scene, pull):
        yield from _method(scene, pull, intended)
    if refusal and refusal.basis == intended.basis and scene.now <= (refusal.until or scene.now):
        yield Obstacle(Kind.REFUSED, {"reason": refusal.reason})
    removal = last_ejection(scene, pull)
    asked_again = removal and intended.order and intended.order.order.at > removal.at
    # A person's own removal matters only where the bot would otherwise undo it.
    matters = removal and (_failed_in_queue(removal) or intended.method) and not asked_again
    if removal and matters and _stands(scene, carrier, removal, removal.at):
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
        by_another = not scene.is_me(event.actor) and event.text.casefold() != "merged"
        if by_another or _failed_in_queue(event):
            return event
    return None


def needs_pushes(scene: Scene, carrier: Carrier, directives: Directives) -> bool:
    """Whether only GitHub's dates of pushes can tell if an order or an ejection still stands."""
    dated = [(e, e.at) for e in filter(None, [last_ejection(scene, carrier.pull)])]
    dated += [(given.order.event, given.order.at) for given in filter(None, [directives.merge])]
    return not all(carrier.head_was_seen_before(event, at) for event, at in dated)


def _failed_in_queue(removal: Event) -> bool:
    return any(word in removal.text.casefold() for word in _QUEUE_FAILURES)


def _stands(scene: Scene, carrier: Carrier, event: Event, at: datetime) -> bool:
    """Nothing was pushed since, apart from the bot's own merges from the base."""
    pull, pushes = carrier.pull, carrier.pushes
    if carrier.head_was_seen_before(event, at):
        return True
    retargeted = any(change.at >= at for change in pull.events("retargeted"))
    if retargeted or pushes is None or (pushes and pushes[0].after != pull.head):
        return False
    since = (p for p in pushes if p.at > at or (p.at == at and p.before.strip("0")))
    return all(scene.is_me(push.by) and push.kind == "push" and carrier.untouched for push in since)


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
    scene: Scene, carrier: Carrier, directives: Directives, fix: FixStanding
) -> Restraint | None:
    """What holds even against an order."""
    if fix == "unwanted":
        return "unwanted"
    if _was_adapted(carrier) and all(map(is_app, carrier.pull.approving_reviewers)):
        return "adapted"
    # Staging is cut at code complete, but a shipping branch gets tagged as it stands.
    closed = closed_to(scene, carrier, directives)
    if closed and carrier.pull.base == carrier.line.branch and not closed.is_out(scene.now):
        coming = calendar.next_open(scene.releases(carrier.line), scene.now)
        return "never-open" if coming and not closed.is_out(coming.code_complete) else "closed"
    return None


def _doubt(
    scene: Scene, carrier: Carrier, verdict: Verdict | None, fix: FixStanding
) -> Restraint | None:
    """What a writer's order settles."""
    pull, record = carrier.pull, verdict.record if verdict else None
    if fix == "unmerged":
        return "fix-unmerged"
    if pull.updated_at < scene.quiet_before:
        return "dormant"
    # A label that the first import found may be older than the head.
    if pull.head_reviewed or (record and record.state == "valid" and record.basis != "import"):
        return None
    if not carrier.untouched:
        return "unvouched"
    is_early = protection.head_is_new(scene, carrier) and not protection.other_checks(scene, pull)
    return "unchecked" if is_early else None


def _was_adapted(carrier: Carrier) -> bool:
    """The bot opens drafts for no other reason."""
    changes = [event.kind for event in carrier.pull.events("ready", "drafted")]
    return carrier.by_bot and (changes[0] == "ready" if changes else carrier.pull.draft)
