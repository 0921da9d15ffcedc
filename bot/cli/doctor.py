"""`doctor`: find what would stop the bot, before it does."""

import os
from collections import Counter

import typer

from bot.base.clock import system_clock
from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def doctor(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Check the set-up and say how to fix each fault. Writes nothing to GitHub."""
    from bot.adopt.doctor import examine
    from bot.config.load import load
    from bot.config.schema import Config
    from bot.report.wording import ReportWording

    settings = load(config, needs_repos=True)
    wording = ReportWording(Config())  # the operator's own templates may be the fault
    counts: Counter[str] = Counter()
    for heading, findings in examine(settings, os.environ, system_clock):
        typer.echo(wording.render("adopt/doctor.txt", heading=heading, findings=findings) + "\n")
        counts.update(finding.level for finding in findings)
    typer.echo(wording.render("adopt/verdict.txt", counts=counts))
    raise typer.Exit(int(counts["fault"] > 0))
