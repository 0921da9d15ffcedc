"""Runs an audit for a person: the gaps, and a table of fixes against lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

from bot.audit.candidates import is_likely_wanted, symptom
from bot.audit.culprits import Culprit
from bot.audit.gaps import Audit
from bot.audit.mainline import Arrival, arrivals
from bot.audit.scope import Scope
from bot.audit.survey import Standing
from bot.config.schema import Line
from bot.git.objects import shown
from bot.git.patch import line_sets
from bot.git.repository import Repository
from bot.model.backport import Gap
from bot.rules.lines import named, takes_every_fix
from bot.rules.watch import Match, match

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, stage: str, steps: Sequence[T], /) -> Iterable[T]: ...


@dataclass(frozen=True)
class Candidate:
    """A cure for a serious fault that applies cleanly, though nothing shows the fault is there."""

    symptom: str
    lines: list[str]  # their branches


@dataclass(frozen=True)
class Row:
    fix: Arrival
    matched: Match | None
    cells: dict[str, Standing]  # by the line's branch; beyond the limit, only those with a gap
    gaps: list[Gap]
    candidate: Candidate | None


@dataclass(frozen=True)
class Report:
    scope: Scope
    commits: int
    gaps: list[Gap]
    rows: list[Row]
    left_out: Counter[str]  # commits that have no row, by reason
    culprits: list[tuple[Culprit, dict[str, bool]]]  # those asked about, and who has them
    leads: list[Row]  # all with a gap or a candidate, whatever the limit
    limit: int | None


def run_audit(
    repo: Repository,
    scope: Scope,
    progress: Progress,
    limit: int | None = None,
    everything: bool = False,
    culprits: Sequence[Culprit] = (),
    quick: bool = True,
) -> Report:
    """Only the first `limit` rows are tried, which is what keeps the default table quick."""
    fixes = arrivals(repo, scope.mainline.tip, scope.since, partial(progress, "reading"))
    tips = [(line, [branch.tip for branch in own]) for line, own in scope.choice.lines]
    # A file that the clone lacks should cost a person one cell, and not the whole table.
    audit = Audit(repo, scope.mainline.tip, tips, fixes, culprits, forgiving=True, quick=quick)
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
            cells = {ln.branch: audit.standing(ln, fix) for ln in audit.lines if _has(ln, gaps)}
            rows.append(Row(fix, matched, cells, gaps, _candidate(audit, fix, gaps)))

    rows.sort(key=lambda row: _rank(row, audit.is_backported(row.fix)))
    listed = [
        replace(row, cells={line.branch: audit.standing(line, row.fix) for line in audit.lines})
        for row in progress("trying", rows[:limit])
    ]
    left_out["limit"] = len(rows) - len(listed)
    holders = [
        (culprit, {line.branch: audit.has_culprit(line, culprit) for line in audit.lines})
        for culprit in culprits
    ]
    gaps = [gap for row in rows for gap in row.gaps]
    leads = [row for row in rows if row.gaps or row.candidate]
    return Report(scope, len(fixes), gaps, listed, +left_out, holders, leads, limit)


def _has(line: Line, gaps: list[Gap]) -> bool:
    return any(gap.line == line.branch for gap in gaps)


def _candidate(audit: Audit, fix: Arrival, gaps: list[Gap]) -> Candidate | None:
    if fix.aside or not (word := symptom(fix.title, fix.paths)):
        return None
    lines = [
        line.branch
        for line in audit.lines
        if takes_every_fix(line, fix.when) and not _has(line, gaps)
        if not audit.is_spared(line, fix) and audit.standing(line, fix).outcome == "clean"
    ]
    return Candidate(word, lines) if lines else None


def _rank(row: Row, backported: bool) -> tuple[bool, ...]:
    """Known regressions, other gaps, candidates, then what users are likely to need."""
    regression = any(gap.kind == "culprit" or gap.is_follow_up for gap in row.gaps)
    chore, likely = row.fix.aside == "housekeeping", is_likely_wanted(row.fix.title, backported)
    return not regression, not row.gaps, not row.candidate, chore, not likely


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
