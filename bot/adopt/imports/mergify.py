"""Mergify's rules that have a `backport` action."""

import re
from typing import Any

from bot.adopt.imports.imported import Imported, listed, read_yaml, table, texts

PATHS = (".mergify.yml", ".mergify/config.yml", ".github/mergify.yml")  # it reads the first

_VALUES = {
    "destination_branch": "%target_branch%",
    "title": "%source_pr_title%",
    "number": "%source_pr_number%",
    "author": "%source_pr_author%",
}
_LABEL = re.compile(r"label\s*(~=|==?|:)\s*(.+)")


def read(path: str, text: str, mainline: str) -> list[Imported]:
    config = read_yaml(text)
    if config is None:
        return [Imported("mergify", path, readable=False)] if "backport" in text else []
    found = Imported("mergify", path)
    defaults = table(table(table(config.get("defaults")).get("actions")).get("backport"))
    actions = []
    for rule in map(table, listed(config.get("pull_request_rules"))):
        if "backport" in table(rule.get("actions")):
            actions.append(defaults | table(table(rule["actions"])["backport"]))
            _route(found, rule, actions[-1], mainline)
    # The bot has one of each for a repository, so the rules must agree.
    for name in dict.fromkeys(name for action in actions for name in action):
        value, *others = (action.get(name) for action in actions)
        if name in ("branches", "regexes"):
            continue
        if name not in ("title", "body", "labels"):
            found.left_out[name] = ""
        elif any(texts(other) != texts(value) for other in others):
            found.left_out[name] = "differs"
        elif name == "labels":
            found.carry_labels(texts(value))
        else:
            found.carry_text(f"pr_{name}", name, value, _VALUES)
    if "extends" in config and actions:
        found.left_out["extends"] = ""
    return [found] if actions else []


def _route(found: Imported, rule: dict[str, Any], action: dict[str, Any], mainline: str) -> None:
    title = next(iter(texts(rule.get("name"))), "")
    name = f"the rule {title!r}" if title else "a rule with no name"
    branches = texts(action.get("branches"))
    found.branches += branches
    if action.get("regexes"):
        found.left_out[f"regexes in {name}"] = ""
    # Each of these holds for any fix that the bot would backport.
    to_mainline = rf"base\s*(==?|:|~=)\s*['\"^]*{re.escape(mainline)}[$'\"]*"
    usual = f"merged|closed|-draft|-conflict|{to_mainline}"
    rest = [
        condition
        for each in listed(rule.get("conditions"))
        for condition in listed(table(each).get("and", each))
        if not (isinstance(condition, str) and re.fullmatch(usual, condition.strip()))
    ]
    either = listed(table(rest[0]).get("or", rest[0])) if len(rest) == 1 else []
    labels = [match for each in texts(either) if (match := _LABEL.fullmatch(each.strip()))]
    if not labels or len(labels) < len(either):
        # Its label alone would ask for more than the rule does.
        found.left_out[name] = "conditions" if rest else "every-fix"
        return
    for operator, label in (match.groups() for match in labels if branches):
        label = label.strip("'\"")
        found.add_route(name, label if operator == "~=" else f"^{re.escape(label)}$", branches)
