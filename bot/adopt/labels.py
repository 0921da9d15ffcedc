"""Tells which of a repository's labels ask for a backport."""

import re
from collections.abc import Iterable, Sequence

from bot.config.schema import Line
from bot.rules.lines import label_in

# Only known words pass: `backported-8.0` or `no-backport-8.0` must never open a PR.
_ASKS = {"backport", "backports", "port", "cherrypick", "pick", "target", "bp", "cp"}
_AROUND = {"back", "cherry", "to", "for", "into", "needs", "need", "needed", "requires", "required"}
_AROUND |= {"request", "requested", "please", "auto", "should", "action", "status", "pr", "ci"}
_AROUND |= {"v", "x", "branch", "release", "stable"}


def asks_for(label: str, line: Line) -> bool:
    own = set(_words(line.target))
    for spelling in (line.target, line.branch, line.version, _bare(line.version)):
        rest, count = _whole(spelling).subn(" ", label)
        words = set(_words(rest))
        if count == 1 and words & _ASKS and words <= _ASKS | _AROUND | own:
            return True
    return False


def styles_of(labels: Iterable[str], lines: Sequence[Line]) -> list[str]:
    """`backport-8.0` gives `backport-{version}`, which also fits the lines to come."""
    styles = {}
    for label in labels:
        for line in (line for line in lines if asks_for(label, line)):
            for spelling, placeholder in ((line.target, "{branch}"), (line.version, "{version}")):
                style = _whole(spelling).sub(placeholder, label)
                if style != label:
                    styles[style.casefold()] = style
                    break
    return list(styles.values())


def with_labels(line: Line, styles: Sequence[str], own: Iterable[str]) -> Line:
    """A line lists its labels only if the styles miss one of them."""
    usual = {label.casefold(): label for label in (label_in(style, line) for style in styles)}
    extra = {label.casefold(): label for label in own if label.casefold() not in usual}
    return line.model_copy(update={"label": tuple((usual | extra).values())}) if extra else line


def _bare(version: str) -> str:
    return re.sub(r"(\.[xy])+$", "", version)


def _whole(spelling: str) -> re.Pattern[str]:
    """8.1 is not in 8.10, 18.1 or 8.1.2."""
    return re.compile(rf"(?<!\d)(?<!\d[._-]){re.escape(spelling)}(?![._-]?\d)", re.IGNORECASE)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
