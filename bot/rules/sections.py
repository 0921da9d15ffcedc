"""Reads the answers in a PR's description, whichever servicing template it follows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_ALSO_CALLED = {
    "customer impact": ("impact", "user impact"),
    "regression": ("is this a regression", "was this a regression", "regression from"),
    "testing": ("verification", "tests", "validation", "how tested"),
    "backports": ("backport", "backport to", "backports to"),
    "release notes": ("release note",),
    "risk": ("risks", "risk assessment"),
}
# Not ours to require, but they end the section before them even when written as plain text.
_NEIGHBOURS = {"description", "summary", "how found", "important", "packaging changes reviewed"}
_BOLD = re.compile(r"(\*\*|__)(?P<name>[^*_]{1,60})\1(?P<colon>:?)(?P<rest>.*)")
_PLAIN = re.compile(r"(?P<name>[A-Za-z ]{1,40})(?:\?:?|:|$)(?P<rest>.*)")


@dataclass(frozen=True)
class Section:
    name: str
    end: int  # the line after its last
    answer: str


def answers(body: str, names: Sequence[str]) -> dict[str, str]:
    """Each required section's answer; empty where there is none."""
    found = _sections(body, names)
    return {
        name: next((s.answer for s in found if s.name == name and s.answer), "") for name in names
    }


def fill(body: str, offered: dict[str, str]) -> str:
    """The description with answers added where it has none. No existing text is removed."""
    for name, answer in offered.items():
        if answers(body, list(offered))[name]:
            continue
        lines = _lines(body)
        section = next((s for s in _sections(body, list(offered)) if s.name == name), None)
        if section:
            lines[section.end : section.end] = ["", answer, ""]
        else:
            lines += ["", f"## {name}", "", answer]
        body = "\n".join(lines)
    return body


def first_block(answer: str) -> str:
    """The first paragraph or list, for a section that nothing but a blank line ends."""
    blocks = re.split(
        r"(?<!:)\n\s*\n(?![-*] )|\n(?=\*\*[^*]+\*\*:?$)", answer, maxsplit=1, flags=re.M
    )
    return blocks[0]


def _lines(body: str) -> list[str]:
    return re.split(r"\r\n?|\n", body.removeprefix("\ufeff"))


def _sections(body: str, names: Sequence[str]) -> list[Section]:
    spellings = {
        spelling: name
        for name in names
        for spelling in (_bare(name), *_ALSO_CALLED.get(_bare(name), ()))
    }
    # Comments are blanked but keep their line breaks, so that line numbers hold.
    visible = re.sub(
        r"<!--.*?(-->|\Z)", lambda m: "\n" * m[0].count("\n"), "\n".join(_lines(body)), flags=re.S
    )
    lines = visible.split("\n")
    starts = _headings(visible, set(spellings) | _NEIGHBOURS)
    found = []
    for index, (start, level, title, rest) in enumerate(starts):
        if name := spellings.get(title):
            enders = (
                line
                for line, depth, other, _ in starts[index + 1 :]
                if depth <= level or other in spellings or other in _NEIGHBOURS
            )
            end = next(enders, len(lines))
            found.append(Section(name, end, _answer([rest, *lines[start + 1 : end]])))
    return found


def _headings(text: str, known: set[str]) -> list[tuple[int, int, str, str]]:
    """Line, level, bare title, and any answer that follows on the same line."""
    lines = text.split("\n")
    tokens = _MARKDOWN.parse(text)
    found = []
    for opener, token in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
        if token.type != "inline" or not token.map:
            continue
        first = token.map[0]
        if opener.type == "heading_open" and opener.markup.startswith("#"):
            title, _, rest = token.content.partition(":")
            found.append((first, int(opener.tag[1]), _bare(title), rest))
            continue
        for number in range(*token.map):
            line = lines[number].strip()
            match = _BOLD.match(line) or _PLAIN.match(line)
            if match and _bare(match["name"]) in known:
                found.append((number, 7, _bare(match["name"]), match["rest"]))
    return found


def _bare(title: str) -> str:
    return " ".join(
        re.findall(r"\w+", re.sub(r"\([^()]*\)", "", title).casefold().replace("_", " "))
    )


def _answer(lines: list[str]) -> str:
    """What is left without prompts, placeholders, rules and unticked boxes."""
    text = re.sub(r"(?m)^[ \t]*[-*+] \[ ?\].*$", "", "\n".join(lines))
    text = re.sub(r"(?m)^[ \t]*(\[[^\[\]]{2,}\]|\{[^{}]*\})[ \t]*$", "", text)
    text = re.sub(r"(?m)^[ \t]*([-=_*])\1{2,}[ \t]*$", "", text)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    said = re.sub(r"(?m)^#+ .*$", "", text)
    empty = re.fullmatch(r"\W*((todo|tbd)\W*)?", said, re.IGNORECASE)
    return "" if empty else text
