"""Carries out `/backport`: each order becomes an entry in its fix's ledger."""

import re
from dataclasses import replace
from datetime import datetime

from bot.model.backport import Row
from bot.model.case import Carrier, Case, Fix, Thread
from bot.model.markers import EARLIER_CHANGE, Ledger, Request
from bot.model.pull import GHOST, Pull, is_app
from bot.rules.commands import words_of
from bot.rules.lines import is_supported, named
from bot.rules.orders import Order, Refusal, Reply, leading_lines, resolve, rights_for
from bot.rules.scene import Scene

MAX_TOGETHER = 20


def fixes_meant(case: Case, thread: Thread) -> list[Fix]:
    """A command on a backport PR applies to the fixes that it is for."""
    if isinstance(thread, Fix):
        return [thread]
    if not isinstance(thread, Carrier):
        raise Refusal("not-a-fix", base=thread.pull.base)
    numbers = thread.subjects or (thread.pull.number,)
    if not case.fixes.keys() >= set(numbers):
        raise Refusal("no-source")
    return [case.fixes[number] for number in numbers]


def obey(
    scene: Scene, case: Case, thread: Thread, order: Order, fix: Fix, ledger: dict[str, Request]
) -> tuple[dict[str, Request], list[Reply]]:
    """The requests that an order adds or replaces, and what to say about the parts left out."""
    if not rights_for(order, thread).writer:
        raise Refusal("not-a-writer")
    act = _cancel if order.command.verb == "cancel" else _ask
    requests, refusals = act(scene, case, thread, order, fix, ledger)
    current = {
        branch: request
        for branch, request in requests.items()
        if branch not in ledger or ledger[branch].at <= request.at
    }
    return current, [Reply(order, r.reason, r.values, final=not requests) for r in refusals]


def _ask(
    scene: Scene, case: Case, thread: Thread, order: Order, fix: Fix, ledger: dict[str, Request]
) -> tuple[dict[str, Request], list[Refusal]]:
    targets, together, insist = _read_request(scene, order.command.argument)
    # A script may close it first, and push it a moment later.
    if fix.pull.state == "closed" and order.at >= (fix.pull.closed_at or order.at):
        raise Refusal("fix-closed", fix=fix.pull.number)
    requests, refusals = {}, []
    for word in targets:
        try:
            lines = resolve(scene, word, scene.targets)
            if not lines:
                raise Refusal("no-supported-line")
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        for line in lines:
            carriers = case.carriers_of(fix.pull.number, line)
            if fix.pull.base in line.branches:
                if word.casefold() != "all":
                    refusals.append(Refusal("began-there", fix=fix.pull.number, line=line))
            elif not is_supported(line, scene.now):
                refusals.append(Refusal("unsupported", line=line))
            elif not _answered_before_import(scene, order, fix, carriers):
                staged = bool(line.staging) and word.casefold().endswith(line.branch.casefold())
                new = Request(
                    order.key, order.by, order.at, by_label=order.by_label,
                    redirected=staged, insist=insist, together=together,
                )  # fmt: skip
                origin = ledger.get(thread.line.branch) if isinstance(thread, Carrier) else None
                requests[line.branch] = _renewed(
                    new, fix, carriers, ledger.get(line.branch), origin
                )
    return requests, refusals


def _renewed(
    new: Request, fix: Fix, carriers: list[Carrier], old: Request | None, origin: Request | None
) -> Request:
    """Asking again keeps `with` and `anyway`, and asking on a PR passes its `with` on."""
    old, origin = (
        request if request and not request.cancelled else None for request in (old, origin)
    )
    # An order is read again if its record is lost, and must leave alone the PR that it led to.
    earlier = [carrier for carrier in carriers if carrier.pull.created_at <= new.at]
    corrects = old is not None and new.together not in ((), old.together)
    replaces = (c.pull.number for c in earlier if _is_replaced(c, fix.pull.number, new))
    return replace(
        new,
        insist=new.insist or bool(old and old.insist),
        together=new.together or next((r.together for r in (old, origin) if r), ()),
        refresh=any(
            carrier.pull.state == "open" and fix.pull.number in carrier.subjects
            for carrier in (carriers if corrects else earlier)
        ),
        replaces=tuple(sorted({*replaces, *(old.replaces if old else ())})),
    )


