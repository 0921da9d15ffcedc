"""Tells the mainline's housekeeping from its fixes.

Wider than the test for a PR to a line in rules/recognise.py: there, a dependency's new version
may be the very fix, and leaving it out would hide a backport.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from bot.rules import paths
from bot.rules.recognise import ROUTINE, TITLE_START

_BRANCH = r"""['"`]?(\S+/)?(main|master|maintenance|stable|\S*(release|\d[._]\d|\d\.x)\S*)"""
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
      | merge\s+((remote-tracking\s+)?branch\s+)?{_BRANCH}(\s+(back\s+)?(=>|into|to|of)\s|['"`]?$)
      | merge\s+pull\s+request\s+\#\d+\s+from\s+(\S+/)?(merge/\S+|release[-/]v?\d[\w.]*)$
        # Translations.
      | localized\s+file\s+check-in\b | lego: | .*\bOneLocBuild\b
      | (\S+:\s*)?(update|sync|import|pull|new)\w*\s+(\S+\s+)?(locali[sz]ation\s+)?translations
        \s*($|\(|from\s)
      | translated\s+using\s+weblate\b | new\s+crowdin\s+updates\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Each branch keeps its own workflows, pins and translations, so they differ on purpose.
_UPKEEP = (
    *(".github/", ".pre-commit-config.yaml"),
    *("*.lock", "package-lock.json", "Version.Details.xml"),
    *("*.xlf", "*.xliff", "*.lcl", "*.po", "*.pot", "*.mo", "*.lproj/"),
)
SOUNDS_LIKE_A_FIX = re.compile(
    r"\b(fix(e[sd])?|bug(fix)?|crash\w*|regress\w*|leaks?|hangs?|deadlock|race|revert|CVE)\b", re.I
)
RECURRING = 3  # times


def is_housekeeping(subject: str, changed: Sequence[str]) -> bool:
    return bool(_SUBJECT.match(subject)) or paths.covers(_UPKEEP, changed)


def recurring(changes: Mapping[str, tuple[str, Sequence[str]]]) -> set[str]:
    """What a schedule makes: one subject but for its numbers, again and again on the same files.

    `changes` holds each commit's subject and paths.
    """
    series = defaultdict(list)
    for commit, (subject, _) in changes.items():
        # "Merge commit from fork" and "Fix #12" say nothing about the change.
        words = re.sub(r"\S*\d\S*", " ", subject).casefold().split()
        if words[1:] and words[0] != "merge" and not SOUNDS_LIKE_A_FIX.search(subject):
            series[tuple(words)].append(commit)
    found = set()
    for commits in series.values():
        times = Counter(path for commit in commits for path in changes[commit][1])
        for commit in commits:
            paths = changes[commit][1]
            if 2 * sum(times[path] >= RECURRING for path in paths) > len(paths):
                found.add(commit)
    return found
