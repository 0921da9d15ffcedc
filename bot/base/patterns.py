"""Runs the patterns that people configure, none of which may hang the bot."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import regex

from bot.base.errors import ServicingError

MAX_SECONDS = 1  # for one search
MAX_TOGETHER = 10  # for all the searches under one budget

_spent: ContextVar[float | None] = ContextVar("spent", default=None)


@contextmanager
def budget() -> Iterator[None]:
    """Without this, many patterns that each stay within their time could still add up to hours."""
    token = _spent.set(0)
    try:
        yield
    finally:
        _spent.reset(token)


def found(pattern: str, text: str, ignore_case: bool = False, name: str = "") -> list[str]:
    flags, spent, started = regex.IGNORECASE if ignore_case else 0, _spent.get(), time.thread_time()
    if spent and spent > MAX_TOGETHER:
        raise ServicingError(
            f"the patterns together ran for more than {MAX_TOGETHER} seconds; use fewer or simpler"
        )
    try:
        return [hit[0] for hit in regex.finditer(pattern, text, flags, timeout=MAX_SECONDS)]
    except TimeoutError:
        raise ServicingError(
            f"the pattern {name or pattern!r} ran for more than {MAX_SECONDS} second; simplify it"
        ) from None
    finally:
        if spent is not None:
            _spent.set(spent + time.thread_time() - started)
