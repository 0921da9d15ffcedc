"""Which of a clone's branches are release lines, going by their names and dates."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from bot.config.schema import Line
from bot.rules.lines import age

MAX_LINES = 6
QUIET = timedelta(days=120)  # a supported branch gets a commit at least every quarter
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

Reason = Literal["preview", "offshoot", "other-scheme", "quiet", "too-many", "missing"]


class Branch(NamedTuple):
    name: str  # without its remote
    ref: str
    tip: str
    when: datetime


class ReleaseName(NamedTuple):
    scheme: str  # the word before the version; empty for all that plainly mean a release
    version: str
    suffix: str


@dataclass(frozen=True)
class Choice:
    lines: list[tuple[Line, list[Branch]]]  # oldest first; a line's target branch leads
    left_out: dict[str, Reason] = field(default_factory=dict)  # most recently changed first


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
    plain = prefix.lower() in ("", "v")
    if "/" in prefix or _TOPIC.search(suffix) or ("." not in version and (suffix or prefix != "v")):
        return None
    return ReleaseName("" if plain else prefix, version, suffix)


def discovered(branches: Mapping[str, Branch], active_since: datetime) -> Choice:
    """The release branches that still get commits, or the newest one if none does."""
    names = {name: parts for name in branches if (parts := release_name(name))}
    active = {name for name in names if branches[name].when >= active_since}
    left_out: dict[str, Reason] = {n: "preview" for n in names if _PREVIEW.search(names[n].suffix)}
    for name in names.keys() - left_out:
        if any(_is_offshoot(names[name], names[other]) for other in active):
            left_out[name] = "offshoot"
    candidates = [name for name in names if name not in left_out]
    # Versions of different schemes cannot be ordered, so the most telling one is taken.
    schemes = Counter(
        names[n].scheme for n in sorted(active.intersection(candidates) or candidates)
    )
    scheme = max(schemes, key=lambda scheme: (not scheme, schemes[scheme]), default="")
    left_out |= {name: "other-scheme" for name in candidates if names[name].scheme != scheme}

    lines = paired(branches[name] for name in candidates if name not in left_out)
    alive = [line for line, own in lines if any(branch.name in active for branch in own)]
    kept = alive[-MAX_LINES:] or [line for line, _ in lines[-1:]]
    for line, _ in lines:
        if line not in kept:
            left_out[line.branch] = "too-many" if line in alive else "quiet"
    by_date = dict(sorted(left_out.items(), key=lambda p: (branches[p[0]].when, p), reverse=True))
    return Choice([_ended(line, own) for line, own in lines if line in kept], by_date)


def configured(lines: Sequence[Line], branches: Mapping[str, Branch]) -> Choice:
    ordered = sorted(lines, key=_by_version)
    found = [(ln, [branches[b] for b in ln.branches[::-1] if b in branches]) for ln in ordered]
    missing: dict[str, Reason] = {line.branch: "missing" for line, own in found if not own}
    return Choice([(line, own) for line, own in found if own], missing)


def matching(word: str, branches: Mapping[str, Branch]) -> list[Branch]:
    """The branches that a name, a glob or a version means, each with its staging twin."""
    version = re.sub(r"^v|\.x$", "", word)
    names = [name for name in branches if fnmatchcase(name, word)] or [
        name
        for name in branches
        if (parts := release_name(name))
        and parts.version.removesuffix(".x") == version
        and not parts.suffix
    ]
    stems = {name.removesuffix(STAGING) for name in names}
    return [branch for name, branch in branches.items() if name.removesuffix(STAGING) in stems]


def paired(branches: Iterable[Branch]) -> list[tuple[Line, list[Branch]]]:
    """One line for a branch and its staging twin. By version if all have one, else as given."""
    by_name = {branch.name: branch for branch in branches}
    lines = []
    for name, branch in by_name.items():
        if name.endswith(STAGING) and name.removesuffix(STAGING) in by_name:
            continue
        staging = by_name.get(name + STAGING)
        if staging and staging.when < branch.when - QUIET:  # the project has stopped staging
            staging = None
        parts = release_name(name)
        # These names come from git, and may be any revision, so they skip the validation.
        line = Line.model_construct(
            version=parts.version if parts else name, branch=name, staging=staging and staging.name
        )
        lines.append((line, [staging, branch] if staging else [branch]))
    if all(release_name(line.branch) for line, _ in lines):
        lines.sort(key=lambda pair: _by_version(pair[0]))
    return lines


def _by_version(line: Line) -> tuple[tuple[tuple[int, str], ...], ...]:
    return age(line.version), age(line.branch)


def _is_offshoot(name: ReleaseName, of: ReleaseName) -> bool:
    """`release/8.0-hotfix` and `release/8.0.1` are, where there is a `release/8.0`."""
    if name.scheme != of.scheme or name == of or not name.suffix.startswith(of.suffix):
        return False
    stem = of.version.removesuffix(".x")
    patch = "." in stem and re.fullmatch(rf"{re.escape(stem)}\.\d+", name.version)
    return bool(patch) or (name.version == of.version and not of.suffix)


def _ended(line: Line, own: list[Branch]) -> tuple[Line, list[Branch]]:
    """Nobody expects a fix on a branch that had long been quiet when the fix landed."""
    end = max(branch.when for branch in own) + QUIET
    return line.model_copy(update={"end_of_support": end.date()}), own
