"""Finds the lines that people talk of backporting to. Prose can suggest, and never more."""

import re
from collections.abc import Sequence

from bot.config.schema import Line
from bot.rules import sections
from bot.rules.commands import prose_lines
from bot.rules.lines import named

TOPIC = re.compile(r"\bback[- ]?port|\bcherry[- ]?pick", re.IGNORECASE)
# A command, ours or another bot's, says nothing here even where it was not obeyed.
_COMMAND = re.compile(r"(?:^/|(?<!\w)/\w*\s?(?=back|cherry)|@[\w-]+\s+(?=back|cherry)).*", re.I)
_NO = re.compile(
    r"\b(?:no|not|never|cannot|dont|wont|without|except|unnecessary|unneeded|against|avoid|skip"
    r"|too\s+(?:risky|big|large|late)|rather\s+than|instead\s+of)\b|n['’]t\b",  # noqa: RUF001
    re.IGNORECASE,
)
_STILL_YES = re.compile(
    r"\b(?:(?:do\s+not|don['’]?t|not)\s+forget|no\s+reason\s+not|why\s+not)\b",  # noqa: RUF001
    re.IGNORECASE,
)
# Each clause has its own yes or no: "to 9.0, but not 8.0".
_CLAUSE = re.compile(
    r";|\b(?:but|though|although|however|because|since|as|so|where|which|if)\b"
    r"|(?:,|\band\b|\()(?=\s*(?:not|never|it|this|there|we|I)\b)"
    r"|\b(?=except\b|instead of|rather than)",
    re.IGNORECASE,
)
_EVERY = re.compile(r"\b(?:all|every)\s+(?:\w+\s+)?(?:branch|version|line|release)", re.IGNORECASE)


def opinions(text: str, lines: Sequence[Line]) -> dict[str, bool]:
    """For or against, by line. The last word on a line stands."""
    if not TOPIC.search(text):
        return {}
    found: dict[str, bool] = {}
    listed = sections.first_block(sections.answers(text, ["Backports"])["Backports"])
    for item in listed.splitlines():
        found |= {line.branch: not _NO.search(item) for line in _named_in(f"to {item}", lines)}
    said = (_COMMAND.sub("", line) for line in prose_lines(text) if not line.startswith("- [ ]"))
    prose = "\n".join(said)
    for sentence in re.split(r"(?<=[.!?])\s+|\n(?![a-z\d])", prose):
        on_topic = False
        for clause in _CLAUSE.split(sentence) if TOPIC.search(sentence) else ():
            about = bool(TOPIC.search(clause))
            on_topic |= about
            against = bool(_NO.search(_STILL_YES.sub("", clause)))
            meant = _named_in(clause, lines)
            if about and not meant and (against or _EVERY.search(clause)):
                meant = list(lines)
            if about or (
                on_topic and against and re.match(r"\W*(not|never|except|inst|rath)", clause)
            ):
                found |= {line.branch: not against for line in meant}
    return found


def _named_in(clause: str, lines: Sequence[Line]) -> list[Line]:
    """A bare number is a version only where one is expected: not in "these 8 commits"."""
    words = re.findall(r"#?\w+(?:[./-]\w+)*", clause)
    found: list[Line] = []
    for before, word in zip(["", *words], words, strict=False):
        expected = before.casefold() in ("to", "into", "for", "net", "and", "or", "not")
        if re.search(r"\d", word) and (not word.isdigit() or expected or before.isdigit()):
            meant = named(word, lines)
            found += meant if len({line.version for line in meant}) == 1 else []
    return found
