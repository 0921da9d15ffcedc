"""The words in a commit message that make GitHub skip CI, which must run on a backport."""

import re

_WORDS = r"(skip ci|ci skip|no ci|skip actions|actions skip)"
_MARKER = re.compile(rf"\[{_WORDS}\]", re.I | re.A)
_TRAILER = re.compile(r"(skip-checks[ \t]*:\s*)(true)\b", re.I | re.A)
_EITHER_WAY = re.compile(rf"[\[(]{_WORDS}[\])]", re.I | re.A)


def disarmed(text: str) -> str:
    """The same words in round brackets, which GitHub does not obey."""
    return _TRAILER.sub(r"\1(\2)", _MARKER.sub(r"(\1)", text))


def removed(title: str) -> str:
    """For comparing a fix's title with its backport's."""
    return _EITHER_WAY.sub("", title).strip()
