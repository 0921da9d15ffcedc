"""`try`: a local trial of the backport engine."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.base.errors import ServicingError

if TYPE_CHECKING:
    from bot.model.change import Trial
    from bot.wording.templates import Wording


def try_(
    commit: Annotated[
        str | None, typer.Argument(metavar="COMMIT", help="The fix. A merge counts as one change.")
    ] = None,
    onto: Annotated[str | None, typer.Option(metavar="REV", help="The target branch.")] = None,
    git_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="A checkout or a bare repository.")
    ] = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    stdin: Annotated[
        bool, typer.Option("--stdin", help="Answer each 'COMMIT REV' line with a line of JSON.")
    ] = False,
    adapt: Annotated[
        bool, typer.Option(help="Fit the fix's lines into surroundings that differ.")
    ] = True,
    insist: Annotated[
        bool, typer.Option("--insist", help="Go on although a title or PR number says it is there.")
    ] = False,
    config: Annotated[Path | None, typer.Option(hidden=True)] = None,  # every command takes it
) -> None:
    """Try a backport locally. Needs no configuration and moves no ref."""
    from bot.git.engine import attempt
    from bot.git.repository import Repository
    from bot.wording.templates import Wording

    if (commit or onto) if stdin else not (commit and onto):
        raise ServicingError("give either COMMIT --onto REV, or --stdin")
    wording = Wording()
    with Repository(git_dir) as repo:

        def run(fix: str, target: str) -> "Trial":
            commits, tip = [repo.resolve(fix)], repo.resolve(target)
            return attempt(repo, commits, tip, adapt=adapt, insist=insist)

        if commit and onto:
            trial = run(commit, onto)
            report = _report(trial, wording)
            text = wording.render("try.txt", trial=trial, onto=onto, warnings=report["warnings"])
            print(json.dumps(report) if as_json else text)
            return

        _ = repo.workshop  # a path that is no repository is one error, not one for each line
        for line in sys.stdin.buffer:
            words = line.decode("utf-8-sig", "replace").split()
            try:
                if len(words) != 2:
                    raise ServicingError(f"expected 'COMMIT REV', got {' '.join(words)[:200]!r}")
                report = _report(run(*words), wording)
            except ServicingError as error:
                report = {"error": str(error)}
            print(json.dumps(report), flush=True)


def _report(trial: "Trial", wording: "Wording") -> dict[str, object]:
    evidence = trial.evidence
    return {
        "outcome": trial.outcome,
        "commit": trial.commit,
        "files": trial.files,
        "prerequisites": [prerequisite.commit for prerequisite in trial.prerequisites],
        "warnings": [wording.render("caution.txt", caution=c) for c in trial.cautions],
        "evidence": evidence and asdict(evidence) | {"conclusive": evidence.conclusive},
        "places": [asdict(place) for place in trial.places],
        "left_out": trial.left_out,
    }
