"""The command line. Each command imports what it needs when it runs, so `try` starts quickly."""

import atexit
import gc
import sys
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
    run,
    sandbox,
    serve,
    status,
    trial,
    where,
    worker,
)

app = typer.Typer(
    help="Backports fixes to every supported release and follows them until they ship.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(run.run)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(status.status)
app.command()(digest.digest)
app.command()(notes.notes)
app.command()(calendar.calendar)
app.command()(where.where)
app.command()(audit.audit)
app.command("try")(trial.try_)
app.command()(sandbox.sandbox)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"servicing-bot {version('servicing-bot')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="And exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Start-up makes many objects and frees few, and at the end the process frees them all.
    gc.set_threshold(20_000, 20, 20)
    atexit.register(gc.freeze)
    try:
        app(prog_name="servicing-bot")
    except Explained as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
