"""Carries out `/servicing` and the approval labels. Read afresh from the timeline on each pass,
because these orders carry an approver's authority, which a marker cannot hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal, assert_never

from bot.config.releases import Release
from bot.config.schema import Line
from bot.config.values import read_month
from bot.model.blockers import WAIVABLE, Kind, Obstacle
from bot.model.case import Carrier, Case, Fix, Rights, Thread
from bot.model.protection import METHODS, Method
from bot.rules import arguments, calendar, paths
from bot.rules.commands import DECISIONS, Verb, words_of
from bot.rules.orders import Order, Refusal, leading_lines, rights_for
from bot.rules.scene import Scene

Directive = Literal[
    Verb.CONSIDER, Verb.APPROVE, Verb.REJECT, Verb.MORE_INFO, Verb.UNLABEL,
    Verb.WAIVE, Verb.SIGN_OFF, Verb.REUSE, Verb.EXCEPTION, Verb.DEFER, Verb.MERGE,
]  # fmt: skip
# An exception granted this close before a deadline is about that deadline, not the last one.
IN_ADVANCE = timedelta(days=3)
_PLAIN_WORDS = ("it", "this", "pr", "now", "please", "thanks", "by", "with")


@dataclass(frozen=True)
class Pin:
    """An approver's choice of release."""

    order: Order
    release: Release
    reason: str = ""

    @property
    def is_exception(self) -> bool:
        return self.order.command.verb is Verb.EXCEPTION


@dataclass(frozen=True)
class MergeOrder:
    order: Order
    method: Method | None = None


@dataclass(frozen=True)
class Directives:
    """What stands for one PR to a line, after all the orders so far."""

    decision: Order | None = None
    reason: str = ""
    tell_mode: bool = False
    waivers: dict[Kind, tuple[str, str]] = field(default_factory=dict)  # who and why
    sign_offs: dict[str, str] = field(default_factory=dict)  # path rule: who
    pin: Pin | None = None
    reuse: bool = False
    merge: MergeOrder | None = None  # the latest, though a push may have made it lapse
    obeyed: tuple[Order, ...] = ()

    @property
    def verb(self) -> Verb | None:
        return self.decision.command.verb if self.decision else None

    def unwaived(self, obstacles: Iterable[Obstacle]) -> list[Obstacle]:
        return [o for o in obstacles if o.enforced or o.kind not in self.waivers]


def carriers_meant(
    scene: Scene, case: Case, thread: Thread, order: Order
) -> tuple[list[Carrier], str]:
    """The PRs that an order is about, and the words that follow their lines."""
    try:
        return _named_carriers(scene, case, thread, order)
    except Refusal:
        # A recorded decision does not lapse because another line or PR has changed since.
        if carriers := [p for p in case.carriers.values() if is_recorded(p, order)]:
            return carriers, order.command.argument
        raise


def is_recorded(carrier: Carrier, order: Order) -> bool:
    return carrier.record is not None and carrier.record.act == order.key


def _named_carriers(
    scene: Scene, case: Case, thread: Thread, order: Order
) -> tuple[list[Carrier], str]:
    verb, argument = order.command.verb, order.command.argument
    if not isinstance(thread, Carrier | Fix):
        raise Refusal("not-a-fix", base=thread.pull.base)
    lines, reason = leading_lines(scene, thread, argument) if verb in DECISIONS else ([], argument)
    if verb is Verb.APPROVE:
        arguments.check_courtesy(scene, thread, order, reason)
    elif verb in (*DECISIONS, Verb.REUSE):
        arguments.check_reason(scene, thread, order, reason)
    if isinstance(thread, Carrier) and all(line == thread.line for line in lines):
        return [thread], reason
    if not lines:
        raise Refusal("name-the-lines" if verb in DECISIONS else "on-the-backport")
    every = argument.split()[0].casefold() == "all"
    # "reject 9.0 is enough" or "approve all good" may be a sentence, and no list of lines.
    if reason and (isinstance(thread, Carrier) or (every and verb is Verb.APPROVE)):
        raise Refusal("which-lines")
    fixes = thread.subjects if isinstance(thread, Carrier) else (thread.pull.number,)
    found: list[Carrier] = []
    for line in lines:
        carriers = {
            p.pull.number: p
            for fix in fixes
            for p in case.carriers_of(fix, line)
            if fix in p.subjects
        }
        standing = [carrier for carrier in carriers.values() if carrier.pull.was_open(order.at)]
        if len(standing) > 1:
            raise Refusal("several-backports", line=line, prs=[p.pull.number for p in standing])
        if not (standing or every):
            raise Refusal("no-open-backport", choices=[line])
        found += standing
    if not found:
        raise Refusal("no-open-backport", choices=[])
    return found, reason


