"""`replay`: how the engine would have done on a clone's own backports."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bot.base.errors import ServicingError
from bot.cli.options import AsJson, ResolverCommand, ResolverTimeout


def replay(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A checkout or a bare repository.")
    ] = Path(),
    resolver: ResolverCommand = None,
    resolver_timeout: ResolverTimeout = 600,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="Only the newest N backports; 0 for all.")
    ] = 500,
    mainline: Annotated[
        str | None, typer.Option(metavar="REV", help="Default: the default branch.")
    ] = None,
    as_json: AsJson = False,
    config: Annotated[Path | None, typer.Option(hidden=True)] = None,  # every command takes it
) -> None:
    """Do a clone's past backports again, and count how many come out as they were merged."""
    from bot.audit.clone import mainline_of, read_clone
    from bot.audit.pairs import find_pairs
    from bot.audit.replay import Replay, totals
    from bot.git.repository import Repository
    from bot.git.resolver import Command
    from bot.wording.templates import Wording

    command = Command(resolver, resolver_timeout) if resolver else None
    with Repository(directory) as repo:
        clone = read_clone(repo)
        if clone.shallow:
            raise ServicingError("this clone lacks its history; run `git fetch --unshallow` first")
        repo.expect_many()
        pairs = find_pairs(repo, mainline_of(repo, clone, mainline).tip)
        again, chosen = Replay(repo, pairs), pairs[: limit or None]
        with typer.progressbar(chosen, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            scores = [again.score(pair, command) for pair in bar]
    report = {"found": len(pairs), **totals(scores)}
    if as_json:
        rows = [row.pop("pair") | row for row in map(asdict, scores)]
        typer.echo(json.dumps(report | {"rows": rows}, indent=2))
    else:
        errors = [score for score in scores if score.error]
        typer.echo(Wording().render("replay.txt", **report, errors=errors, resolver=resolver))
