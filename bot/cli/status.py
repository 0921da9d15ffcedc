"""`status`: where every backport stands, from the store alone."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile


def status(
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
    everything: Annotated[bool, typer.Option("--all", help="Shipped and dropped too.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the overview there, as a web page.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Leave out private repositories and security gaps.")
    ] = False,
) -> None:
    """Show where every backport stands."""
    from bot.config.load import load
    from bot.report import outlook, privacy
    from bot.report.board import load_board
    from bot.report.flights import in_flight
    from bot.report.wording import ReportWording
    from bot.store.snapshot import snapshot

    settings = load(config, needs_repos=True)
    if quick := snapshot(settings):
        board = load_board(quick, settings, system_clock())
    else:
        from bot.store.store import Store

        with Store(settings) as store:
            board = load_board(store, settings, system_clock())
    if public or (html and settings.serve.public):
        board = privacy.public(board)
    elif html:  # nothing protects a file
        board = privacy.discreet(board)
    if html:
        from bot.serve.web.pages import write_overview

        write_overview(ReportWording(settings), board, html)
        if not all(map(privacy.is_public, board.repos)):
            typer.echo("warning: it shows private details; --public leaves them out", err=True)
    if as_json:
        typer.echo(json.dumps(board.as_json(), indent=2))
        return
    if html:
        typer.echo(html / "index.html")
        return
    shown = board.where(lambda e: everything or e.backport.state not in ("shipped", "dropped"))
    wording = ReportWording(settings)
    wording.keep_compiled_in(settings.data_dir / "compiled")
    text = wording.render(
        "status.txt",
        board=board,
        now=board.now,
        deadlines=outlook.deadlines(board),
        flights=in_flight(board),
        entries=outlook.by_urgency(shown.entries),
        hidden=len(board.entries) - len(shown.entries),
    )
    typer.echo(text)
