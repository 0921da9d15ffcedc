"""Refuses a command whose spare words may aim it elsewhere, or set a condition.

A reason is free text, so only its start is judged. An approval opens the gate, so it must start
like a courtesy or a reason, and all of its words are judged.
"""

import re
from collections.abc import Sequence

from bot.config.schema import Line
from bot.model.case import Carrier, Thread
from bot.rules.commands import Verb, words_of
from bot.rules.lines import named
from bot.rules.orders import Order, Refusal, leading_lines
from bot.rules.scene import Scene


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CHANGE = re.compile(r"#\d|/(pull|commit)/\w|^(gh|pr)-?\d|^@?[0-9a-f]{7,40}$")
_VERSION_OR_DATE = re.compile(r"v?\d+(\.\w+)*$|\d{4}[-/]\d|release/")
_MARKS = "()[]<>*_:?-\u2013\u2014"
_MENTION = re.compile(r"@[\w-]+$")
_TARGETS = _any_of("""backports prs january february march april june july august september
    october november december""")
_FILLERS = _any_of("""+1 a all also an as at backport both for from in into is it it's just of on
    one only pr pull request servicing the this""")
_CONDITIONS = _any_of("assuming except excluding if once provided providing unless when")
_DENIALS = _any_of("clear false not remove still undo")
_DOUBTS = _CONDITIONS | _any_of("""after also before both but conditional conditionally don't first
    hold hotfix instead later long may modulo month must next not only other others pending
    release rest should subject then these those till too until upon wait without""")
_OBJECTIONS = _any_of("bad disagree nack never nope reject rejected risky unsafe wrong")
# What follows one of these tells praise from blame.
_LEAD_INS = _any_of("like look looks makes many much pretty quite really seems sounds very")
_COURTESIES = _any_of("""again agreed appreciated approved because by cheers clean correct customer
    customers discussed done excellent fine go good great important lgtm low meets minimal needed
    nice now ok okay per perfect reasonable regression reviewed right risk safe security sense
    sensible ship shipit simple since small solid sure tactics test tested tests thank thx trivial
    ty urgent verified via well works yes""")


def check_reason(scene: Scene, thread: Thread, order: Order, text: str) -> None:
    """`text` is what is left of the argument after the verb has taken what it understands."""
    _check_no_list_below(order)
    verb, words = order.command.verb, _words(scene, thread, text)
    if verb is Verb.VERIFIED:  # people name the build that they tried
        words = [word for word in words if not re.fullmatch(r"v?\d+\.\d+\.\d+", word)]
    for word in [word for word in words if word not in _FILLERS][:1]:
        conditional = word in _CONDITIONS and verb is not Verb.MORE_INFO  # "when did it break?"
        denied = word in _DENIALS and verb in (Verb.BLOCKER, Verb.VERIFIED, Verb.NEEDS)
        if conditional or denied or _is_target(scene.lines, word):
            refuse(order, word)


def may_be_misread(lines: Sequence[Line], reason: str) -> bool:
    """Whether it holds any word that, at a reason's start, would not be taken for text."""
    return any(
        word in _CONDITIONS or word == "all" or re.search(r"\d", word) or _is_target(lines, word)
        for word in (word.strip(_MARKS) for word in words_of(reason.casefold()))
    )


def check_courtesy(scene: Scene, thread: Thread, order: Order, text: str) -> None:
    _check_no_list_below(order)
    words = _words(scene, thread, text)
    for word in words:
        numbered = re.search(r"\d", word) and word not in _FILLERS
        if numbered or word in _DOUBTS | _OBJECTIONS or _is_target(scene.lines, word):
            refuse(order, word)
    for word in [word for word in words if word not in _FILLERS | _LEAD_INS][:1]:
        if word not in _COURTESIES:
            refuse(order, word)


def check_request(scene: Scene, thread: Thread, order: Order) -> None:
    argument = order.command.argument
    if order.command.verb is Verb.CANCEL:
        check_reason(scene, thread, order, leading_lines(scene, thread, argument)[1])
    else:
        check_names_no_change(order, re.split(r"(?i)\bwith\b", argument)[0])


def check_status(scene: Scene, order: Order) -> None:
    """A line may be named, since the answer has them all. A number or an id is something else."""
    check_names_no_change(order, order.command.argument)
    for word in words_of(order.command.argument.casefold()):
        if re.search(r"\d", word) and not (named(word, scene.lines) or re.search(r"\d\.", word)):
            refuse(order, word)


def _check_no_list_below(order: Order) -> None:
    """PRs on the lines under a bare command may well be what it is about."""
    below = rf"(?im)^/servicing[ :]+{order.command.verb}\w*:?[ \r]*\n[-*\s]*(#\d+)[ ,#\d]*\r?$"
    if not (order.command.argument or order.host) and (found := re.search(below, order.event.text)):
        refuse(order, found[1])


def check_names_no_change(order: Order, text: str) -> None:
    for word in words_of(text.casefold()):
        if _CHANGE.search(word):
            refuse(order, word)


def refuse(order: Order, word: str) -> None:
    """What an earlier release accepted stands. An approval has only its record to show for that."""
    if not order.accepted or order.command.verb is Verb.APPROVE:
        raise Refusal("unclear", word=word)


def _words(scene: Scene, thread: Thread, text: str) -> list[str]:
    """Without punctuation, the people who are thanked, and names for the PR's own line."""
    own = [thread.line] if isinstance(thread, Carrier) else None
    words = (word.strip(_MARKS) for word in words_of(text.casefold()))
    return [
        word
        for word in words
        if re.search(r"\w", word) and named(word, scene.lines) != own
        if _CHANGE.search(word) or not _MENTION.match(word)
    ]


def _is_target(lines: Sequence[Line], word: str) -> bool:
    known = word in _TARGETS or named(word, lines)
    return bool(known or _CHANGE.search(word) or _VERSION_OR_DATE.match(word))
