"""Goes through a case's orders, oldest first, and finds what now stands."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import assert_never

from bot.model.case import Carrier, Case, Thread
from bot.model.markers import Ledger
from bot.model.pull import GHOST, same_name
from bot.rules import aims, arguments, corrections, directives, remarks, requests
from bot.rules.commands import DECISIONS, SERVICING_VERBS, Verb
from bot.rules.directives import Directive, Directives
from bot.rules.orders import Order, Refusal, Reply, in_order, orders_on, rights_for, vet
from bot.rules.remarks import Remarks
from bot.rules.scene import Scene

# Anybody can comment, and each reply spends some of the 500 creations that GitHub allows an hour.
MAX_HOURLY = 20


@dataclass
class Reading:
    ledgers: dict[int, Ledger]
    remarks: dict[int, Remarks]
    directives: dict[int, Directives] = field(default_factory=lambda: defaultdict(Directives))
    replies: list[Reply] = field(default_factory=list)
    fresh: dict[int, list[Order]] = field(default_factory=lambda: defaultdict(list))  # by ledger
    aimed: list[Order] = field(default_factory=list)  # given here, at PRs that they name
    obeyed: list[Order] = field(default_factory=list)  # of those that were relayed here

    def handle(self, number: int, order: Order) -> None:
        ledger = self.ledgers[number]
        if order.host and order.host not in ledger.hosts and order.command.family == "servicing":
            ledger = replace(ledger, hosts=(*ledger.hosts, order.host))
        if order.key not in ledger.handled:
            ledger = replace(ledger, handled=ledger.handled | {order.key: order.at})
            self.fresh[number] += [] if order.host else [order]
        self.ledgers[number] = ledger


def needing_rights(scene: Scene, thread: Thread) -> list[Order]:
    """The orders whose outcome depends on who gave them."""
    return [
        order
        for order in orders_on(scene, thread)
        if order.command.verb not in (Verb.HELP, Verb.STATUS, Verb.MISSPELT, Verb.UNLABEL)
        and not (order.by_labeler or _is_history(thread, order))
    ]


def read(scene: Scene, case: Case) -> Reading:
    reading = Reading(
        {thread.pull.number: thread.ledger for thread in case.threads},
        {thread.pull.number: remarks.described(scene, thread) for thread in case.threads},
    )
    handled = {key for thread in case.threads for key in thread.ledger.handled}
    for order, thread in in_order(scene, case.threads):
        try:
            if order.host:
                _check_aim(thread, order)
                _obey(scene, case, thread, order, reading)
                reading.obeyed.append(order)
            elif order.command.aim:
                reading.aimed.append(order)
                _check_sent(thread, order)
            elif not (_is_history(thread, order) or _is_old_correction(scene, order)):
                _obey(scene, case, thread, order, reading)
        except Refusal as refusal:
            if order.host:  # its host knows whether that is news
                reading.replies.append(Reply(order, refusal.reason, refusal.values))
                continue
            # An order that was accepted once is spoken of again only if somebody tampered with it.
            news = not (order.accepted or order.key in handled) or refusal.reason == "edited"
            if news and (reply := _reply(scene, thread, order, refusal)):
                reading.replies.append(reply)
    return reading


def _check_sent(host: Thread, order: Order) -> None:
    """What the place where it was given can tell of an order that names a PR."""
    if order.command.verb is not Verb.STATUS:
        vet(order)
    if host.meant_by(order.event, order.key) == ():
        raise Refusal("no-such-pr")


def _check_aim(thread: Thread, order: Order) -> None:
    """What the PR that it names can."""
    pull, aim, verb = thread.pull, order.command.aim, order.command.verb
    assert aim
    if verb is Verb.STATUS:
        return
    if order.at < pull.created_at:
        raise Refusal("no-such-pr")
    decides = verb in (*DECISIONS, Verb.DEFER) and isinstance(thread, Carrier)
    if decides and not pull.was_open(order.at):
        raise Refusal("ended")
    # Writers can edit a ledger, so only a record vouches for an approval that could still count.
    record = thread.record if isinstance(thread, Carrier) else None
    is_spent = verb is not Verb.APPROVE or (record and order.at < record.at)
    checked = (record and record.act == order.key) or (order.accepted and is_spent)
    if aim.number and not (checked or pull.head.startswith(aim.commit)):
        raise Refusal("moved", head=pull.head)


def _obey(scene: Scene, case: Case, thread: Thread, order: Order, reading: Reading) -> None:
    verb = order.command.verb
    if thread.pull.is_issue and verb not in (Verb.HELP, Verb.MISSPELT, Verb.UNKNOWN):
        vet(order)
        # The fixes that close an issue read its reporter's word there themselves.
        if same_name(order.by, thread.pull.author) and thread.meant_by(order.event, order.key):
            return
        raise Refusal("on-an-issue", may_name=verb in aims.ON_ISSUES)
    match verb:
        case Verb.HELP | Verb.MISSPELT:
            raise Refusal(verb.value)
        case Verb.STATUS:
            arguments.check_status(scene, order)
            raise Refusal(verb.value)
        case Verb.UNKNOWN:
            raise Refusal("unknown-command", choices=SERVICING_VERBS)
        case Verb.TO | Verb.CANCEL | Verb.TOO_MUCH:
            _request(scene, case, thread, order, reading)
        case Verb.CARRIES:  # the PR was linked by it already
            corrections.fixes_named(scene, thread, order)
            reading.handle(order.number, order)
        case Verb.BLOCKER | Verb.FOLLOW_UP | Verb.NEEDS | Verb.VERIFIED:
            vet(order)
            so_far = reading.remarks[order.number]
            reading.remarks[order.number] = remarks.obey(scene, case, thread, verb, order, so_far)
            reading.handle(order.number, order)
        case (
            Verb.CONSIDER | Verb.APPROVE | Verb.REJECT | Verb.MORE_INFO | Verb.UNLABEL
            | Verb.WAIVE | Verb.SIGN_OFF | Verb.REUSE | Verb.EXCEPTION | Verb.DEFER | Verb.MERGE
        ):  # fmt: skip
            _direct(scene, case, thread, verb, order, reading)
        case _:
            assert_never(verb)


def _request(scene: Scene, case: Case, thread: Thread, order: Order, reading: Reading) -> None:
    for fix in requests.fixes_meant(case, thread):
        number = fix.pull.number
        ledger = reading.ledgers[number]
        if order.key in ledger.handled:
            if order.by == GHOST:
                reading.ledgers[number] = requests.orphaned(ledger, order)
            continue
        vet(order)
        if rights_for(order, thread).writer:
            arguments.check_request(scene, thread, order)
        changed, replies = requests.obey(scene, case, thread, order, fix, ledger.requests)
        reading.replies += [reply for reply in replies if reply not in reading.replies]
        if order.is_described:  # any edit renews its date, so it overrules nothing
            changed = {line: new for line, new in changed.items() if line not in ledger.requests}
        if changed:
            reading.ledgers[number] = replace(ledger, requests=ledger.requests | changed)
            reading.handle(number, order)


def _direct(
    scene: Scene, case: Case, thread: Thread, verb: Directive, order: Order, reading: Reading
) -> None:
    vet(order)
    carriers, reason = directives.carriers_meant(scene, case, thread, order)
    # All of the PRs, or none: a refusal on one must not leave the order standing on another.
    reading.directives |= {
        carrier.pull.number: directives.obey(
            scene, thread, carrier, verb, order, reason, reading.directives[carrier.pull.number]
        )
        for carrier in carriers
    }
    if not order.by_label:
        reading.handle(thread.pull.number, order)


def _is_history(thread: Thread, order: Order) -> bool:
    """Labels on a PR that has ended decide nothing, so nobody's rights are looked up for them."""
    return order.by_label and order.command.family == "servicing" and thread.pull.state != "open"


def _is_old_correction(scene: Scene, order: Order) -> bool:
    """It links its PR, but is from before the first import and so gets no answer."""
    is_comment = order.event.kind == "comment"
    return is_comment and order.event.at < scene.quiet_before


def _reply(scene: Scene, thread: Thread, order: Order, refusal: Refusal) -> Reply | None:
    if order.by_label:
        standing = order.event.kind == "labeled" and thread.pull.has_label(order.event.text)
        if not standing or order.at < scene.quiet_before:
            return None
    elif order.pace > MAX_HOURLY and not rights_for(order, thread).writer:
        first = order.pace == MAX_HOURLY + 1
        return Reply(order, "too-often", {"limit": MAX_HOURLY}) if first else None
    has_ended = isinstance(thread, Carrier) and thread.pull.state != "open"
    ended_at = (thread.pull.merged_at or thread.pull.closed_at) if has_ended else None
    if refusal.reason == "not-an-approver" and ended_at and order.at <= ended_at:
        return None  # the PR's end has overtaken it, and its giver may have had the role then
    if order.by == GHOST:
        return Reply(order, "deleted-account")
    return Reply(order, refusal.reason, refusal.values)
