"""`digest`: print today's digest, or deliver it."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, ConfigFile

if TYPE_CHECKING:
    from bot.config.schema import Config
    from bot.report.delivery import When
    from bot.store.store import Store


def digest(
    config: ConfigFile = DEFAULT_CONFIG,
    send: Annotated[bool, typer.Option("--send", help="Deliver it now, as today's.")] = False,
    again: Annotated[
        bool, typer.Option("--again", help="With --send: even if it is empty or has gone out.")
    ] = False,
) -> None:
    """Print today's digest, or deliver it."""
    from bot.config.load import load
    from bot.report.digest import digest_text
    from bot.store.store import Store

    settings = load(config, needs_repos=True)
    if again and not send:
        raise ServicingError("--again goes with --send")
    if send and not settings.digest.to:
        raise ServicingError(
            f"{config}: digest.to: add a [[digest.to]] table with `issue`, `email` or `apprise`"
        )
    with Store(settings) as store:
        if not send:
            typer.echo(digest_text(store, settings, system_clock()))
        elif not deliver(store, settings, "again" if again else "now"):
            raise typer.Exit(1)


def deliver(store: "Store", config: "Config", when: "When") -> bool:
    """Says how each destination fared, and whether all went well."""
    from bot.report.delivery import Courier
    from bot.wording.templates import Wording

    deliveries = Courier(store, config, os.environ, system_clock).deliver(when)
    for delivery in deliveries:
        if delivery.result != "failed":
            typer.echo(Wording(config.templates).render("digest/delivery.txt", delivery=delivery))
        if delivery.error:
            typer.echo(f"error: digest to {delivery.destination}: {delivery.error}", err=True)
    return not any(delivery.error for delivery in deliveries)
