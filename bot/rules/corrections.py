"""`/servicing carries`: a writer's word on which fixes a PR carries. It outranks all evidence."""

import re
from collections.abc import Iterator
from contextlib import suppress

from bot.model.case import Thread
from bot.model.grammar import NUMBER
from bot.rules import mentions, recognise
from bot.rules.commands import Verb, words_of
from bot.rules.orders import Order, Refusal, orders_on, rights_for, vet
from bot.rules.scene import Scene


def fixes_named(scene: Scene, thread: Thread, order: Order) -> tuple[int, ...]:
    pull, repo = thread.pull, scene.repo.name
    vet(order)
    if not rights_for(order, thread).writer:
        raise Refusal("not-a-writer")
    if not scene.target_of(pull):
        raise Refusal("not-a-fix", base=pull.base)
    words, numbers = words_of(order.command.argument.casefold()), []
    if not words:
        raise Refusal("carries-what")
    for word in () if words in (["none"], ["nothing"]) else words:
        named = mentions.references(f"#{word}" if re.fullmatch(NUMBER, word) else word, repo)
        if len(named) != 1 or not named[0].is_in(repo):
            raise Refusal("unclear", word=word)
        numbers.append(named[0].number)
    if unusable := [number for number in numbers if number in thread.not_fixes]:
        raise Refusal("no-such-fix", number=unusable[0])
    # The bot would only open the same PR again.
    own = recognise.fixes_in_branch(pull) if scene.is_me(pull.author) else []
    if not set(own) <= set(numbers):
        raise Refusal("mine-for", fix=own[0])
    return tuple(dict.fromkeys([*own, *numbers]))


def given(scene: Scene, thread: Thread) -> list[Order]:
    return [order for order in orders_on(scene, thread) if order.command.verb is Verb.CARRIES]


def valid(scene: Scene, thread: Thread) -> Iterator[tuple[int, ...]]:
    """What each such order names, the latest first."""
    for order in reversed(given(scene, thread)):
        with suppress(Refusal):
            yield fixes_named(scene, thread, order)
