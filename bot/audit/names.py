"""Reads the versions in release branches' names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

STAGING = "-staging"

_VERSION = r"(?P<version>\d{1,4}(?:[._-](?:\d{1,4}x*|[xy])(?![a-z\d]))*)"
_NAME = re.compile(
    rf"(?P<prefix>(?:[a-z]+(?:[-_][a-z]+)?[/_.-])?[a-z]*){_VERSION}(?P<suffix>[._-].+)?",
    re.IGNORECASE,
)
_ANYWHERE = re.compile(rf"(?<!\d){_VERSION}(?!\d)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SAYS_RELEASE = re.compile(
    r"(rel|releases?|stable|maint|maintenance|support|servicing|lts|branch|versions?)(?![a-z])",
    re.IGNORECASE,
)
_TOPIC = re.compile(
    r"(bug|hot)?fix|issue|feat|bump|update|upgrade|patch|backport|merge|revert|prep|test|wip",
    re.IGNORECASE,
)
# Work that is named after a version. Whole words, since a product may be called `prefix`.
_WORK = re.compile(
    rf"(?<![a-z])({_TOPIC.pattern}|bot|dependa|renovate|deps|chore|backup|archive|cherry|sync|te?mp"
    r"|pr|bp|gh|bug|promote)(e?s|ures?|are|bot|ed|ing)?(?![a-z])",
    re.IGNORECASE,
)
_PREVIEW = re.compile(r"(?<![a-z])(preview|pre|alpha|beta|rc|p(?=\d))(?![a-z])", re.IGNORECASE)


class ReleaseName(NamedTuple):
    scheme: str  # what surrounds the version; empty for all that plainly mean a release
    version: str
    suffix: str

    @property
    def is_preview(self) -> bool:
        return bool(_PREVIEW.search(self.suffix))

    @property
    def _is_plain(self) -> bool:
        return not self.suffix or bool(_SAYS_RELEASE.fullmatch(self.suffix[1:]))

    def is_offshoot_of(self, other: "ReleaseName") -> bool:
        """`release/8.0-hotfix` and `release/8.0.1` are, of `release/8.0`."""
        # `release/6.2.8` is where one release of `widget-6.2.x` is prepared.
        is_one_of = other.version.endswith(".x") and self.version.count(".") == 2
        if self == other or not (self.scheme == other.scheme or is_one_of):
            return False
        if other.suffix and (self._is_plain or not other._is_plain):
            return False
        stem = other.version.removesuffix(".x")
        is_patch = re.fullmatch(r"\d+\.\d+\.\d+", self.version) or "." in stem
        within = re.fullmatch(rf"{re.escape(stem)}(\.\d+)+", self.version)
        return bool(is_patch and within) or (self.scheme, self.version) == (
            other.scheme,
            other.version,
        )


def release_names(branches: Collection[str]) -> dict[str, ReleaseName]:
    """Those whose own name tells, and those that are named alike but for a version."""
    found = {name: parts for name in branches if (parts := release_name(name))}
    series: dict[str, dict[str, ReleaseName]] = defaultdict(dict)
    for name in branches:
        if name not in found and not shipping_twin(name, branches):
            for parts in _readings(name):
                series[parts.scheme][name] = parts
    # A name with two numbers belongs to the longer series.
    for members in sorted(series.values(), key=len):
        if len(members) > 1 or (not found and all(map(_stands_alone, members))):
            found |= members
    twins = {name: shipping_twin(name, branches) for name in branches}
    return found | {name: found[twin] for name, twin in twins.items() if twin in found}


def shipping_twin(name: str, branches: Collection[str]) -> str | None:
    """What a staging branch feeds: `8.0` for `8.0-staging`, `8.0/release` for `8.0/staging`."""
    without = re.sub(r"[/_.-]staging(?![a-z])|^staging[/_.-]", "", name)
    meant = (without, *(name.replace("staging", word) for word in ("release", "stable")))
    return next((other for other in meant if other != name and other in branches), None)


def _readings(name: str) -> Iterator[ReleaseName]:
    """Each way to read a name as a scheme with a version in it."""
    if _WORK.search(name) or _DATE.search(name) or _PREVIEW.search(name):
        return
    for match in _ANYWHERE.finditer(name):
        version = re.sub(r"[_-]", ".", match[0])
        # A bare number may count attempts, or be an issue's.
        if "." in version or 2 < int(version) < 100 or 2000 < int(version) < 2100:
            yield ReleaseName(f"{name[: match.start()]}*{name[match.end() :]}", version, "")
    if codename := re.fullmatch(rf"({_SAYS_RELEASE.pattern}[/_-])(?P<word>[a-z]+)", name, re.I):
        yield ReleaseName(f"{codename[1]}*", codename["word"], "")


def _stands_alone(name: str) -> bool:
    """A project's first line has no series yet: one word, a slash and a version, either way."""
    version = r"v?\d+\.[\d.x]+"
    return bool(re.fullmatch(rf"[a-z]+/{version}|{version}/[a-z]+", name, re.IGNORECASE))


def release_name(branch: str) -> ReleaseName | None:
    parts = _NAME.fullmatch(branch.removesuffix(STAGING))
    if not parts or _DATE.search(branch):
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
