"""Tells the mainline's housekeeping from its fixes."""

import re
from collections.abc import Sequence

from bot.rules import paths

_BRANCH = r"""['"`]?(\S+/)?(main|master|\S*(release|\d[._]\d|\d\.x)\S*)"""
_CHORE = re.compile(
    rf"""(revert\s+")*(\[[^\]]*\]:?\s*)*(
        # dependencies
        (build|chore|ci|deps)(\(deps[\w-]*\))?:\s*(bump|update|upgrade)\b
      | bump\b
      | update\s+(dependenc(y|ies)|\S+\s+requirement)\b
      | .*\b(source\s+code\s+updates|pre-commit\s+autoupdate)\b
        # branding and releases
      | (update\s+(the\s+)?|re)?branding\b
      | (prepare\s+(for\s+)?)?(release|version)(\s+version)?\s+v?\d+\.\d\S*\s*($|\()
        # merges between branches
      | merg(e|ing)\s+(internal\s+(commits|changes)\b|tag\s)
      | merge\s+((remote-tracking\s+)?branch\s+)?{_BRANCH}(\s+(=>|into|to|of)\s|['"`]?$)
        # generated
      | .*\blocalized\s+file\s+check-in\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_AUTOMATED = re.compile(r"\[automated\]", re.IGNORECASE)
# Each branch has its own continuous integration and pins, so they differ on purpose.
_UPKEEP = (".github/", ".pre-commit-config.yaml", "*.lock", "package-lock.json")


def is_chore(subject: str, changed: Sequence[str]) -> bool:
    return bool(_CHORE.match(subject) or _AUTOMATED.match(subject)) or paths.covers(
        _UPKEEP, changed
    )
