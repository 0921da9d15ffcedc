"""Reads the answers in a PR's description, whichever servicing template it follows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from markdown_it import MarkdownIt

from bot.model import grammar
from bot.rules.headings import bare, is_about, spellings_of

_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_UNMARKED = 7  # the level of a heading that has no #
# Not ours to require, but they end the section before them even when written as plain text.
_NEIGHBOURS = {"description", "summary", "how found", "important", "packaging changes reviewed"}
_BOLD = re.compile(r"(\*\*|__)(?P<name>[^*_]{1,60})\1(?P<colon>:?)(?P<rest>.*)")
_PLAIN = re.compile(r"(?P<name>[A-Za-z ]{1,60})(?:\?:?|:|$)(?P<rest>.*)")
_CHOICE = re.compile(r"[-*+\s]*\w+\s*")  # as in a list of High, Medium and Low


class Heading(NamedTuple):
    line: int
    level: int
    title: str  # bare
    rest: str  # an answer on the same line


@dataclass(frozen=True)
class Section:
    name: str
    end: int  # the line after its last
    lines: list[str]


@dataclass(frozen=True)
class Form:
    """The sections that a repository asks for."""

    names: Sequence[str]
    headings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # its own, by section
    templates: Sequence[str] = ()  # whose text is no answer

    def answers(self, body: str) -> dict[str, str]:
        """Each section's answer; empty where there is none."""
        found = dict.fromkeys(self.names, "")
        for section in self._sections(body):
            blanks = (blank.lines for blank in self._blanks if blank.name == section.name)
            found[section.name] = found[section.name] or _answer(_own(section.lines, [*blanks]))
        return found

    def fill(self, body: str, offered: dict[str, str]) -> str:
        """The description with answers added where it has none. No existing text is removed."""
        for name, answer in offered.items():
            if self.answers(body)[name]:
                continue
            lines = _lines(body)
            if section := next((s for s in self._sections(body) if s.name == name), None):
                lines[section.end : section.end] = ["", answer, ""]
            else:
                lines += ["", f"## {name}", "", answer]
            body = "\n".join(lines)
        return body

    @cached_property
    def _blanks(self) -> list[Section]:
        return [section for template in self.templates for section in self._sections(template)]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        own = {bare(name): others for name, others in self.headings.items()}
        usual = {spelling: name for name in self.names for spelling in spellings_of(name)}
        return usual | {bare(other): n for n in self.names for other in own.get(bare(n), ())}

    def _name_of(self, title: str) -> str | None:
        loosely = (name for name in self.names if is_about(title, name))
        return self._spellings.get(title) or next(loosely, None)

    def _sections(self, body: str) -> list[Section]:
        # Comments are blanked but keep their line breaks, so that line numbers hold.
        text = "\n".join(_lines(body))
        visible = re.sub(grammar.HTML_COMMENT, lambda m: "\n" * m[0].count("\n"), text)
        lines, starts = visible.split("\n"), self._headings(visible)
        found = []
        for index, start in enumerate(starts):
            if name := self._name_of(start.title):
                later = (other.line for other in starts[index + 1 :] if self._ends(start, other))
                end = next(later, len(lines))
                found.append(Section(name, end, [start.rest, *lines[start.line + 1 : end]]))
        return found

    def _ends(self, start: Heading, other: Heading) -> bool:
        if other.level <= start.level or other.title in self._spellings.keys() | _NEIGHBOURS:
            return True
        # A loosely worded one may be part of the answer, as "**Unit tests**" may.
        names = (None, self._name_of(start.title))
        return other.level < _UNMARKED and self._name_of(other.title) not in names

    def _headings(self, text: str) -> list[Heading]:
        lines, known = text.split("\n"), self._spellings.keys() | _NEIGHBOURS
        tokens = _MARKDOWN.parse(text)
        found = []
        for opener, token in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
            if token.type != "inline" or not token.map:
                continue
            is_heading = opener.type == "heading_open"
            if is_heading and opener.markup.startswith("#"):
                title, _, rest = token.content.partition(":")
                found.append(Heading(token.map[0], int(opener.tag[1]), bare(title), rest))
                continue
            for number in range(*token.map):
                line = lines[number].strip()
                if not (match := _BOLD.match(line) or _PLAIN.match(line)):
                    continue
                title, is_set_off = bare(match["name"]), is_heading or line != match["name"]
                if title in known or (is_set_off and self._name_of(title)):
                    found.append(Heading(number, _UNMARKED, title, match["rest"]))
        return found


def answers(body: str, names: Sequence[str]) -> dict[str, str]:
    return Form(names).answers(body)


def first_block(answer: str) -> str:
    """The first paragraph or list, for a section that nothing but a blank line ends."""
    blocks = re.split(
        r"(?<!:)\n\s*\n(?![-*] )|\n(?=\*\*[^*]+\*\*:?$)", answer, maxsplit=1, flags=re.M
    )
    return blocks[0]


def _lines(body: str) -> list[str]:
    return re.split(r"\r\n?|\n", body.removeprefix("\ufeff"))


def _own(lines: list[str], blanks: list[list[str]]) -> list[str]:
    """Without the lines that a template supplies, unless its author chose among them."""

    def words(line: str) -> str:
        return " ".join(re.findall(r"[^\W_]+", line.casefold()))

    supplied, written = set(), set(map(words, lines))
    for blank in blanks:
        choices = {words(line) for line in blank if _CHOICE.fullmatch(line)}
        supplied |= set(map(words, blank)) - (set() if choices <= written else choices)
    return [line for line in lines if not words(line) or words(line) not in supplied]


def _answer(lines: list[str]) -> str:
    """What is left without prompts, placeholders, rules and unticked boxes."""
    text = re.sub(r"(?m)^[ \t]*[-*+] \[ ?\].*$", "", "\n".join(lines))
    text = re.sub(r"(?m)^[ \t]*(\[[^\[\]]{2,}\]|\{[^{}]*\})[ \t]*$", "", text)
    text = re.sub(r"(?m)^[ \t]*([-=_*])\1{2,}[ \t]*$", "", text)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    said = re.sub(r"(?m)^#+ .*$", "", text)
    empty = re.fullmatch(r"\W*((todo|tbd)\W*)?", said, re.IGNORECASE)
    return "" if empty else text
