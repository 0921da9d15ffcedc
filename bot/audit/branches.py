"""Which of a clone's branches are release lines, going by their names and dates."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from bot.audit.names import STAGING, release_name
from bot.config.schema import Line
from bot.rules.lines import age

MAX_LINES = 6
QUIET = timedelta(days=120)  # a supported branch gets a commit at least every quarter

Reason = Literal["preview", "offshoot", "other-scheme", "quiet", "too-many", "missing"]


class Branch(NamedTuple):
    name: str  # without its remote
    ref: str
    tip: str
    when: datetime


@dataclass(frozen=True)
class Choice:
    lines: list[tuple[Line, list[Branch]]]  # oldest first; a line's target branch leads
    left_out: dict[str, Reason] = field(default_factory=dict)  # most recently changed first


def discovered(branches: Mapping[str, Branch], since: datetime, latest: datetime) -> Choice:
    """The release branches with a commit since then or lately, as seen from the `latest` one."""
    names = {name: parts for name in branches if (parts := release_name(name))}
    active = {name for name in names if branches[name].when >= min(since, latest - QUIET)}
    left_out: dict[str, Reason] = {n: "preview" for n in names if names[n].is_preview}
    for name in names.keys() - left_out:
        rivals = (other for other in names if not _outlives(branches[name], branches[other]))
        if any(names[name].is_offshoot_of(names[other]) for other in rivals):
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
    newest = [line for line, _ in lines[-1:]]  # the current release, however quiet
    kept = alive[-MAX_LINES:] or newest
    for line, _ in lines:
        if line not in kept:
            left_out[line.branch] = "too-many" if line in alive else "quiet"
    by_date = dict(sorted(left_out.items(), key=lambda p: (branches[p[0]].when, p), reverse=True))
    chosen = [
        (line if line in newest else _ended(line, own, latest), own)
        for line, own in lines
        if line in kept
    ]
    return Choice(chosen, by_date)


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
        if staging and _outlives(branch, staging):  # the project has stopped staging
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


def _outlives(branch: Branch, other: Branch) -> bool:
    return branch.when > other.when + QUIET


def _ended(line: Line, own: list[Branch], latest: datetime) -> Line:
    """A line that has gone quiet is not expected to have what landed after its last commit."""
    last = max(branch.when for branch in own)
    return (
        line.model_copy(update={"end_of_support": last.date()}) if last < latest - QUIET else line
    )
