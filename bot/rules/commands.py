"""Finds slash commands in a comment.

/backport to 8.0 9.0        /backport cancel 8.0 too risky        /servicing approve
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt

MAX_COMMANDS = 20
MAX_COMMAND_LENGTH = 1000


class Verb(StrEnum):
    """Markers hold a hash of each command's text, so these spellings cannot change."""

    TO = "to"  # a plain request
    CANCEL = "cancel"
    HELP = "help"
    STATUS = "status"
    CONSIDER = "consider"
    APPROVE = "approve"
    REJECT = "reject"
    MORE_INFO = "more-info"
    WAIVE = "waive"
    SIGN_OFF = "sign-off"
    REUSE = "reuse"
    EXCEPTION = "exception"
    DEFER = "defer"
    MERGE = "merge"
    BLOCKER = "blocker"
    FOLLOW_UP = "follow-up"
    NEEDS = "needs"
    VERIFIED = "verified"
    CARRIES = "carries"
    # Nobody types these.
    UNLABEL = "unlabel"  # a decision's label was removed
    MISSPELT = "misspelt"
    TOO_MUCH = "too-much"
    UNKNOWN = "?"


DECISIONS = (Verb.CONSIDER, Verb.APPROVE, Verb.REJECT, Verb.MORE_INFO)
SERVICING_VERBS = (
    *DECISIONS, Verb.WAIVE, Verb.SIGN_OFF, Verb.REUSE, Verb.EXCEPTION, Verb.DEFER, Verb.MERGE,
    Verb.BLOCKER, Verb.FOLLOW_UP, Verb.NEEDS, Verb.VERIFIED, Verb.CARRIES,
)  # fmt: skip

_MARKDOWN = MarkdownIt("commonmark").disable(["link", "image", "emphasis"])
_SPELLINGS = {verb.value: verb for verb in (*SERVICING_VERBS, Verb.HELP, Verb.STATUS)} | {
    "approved": Verb.APPROVE,
    "rejected": Verb.REJECT,
    "moreinfo": Verb.MORE_INFO,
    "more_info": Verb.MORE_INFO,
    "signoff": Verb.SIGN_OFF,
    "followup": Verb.FOLLOW_UP,
    "carry": Verb.CARRIES,
    "verify": Verb.VERIFIED,
}
# Two letters swapped, or one left out.
_SLIPS = {
    slip: word
    for word in ("/backport", "/servicing")
    for at in range(1, len(word))
    for slip in (word[:at] + word[at + 1 :], word[:at] + word[at : at + 2][::-1] + word[at + 2 :])
    if slip != word
}
_SLIP = re.compile(rf"(?:{'|'.join(_SLIPS)})(?=\s|$)", re.I | re.ASCII)


@dataclass(frozen=True)
class Aim:
    """What a command is about, when that is not simply the PR where it was given."""

    number: int | None
    commit: str = ""  # with a number, the head that the PR must have
    repo: str = ""  # if it is another

    @property
    def name(self) -> str:
        pull = f"{self.repo}#{self.number}" if self.number else ""
        return "@".join(filter(None, [pull, self.commit]))


@dataclass(frozen=True)
class Command:
    family: Literal["backport", "servicing"]
    verb: Verb
    argument: str
    unknown: str | None = None  # what was typed in place of a verb
    aim: Aim | None = None  # see `aims.split`

    @property
    def text(self) -> str:
        verb = self.verb if self.unknown is None else self.unknown
        return f"/{self.family} {verb} {self.argument}".strip()


def parse(body: str, aliases: Sequence[str] = ()) -> list[Command]:
    """The commands that start a line of the comment's own text, each once, in order."""
    spelled = (r"[^\S\n]+".join(map(re.escape, alias.split())) for alias in aliases)
    start = re.compile(
        rf"(?:(/servicing)|/backport(?:[-_]?to)?|{'|'.join([*spelled, '(?!)'])})(?:[:,]|(?=\s|$))",
        re.I,
    )
    body = re.sub("[\ufeff\u200b]", "", body)
    if not (start.search(body) or _SLIP.search(body)):
        return []
    found = []
    for line in prose_lines(body):
        if match := start.match(line):
            words = line[match.end() :].split()
            found.append(_servicing(words) if match[1] else _backport(words))
        elif slip := _SLIP.match(line):
            meant = _SLIPS[slip[0].lower()]
            found.append(Command("backport", Verb.MISSPELT, meant + line[slip.end() :]))
    return list(dict.fromkeys(found))


@lru_cache(128)  # a pass reads each comment many times, and a long one can take a second
def prose_lines(body: str) -> tuple[str, ...]:
    """Source lines that are not quoted, fenced, indented as code, or hidden in HTML."""
    return tuple(_prose_lines(body))


def _prose_lines(body: str) -> Iterator[str]:
    lines = re.split(r"\r\n?|\n", body)
    quoted = 0
    for token in _MARKDOWN.parse(body):
        if token.type.startswith("blockquote"):
            quoted += token.nesting
        elif token.type == "inline" and token.map and not quoted:
            own = lines[token.map[0] : token.map[1]]
            children = token.children or []
            # A code span or an HTML comment that runs over several lines swallows their breaks.
            whole = sum(child.type.endswith("break") for child in children) == len(own) - 1
            literal = " ".join(
                " ".join(child.content.split())
                for child in children
                if child.type in ("code_inline", "html_inline") and not whole
            )
            for line in own:
                if " ".join(line.split()).strip("`") not in literal:
                    yield line.strip()


def words_of(argument: str) -> list[str]:
    """An argument's words, without the punctuation and courtesies around them."""
    words = (word.strip("`'\"“”‘’.!") for word in re.split(r"[\s,;]+", argument))  # noqa: RUF001
    return [w for w in words if w.casefold() not in ("", "to", "and", "&", "please", "thanks")]


def _backport(words: list[str]) -> Command:
    first = words[0].casefold().strip("-:.") if words else ""
    if first in (Verb.TO, Verb.CANCEL, Verb.HELP, Verb.STATUS):
        return Command("backport", Verb(first), " ".join(words[1:]))
    return Command("backport", Verb.TO, " ".join(words))


def _servicing(words: list[str]) -> Command:
    if (joined := "-".join(words[:2]).casefold()) in ("more-info", "sign-off", "follow-up"):
        words = [joined, *words[2:]]
    typed = words[0].casefold().strip("-:.,!") if words else "help"
    if typed in _SPELLINGS:
        return Command("servicing", _SPELLINGS[typed], " ".join(words[1:]))
    if typed == Verb.UNLABEL:  # markers know it by this text
        return Command("servicing", Verb.UNKNOWN, typed)
    return Command("servicing", Verb.UNKNOWN, " ".join(words[1:]), typed)
