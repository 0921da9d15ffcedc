"""`audit`: recent mainline fixes against the release branches, in any clone."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.cli.options import DEFAULT_CONFIG, AsJson

TABLE_ROWS = 20


def audit(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A checkout or a bare repository.")
    ] = Path(),
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A date, or a span like '6 months'. Default: 90 days."),
    ] = None,
    branch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A release branch, glob or version. Repeats."),
    ] = None,
    path: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only fixes that touch it. Repeats.")
    ] = None,
    keyword: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Only fixes that say it. Repeats.")
    ] = None,
    culprit: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMIT", help="Also say which lines have this commit, or '#PR'."),
    ] = None,
    mainline: Annotated[
        str | None, typer.Option(metavar="REV", help="Default: the default branch.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help=f"Rows. Default: {TABLE_ROWS}; JSON all.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every commit, housekeeping too.")
    ] = False,
    as_json: AsJson = False,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Default: {DEFAULT_CONFIG}, if it exists.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Which configured repository this is.")
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="With --json, list only a sweeping change's first conflicts."),
    ] = False,
) -> None:
    """Show which release branches lack recent fixes. Needs no token and no configuration."""
    from bot.audit import output
    from bot.audit.culprits import culprit_named
    from bot.audit.report import run_audit
    from bot.audit.scope import Options, scope_of
    from bot.config.load import load
    from bot.config.schema import Config
    from bot.git.repository import Repository
    from bot.report.wording import ReportWording

    settings = load(config or DEFAULT_CONFIG) if config or DEFAULT_CONFIG.exists() else Config()
    wording = ReportWording(settings)
    options = Options(repo, mainline, branch or (), since, path or (), keyword or ())
    if limit is None and not (as_json or everything):
        limit = TABLE_ROWS
    with Repository(directory) as clone:
        scope = scope_of(clone, options, settings, system_clock())
        culprits = [culprit_named(clone, scope.mainline.tip, name) for name in culprit or ()]
        progress, quick = output.progress_bars(wording), quick or not as_json
        report = run_audit(clone, scope, progress, limit, everything, culprits, quick)
    if as_json:
        typer.echo(json.dumps(output.as_json(report), indent=2))
    else:
        width = shutil.get_terminal_size((120, 0)).columns
        typer.echo(output.as_text(report, wording, ReportWording(Config()), width))
