"""The `%placeholders%` of `pr_title` and `pr_body`, which are those of dotnet/arcade."""

import re

from bot.model.pull import GHOST, Pull

_PLACEHOLDER = re.compile(r"%([a-z]+(?:_[a-z]+)+)%")


def values_for(fix: Pull, branch: str, requester: str) -> dict[str, str]:
    people = dict.fromkeys([requester, fix.author])
    return {
        "target_branch": branch,
        "source_pr_title": fix.title,
        "source_pr_number": str(fix.number),
        "source_pr_author": fix.author,
        "cc_users": " ".join(f"@{login}" for login in people if login != GHOST),
    }


def fill(template: str, values: dict[str, str]) -> str:
    """In one pass, so that a placeholder in a fix's title stays as it is."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def unknown(template: str, values: dict[str, str]) -> list[str]:
    return [match[0] for match in _PLACEHOLDER.finditer(template) if match[1] not in values]
