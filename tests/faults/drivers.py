"""Ways to run the bot. Each lets people act, runs it, and says whether its fault really struck."""

import hmac
import json
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import requests

from bot.config.load import load
from bot.git.mirror import Mirror
from bot.github.transport import Transport
from bot.loop.runner import Runner
from bot.serve import chores, service
from tests.postgres.cluster import Cluster, until

EVENTS = ("issue_comment", "pull_request", "pull_request_review", "push", "status")


class Stopped(BaseException):
    """Like a kill, nothing in the bot catches it."""


@contextmanager
def each_write(around):
    """Runs every write, to the API or by git, inside `around(method, path)`."""
    write, push = Transport.write, Mirror.push

    def api(self, method, path, body=None):
        with around(method, urlsplit(path).path):
            return write(self, method, path, body)

    def git(self, *args):
        with around("POST", "/*/git-receive-pack"):
            return push(self, *args)

    with patch.object(Transport, "write", api), patch.object(Mirror, "push", git):
        yield


def one_pass(world):
    """Its outcome, or None if it was stopped."""
    with suppress(Stopped), Runner(world.config, world.environ, world.clock) as runner:
        return runner.run()[0]


def killed(world, people, fault):
    people()
    command = [*_program(world), fault.kind, str(fault.at), "--config", world.config_file]
    done = subprocess.run(command, env=os.environ | world.environ, check=False)
    return done.returncode == -signal.SIGKILL


def overlap(world, people, _):
    people()
    with ThreadPoolExecutor() as pool:
        list(pool.map(one_pass, [world, world]))
    return True


def webhooks(world, people, fault):
    """`serve` polls once, before people act. Then each event comes twice, in any order."""
    started, ended, run_pass = [], [], chores.run_pass

    def counted(*arguments):
        started.append(True)
        try:
            run_pass(*arguments)
        finally:
            ended.append(True)

    def deliver(event):
        body = json.dumps({"repository": {"full_name": world.repo}}).encode()
        headers = {
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": event,
            "X-Hub-Signature-256": f"sha256={hmac.new(b's', body, 'sha256').hexdigest()}",
        }
        assert requests.post(f"{url}webhook", body, headers=headers).json() == {"queued": True}

    world.configure(top="[serve]\npoll_seconds = 86400")
    environ = world.environ | {"GITHUB_WEBHOOK_SECRET": "s"}
    events = random.Random(fault.at).sample(EVENTS * 2, 2 * len(EVENTS))
    with (
        patch.object(chores, "run_pass", counted),
        service.running(world.config, environ, 0, world.clock) as url,
    ):
        until(lambda: ended)
        people()
        deliver(events[0])
        until(lambda: len(started) == 2)
        for event in events[1:]:
            deliver(event)
        until(lambda: len(ended) > 2)
    return True


def two_workers(world, people, fault):
    """Real processes on PostgreSQL, asked again and again, while GitHub loses an answer."""
    people()
    before = len(world.writes())
    world.fault("POST", "*", "lose-response", skip=fault.at)
    with closing(Cluster(world, world.postgres.new_database(), _program(world))) as cluster:
        for worker in [cluster.worker(), cluster.worker()]:
            worker.says("worker started")

        def ask_again():
            cluster.request_pass()
            return sum(p.log.count("pass finished") for p in cluster.processes) > 1

        until(ask_again)
    world.configure()  # back to SQLite, which is now as stale as an old backup
    return len(world.writes()) > before


BY_KIND = {
    "kill-before": killed,
    "kill-after": killed,
    "overlap": overlap,
    "webhooks": webhooks,
    "two-workers": two_workers,
}


def _program(world):
    """The bot as a process of its own, on the story's clock."""
    return [sys.executable, "-m", __name__, world.clock().isoformat()]


def _main(now, kind, *more):
    config, clock, writes = load(Path(more[-1])), lambda: datetime.fromisoformat(now), count()
    if kind == "worker":
        from bot.base import logs
        from bot.serve.queue.worker import work

        logs.configure()
        work(config, os.environ, clock)
        return

    @contextmanager
    def around(*_):
        fatal = next(writes) == int(more[0])
        if fatal and kind == "kill-before":
            os.kill(os.getpid(), signal.SIGKILL)
        yield
        if fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    with each_write(around), Runner(config, os.environ, clock) as runner:
        runner.run()


if __name__ == "__main__":
    _main(*sys.argv[1:])
