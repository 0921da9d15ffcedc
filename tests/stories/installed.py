"""Runs whichever bot this Python imports, through its command line and its page.

As a program it answers one JSON line with another, so that an older release can play too.
It therefore imports nothing from the tests.
"""

import asyncio
import io
import json
import os
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import datetime
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path
from unittest.mock import patch


class Stopped(BaseException):
    """Like a kill, nothing in the bot catches it."""


def command(now, arguments, stop=None):
    """The exit status, output and errors. `stop` counts the moments before and after each write."""
    output, errors = io.StringIO(), io.StringIO()
    status = "stopped"
    with _at(now), _stopping(stop), redirect_stdout(output), redirect_stderr(errors):
        try:
            status = _program().main(arguments, "servicing-bot", standalone_mode=False) or 0
        except Stopped:
            pass
        except Exception as error:
            status = 2
            print(repr(error), file=errors)
    return status, output.getvalue(), errors.getvalue()


def pages(now, config_file, paths):
    """The status and text of each."""
    config = _module("config.load").load(Path(config_file))
    with _module("store.store").Store(config) as store:
        create = _module("serve.web.app", "web.app").create_app
        app = create(store, config, {}, lambda: datetime.fromisoformat(now), None)
        return [asyncio.run(_get(app, path)) for path in paths]


def location():
    return _module("cli").__file__


async def _get(app, path):
    sent, asked = [], [{"type": "http.request"}]

    async def receive():
        return asked.pop() if asked else await asyncio.Future()

    async def send(message):
        sent.append(message)

    request = {"type": "http", "method": "GET", "path": path, "raw_path": path.encode()}
    await app(request | {"query_string": b"", "headers": [(b"host", b"localhost")]}, receive, send)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent).decode()


@cache
def _program():
    return import_module("typer.main").get_command(_module("cli").app)


@cache
def _module(*names):
    """By its name now, or in an older release."""
    for name in names[:-1]:
        with suppress(ModuleNotFoundError):
            return import_module(f"bot.{name}")
    return import_module(f"bot.{names[-1]}")


@contextmanager
def _at(now):
    class Frozen:
        @staticmethod
        def now(_zone):
            return datetime.fromisoformat(now)

    clock = _module("base.clock", "clock")
    with patch.object(clock, "datetime", Frozen), patch.dict(os.environ, GITHUB_TOKEN="bot"):
        yield


@contextmanager
def _stopping(stop):
    moments = count()

    def interrupted(owner, name):
        write = getattr(owner, name)

        def wrapper(*arguments, **options):
            if next(moments) == stop:
                raise Stopped
            result = write(*arguments, **options)
            if next(moments) == stop:
                raise Stopped
            return result

        return patch.object(owner, name, wrapper)

    api, git = _module("github.transport").Transport, _module("git.mirror").Mirror
    with interrupted(api, "write"), interrupted(git, "push"):
        yield


if __name__ == "__main__":
    for line in sys.stdin:
        function, *given = json.loads(line)
        print(json.dumps(globals()[function](*given)), flush=True)
