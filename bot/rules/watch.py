"""Watch rules: which fixes matter, by what they touch and what they say."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from bot.base import patterns
from bot.config.schema import Watch
from bot.model import grammar
from bot.model.pull import same_name
from bot.rules import paths

MAX_LINES, MAX_WIDTH = 50_000, 1000  # how much of a change a pattern sees

# The added and removed lines, without their sign, of these files.
LineReader = Callable[[Sequence[str]], Iterable[str]]


@dataclass(frozen=True)
class Match:
    rule: str
    kind: Literal["path", "keyword", "label", "pattern"]
    found: str


def match(
    rule: Watch, text: str, labels: Sequence[str], changed: Sequence[str], lines: LineReader
) -> Match | None:
    """Any one criterion is enough. The lines are read last, and only if a pattern needs them."""
    excluded = set(paths.matching(rule.exclude_paths, changed))
    counted = [path for path in changed if path not in excluded]
    vetoed = _label(rule.exclude_labels, labels) or _keyword(rule.exclude_keywords, text)
    if vetoed or (excluded and not counted):
        return None
    if touched := paths.matching(rule.paths, counted):
        return Match(rule.name, "path", touched[0])
    if word := _keyword(rule.keywords, text):
        return Match(rule.name, "keyword", word)
    if label := _label(rule.labels, labels):
        return Match(rule.name, "label", label)
    seen = islice(lines(counted), MAX_LINES) if rule.patterns else ()
    body = "\n".join(line[:MAX_WIDTH].rstrip("\r\n") for line in seen)
    for pattern in rule.patterns:
        # One search, so that the time limit covers the whole change.
        if hits := patterns.found(f"(?m){pattern}", body, name=pattern):
            return Match(rule.name, "pattern", hits[0])
    return None


def _keyword(words: Sequence[str], text: str) -> str | None:
    """Prompts that a PR template left in comments are not the author's words."""
    visible = re.sub(grammar.HTML_COMMENT, " ", text) if words else ""
    for word in words:
        spaced = r"\s+".join(map(re.escape, word.split()))
        if re.search(rf"(?<!\w){spaced}(?!\w)", visible, re.I):
            return word
    return None


def _label(wanted: Sequence[str], labels: Sequence[str]) -> str | None:
    return next((label for label in labels if any(same_name(label, w) for w in wanted)), None)
