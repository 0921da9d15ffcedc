"""The settings of the `backport` command-line tool and its action."""

import json
import re

from bot.adopt.imports.imported import Imported, listed, table, texts

PATHS = (".backportrc.json",)

_VALUES = {
    "targetBranch": "%target_branch%",
    "commitMessages": "%source_pr_title%",
    "sourcePullRequest.title": "%source_pr_title%",
    "sourcePullRequest.number": "%source_pr_number%",
}
_FORMERLY = {"branches": "targetBranchChoices", "labels": "targetPRLabels"}
# These name the repository, or concern only somebody's terminal.
_NEEDLESS = {"repoOwner", "repoName", "upstream", "fork", "editor", "maxNumber", "backportBinary"}
_NEEDLESS |= {"multipleCommits", "multipleBranches", "all", "author", "dir", "$schema"}
_STRING = r'("(?:[^"\\]|\\.)*")'


def read(path: str, text: str, mainline: str) -> list[Imported]:
    text = re.sub(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)", r"\1", text)  # it allows comments
    try:
        given = {_FORMERLY.get(key, key): value for key, value in table(json.loads(text)).items()}
    except (ValueError, RecursionError):
        return [Imported("backportrc", path, readable=False)]
    found = Imported("backportrc", path)
    for key, name in (("pr_title", "prTitle"), ("pr_body", "prDescription")):
        found.carry_text(key, name, given.pop(name, ""), _VALUES | {"sourceBranch": mainline})
    found.carry_labels(texts(given.pop("targetPRLabels", None)))
    choices = listed(given.pop("targetBranchChoices", None))
    found.branches = texts([table(choice).get("name", choice) for choice in choices])
    if always := texts(given.pop("targetBranches", None)):
        found.branches += always
        found.left_out["targetBranches"] = "every-fix"
    for pattern, target in table(given.pop("branchLabelMapping", None)).items():
        found.add_route(f"branchLabelMapping {pattern}", pattern, texts(target))
    method = given.pop("autoMergeMethod", "merge")
    if given.pop("autoMerge", None) is True:
        found.carry_merging("autoMerge", method)
    if copied := given.pop("copySourcePRLabels", None):
        found.carry_copying("copySourcePRLabels", [".*"] if copied is True else texts(copied))
    if given.pop("signoff", None) is True:
        found.settings["dco"] = True
    found.left_out |= {name: "" for name in given if given[name] and name not in _NEEDLESS}
    return [found]
