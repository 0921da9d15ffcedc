"""Carries out `/servicing` and the approval labels. Read afresh from the timeline on each pass,
because these orders carry an approver's authority, which a marker cannot hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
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

    @property
    def hotfix(self) -> Release | None:
        return self.release if self.release.is_hotfix else None

    def is_pending(self, now: datetime) -> bool:
        """It names a hotfix that is not out yet."""
        return self.release.is_hotfix and not self.release.is_out(now)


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

    def pinned(self, pin: Pin) -> "Directives":
        """Waiving one deferral does not waive the next."""
        waivers = dict(self.waivers)
        waivers.pop(Kind.DEFERRED, None)
        return replace(self, pin=pin, waivers=waivers)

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
    remark = _for_release(scene, scene.lines, order, reason)[1]
    if verb is Verb.APPROVE:
        arguments.check_courtesy(scene, thread, order, remark)
    elif verb in (*DECISIONS, Verb.REUSE):
        arguments.check_reason(scene, thread, order, reason)
    if isinstance(thread, Carrier) and all(line == thread.line for line in lines):
        return [thread], reason
    if not lines:
        raise Refusal("name-the-lines" if verb in DECISIONS else "on-the-backport")
    every = argument.split()[0].casefold() == "all"
    if isinstance(thread, Carrier) and order.host:
        raise Refusal("other-line", line=thread.line)
    # "reject 9.0 is enough" or "approve all good" may be a sentence, and no list of lines.
    if remark and (isinstance(thread, Carrier) or (every and verb is Verb.APPROVE)):
        raise Refusal("which-lines")
    fixes = (isinstance(thread, Carrier) and thread.subjects) or (thread.pull.number,)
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
            if order.command.argument != so_far.verb:
                return so_far
            result = replace(so_far, decision=None)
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
            result = so_far.pinned(pin)
        case _:
            assert_never(verb)
    return replace(result, obeyed=(*so_far.obeyed, order))


def _decide(
    scene: Scene, carrier: Carrier, order: Order, reason: str, rights: Rights, so_far: Directives
) -> Directives:
    """The latest decision stands, except that `consider` never undoes an approval."""
    verb = order.command.verb
    if not scene.needs_approval(carrier.pull):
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
    names_release = _for_release(scene, scene.lines, order, reason)[0] is not None
    may_tell = verb is Verb.APPROVE and rights.writer and not (contested or names_release)
    tell = may_tell and paths.covers(scene.config.tell_mode_paths, changed)
    # A recorded decision was checked when it was given, and outlasts the approver's tenure.
    if not (rights.approver or tell or is_recorded(carrier, order)):
        if names_release and order.accepted and not so_far.pin:  # it stays held, as if deferred
            return _approve_for(scene, carrier, order, reason, so_far)
        raise Refusal("not-an-approver")
    if verb is Verb.REJECT and not reason and not order.by_label:
        raise Refusal("needs-a-reason", usage="/servicing reject REASON")
    if names_release:
        so_far = _approve_for(scene, carrier, order, reason, so_far)
    return replace(so_far, decision=order, reason=reason, tell_mode=not rights.approver)


def _approve_for(
    scene: Scene, carrier: Carrier, order: Order, reason: str, so_far: Directives
) -> Directives:
    """A later release holds the PR as a deferral does. A closed one or a hotfix is refused."""
    known = scene.releases(carrier.line, order.at)
    coming = [r for r in known if order.at <= r.code_complete and not r.is_hotfix]
    release, _ = _for_release(scene, [carrier.line], order, reason)
    if release and release in coming:
        return so_far.pinned(Pin(order, release))
    if not is_recorded(carrier, order):  # which outlasts a change of the calendar
        raise Refusal("unknown-release", choices=coming[:4])
    return so_far


def _for_release(
    scene: Scene, lines: Iterable[Line], order: Order, text: str
) -> tuple[Release | None, str]:
    """The release in `approve for 2027-03, thanks`, on any of these lines, and the rest."""
    name = re.sub(r"(?i)^(?:for|in) (?:the )?(?:release )?", "", text)
    for line in lines if order.command.verb is Verb.APPROVE and text else ():
        release, rest = _named(scene.releases(line, order.at), name, line)
        if release:
            return release, re.sub(r"(?i)^release\b\W*", "", rest)
    return None, text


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
    labels = {Kind.NO_MERGE: scene.config.labels.no_merge, Kind.LOCKED: scene.config.labels.locked}
    hold = carrier.pull.last_label_event(labels.get(WAIVABLE[kind], ""))
    if hold and hold.kind == "labeled" and hold.at > order.at:
        return so_far  # waiving one hold does not waive the next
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
    hotfixes = [release for release in known if release.is_hotfix and not release.is_out(order.at)]
    coming = [r for r in calendar.routine(known) if order.at <= r.code_complete]
    if order.command.verb is Verb.DEFER:
        if carrier.pull.merged_at and carrier.pull.merged_at <= order.at:
            raise Refusal("already-merged", pr=carrier.pull.number)
        # The order is read again on each pass, and must outlast an extra or a skipped release.
        monthly = [release for release in coming if not release.is_extra]
        later = coming[1:] + (hotfixes if order.accepted else [])
        chosen, reason = (
            _named(later, argument, carrier.line)
            if argument
            else (next(iter(monthly[1:]), None), "")
        )
        if not chosen:
            raise Refusal("unknown-release", choices=later[:4])
        return Pin(order, chosen, reason)
    closed = [r for r in calendar.routine(known) if r.code_complete < order.at]
    closed = [release for release in closed if not release.is_out(order.at)]
    chosen, reason = _named(known, re.sub(r"(?i)^for ", "", argument))
    if chosen and chosen not in (valid := closed + coming[:1] + hotfixes):
        raise Refusal("unknown-release", choices=valid)
    reason = reason if chosen else argument
    if not (reason or chosen in hotfixes):
        raise Refusal("needs-a-reason", usage="/servicing exception REASON")
    # A misspelt hotfix must not pass for the reason, and put the fix in the monthly release.
    ids = [release.id.casefold() for release in hotfixes]
    if not (chosen or order.accepted) and get_close_matches(reason.split()[0].casefold(), ids):
        raise Refusal("unknown-release", choices=closed + coming[:1] + hotfixes)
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
