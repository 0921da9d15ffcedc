"""`serve`: the schedule, the page and the webhook in one process."""

import os
from typing import Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def serve(
    config: ConfigFile = DEFAULT_CONFIG,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="N", help="Replaces serve.port; 0 picks a free one."
        ),
    ] = None,
) -> None:
    """Keep running: poll GitHub, send the digest and serve the status page."""
    from bot.base import logs
    from bot.config.load import load
    from bot.serve import service

    logs.configure()
    service.serve(load(config, needs_repos=True), os.environ, port)
