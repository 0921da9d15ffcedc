"""Evidence for approvals: who may give them, what was recorded, and when the head arrived."""

from bot.git import compare
from bot.git.mirror import Mirror
from bot.git.process import GitError
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case, Record, Rights, Sighting, Thread
from bot.model.change import Difference, Span
from bot.model.pull import GHOST, Pull, Push, same_name
from bot.rules import approval, records
from bot.rules.commands import Verb
from bot.rules.directives import Directives
from bot.rules.orders import orders_on
from bot.rules.reading import needing_rights
from bot.rules.scene import Scene

MAX_HEADS = 20  # earlier heads searched for a record, when the database has none


def look_up_rights(sources: Sources, scene: Scene, thread: Thread) -> None:
    """A failed lookup raises, so that it is never mistaken for a refusal."""
    for order in needing_rights(scene, thread):
        if order.event.id not in thread.rights:
            thread.rights[order.event.id] = rights_of(sources, scene, order.by)


def rights_of(sources: Sources, scene: Scene, login: str) -> Rights:
    if login not in sources.rights:
        role = "none" if login == GHOST else sources.github.role(login)
        named = scene.config.approvers
        approver = any(same_name(name, login) for name in named) or any(
            sources.github.in_team(team, login) for team in named if "/" in team and login != GHOST
        )
        sources.rights[login] = Rights(
            writer=role in ("write", "maintain", "admin"),
            approver=approver if named else role in ("maintain", "admin"),
            strict=True,
        )
    return sources.rights[login]


def recall(sources: Sources, scene: Scene, case: Case, carrier: Carrier) -> None:
    """Finds the PR's record, and notes the first sight of its head."""
    pull, tracked = carrier.pull, sources.tracked[carrier.pull.number]
    found = [tracked.record, *records.published(scene, pull.checks, pull.number, pull.head)]
    seen, base = tracked.sighting, approval.base_id(pull)
    if (
        scene.config.approval
        and sources.state.imported
        and _may_lack_record(scene, case, carrier, tracked.record, seen)
    ):
        found += _recorded_earlier(sources, scene, carrier)
    if not seen or (seen.head, seen.base, seen.fixes) != (pull.head, base, carrier.sources):
        earlier = (event.id for thread in case.threads for event in thread.events)
        imported = not seen and not sources.state.imported and not carrier.said
        at = scene.now.replace(microsecond=0)
        tracked.sighting = Sighting(
            pull.head, base, at, frozenset(earlier), imported, carrier.sources
        )
    tracked.record = approval.latest(found, pull.head)
    carrier.record, carrier.sighting = tracked.record, tracked.sighting


def gather_proof(sources: Sources, scene: Scene, carrier: Carrier, directives: Directives) -> None:
    pull, record = carrier.pull, carrier.record
    if not carrier.inspection:
        return
    approved = record.head if record and record.state in ("valid", "pushed") else None
    if directives.decision and approval.needs_proof(carrier, directives):
        carrier.pushes = pushes_to(sources, pull)
        approved = approval.head_when_given(carrier, directives.decision)
    if approved and approved != pull.head:
        span = Span(carrier.inspection.base, pull.head)
        carrier.drift = sources.git(_drift)(scene.branches[pull.base], approved, span)


def _drift(mirror: Mirror, tip: str, approved: str, span: Span) -> tuple[Difference, ...] | None:
    mirror.fetch([span.head, tip])
    try:
        mirror.fetch([approved])
    except GitError:
        return None  # GitHub may have collected a commit that was pushed over
    return compare.differences(mirror, compare.span_of(mirror, approved, tip), span)


def _may_lack_record(
    scene: Scene, case: Case, carrier: Carrier, known: Record | None, seen: Sighting | None
) -> bool:
    """After the database was lost, or for a closed PR, which comes without its statuses."""
    pull = carrier.pull
    if seen and pull.state != "closed":
        return False
    verbs = (Verb.REJECT,) if seen else (Verb.APPROVE, Verb.REJECT)
    orders = (order for thread in case.threads for order in orders_on(scene, thread))
    return any(
        order.command.verb in verbs and order.at >= (known.at if known else pull.created_at)
        for order in orders
        if not (known and known.act == order.key)
    )


def _recorded_earlier(sources: Sources, scene: Scene, carrier: Carrier) -> list[Record]:
    pull = carrier.pull
    pushes = (pushes_to(sources, pull) or ()) if pull.state != "merged" else ()
    heads = dict.fromkeys([pull.head, *(c for push in pushes for c in (push.after, push.before))])
    return [
        record
        for head in [head for head in heads if head.strip("0")][:MAX_HEADS]
        for record in records.published(scene, sources.github.statuses(head), pull.number, head)
    ]


def pushes_to(sources: Sources, pull: Pull) -> tuple[Push, ...] | None:
    if not pull.head_repo:
        return None
    pushes = sources.github.pushes(pull.head_repo, pull.head_branch, pull.created_at)
    # An empty answer about a fork may only mean that the bot cannot see it.
    return tuple(pushes) if pushes or pull.head_repo == sources.state.info.name else None
