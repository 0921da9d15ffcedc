"""Reads the version in a release branch's name."""

import re
from typing import NamedTuple

STAGING = "-staging"

_NAME = re.compile(
    r"(?P<prefix>(?:[a-z]+(?:[-_][a-z]+)?[/_.-])?[a-z]*)"
    r"(?P<version>\d{1,4}(?:[._-](?:\d{1,4}x*|[xy])(?![a-z\d]))*)(?P<suffix>[._-].+)?",
    re.IGNORECASE,
)
_SAYS_RELEASE = re.compile(
    r"(rel|releases?|stable|maint|maintenance|support|servicing|lts|branch|versions?)(?![a-z])",
    re.IGNORECASE,
)
_TOPIC = re.compile(
    r"(bug|hot)?fix|issue|feat|bump|update|upgrade|patch|backport|merge|revert|prep|test|wip",
    re.IGNORECASE,
)
_PREVIEW = re.compile(r"(?<![a-z])(preview|pre|alpha|beta|rc|p(?=\d))(?![a-z])", re.IGNORECASE)


class ReleaseName(NamedTuple):
    scheme: str  # the word before the version; empty for all that plainly mean a release
    version: str
    suffix: str

    @property
    def is_preview(self) -> bool:
        return bool(_PREVIEW.search(self.suffix))

    def is_offshoot_of(self, other: "ReleaseName") -> bool:
        """`release/8.0-hotfix` and `release/8.0.1` are, of `release/8.0`."""
        if self.scheme != other.scheme or self == other or other.suffix:
            return False
        stem = other.version.removesuffix(".x")
        patch = "." in stem and re.fullmatch(rf"{re.escape(stem)}\.\d+", self.version)
        return bool(patch) or self.version == other.version


def release_name(branch: str) -> ReleaseName | None:
    parts = _NAME.fullmatch(branch.removesuffix(STAGING))
    if not parts or re.search(r"\d{4}-\d\d-\d\d", branch):
        return None
    prefix, suffix = parts["prefix"], parts["suffix"] or ""
    version = re.sub(r"[_-]", ".", parts["version"])
    if _TOPIC.search(prefix):
        return None
    if _SAYS_RELEASE.match(prefix) or _SAYS_RELEASE.fullmatch(suffix[1:]):
        return ReleaseName("", version, suffix)
    if prefix.lower() in ("", "v"):  # 1234-some-topic is named after an issue
        dotted = "." in version or bool(prefix)
        plain = dotted and (not suffix or _PREVIEW.search(suffix))
        return ReleaseName("", version, suffix) if plain else None
    named = "/" not in prefix and "." in version and re.fullmatch(r"([._-][a-z]+\d*)?", suffix)
    return ReleaseName(prefix, version, suffix) if named and not _TOPIC.search(suffix) else None
