"""`calendar`: the releases that the configuration implies."""

import json
from datetime import date
from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, OneRepo


def calendar(
    config: ConfigFile = DEFAULT_CONFIG,
    first: Annotated[
        str | None, typer.Option("--from", metavar="MONTH", help="Such as 2024-01; default: now.")
    ] = None,
    months: Annotated[int, typer.Option(min=1, max=1200, metavar="N", help="How many months.")] = 6,
    line: Annotated[str | None, typer.Option(metavar="LINE", help="A version or branch.")] = None,
    repo: OneRepo = None,
    as_json: AsJson = False,
) -> None:
    """List code complete and release dates."""
    from bot.config.load import load
    from bot.config.releases import releases
    from bot.config.values import read_month
    from bot.rules.calendar import chosen
    from bot.wording.templates import Wording

    settings, now = load(config), system_clock()
    try:
        start = date.fromisoformat(f"{read_month(first)}-01") if first else now.date()
    except ValueError as error:
        raise ServicingError(f"--from: {error}") from None
    table, end_of_support = chosen(settings, repo, line)
    found = releases(table, start, months, end_of_support) if table else []
    if not as_json:
        wording = Wording(settings.templates)
        typer.echo(wording.render("calendar.txt", releases=found, calendar=table, now=now))
        return
    listed = [
        {
            "month": release.month,
            "code_complete": release.local_code_complete.isoformat(),
            "release_date": release.release_date.isoformat(),
            "id": release.id,
            "set_by_person": release.set_by_person,
        }
        for release in found
    ]
    typer.echo(json.dumps({"releases": listed}, indent=2))
