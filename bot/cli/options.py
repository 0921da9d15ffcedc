"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("servicing.toml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The configuration.")]
OneRepo = Annotated[
    str | None, typer.Option(metavar="OWNER/NAME", help="Only this configured repository.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
ResolverCommand = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="A shell command that edits a conflict's files."),
]
ResolverTimeout = Annotated[
    float, typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="The resolver's time limit.")
]
