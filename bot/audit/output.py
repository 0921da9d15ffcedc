"""A report as JSON or as text, and the progress towards it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

from bot.audit.report import Progress, Report, Row
from bot.audit.survey import Standing
from bot.base.errors import ServicingError
from bot.wording.templates import Wording

T = TypeVar("T")


def progress_bars(wording: Wording) -> Progress:
    console = Console(stderr=True)

    def progress(stage: str, steps: Sequence[T]) -> Iterable[T]:
        label = escape(wording.render("audit_progress.txt", stage=stage, count=len(steps)))
        return track(steps, label, console=console, transient=console.is_terminal) if steps else ()

    return progress


def as_text(report: Report, wording: Wording, built_in: Wording, width: int) -> str:
    scope = report.scope
    values = {
        "report": report,
        "scope": scope,
        "lines": [line for line, _ in scope.choice.lines],
        "last_commits": {line.branch: max(b.when for b in own) for line, own in scope.choice.lines},
        "width": width,
    }
    try:
        return wording.render("audit.txt", **values)
    except ServicingError:
        cells = (cell for row in report.rows for cell in row.cells.values())
        if not any(cell.evidence and cell.evidence.kind == "lines" for cell in cells):
            raise
        # A copy of the template from release 0.1.0 has no word for that evidence.
        return built_in.render("audit.txt", **values)


def as_json(report: Report) -> dict[str, object]:
    scope = report.scope
    return {
        "mainline": {"branch": scope.mainline.name, "commit": scope.mainline.tip},
        "since": scope.since.isoformat(timespec="seconds"),
        "shallow": scope.shallow,
        "commits": report.commits,
        "lines": [
            {
                "version": line.version,
                "branch": line.branch,
                "target": own[0].ref,
                "commit": own[0].tip,
            }
            for line, own in scope.choice.lines
        ],
        "gaps": [
            {key: value for key, value in asdict(gap).items() if key != "confidential"}
            for gap in report.gaps
        ],
        "candidates": [
            {"commit": row.fix.commit, "fix": row.fix.pr, "title": row.fix.title}
            | asdict(row.candidate)
            for row in report.leads
            if row.candidate
        ],
        "fixes": [_row(row) for row in report.rows],
        "culprits": [
            {"name": culprit.name, "commit": culprit.arrival.commit, "lines": holders}
            for culprit, holders in report.culprits
        ],
        "left_out": {"commits": report.left_out, "branches": scope.choice.left_out},
    }


def _row(row: Row) -> dict[str, object]:
    return {
        "commit": row.fix.commit,
        "pr": row.fix.pr,
        "title": row.fix.title,
        "date": row.fix.when.isoformat(),
        "aside": row.fix.aside,
        "matched": row.matched and asdict(row.matched),
        "lines": {branch: _cell(cell) for branch, cell in row.cells.items()},
    }


def _cell(cell: Standing) -> dict[str, object]:
    evidence = cell.evidence and asdict(cell.evidence) | {"conclusive": cell.evidence.conclusive}
    return asdict(cell) | {"evidence": evidence}
