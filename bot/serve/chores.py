"""The work of `serve`, done one piece at a time, because a `Runner` is not for several threads."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Self

from bot.base.logs import fields
from bot.config.schema import Repo
from bot.loop.runner import Runner
from bot.report.delivery import Courier

log = logging.getLogger(__name__)


class Chores:
    """Requests return at once. One that is waiting already is not added again."""

    def __init__(self, runner: Runner, courier: Courier) -> None:
        self._runner, self._courier = runner, courier
        self._thread = ThreadPoolExecutor(1, "chores")
        self._waiting: set[str] = set()
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Finishes the piece in hand. The next start finds the rest on GitHub."""
        self._thread.shutdown(cancel_futures=True)

    def request_pass(self, repo: Repo) -> None:
        self._request(repo.name, lambda: run_pass(self._runner, repo))

    def request_digest(self) -> None:
        self._request("digest", lambda: send_digest(self._courier))

    def _request(self, name: str, chore: Callable[[], None]) -> None:
        def run() -> None:
            with self._lock:  # before it starts, so that news during a pass earns another
                self._waiting.remove(name)
            try:
                chore()
            except Exception:
                log.exception("unexpected failure", extra=fields(chore=name))

        with self._lock:
            if name not in self._waiting:
                self._waiting.add(name)
                self._thread.submit(run)


def run_pass(runner: Runner, repo: Repo) -> None:
    started = time.monotonic()
    outcome = runner.service(repo)
    if outcome.tasks or outcome.new_name:
        for action in runner.describe(outcome).splitlines():
            log.info(action, extra=fields(repo=repo.name))
    for failure in outcome.failures:
        where = fields(repo=repo.name, number=failure.number, branch=failure.branch)
        log.error(failure.message, extra=where)
    totals = fields(
        repo=repo.name,
        tasks=len(outcome.tasks),
        failures=len(outcome.failures),
        seconds=round(time.monotonic() - started, 3),
    )
    log.info("pass finished", extra=totals)


def send_digest(courier: Courier) -> None:
    for delivery in courier.deliver():
        level = logging.ERROR if delivery.error else logging.INFO
        log.log(level, "digest", extra=fields(**vars(delivery)))
