"""Reads what a PR's title and branch say that it is: a tool's backport, or only housekeeping."""

import re

from bot.model import grammar
from bot.model.grammar import COMMIT
from bot.model.pull import Pull

# Verbose patterns for titles, which the audit shares.
TITLE_START = rf"(?:{grammar.REVERT_START})*{grammar.TAGS}"
ROUTINE = r"""
    update\s+dependencies\s+from\b
  | .*\bsource\s+code\s+updates\b
  | (update|bump)\s+(the\s+)?branding\b
  | merg(e|ing)\s+internal\s+(commits|changes)\b
"""
_HOUSEKEEPING = re.compile(
    rf"{TITLE_START}({ROUTINE} | merge\s+(branch\s+)?(?!\#)\S+\s+(=>|into)\s+\S*[\d/])",
    re.IGNORECASE | re.VERBOSE,
)
# Head branches of this bot and of other tools. B stands for the PR's own base.
_HEADS = (
    r"backport/pr-(\d+)-to-B(?:-\d+)?",
    r"backport-(\d+)-to-B",
    r"cherry-pick-(\d+)-to-B",
    r"mergify/bp/B/pr-(\d+)",
    r"patchback/backports/B/[0-9a-f]+/pr-(\d+)",
    r"backport/B/(pr-\d+(?:_pr-\d+)*)",
)
_COMMIT_HEADS = (
    rf"backport-({COMMIT})-B",
    rf"backport/B/commit-({COMMIT})",
    r"backport-[\w-]+-([0-9a-f]{8})-B",
    r"[\w-]+-backport-([0-9a-f]{8})",
)


def is_housekeeping(pull: Pull) -> bool:
    """By its title alone, which is enough to leave it out of lists but never opens the gate."""
    return bool(_HOUSEKEEPING.match(pull.title)) and not _in_head(pull, _HEADS)


def names_fix_in_branch(pull: Pull) -> bool:
    return bool(_in_head(pull, _HEADS))


def is_branding(pull: Pull) -> bool:
    title = pull.title.casefold()
    return is_housekeeping(pull) and "branding" in title and not title.startswith("revert")


def is_revert(pull: Pull) -> bool:
    return grammar.looks_like_revert(pull.title)


def fixes_in_branch(pull: Pull) -> list[int]:
    numbers = map(int, re.findall(r"\d+", _in_head(pull, _HEADS) or ""))
    return [number for number in numbers if 0 < number < 2**31]


def commits_in_branch(pull: Pull) -> list[str]:
    return list(filter(None, [_in_head(pull, _COMMIT_HEADS)]))


def _in_head(pull: Pull, patterns: tuple[str, ...]) -> str | None:
    # A retargeted PR keeps its old branch name, so any base is tried after the real one.
    for base in (re.escape(pull.base), ".+"):
        for pattern in patterns:
            if match := re.fullmatch(pattern.replace("B", base), pull.head_branch):
                return match[1]
    return None
