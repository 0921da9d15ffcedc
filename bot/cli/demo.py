"""`demo`: the real bot, against the sandbox."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.base.clock import system_clock
from bot.base.errors import ServicingError

if TYPE_CHECKING:
    from bot.config.schema import Config
    from bot.sandbox.stage import Stage

ENVIRON = {"GITHUB_TOKEN": "servicing-bot"}


def demo(
    serve: Annotated[bool, typer.Option(help="Serve the status page afterwards.")] = True,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="By default, a free one.")
    ] = 0,
) -> None:
    """Play a servicing month against a local GitHub, print the digest and serve the page."""
    from bot.report.digest import digest_text
    from bot.serve import service
    from bot.store.store import Store

    with (
        tempfile.TemporaryDirectory(prefix="servicing-demo-") as directory,
        played(Path(directory), system_clock(), typer.echo) as (stage, config),
    ):
        with Store(config) as store:
            typer.echo(f"\nToday's digest\n\n{digest_text(store, config, system_clock())}\n")
        if serve:
            stage.live = True
            service.serve(config, ENVIRON, port)


@contextmanager
def played(
    directory: Path, today: datetime, tell: Callable[[str], None]
) -> Iterator[tuple["Stage", "Config"]]:
    """The sandbox as the story leaves it, still running."""
    from bot.config.load import load
    from bot.loop.runner import Runner
    from bot.sandbox.stage import Stage
    from bot.sandbox.story import play

    stage = Stage(directory, today, tell)
    with stage.box.serve() as stage.url:
        (directory / "servicing.toml").write_text(stage.configuration())
        config = load(directory / "servicing.toml")
        with Runner(config, ENVIRON, stage.clock) as runner:

            def run_bot() -> None:
                failures = [f.describe(o.name) for o in runner.run() for f in o.failures]
                if failures:
                    raise ServicingError("\n".join(failures))

            stage.run_bot = run_bot
            play(stage)
            stage.now = today
            run_bot()
        yield stage, config
