"""Reads the settings of a workflow that calls dotnet/arcade's backport workflow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from bot.rules.sections import answers

_CALLED = "dotnet/arcade/.github/workflows/backport-base.yml@"
_CARRIED = ("pr_title_template", "pr_description_template", "pr_labels")
_NEEDLESS = ("repository_owners",)


@dataclass(frozen=True)
class Caller:
    path: str
    title: str = ""
    body: str = ""
    labels: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()  # inputs with no counterpart, or that only Actions can read
    readable: bool = True


def find_caller(workflows: Iterable[tuple[str, str]]) -> Caller | None:
    """The first of these paths and texts that calls it."""
    callers = (_read(path, text) for path, text in workflows if _CALLED in text.casefold())
    return next(filter(None, callers), None)


def sections_in(body: str, names: Sequence[str]) -> tuple[str, ...]:
    """Those that a template asks for: the ones that are answered once every line has an answer."""
    answered = answers("".join(f"{line}\n\nanswer\n\n" for line in body.splitlines()), names)
    return tuple(name for name in names if answered[name])


def _read(path: str, text: str) -> Caller | None:
    try:
        workflow = yaml.load(text, yaml.BaseLoader)  # builds only text, lists and tables
    except (yaml.YAMLError, RecursionError):
        return Caller(path, readable=False)
    for job in map(_table, _table(_table(workflow).get("jobs")).values()):
        uses = job.get("uses")
        if isinstance(uses, str) and uses.casefold().startswith(_CALLED):
            return _caller(path, _table(job.get("with")))
    return None


def _caller(path: str, inputs: dict[str, Any]) -> Caller:
    carried = {
        name: value.strip()
        for name, value in inputs.items()
        if name in _CARRIED and isinstance(value, str) and "${{" not in value
    }
    title, body, labels = (carried.get(name, "") for name in _CARRIED)
    return Caller(
        path,
        title,
        body,
        tuple(filter(None, map(str.strip, labels.split(",")))),
        tuple(name for name in inputs if inputs[name] and name not in (*carried, *_NEEDLESS)),
    )


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
