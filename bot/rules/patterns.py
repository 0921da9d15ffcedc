"""Runs the patterns that people configure, none of which may hang the bot."""

import regex

from bot.errors import ServicingError

MAX_SECONDS = 1


def found(pattern: str, text: str, ignore_case: bool = False, name: str = "") -> list[str]:
    flags = regex.IGNORECASE if ignore_case else 0
    try:
        return [hit[0] for hit in regex.finditer(pattern, text, flags, timeout=MAX_SECONDS)]
    except TimeoutError:
        raise ServicingError(
            f"the pattern {name or pattern!r} ran for more than {MAX_SECONDS} second; simplify it"
        ) from None
