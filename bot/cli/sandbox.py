"""The `sandbox` command."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from bot.base.errors import ServicingError

SECRET = "sandbox"


def sandbox(
    directory: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="Where to keep the git data.")
    ],
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free port.")
    ] = 0,
    repo: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OWNER/NAME=GIT_DIR",
            help="A repository that borrows from GIT_DIR, or without it an empty one. Repeats.",
        ),
    ] = None,
    user: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LOGIN=ROLE",
            help="An account: read, triage, write, maintain, admin or none. Repeats.",
        ),
    ] = None,
    team: Annotated[
        list[str] | None,
        typer.Option(metavar="ORG/TEAM=LOGIN,LOGIN", help="A team and its members. Repeats."),
    ] = None,
    sign_in: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Let people sign in to the page at this address."),
    ] = None,
) -> None:
    """Serve a local GitHub until interrupted. A user's token is their login."""
    from bot.sandbox.server import Sandbox

    box = Sandbox(directory)
    for option in user or []:
        login, role = pair(option, "--user LOGIN=ROLE")
        box.add_user(login, None if role == "none" else role)
    for option in team or []:
        name, members = pair(option, "--team ORG/TEAM=LOGIN,LOGIN")
        box.add_team(name, members.split(","))
    for option in repo or []:
        name, _, git_dir = option.partition("=")
        try:
            box.add_repo(name, Path(git_dir).expanduser() if git_dir else None)
        except OSError as error:
            raise ServicingError(f"cannot set up {name} in {directory}: {error}") from None
    hints = []
    if sign_in:
        box.add_app(1, "page", "")  # with no key, since the bot may go on using its token
        client = box.allow_sign_in("page", SECRET, f"{sign_in.rstrip('/')}/signed-in")
        hints = [f"GITHUB_APP_CLIENT_ID={client}", f"GITHUB_APP_CLIENT_SECRET={SECRET}"]

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with box.serve(port) as url:
        print(f"The sandbox is at {url}", *hints, sep="\n", flush=True)
        stop.wait()


def pair(option: str, form: str) -> tuple[str, str]:
    key, _, value = option.partition("=")
    if not value:
        raise ServicingError(f"{option!r} is incomplete; write {form}")
    return key, value
