"""`notes`: release notes from the merged backports."""

from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def notes(
    line: Annotated[str, typer.Option(help="A version or branch.")],
    release: Annotated[
        str | None, typer.Option(metavar="MONTH", help="Such as 2024-02; default: every release.")
    ] = None,
    repo: Annotated[str | None, typer.Option(metavar="OWNER/NAME")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print a line's release notes, in Markdown."""
    from bot.config.load import load
    from bot.report.board import load_board
    from bot.report.filters import find_release, scoped, versions
    from bot.report.notes import render_notes
    from bot.store.store import Store
    from bot.wording.templates import Wording

    settings = load(config, needs_repos=True)
    with Store(settings) as store:
        board = scoped(load_board(store, settings, system_clock()), [repo] if repo else [], [line])
    wording, release_id = Wording(settings.templates), release and find_release(board, release)
    texts = (render_notes(wording, board.entries, v, release_id) for v in versions(board.repos))
    typer.echo("\n\n".join(texts))