def obey(
    scene: Scene, thread: Thread, carrier: Carrier, verb: Directive, order: Order, reason: str,
    so_far: Directives,
) -> Directives:  # fmt: skip
    rights = rights_for(order, thread)
    # Any writer can hold a PR with a label, so the ledger may vouch that a deferral was accepted.
    vouched = verb is Verb.DEFER and order.key in thread.ledger.handled
    if verb in (Verb.WAIVE, Verb.EXCEPTION, Verb.DEFER) and not (rights.approver or vouched):
        raise Refusal("not-an-approver")
    own_reuse = verb is Verb.REUSE and order.by == carrier.pull.author
    if verb in (Verb.SIGN_OFF, Verb.REUSE, Verb.MERGE) and not (rights.writer or own_reuse):
        raise Refusal("not-a-writer")
    match verb:
        case Verb.UNLABEL:
            undone = order.command.argument == so_far.verb
            return replace(so_far, decision=None) if undone else so_far
        case Verb.CONSIDER | Verb.APPROVE | Verb.REJECT | Verb.MORE_INFO:
            result = _decide(scene, carrier, order, reason, rights, so_far)
        case Verb.WAIVE:
            result = _waive(scene, carrier, order, so_far)
        case Verb.SIGN_OFF:
            result = _sign(scene, carrier, order, so_far)
        case Verb.REUSE:
            result = replace(so_far, reuse=order.key not in thread.ledger.handled)
        case Verb.MERGE:
            result = replace(so_far, merge=_merge(carrier, order))
        case Verb.EXCEPTION | Verb.DEFER:
            pin = _pin(scene, carrier, order)
            arguments.check_reason(scene, carrier, order, pin.reason)
            # Waiving one deferral does not waive the next.
            waivers = dict(so_far.waivers)
            waivers.pop(Kind.DEFERRED, None)
            result = replace(so_far, pin=pin, waivers=waivers)
        case _:
            assert_never(verb)
    return replace(result, obeyed=(*so_far.obeyed, order))


def _decide(
    scene: Scene, carrier: Carrier, order: Order, reason: str, rights: Rights, so_far: Directives
) -> Directives:
    """The latest decision stands, except that `consider` never undoes an approval."""
    verb = order.command.verb
    if not scene.config.approval:
        raise Refusal("no-approvals")
    if verb is Verb.CONSIDER:
        if not (
            rights.writer or rights.approver or order.by_label or order.by == carrier.pull.author
        ):
            raise Refusal("not-a-writer")
        if so_far.verb is Verb.APPROVE:
            return so_far
        return replace(so_far, decision=order, reason="")
    changed = carrier.inspection.diff.paths if carrier.inspection else ()
    contested = any(o.command.verb in (Verb.REJECT, Verb.MORE_INFO) for o in so_far.obeyed)
    may_tell = verb is Verb.APPROVE and rights.writer and not contested
    tell = may_tell and paths.covers(scene.config.tell_mode_paths, changed)
    # A recorded decision was checked when it was given, and outlasts the approver's tenure.
    if not (rights.approver or tell or is_recorded(carrier, order)):
        raise Refusal("not-an-approver")
    if verb is Verb.REJECT and not reason and not order.by_label:
        raise Refusal("needs-a-reason", usage="/servicing reject REASON")
    return replace(so_far, decision=order, reason=reason, tell_mode=not rights.approver)


