"""The command line. Each command imports what it needs when it runs, so `try` starts quickly."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from bot.base.errors import Explained
from bot.cli import (
    audit,
    calendar,
    demo,
    digest,
    doctor,
    init,
    notes,
    port,
    release_check,
    replay,
    run,
    sandbox,
    serve,
    status,
    trial,
    where,
    worker,
)
from bot.cli.help import PROGRAM, PlainCommand, UnderHeadings, examples

app = typer.Typer(
    cls=UnderHeadings,
    help="Backports fixes to every supported release and follows them until they ship.",
    epilog=examples("demo", "init acme/runtime", "status", "audit --help"),
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _add(
    heading: str,
    command: Callable[..., None],
    *arguments: str,
    cls: type[PlainCommand] = PlainCommand,
) -> None:
    """Each of `arguments` makes one example."""
    name = command.__name__.strip("_").replace("_", "-")
    shown = examples(*(f"{name} {each}".strip() for each in arguments))
    app.command(name, rich_help_panel=heading, epilog=shown, cls=cls)(command)


_add("Set up", init.init, "acme/runtime", "acme/runtime --api-url https://HOST/api/v3")
_add("Set up", doctor.doctor, "", "--config /etc/servicing.toml")
_add("Run", run.run, "--once", "--once --dry-run")
_add("Run", serve.serve, "", "--port 9000")
_add("Run", worker.worker, "--config /etc/servicing.toml")
_add("Report", status.status, "", "--all --json", "--html site --public")
_add("Report", digest.digest, "", "--send")
_add("Report", release_check.release_check, "--line 8.0", "--line 8.0 --release 2024-02 --json")
_add("Report", notes.notes, "--line 8.0 --tag v8.0.3", "--line 8.0 --release 2024-02")
_add("Report", calendar.calendar, "", "--from 2024-01 --months 12 --line 8.0")
_add(
    "In any clone",
    port.port,
    *("1234 --to 8.0 9.0", "4f2a9c1 --to 8.0 --with 1200 --no-push", "--continue"),
    cls=port.WithLists,
)
_add("In any clone", where.where, "1234", "4f2a9c1 --json")
_add("In any clone", audit.audit, "", "--since '6 months' --branch 8.0 --path src/net")
_add("In any clone", trial.try_, "4f2a9c1 --onto origin/release/8.0", "'#1234' --onto 8.0")
_add("In any clone", replay.replay, "", "--resolver ./resolve.sh --limit 100 --json")
_add("Without GitHub", demo.demo, "", "--no-serve")
_add("Without GitHub", sandbox.sandbox, "--dir box --repo acme/runtime=.git --user owner=admin")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"{PROGRAM} {version(PROGRAM)}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Start-up makes many objects and frees few, and at the end the process frees them all.
    gc.set_threshold(20_000, 20, 20)
    atexit.register(gc.freeze)
    try:
        app(prog_name=PROGRAM)
    except Explained as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
