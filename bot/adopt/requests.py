"""Settles which labels ask for which lines, from those that exist and from other tools' rules."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bot.adopt.imports.imported import Imported, Route
from bot.adopt.labels import asks_for, styles_of, with_labels
from bot.config.schema import Labels, Line
from bot.rules.lines import label_in


def learn_requests(
    lines: Sequence[Line], existing: Sequence[str], imports: Sequence[Imported]
) -> tuple[list[str], list[Line]]:
    """The styles, and the lines with any labels of their own. Notes the routes that fall short."""
    named = [label for found in imports for route in found.routes for label in _literal(route)]
    styles = styles_of([*existing, *named], lines)
    own = defaultdict(list, {ln.branch: [x for x in existing if asks_for(x, ln)] for ln in lines})
    for found in imports:
        seen: set[str] = set()
        for route in found.routes:
            try:
                style = _style(route, lines)
                labels = [x for x in (*existing, *_literal(route)) if route.branches(x)]
            except ValueError:
                found.left_out[route.name] = "pattern"
                continue
            if found.tool == "backportrc":  # its first match wins
                labels = [label for label in labels if label not in seen]
                seen.update(labels)
            asked = [(ln, x) for x in labels for ln in lines if _leads(route, x, ln)]
            for line, label in asked:
                own[line.branch].append(label)
            if style:
                styles.append(style)
            elif not asked:
                found.left_out[route.name] = "no-line"
            elif not _literal(route):
                found.left_out[route.name] = "today"
    reserved = {str(name).casefold() for name in Labels().model_dump().values()}
    styles = list({s.casefold(): s for s in styles if s.casefold() not in reserved}.values())
    return styles, [with_labels(line, styles, own[line.branch]) for line in lines]


def _style(route: Route, lines: Sequence[Line]) -> str | None:
    """One that gives, for every line, a label which the route takes there."""
    for style in (route.spelt("{branch}"), route.spelt("{version}")):
        fits = (_leads(route, label_in(style, line), line) for line in lines)
        if lines and style != route.spelt("") and all(fits):
            return style
    return None


def _literal(route: Route) -> list[str]:
    """The one label that a pattern with no choices in it stands for."""
    is_plain = re.fullmatch(r"\^?(\\\W|[^\\()\[\]{}*+?|^$])+\$", route.pattern)
    return [route.spelt("")] if is_plain else []


def _leads(route: Route, label: str, line: Line) -> bool:
    return any(branch in line.branches for branch in route.branches(label))
