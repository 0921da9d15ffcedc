"""The timeline of a backport, as far as GitHub shows it now. The store keeps what it has seen."""

from collections.abc import Iterator

from bot.model.backport import Moment
from bot.model.case import Carrier, Thread
from bot.model.landing import Landing
from bot.model.markers import Ledger
from bot.rules.approval import Verdict
from bot.rules.directives import Directives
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
    for order in directives.obeyed:
        if kind := _PAST.get(order.command.verb):
            yield Moment(pull.number, line, kind, order.at, order.by, order.command.argument)
    record = verdict.record if verdict else carrier.record
    if record and record.state not in ("unproven", "rejected"):
        detail = "" if record.basis == "approver" else record.basis
        yield Moment(pull.number, line, "approved", record.at, record.by, detail)
    for key, at in carrier.said.items():
        if key.startswith("withdrawn:"):
            yield Moment(pull.number, line, "withdrawn", at, detail=key.split(":")[1])
    for event in pull.events("closed", "reopened"):
        if event.at != pull.merged_at:
            yield Moment(pull.number, line, event.kind, event.at, event.actor)
    if pull.merged_at:
        yield Moment(pull.number, line, "merged", pull.merged_at, pull.merged_by or "")
    for landing in carrier.landings.values():
        yield from of_landing(pull.number, line, landing)


def of_landing(number: int, line: str, landing: Landing) -> Iterator[Moment]:
    if not (landing.pr or landing.inherited):
        yield Moment(number, line, "merged", landing.at, detail=landing.commit[:12])
    if landing.tag:
        at = max(landing.tag.at, landing.at)
        yield Moment(number, line, "shipped", at, detail=landing.tag.name)
    if landing.revert:
        yield Moment(number, line, "reverted", landing.revert.at, detail=landing.revert.commit[:12])
