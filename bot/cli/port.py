"""`port`: backports that a person finishes at a terminal."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.base.errors import ServicingError
from bot.cli.help import PlainCommand
from bot.cli.options import ResolverCommand

if TYPE_CHECKING:
    from bot.port.command import Action


class WithLists(PlainCommand):
    """Reads `--to 8.0 9.0` as `--to 8.0 --to 9.0`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in ("--to", "--with") and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text, show_default=False)


def port(
    fix: Annotated[
        str | None, typer.Argument(metavar="FIX", help="A PR's number or address, or a commit.")
    ] = None,
    to: Annotated[
        list[str] | None, typer.Option(metavar="LINE...", help="Versions or branches, or 'all'.")
    ] = None,
    together: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="FIX...", help="Earlier PRs or commits that it needs."),
    ] = None,
    resume: Annotated[bool, _flag("--continue", "Commit the resolution, and go on.")] = False,
    skip: Annotated[bool, _flag("--skip", "Leave out the line that conflicts, and go on.")] = False,
    abort: Annotated[bool, _flag("--abort", "Stop. Finished branches stay.")] = False,
    push: Annotated[
        bool | None, _flag("--push/--no-push", "Default: push and open PRs if there is a token.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option(metavar="REMOTE", help="Where to push. Default: origin.")
    ] = None,
    remote: Annotated[
        str | None,
        typer.Option(
            "--remote", metavar="REMOTE", help="The project. Default: upstream or origin."
        ),
    ] = None,
    resolver: ResolverCommand = None,
    resolver_timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="Its time limit. Default: 600."),
    ] = None,
    insist: Annotated[
        bool | None, _flag("--insist", "Go on although it seems to be there, open or reverted.")
    ] = None,
    signoff: Annotated[bool | None, _flag("--signoff", "Add your Signed-off-by.")] = None,
    api_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="GITHUB_API_URL",
            show_envvar=False,
            help="For Enterprise Server: https://HOST/api/v3",
        ),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bot's configuration, if you have it.")
    ] = None,
    git_dir: Annotated[Path, typer.Option(metavar="DIR", help="Another clone.")] = Path(),
) -> None:
    """Backport a fix to several lines, and resolve its conflict once.

    Your checkout is untouched: a conflict waits in a work tree beside it. With GITHUB_TOKEN set,
    it pushes and opens the PRs; without, it stops at local branches. With no arguments, it shows
    where it stands.
    """
    from bot.port.command import Port
    from bot.port.session import Options

    lines = to or []
    if not fix and lines[1:] and re.fullmatch(r"#?\d+|[0-9a-f]{7,}|https?://\S+", lines[-1]):
        *lines, fix = lines  # as in `port --to 8.0 1234`
    asked: dict[Action, object] = {
        "start": fix or lines or together,
        "continue": resume,
        "skip": skip,
        "abort": abort,
    }
    actions = [action for action, is_asked in asked.items() if is_asked]
    if len(actions) > 1 or (asked["start"] and not (fix and lines)):
        raise ServicingError("give either FIX --to LINE, or one of --continue, --skip and --abort")
    config = config and config.absolute()
    options = Options(
        remote, fork, push, resolver, resolver_timeout, insist, signoff, config, api_url
    )
    action = actions[0] if actions else "show"
    raise typer.Exit(Port(git_dir).run(action, options, fix or "", lines, together or ()))
