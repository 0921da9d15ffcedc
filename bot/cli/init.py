"""`init`: write a first configuration."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def init(
    repo: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The repository to service.")],
    config: ConfigFile = DEFAULT_CONFIG,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="For Enterprise Server: https://HOST/api/v3")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The server's private CA, in PEM.")
    ] = None,
) -> None:
    """Look at a repository and write a configuration for it, in observe mode."""
    from pydantic import ValidationError

    from bot.adopt.proposal import as_toml, propose
    from bot.config.schema import Config, GitHub, Repo
    from bot.github.account import Account
    from bot.github.probe import Probe
    from bot.report.wording import ReportWording

    if config.exists():
        raise ServicingError(f"{config} exists already; name another file with --config")
    try:
        name = Repo(name=repo).name
        github = GitHub() if api_url is None else GitHub(api_url=api_url)
    except ValidationError as error:
        mistake = error.errors()[0]
        option = "--api-url: " if mistake["loc"] == ("api_url",) else ""
        raise ServicingError(option + mistake["msg"].removeprefix("Value error, ")) from None
    github = github.model_copy(update={"ca_file": ca_file and ca_file.expanduser().absolute()})
    with closing(Account(github, os.environ, system_clock)) as account:
        proposal = propose(Probe(account, name), github.ca_file)
    text = as_toml(proposal, github)
    try:
        with config.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise ServicingError(f"cannot write {config}: {error.strerror}") from None
    wording = ReportWording(Config())
    typer.echo(wording.render("adopt/init.txt", path=str(config), proposal=proposal))
