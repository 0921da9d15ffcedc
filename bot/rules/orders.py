"""Turns a PR's timeline into what people have asked for, by comment or by label."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from bot.base.hashing import short_hash
from bot.config.schema import Line
from bot.model.case import Carrier, Fix, Rights, Thread
from bot.model.markers import has_marker
from bot.model.pull import Event, Pull, is_app, same_name
from bot.rules import aims, commands
from bot.rules.commands import Command, Verb
from bot.rules.lines import named, request_labels, takes_every_fix
from bot.rules.scene import Scene


@dataclass(frozen=True)
class Order:
    number: int  # the PR that it was given on, or was relayed to
    event: Event
    command: Command
    first_seen: datetime | None = None  # as the ledger has it, which can only make it earlier
    pace: int = 1  # its author's comments with commands here, in the hour up to and with this one
    accepted: bool = False  # on an earlier pass, perhaps by a release that checked less
    by_labeler: bool = False  # a request label, from an App that the configuration names
    host: int | None = None  # the PR or issue that it was relayed from

    @property
    def key(self) -> str:
        """Rewording a command makes it a new one; editing the text around it does not.

        Nor does naming more PRs in it, since each of those has a command of its own.
        """
        aim = f"\n{self.command.aim.name}" if self.command.aim else ""
        # A description's id names who last wrote it, whose rights count.
        source = f"description {self.number}" if self.is_described else self.event.id
        return short_hash(f"{source} {self.command.text.casefold()}{aim}")

    @property
    def refused_key(self) -> str:
        """Of an answer that ends it."""
        return f"answered:{self.key}"

    @property
    def denied_key(self) -> str:
        """Of one that is about its giver. Somebody who may ask can write a description again."""
        return self.refused_key + (f":{short_hash(self.event.id)}" if self.is_described else "")

    @property
    def told_key(self) -> str:
        """Of an answer that leaves it standing."""
        return f"partly:{self.key}"

    @property
    def by(self) -> str:
        return self.event.actor

    @property
    def at(self) -> datetime:
        """Editing the rest of its comment does not make an order younger."""
        written = self.event.edited_at or self.event.at
        return max(self.event.at, min(written, self.first_seen or written))

    @property
    def by_label(self) -> bool:
        return self.event.kind in ("labeled", "unlabeled")

    @property
    def is_described(self) -> bool:
        return self.event.kind == "described"


@dataclass(frozen=True)
class Reply:
    """Something to tell the person who gave an order. `templates/reply.md` words each reason."""

    order: Order
    reason: str
    values: dict[str, Any] = field(default_factory=dict)
    final: bool = True  # nothing of the order was carried out, or ever will be

    @property
    def key(self) -> str:
        if self.reason in ("not-a-writer", "edited", "deleted-account"):
            return self.order.denied_key
        return self.order.refused_key if self.final else self.order.told_key


class Refusal(Exception):
    def __init__(self, reason: str, **values: Any) -> None:
        self.reason, self.values = reason, values


def orders_on(scene: Scene, thread: Thread) -> list[Order]:
    """In the order given, leaving out those that were answered for good."""
    pull = thread.pull
    # A reporter who is told on their issue that the fix has shipped answers there.
    verified = (
        Order(pull.number, comment, command)
        for issue in pull.issues
        if issue.repo == scene.repo.name
        for comment in issue.comments
        for command in _typed(scene, comment)
        if command.verb is Verb.VERIFIED and same_name(comment.actor, issue.author)
        if not aims.split(scene, issue.number, True, command)
    )
    own = _unanswered(thread, (*_described(scene, thread), *_given(scene, pull), *verified))
    parts = [part for order in own for part in _parts(scene, thread, order)]
    return parts + [_recalled(thread, order) for order in _relayed(scene, thread)]


def _unanswered(thread: Thread, orders: Iterable[Order]) -> list[Order]:
    ended = thread.said.keys()
    return [_recalled(thread, o) for o in orders if ended.isdisjoint((o.refused_key, o.denied_key))]


def _parts(scene: Scene, thread: Thread, order: Order) -> list[Order]:
    """One for each PR that it names, unless an earlier release took it to be about this one."""
    named = aims.split(scene, thread.pull.number, thread.pull.is_issue, order.command)
    parts = [replace(order, command=command) for command in named if not order.is_described]
    is_old = order.accepted and not any(part.told_key in thread.said for part in parts)
    return _unanswered(thread, parts) if parts and not is_old else [order]


def _relayed(scene: Scene, thread: Thread) -> Iterator[Order]:
    for relayed in thread.relayed:
        for whole in _typed(scene, relayed.event):
            for command in aims.split(scene, relayed.host, relayed.on_issue, whole):
                order = Order(thread.pull.number, relayed.event, command, host=relayed.host)
                if order.key in relayed.keys:
                    yield order


def _recalled(thread: Thread, order: Order) -> Order:
    first_seen, rights = thread.ledger.handled.get(order.key), thread.rights.get(order.event.id)
    # Where the bot has no comment there is no ledger, and only stored rights show an order's age.
    old = rights is not None and not (rights.strict or order.event.edited_at or order.by_label)
    return replace(order, first_seen=first_seen, accepted=old or first_seen is not None)


def in_order(scene: Scene, threads: list[Thread]) -> list[tuple[Order, Thread]]:
    """Oldest first. Within one second, comment ids order what was said on different PRs."""
    ranked = []
    for thread in threads:
        last = 0
        ids = {relayed.event.id: _rank(relayed.event) for relayed in thread.relayed}
        for event in thread.pull.timeline:
            ids[event.id] = last = _rank(event) or last
        ranked += [((o.at, ids.get(o.event.id, 0)), o, thread) for o in orders_on(scene, thread)]
    return [(order, thread) for _, order, thread in sorted(ranked, key=lambda item: item[0])]


def _rank(event: Event) -> int:
    return int(event.id) if event.id.isdigit() else 0


def rights_for(order: Order, thread: Thread) -> Rights:
    return Rights(writer=True) if order.by_labeler else thread.rights.get(order.event.id, Rights())


def vet(order: Order) -> None:
    """Refuses an order whose text cannot be taken at its word."""
    if order.command.verb is Verb.TOO_MUCH:
        limits = {"count": commands.MAX_COMMANDS, "length": commands.MAX_COMMAND_LENGTH}
        raise Refusal("too-much", **limits, named=aims.MAX_AIMS)
    if order.event.edited_by_another:
        raise Refusal("edited", editor=order.event.editor)


def resolve(scene: Scene, word: str, among: Sequence[Line] = ()) -> list[Line]:
    """The lines that one word of a command means."""
    if word.casefold() == "all":
        return [line for line in scene.lines if takes_every_fix(line, scene.now)]
    lines = named(word, among or scene.lines)
    if len({line.version for line in lines}) > 1:
        raise Refusal("ambiguous-target", word=word, choices=lines)
    if not lines:
        raise Refusal("unknown-target", word=word)
    return lines


def leading_lines(
    scene: Scene, thread: Thread, argument: str, among: Sequence[Line] = ()
) -> tuple[list[Line], str]:
    """Splits `8.0 and 9.0 too risky` into its lines and the rest."""
    lines: list[Line] = []
    rest = argument
    for match in re.finditer(r"[^\s,;]+", argument):
        word = next(iter(commands.words_of(match[0].rstrip(":"))), "")
        if not word:
            continue
        # "all" or a bare number starts many a sentence, so it counts only in first place.
        vague = word.isdigit() or word.casefold() == "all"
        certain = re.search(r"^v?\d+\.\d|^release/", word, re.I) or named(
            word, among or scene.lines
        )
        if (vague and lines) or not (certain or word.casefold() == "all"):
            break
        lines += resolve(scene, word, among)
        rest = argument[match.end() :]
    rest = rest.strip(" ,;:-")
    if lines and re.match(r"(except|excluding|but|not|without|other)( \w+)? \S*\d", rest, re.I):
        raise Refusal("stray-word", word=rest.split()[0])  # "all but 9.0"
    if rest and isinstance(thread, Carrier) and re.match(r"all\b", argument, re.I):
        return [], argument  # "all good", or "all tests fail", is about this PR
    return lines, rest


def _described(scene: Scene, thread: Thread) -> list[Order]:
    """The requests in a fix's description. A backport's may be a copy of that."""
    pull, line = thread.pull, thread.line if isinstance(thread, Carrier) else None
    is_copy = isinstance(thread, Carrier) and (thread.sources or thread.housekeeping)
    if not pull.described_at or is_copy or not isinstance(thread, Fix | Carrier):
        return []
    if pull.closed_at and max(pull.closed_at, pull.described_at) < scene.unread_before:
        return []
    by = pull.editor if pull.editor and not is_app(pull.editor) else pull.author
    event = Event(f"description {by}", "described", by, pull.described_at, pull.body, pull.editor)
    asked = [command for command in _typed(scene, event) if command.verb is Verb.TO]
    words = (word for command in asked for word in commands.words_of(command.argument))
    if not asked or (line and any(line in named(word, scene.lines) for word in words)):
        return []  # only a copy would ask for its own line
    supplied = {c for text in scene.pr_templates for c in commands.parse(text, scene.aliases)}
    return [Order(pull.number, event, command) for command in asked if command not in supplied]


def _given(scene: Scene, pull: Pull) -> Iterator[Order]:
    times: defaultdict[str, list[datetime]] = defaultdict(list)
    for event in pull.timeline:
        if pull.is_issue and event.at < scene.unread_before:
            continue
        given, own = list(_commands(scene, pull, event)), times[event.actor]
        if given and event.kind == "comment":
            own.append(event.at)
        pace = len(own) - bisect(own, event.at - timedelta(hours=1))
        for command in given:
            asks = event.kind != "comment" and command.family == "backport"
            trusted = asks and any(same_name(app, event.actor) for app in scene.config.labelers)
            yield Order(pull.number, event, command, pace=pace, by_labeler=trusted)


def _commands(scene: Scene, pull: Pull, event: Event) -> Iterator[Command]:
    if event.kind == "comment":
        yield from _typed(scene, event)
    elif event.kind in ("labeled", "unlabeled") and not scene.is_me(event.actor):
        added = event.kind == "labeled"
        if scene.config.approval and scene.line_of(pull):
            for verb, label in scene.config.labels.decisions.items():
                if same_name(label, event.text):
                    said = (Verb(verb), "") if added else (Verb.UNLABEL, verb)
                    yield Command("servicing", *said)
        if event.at >= scene.quiet_before and event == pull.last_label_event(event.text):
            # Release 0.1.0 took no label for the default branch.
            is_read = scene.line_of(pull) and event.at >= scene.unread_before
            for line in scene.targets if is_read else scene.lines:
                labels = request_labels(line, scene.config)
                another_asks = not added and any(map(pull.has_label, labels))
                if any(same_name(label, event.text) for label in labels) and not another_asks:
                    yield Command("backport", Verb.TO if added else Verb.CANCEL, line.target)


def _typed(scene: Scene, event: Event) -> list[Command]:
    own = scene.is_me(event.actor) and (has_marker(event.text) or not scene.personal_account)
    if own or is_app(event.actor):
        return []
    found = commands.parse(event.text, scene.aliases)
    if event.at < scene.quiet_before:  # a corrected link asks for nothing, and stays true
        found = [command for command in found if command.verb is Verb.CARRIES]
    too_long = any(len(command.argument) > commands.MAX_COMMAND_LENGTH for command in found)
    if too_long or len(found) > commands.MAX_COMMANDS or aims.are_too_many(scene, found):
        return [Command("backport", Verb.TOO_MUCH, "")]
    return found
