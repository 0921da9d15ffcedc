"""Tells the mainline's housekeeping from its fixes.

Wider than the test for a PR to a line in rules/recognise.py: there, a dependency's new version
may be the very fix, and leaving it out would hide a backport.
"""

import re
from collections.abc import Sequence

from bot.rules import paths
from bot.rules.recognise import ROUTINE, TITLE_START

_BRANCH = r"""['"`]?(\S+/)?(main|master|\S*(release|\d[._]\d|\d\.x)\S*)"""
_SUBJECT = re.compile(
    rf"""\[automated\] | {TITLE_START}({ROUTINE}
        # Dependencies. "Bump the timeout" and "Update the parser" may be fixes.
      | (build|chore|ci|fix)\(deps[\w-]*\):
      | (\w+:\s*)?bump\s+(\S+\s*($|\(\#)|.*\b(v?\d+\.\d|latest\b|to\s+(get|pick)\b)|\S+\s+from\s)
      | (\w+:\s*)?up(date|grade)\s+(\S+\s+){{1,3}}to\s+v?\d+\.\d\S*\s*($|\(\#)
      | update\s+(dependenc(y|ies)|\S+\s+requirement)\b
      | .*\bpre-commit\s+autoupdate\b
        # Branding and releases.
      | ((update|bump)\s+(\w+\s+)?|re)?branding\b
      | (prepar(e|ing)\s+(for\s+)?)?(release|version)(\s+version)?\s+v?\d+\.\d\S*\s*($|\()
      | cherry[-\s]pick\s+(\S+\s+)?release\b
        # Merges between branches.
      | merg(e|ing)\s+tag\s
      | merge\s+((remote-tracking\s+)?branch\s+)?{_BRANCH}(\s+(=>|into|to|of)\s|['"`]?$)
      | merge\s+pull\s+request\s+\#\d+\s+from\s+(\S+/)?(merge/\S+|release[-/]v?\d[\w.]*)$
        # Translations.
      | localized\s+file\s+check-in\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Each branch keeps its own workflows, pins and translations, so they differ on purpose.
_UPKEEP = (
    *(".github/", ".pre-commit-config.yaml"),
    *("*.lock", "package-lock.json", "Version.Details.xml"),
    *("*.xlf", "*.lcl", "*.po"),
)


def is_housekeeping(subject: str, changed: Sequence[str]) -> bool:
    return bool(_SUBJECT.match(subject)) or paths.covers(_UPKEEP, changed)
