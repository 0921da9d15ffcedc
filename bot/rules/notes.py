"""A fix's release note and tracker ids."""

import re
from collections.abc import Sequence

from bot.base import patterns
from bot.model.pull import Pull
from bot.rules import sections, sentences

MAX_NOTE = 1000


def release_note(pulls: Sequence[Pull]) -> str:
    """The first that one of these PRs gives. A closing word about backports is not part of it."""
    for pull in pulls:
        block = sections.first_block(
            sections.answers(pull.body, ["Release notes"])["Release notes"]
        )
        note = " ".join(
            line.strip() for line in block.splitlines() if not sentences.TOPIC.search(line)
        )
        if note and not re.fullmatch(r"\W*(none|n/?a|no)\W*", note, re.IGNORECASE):
            return note[:MAX_NOTE]
    return ""


def tracker_ids(forms: Sequence[str], pulls: Sequence[Pull]) -> tuple[str, ...]:
    """From titles and release notes. The rest of a description also names unrelated cases."""
    text = " ".join(" ".join([*(pull.title for pull in pulls), release_note(pulls)]).split())

    def within(text: str) -> list[str]:
        return [hit for form in forms for hit in patterns.found(form, text, ignore_case=True)]

    found = within(text) or within(" ".join(pull.body for pull in pulls))[:1]
    return tuple({name.casefold(): name for name in reversed(found)}.values())[::-1]
