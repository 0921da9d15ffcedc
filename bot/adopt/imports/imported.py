"""Another tool's settings, in the bot's terms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import regex
import yaml
from pydantic import TypeAdapter, ValidationError

from bot.base.patterns import MAX_SECONDS
from bot.config.values import Patterns

# templates/adopt/init.txt has the words for each.
Why = Literal[
    "",
    "placeholder",
    "conditions",
    "every-fix",
    "pattern",
    "no-line",
    "today",
    "taken",
    "differs",
    "no-glob",
]


@dataclass(frozen=True)
class Route:
    """Labels that match the pattern ask for the targets, in which `$1` is its first group."""

    name: str  # as the file has it
    pattern: str
    targets: tuple[str, ...]

    def branches(self, label: str) -> list[str]:
        try:
            match = regex.search(self.pattern, label, timeout=MAX_SECONDS)
        except TimeoutError:
            raise ValueError(self.pattern) from None
        if not match:
            return []
        groups = {f"${n}": text for n, text in enumerate(match.groups(""), 1)}
        return [re.sub(r"\$\d", lambda m: groups.get(m[0], m[0]), t) for t in self.targets]

    def spelt(self, inside: str) -> str:
        """A guess at the label that has this in place of the pattern's group."""
        pattern = re.sub(r"\(.*\)", lambda _: inside, self.pattern.removeprefix("^"), count=1)
        return re.sub(r"\\(.)", r"\1", pattern.removesuffix("$"))


@dataclass
class Imported:
    tool: Literal["arcade", "backport-action", "mergify", "backportrc"]
    path: str
    readable: bool = True
    settings: dict[str, Any] = field(default_factory=dict)  # by the bot's keys
    routes: list[Route] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)
    left_out: dict[str, Why] = field(default_factory=dict)

    def carry_text(self, key: str, name: str, text: object, values: Mapping[str, str]) -> None:
        """`values` has the bot's placeholder for each of the tool's."""

        def translated(match: re.Match[str]) -> str:
            return values[match[0].strip("${} ")]

        marks = r"\$\{\w+\}" if self.tool == "backport-action" else r"\{\{.*?\}\}|\{%|\{\w+\}"
        try:
            if isinstance(text, str) and text.strip():
                self.settings.setdefault(key, re.sub(marks, translated, text).strip())
        except KeyError:
            self.left_out[name] = "placeholder"

    def carry_labels(self, labels: Iterable[str]) -> None:
        if labels := tuple(filter(None, map(str.strip, labels))):
            self.settings["pr_labels"] = labels

    def carry_copying(self, name: str, patterns: Sequence[str]) -> None:
        """Regular expressions become shell patterns, if they have only text and `.*` in them."""
        globs = []
        for pattern in patterns:
            plain = re.fullmatch(r"(\^?)((?:[\w :/-]|\.[*+])*)(\$?)", pattern)
            if not plain:
                self.left_out[name] = "no-glob"
                return
            parts = ("" if plain[1] else "*", plain[2], "" if plain[3] else "*")
            globs.append(re.sub(r"(\.[*+]|\*)+", "*", "".join(parts)))
        self.settings["copy_labels"] = tuple(globs)

    def carry_merging(self, name: str, method: object) -> None:
        if method in ("merge", "squash", "rebase"):
            self.settings["auto_merge"] = method
        else:
            self.left_out[name] = ""

    def add_route(self, name: str, pattern: str, targets: Iterable[str]) -> None:
        try:
            TypeAdapter(Patterns).validate_python(pattern)
        except ValidationError:
            self.left_out[name] = "pattern"
        else:
            self.routes.append(Route(name, pattern, tuple(targets)))


def read_yaml(text: str) -> dict[str, Any] | None:
    try:
        return table(yaml.load(text, yaml.BaseLoader))  # builds only text, lists and tables
    except (yaml.YAMLError, RecursionError):
        return None


def table(value: object) -> dict[str, Any]:
    """With YAML's `<<` merged in, which the base loader leaves as a key."""
    if not isinstance(value, dict):
        return {}
    bases = [base for base in listed(value.get("<<")) if isinstance(base, dict)]
    merged = {key: item for part in (*bases[::-1], value) for key, item in part.items()}
    return {key: item for key, item in merged.items() if key != "<<"}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def texts(value: object) -> list[str]:
    return [item for item in listed(value) if isinstance(item, str)]
