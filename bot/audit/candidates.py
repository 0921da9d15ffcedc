"""Tells from a commit's subject and files how likely it is that a line's users need it."""

import re
from collections.abc import Sequence

from bot.audit.housekeeping import SOUNDS_LIKE_A_FIX
from bot.rules import paths

_SYMPTOM = re.compile(
    r"\b(crash(es|ed|ing)?|segfaults?|segmentation fault|panics?|hangs?|deadlocks?|livelocks?"
    r"|infinite (loop|recursion)|(stack|buffer) overflows?|use[- ]after[- ]free|double[- ]free"
    r"|leaks?|data (loss|race)|race conditions?|corrupt(s|ed|ion)|regressions?(?![- ]test)"
    r"|NullReferenceException|NullPointerException|NPE|NRE|vulnerabilit(y|ies)|CVE-\d+-\d+)\b",
    re.IGNORECASE,
)
_CURES = re.compile(
    r"\b(fix|avoid|prevent|guard|handl|resolv|address|stop|plug|no longer|(do not|don't|never)\b)",
    re.IGNORECASE,
)
_SOUNDS_MINOR = re.compile(r"\b(typos?|docs?|documentation|flak[ey]\w*|tests?|ci|lint\w*)\b", re.I)
_UNSHIPPED = (
    *(".*", "doc/", "docs/", "*.md", "*.rst", "changelog*", "CHANGE*", "news/"),
    *("test/", "tests/", "testing/", "testdata/", "spec/", "*.Tests/", "*.UnitTests/"),
    *("test_*", "*_test.*", "*.test.*", "*.spec.*"),
)


def symptom(subject: str, changed: Sequence[str]) -> str | None:
    """The serious fault that a commit says it cures, in its own word."""
    found = _SYMPTOM.search(subject)
    is_cure = found and _CURES.search(subject) and not _SOUNDS_MINOR.search(subject)
    return found[0] if found and is_cure and reaches_users(changed) else None


def reaches_users(changed: Sequence[str]) -> bool:
    """Whether it changes more than tests, documentation and tools' settings."""
    return not paths.covers(_UNSHIPPED, changed)


def is_likely_wanted(subject: str, backported: bool) -> bool:
    return bool(backported or SOUNDS_LIKE_A_FIX.search(subject)) and not _SOUNDS_MINOR.search(
        subject
    )
