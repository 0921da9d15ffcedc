"""`digest`: print today's digest."""

import typer

from bot.cli.options import DEFAULT_CONFIG, ConfigFile
from bot.clock import system_clock


def digest(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Print today's digest."""
    from bot.config.load import load
    from bot.report.digest import digest_text
    from bot.store.store import Store

    settings = load(config, needs_repos=True)
    with Store(settings) as store:
        typer.echo(digest_text(store, settings, system_clock()))
