"""Workflows that call dotnet/arcade's backport workflow, or korthout/backport-action."""

from collections.abc import Iterator
from typing import Any

from bot.adopt.imports.imported import Imported, listed, read_yaml, table, texts

_ARCADE = "dotnet/arcade/.github/workflows/backport-base.yml@"
_ACTION = ("korthout/backport-action@", "zeebe-io/backport-action@")  # its name now, and before
_ACTION_VALUES = {
    "target_branch": "%target_branch%",
    "pull_title": "%source_pr_title%",
    "pull_number": "%source_pr_number%",
    "pull_author": "%source_pr_author%",
}
_NEEDLESS = ("repository_owners", "github_token", "github_workspace", "source_pr_number")


def read(path: str, text: str) -> Iterator[Imported]:
    if not any(name in text.casefold() for name in (_ARCADE, *_ACTION)):
        return
    workflow = read_yaml(text)
    if workflow is None:
        yield Imported("arcade" if _ARCADE in text.casefold() else "backport-action", path, False)
        return
    for job in map(table, table(workflow.get("jobs")).values()):
        for step in (job, *map(table, listed(job.get("steps")))):
            uses = "".join(texts(step.get("uses"))[:1]).casefold()
            if uses.startswith(_ARCADE):
                yield _filled(Imported("arcade", path), table(step.get("with")))
            elif uses.startswith(_ACTION):
                yield _filled(Imported("backport-action", path), table(step.get("with")))


def _filled(found: Imported, given: dict[str, Any]) -> Imported:
    """Each reader takes out the inputs that it understands."""
    # Only Actions can work out an expression.
    inputs = {n: v.strip() for n, v in given.items() if isinstance(v, str) and "${{" not in v}
    unread = [name for name in given if name not in inputs]
    if found.tool == "arcade":
        _arcade(found, inputs)
    else:
        if "label_pattern" not in given:
            inputs["label_pattern"] = "^backport ([^ ]+)$"
        _action(found, inputs)
    rest = [*unread, *(name for name in inputs if inputs[name].lower() not in ("", "false"))]
    found.left_out |= {name: "" for name in rest if name not in _NEEDLESS}
    return found


def _arcade(found: Imported, inputs: dict[str, str]) -> None:
    for key, name in (("pr_title", "pr_title_template"), ("pr_body", "pr_description_template")):
        if text := inputs.pop(name, ""):
            found.settings[key] = text
    found.carry_labels(inputs.pop("pr_labels", "").split(","))


def _action(found: Imported, inputs: dict[str, str]) -> None:
    for key, name in (("pr_title", "pull_title"), ("pr_body", "pull_description")):
        found.carry_text(key, name, inputs.pop(name, ""), _ACTION_VALUES)
    found.carry_labels(inputs.pop("add_labels", "").split(","))
    if pattern := inputs.pop("label_pattern", ""):
        found.add_route("label_pattern", pattern, ["$1"])
    if branches := inputs.pop("target_branches", "").split():
        found.branches, found.left_out["target_branches"] = branches, "every-fix"
    if inputs.pop("copy_assignees", "").lower() == "true":
        found.settings["copy_assignees"] = True
    if pattern := inputs.pop("copy_labels_pattern", ""):
        found.carry_copying("copy_labels_pattern", [pattern])
    method = inputs.pop("auto_merge_method", "merge")
    if inputs.pop("auto_merge_enabled", "").lower() == "true":
        found.carry_merging("auto_merge_enabled", method)
