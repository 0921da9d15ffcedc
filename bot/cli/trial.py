"""`try`: a local trial of the backport engine."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.base.errors import ServicingError
from bot.cli.options import ResolverCommand, ResolverTimeout

if TYPE_CHECKING:
    from bot.audit.lookup import Lookup
    from bot.model.change import Sibling, Trial
    from bot.wording.templates import Wording

BATCH = 10  # lines, after which many more are likely


def try_(
    commit: Annotated[
        str | None,
        typer.Argument(metavar="COMMIT", help="The fix, or its PR. A merge counts as one change."),
    ] = None,
    onto: Annotated[
        list[str] | None,
        typer.Option(metavar="REV", help="The target: a branch or a version. Repeatable."),
    ] = None,
    like: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMIT", help="The fix's backport to another line, to learn from."),
    ] = None,
    resolver: ResolverCommand = None,
    resolver_timeout: ResolverTimeout = 600,
    git_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="A checkout or a bare repository.")
    ] = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    stdin: Annotated[
        bool, typer.Option("--stdin", help="Answer each 'COMMIT REV [LIKE]' line with JSON.")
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
    from bot.git.process import GitError
    from bot.git.repository import Repository
    from bot.git.resolver import Command
    from bot.git.siblings import sibling_at
    from bot.model.change import Caution

    if (commit or onto or like) if stdin else not (commit and onto):
        raise ServicingError("give either COMMIT --onto REV [--like COMMIT], or --stdin")
    command = Command(resolver, resolver_timeout) if resolver else None
    with Repository(git_dir) as repo:
        _ = repo.workshop  # a path that is no repository is one error, not one for each line

        @cache
        def lookup() -> "Lookup":
            from bot.audit.lookup import Lookup

            return Lookup(repo)

        def tip_of(target: str) -> str:
            try:
                return repo.resolve(target)
            except GitError:
                return lookup().target(target).tip

        def merged_siblings(commits: list[str], target: str) -> Iterator["Sibling"]:
            if adapt:
                yield from lookup().siblings(commits, tip_of(target), target)

        def run(fix: str, target: str, *others: str) -> "Trial":
            may_be_pr = re.match(r"\s*(#|GH-|https?:|\d+\s*$)", fix, re.I)
            commits = lookup().fix(fix) if may_be_pr else [repo.resolve(fix)]
            given = [sibling_at(repo, repo.resolve(other)) for other in others]
            trial = attempt(
                repo,
                commits,
                tip_of(target),
                adapt=adapt,
                insist=insist,
                siblings=given or merged_siblings(commits, target),
                resolver=command,
            )
            if given and trial.files and not trial.like:
                unused = Caution("unlike", tuple(sibling.head[:12] for sibling in given))
                return replace(trial, cautions=(*trial.cautions, unused))
            return trial

        if commit and onto:
            for target in onto:  # a mistake in the last is told before any work
                tip_of(target)
            for target in onto:
                if target != onto[0] and not as_json:
                    print()
                _show(run(commit, target, *like or ()), target, as_json)
            return

        for number, line in enumerate(sys.stdin.buffer):
            if number == BATCH:
                repo.expect_many()
            words = line.decode("utf-8-sig", "replace").split()
            try:
                if len(words) not in (2, 3):
                    got = " ".join(words)[:200]
                    raise ServicingError(f"expected 'COMMIT REV [LIKE]', got {got!r}")
                _show(run(*words), words[1], as_json=True)
            except ServicingError as error:
                print(json.dumps({"error": str(error)}), flush=True)


@cache
def _wording() -> "Wording":
    from bot.wording.templates import Wording

    return Wording()


def _show(trial: "Trial", onto: str, as_json: bool) -> None:
    warnings = [_wording().render("caution.txt", caution=each) for each in trial.cautions]
    if as_json:
        print(json.dumps({**_report(trial, warnings), "onto": onto}), flush=True)
    else:
        print(_wording().render("try.txt", trial=trial, onto=onto, warnings=warnings), flush=True)


def _report(trial: "Trial", warnings: Sequence[str]) -> dict[str, object]:
    evidence = trial.evidence
    return {
        "outcome": trial.outcome,
        "commit": trial.commit,
        "files": trial.files,
        "prerequisites": [prerequisite.commit for prerequisite in trial.prerequisites],
        "warnings": warnings,
        "evidence": evidence and asdict(evidence) | {"conclusive": evidence.conclusive},
        "places": [asdict(place) for place in trial.places],
        "left_out": trial.left_out,
        "like": trial.like and trial.like.head,
        "resolved": trial.resolved,
        "differences": [asdict(difference) for difference in trial.differences],
    }
