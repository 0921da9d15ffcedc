"""Gives a comment that names other PRs one answer, which says what happened to each."""

from collections import defaultdict
from dataclasses import dataclass

from bot.base.containment import contained
from bot.loop.facts import Facts
from bot.loop.plan import whereabouts
from bot.loop.plan.result import Plan, Voice
from bot.model.blockers import Kind
from bot.model.case import Case, Thread
from bot.model.pull import Event
from bot.rules.commands import Verb
from bot.rules.orders import Order, Reply
from bot.rules.reading import Reading


@dataclass(frozen=True)
class Answers:
    """The PRs that one comment names belong to many cases, so this comes after all of those."""

    plan: Plan
    voice: Voice
    cases: dict[int, tuple[Case, Reading]]  # by PR

    def on(self, host: Thread, reading: Reading) -> None:
        number = host.pull.number
        by_comment: dict[Event, list[Order]] = defaultdict(list)
        for order in reading.aimed:
            if order.number == number:
                by_comment[order.event].append(order)
        for event, orders in by_comment.items():
            refused = [r for r in reading.replies if r.order.event == event and not r.order.host]
            refused = [r for r in refused if r.key not in host.said and r.reason != "status"]
            settled = {reply.order.key for reply in refused}
            due = [o for o in orders if o.key not in settled and o.told_key not in host.said]
            meant = [host.meant_by(event, order.key) for order in due]
            if not all(
                numbers is not None and all(map(self._is_known, numbers)) for numbers in meant
            ):
                self.plan.attention[number] = "always"
                continue
            heard = [
                reply
                for order, numbers in zip(due, meant, strict=True)
                for target in numbers or ()
                for reply in self._outcome(order, target)
            ]
            if replies := [*heard, *refused]:
                place = {order.key: index for index, order in enumerate(orders)}
                self._post(number, event, sorted(replies, key=lambda r: place.get(r.order.key, -1)))

    def to_owner(self, thread: Thread, reading: Reading) -> None:
        """A setback that was decided elsewhere has notified nobody on its PR."""
        number, verdict = thread.pull.number, self.plan.verdicts.get(thread.pull.number)
        directives = reading.directives.get(number)
        if not directives or thread.pull.state != "open":
            return
        order, reason, pin = directives.decision, directives.reason, directives.pin
        if directives.verb not in (Verb.REJECT, Verb.MORE_INFO):
            held = not verdict or (verdict.hold and verdict.hold.kind is Kind.DEFERRED)
            is_deferred = pin and held and not pin.is_exception
            order, reason = (pin.order, pin.reason) if pin and is_deferred else (None, "")
        if not order or order.host in (None, number) or order.told_key in thread.said:
            return
        rows = (row for backport in self.plan.backports for row in backport.own_rows)
        if owner := next((row.owner for row in rows if row.pr == number), None):
            notice = self.voice.notice(
                number, [order.told_key], "decided.md", owner=owner, host=order.host, by=order.by,
                verb=order.command.verb, reason=reason, release=pin and pin.release,
            )  # fmt: skip
            self.plan.do("tell the owner", number, notice)

    def _is_known(self, number: int) -> bool:
        """Its case was planned, and no PR is about to be opened in it."""
        planned = number in self.plan.attention and number in self.cases
        return planned and not whereabouts.is_changing(self.plan, self.voice, self.cases[number][0])

    def _outcome(self, sent: Order, target: int) -> list[Reply]:
        _, reading = self.cases[target]

        def is_it(order: Order) -> bool:
            return (order.key, order.number, order.host) == (sent.key, target, sent.number)

        replies = [reply for reply in reading.replies if is_it(reply.order)]
        order = next(filter(is_it, reading.obeyed), None)
        if not order or any(reply.final for reply in replies):
            return replies
        directed = {n: d for n, d in reading.directives.items() if order in d.obeyed}
        done = [
            {"pr": number, "directives": directives, "verdict": self.plan.verdicts.get(number)}
            for number, directives in directed.items()
        ]
        return [*(Reply(order, "done", v, final=False) for v in done or [{}]), *replies]

    def _post(self, number: int, event: Event, replies: list[Reply]) -> None:
        outcomes: dict[str, list[str]] = defaultdict(list)  # the PRs of which each is said
        paragraphs = []

        def part(voice: Voice, template: str, **values: object) -> str:
            """Without its own mention, since the answer begins with one."""
            text = voice.say(template, who=event.actor, **values)
            return text.removeprefix(f"@{event.actor}").lstrip()

        for reply in replies:
            order, aim = reply.order, reply.order.command.aim
            if reply.reason == Verb.STATUS:
                case = self.cases[order.number][0]
                values = whereabouts.of_pull(self.plan, self.voice, case, order.number)
                paragraphs.append(part(self.voice, "whereabouts.md", **values))
            elif reply.reason == "done":
                text = self.voice.say("outcome.md", order=order, **reply.values)
                outcomes[text].append(f"#{reply.values.get('pr', order.number)}")
            elif aim and reply.reason != "too-often":
                text = part(self.voice.able_to_reply([reply]), "reply.md", replies=[reply])
                outcomes[text].append(aim.name)
            else:
                text = part(self.voice.able_to_reply([reply]), "reply.md", replies=[reply])
                paragraphs.append(text)
        keys = list(dict.fromkeys(reply.key for reply in replies))
        values = {"outcomes": outcomes, "paragraphs": list(dict.fromkeys(paragraphs))}
        notice = self.voice.notice(number, keys, "answer.md", who=event.actor, **values)
        self.plan.do(f"answer {event.id}", number, notice)


def plan_answers(plan: Plan, voice: Voice, facts: Facts) -> None:
    cases = {t.pull.number: (case, reading) for case, reading in facts.cases for t in case.threads}
    answers = Answers(plan, voice, cases)
    for case, reading in facts.cases:
        for thread in case.threads if reading.aimed or reading.obeyed else ():
            with contained(plan.failures, thread.pull.number):
                answers.on(thread, reading)
                answers.to_owner(thread, reading)
