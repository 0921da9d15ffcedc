"""Real processes that need not import the bot, since they are forked from one that has."""

import multiprocessing
import os
import sys
from multiprocessing import forkserver

from bot.cli import main

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(
    [__name__, "pytest", "alembic.command", "bot.loop.runner", "bot.serve.queue.worker"]
)


class Fork:
    """Calls a function in a process of its own, and answers like a `Popen`."""

    def __init__(self, function, *arguments, environ=os.environ):
        self._process = context.Process(target=_call, args=(dict(environ), function, arguments))
        self._process.start()
        self.terminate = self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds):
        self._process.join(seconds)
        assert self.poll() is not None, "it has not ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._process.pid, number)


def stop():
    """Waits for the server, or `time` would leave out all that its children used."""
    for child in multiprocessing.active_children():
        child.kill()
    forkserver._forkserver._stop()


def command(arguments, environ, log):
    """The bot's command line, with its output in a file."""
    return Fork(_command, [*map(str, arguments)], log, environ=environ)


def _call(environ, function, arguments):
    os.environ.clear()
    os.environ.update(environ)
    function(*arguments)


def _command(arguments, log):
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["bot", *arguments]
    main()
