"""The bot under test: this checkout's, or one that is installed elsewhere."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.stories import installed


def this_checkout(function, *arguments):
    return getattr(installed, function)(*arguments)


@contextmanager
def elsewhere(python, path=""):
    """Like `this_checkout`, for the bot that `python` imports with `path` as its PYTHONPATH."""
    with subprocess.Popen(
        [python, "-P", installed.__file__],
        env=os.environ | {"PYTHONPATH": str(path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def call(*request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call
