"""How `--help` looks: commands under headings, and examples that can be pasted."""

from itertools import groupby
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

PROGRAM = "servicing-bot"


class UnderHeadings(TyperGroup):
    """Typer groups commands only in its boxed layout, which shows every flag as `<bool>`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: list[Any] = list(self.commands.values())
        width = max(len(command.name) for command in commands)
        for heading, group in groupby(commands, lambda command: command.rich_help_panel):
            with formatter.section(heading):
                formatter.write_dl(
                    [(c.name.ljust(width), c.get_short_help_str(200)) for c in group]
                )


class PlainCommand(TyperCommand):
    """Typer shows an argument as `{NAME}`, and lists it with its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for param in self.get_params(ctx):
            row = param.get_help_record(ctx)
            if row and isinstance(param, TyperArgument):
                rows["Arguments"].append((row[0].split()[0], row[1]))
            elif row:
                rows["Options"].append(row)
        for heading in filter(rows.get, rows):
            with formatter.section(heading):
                formatter.write_dl(rows[heading])


def examples(*arguments: str) -> str:
    lines = "".join(f"\n  {PROGRAM} {each}" for each in arguments)
    return f"\b\nExamples:{lines}"  # \b keeps the lines from being wrapped
