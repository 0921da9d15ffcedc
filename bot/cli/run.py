"""`run`: one pass."""

import os
import signal
from typing import Annotated

import typer

from bot.base.errors import ServicingError
from bot.cli.digest import deliver
from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def run(
    config: ConfigFile = DEFAULT_CONFIG,
    once: Annotated[bool, typer.Option("--once", help="One pass, then exit.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan only.")] = False,
) -> None:
    """Do everything that is due, for cron or Actions."""
    from bot.config.load import load
    from bot.loop.runner import Runner

    if not (once or dry_run):
        raise ServicingError("give --once for one pass, or use `serve` to keep running")
    settings, failed = load(config, needs_repos=True), False
    if settings.queue and not dry_run:
        raise ServicingError(
            f"{config}: queue: a pass beside the workers could act twice; "
            "leave it to `serve` and `worker`, or look with --dry-run"
        )
    if settings.resolver.command:  # it has a session of its own, and must be stopped on the way out
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Runner(settings, os.environ) as runner:
        for outcome in runner.run(dry_run):
            if report := runner.describe(outcome, dry_run):
                typer.echo(report)
            for failure in outcome.failures:
                typer.echo(f"error: {failure.describe(outcome.name)}", err=True)
                failed = True
        if not dry_run and not deliver(runner.store, runner.config, "due"):
            failed = True
    raise typer.Exit(int(failed))