def _cancel(
    scene: Scene, case: Case, thread: Thread, order: Order, fix: Fix, ledger: dict[str, Request]
) -> tuple[dict[str, Request], list[Refusal]]:
    among = scene.targets_for(fix.pull)
    lines, reason = leading_lines(scene, thread, order.command.argument, among)
    if not lines and isinstance(thread, Carrier):
        # On a line's own fix, the only thing that can await an answer unasked is that gap.
        is_gap = not thread.sources and not set(ledger) - {scene.mainline.branch}
        lines = [scene.mainline] if is_gap else [thread.line]
    lines = [line for line in lines if fix.pull.base not in line.branches]
    if not lines:
        raise Refusal("no-target")
    requests, refusals = {}, []
    for line in lines:
        old, own = ledger.get(line.branch), case.own_carrier(fix.pull.number, line)
        replaced = old.replaces if old else ()
        carriers = case.carriers_of(fix.pull.number, line)
        ended = {*replaced, *(c.pull.number for c in carriers if c.ended_at(fix.pull.number))}
        live = [carrier for carrier in carriers if carrier.pull.number not in ended]
        others = (carrier for carrier in live if carrier is not own)
        other = min(others, key=lambda carrier: carrier.pull.state != "merged", default=None)
        if order.by_label:
            # Removing the label takes back only what the label asked for, and closes nothing.
            if live or not (old and old.by_label):
                continue
        elif other and other.pull.state == "merged" and not own:
            refusals.append(Refusal("already-merged", pr=other.pull.number))
            continue
        elif other and other.pull.state == "open":
            refusals.append(Refusal("not-mine-to-close", pr=other.pull.number))
        requests[line.branch] = Request(
            order.key, order.by, order.at, cancelled=True, reason=reason[:200], replaces=replaced
        )
    return requests, refusals


def asker(fix: Pull, request: Request) -> str:
    """Who answers for a request. If their account is deleted, it falls to the fix's people."""
    automatic = request.rule or is_app(request.by)
    people = (fix.author if automatic else request.by, fix.author, fix.merged_by)
    return next((who for who in people if who and who != GHOST), GHOST)


def owner(scene: Scene, carrier: Pull, asked: list[Request], fixes: list[Pull]) -> str:
    """The assignee, else the author. For a PR that an App opened, that is whoever asked."""
    candidates = (
        *(*carrier.assignees, carrier.author, *(r.by for r in asked if not r.rule)),
        *(who for fix in fixes for who in (fix.author, fix.merged_by) if who),
    )
    people = (who for who in candidates if not (who == GHOST or scene.is_me(who) or is_app(who)))
    return next(people, carrier.author)


def orphaned(ledger: Ledger, order: Order) -> Ledger:
    """The ledger has the login as it was, and anybody may register that name again."""
    own = {line: r for line, r in ledger.requests.items() if r.key == order.key}
    orphans = {line: replace(request, by=GHOST) for line, request in own.items()}
    return replace(ledger, requests=ledger.requests | orphans)


def settled(request: Request, row: Row, refreshed: bool, told: bool) -> Request:
    """`met` keeps a later revert from bringing the request back to life."""
    unclaimed = row.holds and (row.pr is None or row.pr in request.replaces)
    return replace(
        request,
        refresh=request.refresh and not refreshed,
        told=request.told or told,
        met=request.met or (unclaimed and not row.changes_nothing),
    )


def _read_request(scene: Scene, argument: str) -> tuple[list[str], tuple[str, ...], bool]:
    """`8.0 9.0 with 1a2b3c4 #12 anyway`: targets, what to carry along, and whether to insist."""
    words = words_of(argument)
    folded = [word.casefold() for word in words]
    insist = "anyway" in folded
    split = folded.index("with") if "with" in folded else len(words)
    targets = [word for word in words[:split] if word.casefold() != "anyway"]
    together = tuple(word for word in folded[split + 1 :] if word != "anyway")
    if not targets:
        raise Refusal("no-target")
    # Guessing past "all except 6.0" or "8.0 not 9.0" would open the very PR that was ruled out.
    for word in targets if len(targets) > 1 else ():
        if not (
            re.search(r"[\d/]", word) or word.casefold() == "all" or named(word, scene.targets)
        ):
            raise Refusal("stray-word", word=word)
    valid = all(re.fullmatch(EARLIER_CHANGE, word) for word in together)
    if not valid or len(together) > MAX_TOGETHER or (split < len(words) and not together):
        raise Refusal("bad-with", limit=MAX_TOGETHER)
    return list(dict.fromkeys(targets)), together, insist


def _is_replaced(carrier: Carrier, fix: int, request: Request) -> bool:
    """A merged PR gives way once it has been reverted, or if the asker doubts what it claims."""
    doubted = carrier.pull.state == "merged" and request.insist
    return doubted or _ended_by(carrier, fix, request.at)


def _ended_by(carrier: Carrier, fix: int, at: datetime) -> bool:
    ended = carrier.ended_at(fix)
    return ended is not None and ended <= at


def _answered_before_import(scene: Scene, order: Order, fix: Fix, carriers: list[Carrier]) -> bool:
    """Another tool, or a person, dealt with it before the bot arrived."""
    return order.at <= scene.since and any(
        not (carrier.by_bot or _ended_by(carrier, fix.pull.number, order.at))
        for carrier in carriers
    )
