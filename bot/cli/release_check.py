"""`release-check`: go or no-go for a line's release, from the store alone."""

import json
from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, OneRepo


def release_check(
    line: Annotated[str, typer.Option(metavar="LINE", help="A version or branch.")],
    release: Annotated[
        str | None, typer.Option(metavar="ID", help="Such as 2024-02; default: the next to ship.")
    ] = None,
    repo: OneRepo = None,
    public: Annotated[
        bool, typer.Option("--public", help="For a public log: keep private reasons unexplained.")
    ] = False,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Say whether a release may go out. Exits with 0 only for go."""
    from bot.config.load import load
    from bot.report.board import load_board
    from bot.report.check import check
    from bot.report.filters import scoped
    from bot.report.wording import ReportWording
    from bot.store.store import Store

    settings = load(config, needs_repos=True)
    with Store(settings) as store:
        board = scoped(load_board(store, settings, system_clock()), [repo] if repo else [])
    wording = ReportWording(settings)
    found = check(wording, board, line, release, public)
    typer.echo(json.dumps(found, indent=2) if as_json else wording.render("check.txt", **found))
    raise typer.Exit(0 if found["go"] else 1)