def _waive(scene: Scene, carrier: Carrier, order: Order, so_far: Directives) -> Directives:
    kind, _, reason = order.command.argument.partition(" ")
    kind = kind.casefold().strip("`:,").replace("_", "-")
    if kind not in WAIVABLE:
        raise Refusal("unknown-blocker", word=kind, choices=list(WAIVABLE))
    if not reason:
        raise Refusal("needs-a-reason", usage=f"/servicing waive {kind} REASON")
    listed = re.match(r"\S+(?:,| and| &) ([\w-]+)", order.command.argument.casefold())
    if listed and listed[1] in WAIVABLE:
        arguments.refuse(order, listed[1])
    arguments.check_reason(scene, carrier, order, reason)
    return replace(so_far, waivers=so_far.waivers | {WAIVABLE[kind]: (order.by, reason)})


def _sign(scene: Scene, carrier: Carrier, order: Order, so_far: Directives) -> Directives:
    names = [rule.name for rule in scene.config.path_rules]
    said = order.command.argument.casefold().strip('`"')
    meant = [name for name in names if said.startswith(name.casefold())]
    name = max(meant or names, key=len, default="")
    rest = said[len(name) :] if meant else said
    misnamed = re.match(r"[\w-]", rest) if meant else words_of(said)
    if (not meant and len(names) != 1) or (misnamed and not order.accepted):
        raise Refusal("unknown-rule", choices=names)
    arguments.check_reason(scene, carrier, order, rest)
    return replace(so_far, sign_offs=so_far.sign_offs | {name: order.by})


def _merge(carrier: Carrier, order: Order) -> MergeOrder:
    """Any word but a method or a courtesy may be a condition, which the bot would not keep."""
    if not carrier.is_backport:
        raise Refusal("not-mine-to-merge")
    if not carrier.pull.was_open(order.at):
        raise Refusal("not-open")
    text = re.sub(r"\b(when|once|if) ready\b", "", order.command.argument.casefold())
    words = [word for word in re.findall(r"[^\s,.!`]+", text) if word not in _PLAIN_WORDS]
    method = next((m for m in METHODS if words and words[0].lstrip("-") == m), None)
    for word in words[bool(method) :]:
        raise Refusal("unclear", word=word)
    return MergeOrder(order, method)


def _pin(scene: Scene, carrier: Carrier, order: Order) -> Pin:
    known = scene.releases(carrier.line, order.at)
    if not known:
        raise Refusal("no-calendar")
    argument = order.command.argument.removeprefix("to ")
    coming = [release for release in known if order.at <= release.code_complete]
    if order.command.verb is Verb.DEFER:
        if carrier.pull.merged_at and carrier.pull.merged_at <= order.at:
            raise Refusal("already-merged", pr=carrier.pull.number)
        # The order is read again on each pass, and must outlast an extra or a skipped release.
        later, monthly = coming[1:], [release for release in coming if release.id == release.month]
        chosen, reason = (
            _named(later, argument, carrier.line)
            if argument
            else (next(iter(monthly[1:]), None), "")
        )
        if not chosen:
            raise Refusal("unknown-release", choices=later[:4])
        return Pin(order, chosen, reason)
    closed = [r for r in known if r.code_complete < order.at and not r.is_out(order.at)]
    chosen, reason = _named(known, argument)
    if chosen and chosen not in closed + coming[:1]:
        raise Refusal("unknown-release", choices=closed + coming[:1])
    if not reason:
        raise Refusal("needs-a-reason", usage="/servicing exception REASON")
    near = [r for r in coming[:1] if r.code_complete - order.at < IN_ADVANCE]
    last = calendar.last_closed(closed, order.at)
    options = [*filter(None, [last]), *near] or coming[:1]
    if not (chosen or options):
        raise Refusal("unknown-release", choices=[])
    return Pin(order, chosen or min(options, key=lambda r: abs(r.code_complete - order.at)), reason)


def _named(
    known: list[Release], argument: str, line: Line | None = None
) -> tuple[Release | None, str]:
    """The release that an argument starts with, such as `2024-03` or `March 2024`, and the rest.

    Given the line, a month that it skips stands for the next release.
    """
    words = argument.split()
    for length in (1, 2):
        name = " ".join(words[:length]).strip("`,.:")
        try:
            name = read_month(name)
        except ValueError:
            name = name.casefold()
        skipped = line and line.calendar and name in line.calendar.skip
        fitting = (r for r in known if r.id.casefold() == name or (skipped and r.month > name))
        if release := next(fitting, None):
            return release, " ".join(words[length:])
    return None, argument
