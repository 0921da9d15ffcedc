"""Runs an audit for a person: the gaps, and a table of fixes against lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from bot.audit.culprits import Culprit
from bot.audit.gaps import Audit
from bot.audit.mainline import Arrival, arrivals
from bot.audit.scope import Scope
from bot.audit.survey import Standing
from bot.git.objects import shown
from bot.git.patch import line_sets
from bot.git.repository import Repository
from bot.model.backport import Gap
from bot.rules.lines import named
from bot.rules.watch import Match, match

T = TypeVar("T")

_SOUNDS_LIKE_A_FIX = re.compile(
    r"\b(fix(e[sd])?|bug(fix)?|crash\w*|regress\w*|leaks?|hangs?|deadlock|race|revert|CVE)\b", re.I
)
_SOUNDS_MINOR = re.compile(r"\b(typos?|docs?|documentation|flak[ey]\w*|tests?|ci|lint\w*)\b", re.I)


class Progress(Protocol):
    def __call__(self, stage: str, steps: Sequence[T], /) -> Iterable[T]: ...


@dataclass(frozen=True)
class Row:
    fix: Arrival
    matched: Match | None
    cells: dict[str, Standing]  # by the line's branch
    gaps: list[Gap]


@dataclass(frozen=True)
class Report:
    scope: Scope
    commits: int
    gaps: list[Gap]
    rows: list[Row]
    left_out: Counter[str]  # commits that have no row, by reason
    culprits: list[tuple[Culprit, dict[str, bool]]]  # those asked about, and who has them


def run_audit(
    repo: Repository,
    scope: Scope,
    progress: Progress,
    limit: int | None = None,
    everything: bool = False,
    culprits: Sequence[Culprit] = (),
) -> Report:
    """Only the first `limit` rows are tried, which is what keeps the default table quick."""
    fixes = arrivals(repo, scope.mainline.tip, scope.since, partial(progress, "reading"))
    tips = [(line, [branch.tip for branch in own]) for line, own in scope.choice.lines]
    # A file that the clone lacks should cost a person one cell, and not the whole table.
    audit = Audit(repo, scope.mainline.tip, tips, fixes, culprits, forgiving=True)
    rows, left_out = [], Counter[str]()
    for fix in progress("comparing", fixes):
        matched = _matched(repo, scope, fix)
        unwanted = bool(scope.rules) and not matched
        gaps = [] if unwanted and scope.rules_limit_gaps else audit.gaps_of(fix)
        if unwanted and not gaps:
            left_out["unmatched"] += 1
        elif not everything and audit.is_everywhere(fix):
            left_out["inherited"] += 1
        elif not everything and fix.aside and not audit.is_backported(fix):
            left_out[fix.aside] += 1
        else:
            rows.append(Row(fix, matched, {}, gaps))

    rows.sort(key=lambda row: _rank(row, audit.is_backported(row.fix)))
    listed = rows[:limit]
    for row in progress("trying", listed):
        row.cells.update({line.branch: audit.standing(line, row.fix) for line in audit.lines})
    left_out["limit"] = len(rows) - len(listed)
    holders = [
        (culprit, {line.branch: audit.has_culprit(line, culprit) for line in audit.lines})
        for culprit in culprits
    ]
    gaps = [gap for row in rows for gap in row.gaps]
    return Report(scope, len(fixes), gaps, listed, +left_out, holders)


def _rank(row: Row, backported: bool) -> tuple[bool, ...]:
    """Known regressions, other gaps, then what is most likely to be a fix that users need."""
    title = row.fix.title
    likely = (backported or _SOUNDS_LIKE_A_FIX.search(title)) and not _SOUNDS_MINOR.search(title)
    regression = any(gap.kind == "culprit" for gap in row.gaps)
    return not regression, not row.gaps, row.fix.aside == "housekeeping", not likely


def _matched(repo: Repository, scope: Scope, fix: Arrival) -> Match | None:
    def changed_lines(paths: Sequence[str]) -> Iterator[str]:
        wanted = set(paths)
        changes = [c for c in repo.changes_of(fix.commit) if shown(c.path) in wanted]
        repo.download_changes(changes)
        return (shown(text) for c in changes for side in line_sets(repo, c) for text in side)

    lines = [line for line, _ in scope.choice.lines]
    rules = (r for r in scope.rules if not r.lines or any(named(v, lines) for v in r.lines))
    matches = (match(rule, fix.text, (), fix.paths, changed_lines) for rule in rules)
    return next(filter(None, matches), None)
