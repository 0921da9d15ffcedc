"""Fits a fix's edits into a file whose surrounding lines differ. Pure functions over lines.

Git refuses when the two sides' edits merely touch. Here they may touch but never overlap, so the
result is the target's lines, less those that the fix removes, plus those that it adds.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.git.patch import Edit, shifted

_TOKEN = re.compile(rb"\w+|[^\w\s]")
_WORD = re.compile(rb"\w")
_NAME = re.compile(rb"\b[A-Za-z_]\w{2,}")
_COMPOUND = re.compile(rb"_|[a-z][A-Z]")
_CALLED_OR_MEMBER = re.compile(rb"\b(\w+)[.(\[]|(?<=[.@])(\w+)")
_PROSE = re.compile(rb'(?:#|//).*|"[^"\n]*"')
HABIT = 3  # uses that make a spelling the mainline's habit


@dataclass(frozen=True)
class Fit:
    text: bytes
    places: tuple[int, ...]  # line numbers in `text`, from one


def fit(
    base: Sequence[bytes], target: Sequence[bytes], theirs: Sequence[Edit], fix: Sequence[Edit]
) -> Fit | None:
    """`theirs` leads from `base` to `target`, and `fix` from `base` to the fixed file."""
    fix = [edit for edit in fix if edit not in theirs]
    result: list[bytes] = []
    places = []
    done = 0
    for edit in fix:
        near = [other for other in theirs if other.touches(edit.start, edit.end)]
        start = _position(edit, near, theirs)
        if start is None or start < done:
            return None
        result += target[done:start]
        if near:
            places.append(len(result) + 1)
        result += edit.lines
        done = start + edit.end - edit.start
    result += target[done:]
    if not all(line.endswith(b"\n") for line in result[:-1]):
        return None  # a last line without its ending would run into the next
    if _is_foreign(base, target, theirs, fix):
        return None
    return Fit(b"".join(result), tuple(min(line, len(result)) for line in places))


def unknown_names(base: bytes, target: bytes, added: bytes) -> set[bytes]:
    """Names in added code that the file had where the fix was written, but the target's lacks."""
    code = _PROSE.sub(b"", added)
    in_use = {called or member for called, member in _CALLED_OR_MEMBER.findall(code)}
    names = {name for name in _NAME.findall(code) if name in in_use or _COMPOUND.search(name)}
    return {name for name in names if not _has_word(target, name) and _has_word(base, name)}


def _has_word(text: bytes, word: bytes) -> bool:
    """As a regular expression would say, but without compiling one for each word."""
    at = text.find(word)
    while at >= 0:
        if not _WORD.search(text[at - 1 : at] + text[at + len(word) : at + len(word) + 1]):
            return True
        at = text.find(word, at + len(word))
    return False


def _position(edit: Edit, near: Sequence[Edit], theirs: Sequence[Edit]) -> int | None:
    """Where an edit starts in the target, or None if the lines that it needs are not there."""
    # For an insertion this asks whether it falls inside lines that the target changed.
    if any(other.start < edit.end and edit.start < other.end for other in near):
        return None
    if edit.start == edit.end and any(_repeats(edit, other) for other in near):
        return None
    # Where both insert at one place the target's lines go first, as they came first.
    return shifted(edit.start, theirs)


def _repeats(edit: Edit, other: Edit) -> bool:
    """Whether the target seems to have its own version of an insertion already."""
    ours, theirs = ({line.strip() for line in e.lines} for e in (edit, other))
    telling = {line for line in ours if len(line) > 12} or ours
    return 2 * len(telling & theirs) >= len(telling)


def _is_foreign(
    base: Sequence[bytes], target: Sequence[bytes], theirs: Sequence[Edit], fix: Sequence[Edit]
) -> bool:
    """Whether the added lines lean on something that only the mainline has.

    A person would rewrite such lines, so fitting them unchanged would only look right.
    """
    added = [line for edit in fix for line in edit.lines]
    if unknown_names(b"".join(base), b"".join(target), b"".join(added)):
        return True
    # A spelling that the target lacks can only be in lines that it lacks, and those are few.
    shared = set(target)
    mainline = _spellings(line for line in base if line not in shared)
    for a, b in (pair for pair in _spellings(added) if mainline[pair] >= HABIT):
        if not any((a, b) in _spellings([line]) for line in shared if a in line and b in line):
            return True
    # The fix repeats the very thing that the target words differently in the lines next to it.
    for edit in fix:
        new = _spellings(edit.lines).keys() - _spellings(base[edit.start : edit.end])
        for other in theirs:
            if other.lines and other.touches(edit.start, edit.end):
                reworded = _spellings(base[other.start : other.end]).keys() - _spellings(
                    other.lines
                )
                if new & reworded:
                    return True
    return False


def _spellings(lines: Iterable[bytes]) -> Counter[tuple[bytes, bytes]]:
    """Neighbouring tokens, of which one at least is a word."""
    return Counter(
        (a, b)
        for line in lines
        for a, b in pairwise(_TOKEN.findall(line))
        if a[:1].isalpha() or b[:1].isalpha()
    )
