import os
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from bot.base.errors import ServicingError
from bot.cli import app

WORKFLOW = """\
on: issue_comment
jobs:
  port:
    uses: dotnet/arcade/.github/workflows/backport-base.yml@main
"""


@dataclass
class Done:
    status: int
    text: str

    def lines(self, level):
        return [line for line in self.text.splitlines() if line.startswith(f"  {level} ")]


@pytest.fixture
def cli():
    """Runs a command with no credentials but those given."""

    def run(*args, **environ):
        cleared = {name: None for name in os.environ if name.startswith(("GITHUB_", "SMTP_"))}
        result = CliRunner().invoke(app, list(map(str, args)), env=cleared | environ)
        if isinstance(result.exception, ServicingError):
            return Done(2, str(result.exception))
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        return Done(result.exit_code, result.output)

    return run
