"""Which of a clone's branches are release lines, going by their names and dates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from bot.audit.names import ReleaseName, release_name, release_names, shipping_twin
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
    names = release_names(branches)
    active = {name for name in names if branches[name].when >= min(since, latest - QUIET)}
    left_out: dict[str, Reason] = {n: "preview" for n in names if names[n].is_preview}
    for name in names.keys() - left_out:
        rivals = (other for other in names if not _outlives(branches[name], branches[other]))
        if any(names[name].is_offshoot_of(names[other]) for other in rivals):
            left_out[name] = "offshoot"
    candidates = [name for name in names if name not in left_out]
    # An early `since` brings back a scheme's dead lines, but must not change the scheme.
    lately = {name for name in candidates if branches[name].when >= latest - QUIET}
    schemes = _schemes({name: names[name] for name in candidates}, lately or active)
    left_out |= {name: "other-scheme" for name in candidates if names[name].scheme not in schemes}

    lines = paired((branches[name] for name in candidates if name not in left_out), names)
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


def _schemes(names: Mapping[str, ReleaseName], active: set[str]) -> set[str]:
    """Versions of different schemes cannot be ordered, so the most telling one is taken.

    Editions such as `core/1.4` and `cloud/1.4` share their versions, and go together.
    """
    every, live = defaultdict(set), defaultdict(set)
    for name in sorted(names):
        every[names[name].scheme].add(names[name].version)
        if name in active or active.isdisjoint(names):
            live[names[name].scheme].add(names[name].version)

    def weight(scheme: str) -> tuple[bool, bool, int, int]:
        dotted = not scheme or any("." in version for version in live[scheme])
        is_dwarfed = len(live[scheme]) * 4 <= max(map(len, live.values()))
        settled = not scheme and len(every[scheme]) > 1 and not is_dwarfed
        return settled, dotted, len(live[scheme]) * (1 if scheme else 2), not scheme

    best = max(live, key=weight, default="")
    is_edition = {scheme: "/" in scheme and scheme.count("/") == best.count("/") for scheme in live}
    return {best, *(s for s in live if is_edition[s] and len(live[s] & live[best]) > 1)}


def configured(lines: Sequence[Line], branches: Mapping[str, Branch]) -> Choice:
    ordered = sorted(lines, key=_by_version)
    found = [(ln, [branches[b] for b in ln.branches[::-1] if b in branches]) for ln in ordered]
    missing: dict[str, Reason] = {line.branch: "missing" for line, own in found if not own}
    return Choice([(line, own) for line, own in found if own], missing)


def matching(word: str, branches: Mapping[str, Branch]) -> list[Branch]:
    """The branches that a name, a glob or a version means, each with its staging twin."""
    version = re.sub(r"^v|\.x$", "", word)
    names = [name for name in branches if fnmatchcase(name, word)]
    if not names:
        known = release_names(branches)
        meant = {n: p for n, p in known.items() if p.version.removesuffix(".x") == version}
        told = [name for name in meant if release_name(name)]  # these outrank a mere series
        names = [name for name in told or meant if not meant[name].suffix]
    stems = {shipping_twin(name, branches) or name for name in names}
    return [b for name, b in branches.items() if (shipping_twin(name, branches) or name) in stems]


def paired(
    branches: Iterable[Branch], names: Mapping[str, ReleaseName] | None = None
) -> list[tuple[Line, list[Branch]]]:
    """One line for a branch and its staging twin. By version if all have one, else as given."""
    by_name = {branch.name: branch for branch in branches}
    names = names or release_names(by_name)
    staged = {twin: b for name, b in by_name.items() if (twin := shipping_twin(name, by_name))}
    lines = []
    for name, branch in by_name.items():
        if branch in staged.values():
            continue
        staging = staged.get(name)
        if staging and _outlives(branch, staging):  # the project has stopped staging
            staging = None
        parts = names.get(name)
        # These names come from git, and may be any revision, so they skip the validation.
        line = Line.model_construct(
            version=parts.version if parts else name, branch=name, staging=staging and staging.name
        )
        lines.append((line, [staging, branch] if staging else [branch]))
    if all(line.branch in names for line, _ in lines):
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
