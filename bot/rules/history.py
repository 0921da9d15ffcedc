"""The timeline of a backport, as far as GitHub shows it now. The store keeps what it has seen."""

from collections.abc import Iterator

from bot.model.backport import Moment
from bot.model.case import Carrier, Fix, Thread
from bot.model.landing import Landing
from bot.model.markers import Ledger
from bot.model.pull import same_name
from bot.rules.approval import Verdict
from bot.rules.commands import Verb
from bot.rules.directives import Directives
from bot.rules.scene import Scene
from bot.rules.schedule import Placement

_PAST = {
    "consider": "submitted",
    "reject": "rejected",
    "more-info": "questioned",
    "waive": "waived",
    "sign-off": "signed-off",
    "exception": "excepted",
    "defer": "deferred",
}


def of_requests(number: int, ledger: Ledger) -> Iterator[Moment]:
    for line, request in ledger.requests.items():
        kind = "cancelled" if request.cancelled else "asked"
        yield Moment(number, line, kind, request.at, request.by, request.reason or request.rule)


def of_source(scene: Scene, fix: Fix) -> Iterator[Moment]:
    """A fix that began on a line has a landing there, which tells its revert."""
    pull = fix.pull
    if fix.reverted_by and fix.reverted_at and scene.is_on_mainline(pull):
        yield Moment(
            pull.number, pull.base, "fix-reverted", fix.reverted_at, "", fix.reverted_by[:12]
        )


def of_deadlines(thread: Thread, line: str, placement: Placement) -> Iterator[Moment]:
    number = thread.pull.number
    for key, at in thread.said.items():
        if key.startswith(f"reminder:{line}:"):
            yield Moment(number, line, "reminded", at, detail=key.split(":")[2])
    for release in placement.missed:
        yield Moment(number, line, "missed", release.code_complete, detail=release.id)


def of_carrier(
    carrier: Carrier, directives: Directives, verdict: Verdict | None
) -> Iterator[Moment]:
    pull, line = carrier.pull, carrier.line.branch
    yield Moment(pull.number, line, "opened", pull.created_at, pull.author)
    record = verdict.record if verdict else carrier.record
    record = record if record and record.state not in ("unproven", "rejected") else None
    for order in directives.obeyed:
        if record and record.act == order.key:
            continue  # the record tells it, with its basis
        if kind := _PAST.get(order.command.verb):
            yield Moment(pull.number, line, kind, order.at, order.by, order.command.argument)
        elif pull.was_open(order.at) and order.command.verb is Verb.APPROVE:
            yield Moment(pull.number, line, "approved", order.at, order.by)
        elif order.command.verb is Verb.UNLABEL and order.command.argument == Verb.APPROVE:
            yield Moment(pull.number, line, "withdrawn", order.at, order.by)
    if record:
        detail = "" if record.basis == "approver" else record.basis
        yield Moment(pull.number, line, "approved", record.at, record.by, detail)
    for key, at in carrier.said.items():
        if key.startswith("withdrawn:"):
            yield Moment(pull.number, line, "withdrawn", at, detail=key.split(":")[1])
        elif key.startswith("unproven:"):
            yield Moment(pull.number, line, "uncounted", at)
    for event in pull.events("closed", "reopened"):
        if event.at != pull.merged_at:
            yield Moment(pull.number, line, event.kind, event.at, event.actor)
    if pull.merged_at:
        yield Moment(pull.number, line, "merged", pull.merged_at, pull.merged_by or "")
    for fix, landing in carrier.landings.items():  # one of them may be reverted without the others
        yield from of_landing(fix, line, landing)


def of_labels(scene: Scene, carrier: Carrier) -> Iterator[Moment]:
    """Nobody's rights are looked up for the labels of a PR that has ended, so they stay labels."""
    pull, decisions = carrier.pull, scene.config.labels.decisions.values()
    for event in pull.events("labeled", "unlabeled") if pull.state != "open" else ():
        if not scene.is_me(event.actor) and any(same_name(event.text, name) for name in decisions):
            line = carrier.line.branch
            yield Moment(pull.number, line, event.kind, event.at, event.actor, event.text)


def of_landing(number: int, line: str, landing: Landing) -> Iterator[Moment]:
    revert = landing.revert
    if not (landing.pr or landing.inherited):
        yield Moment(number, line, "merged", landing.at, detail=landing.commit[:12])
    if landing.tag:
        yield Moment(number, line, "shipped", landing.tag.at, detail=landing.tag.name)
    if revert and revert.is_commit:
        yield Moment(number, line, "reverted", revert.at, detail=revert.commit[:12])
