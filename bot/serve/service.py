"""`serve`: the schedule, the page and the webhook in one process."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Protocol

from apscheduler.schedulers.background import BackgroundScheduler

from bot.base.clock import Clock, system_clock
from bot.config.schema import Config, Repo
from bot.loop.runner import Runner
from bot.report.delivery import Courier
from bot.serve.chores import Chores
from bot.serve.throttle import Throttle
from bot.serve.web.app import create_app
from bot.serve.web.server import listening
from bot.store.store import Store


class Requests(Protocol):
    """Where the schedule and the webhook leave work."""

    def request_pass(self, repo: Repo) -> None: ...

    def request_digest(self) -> None: ...


def serve(config: Config, environ: Mapping[str, str], port: int | None = None) -> None:
    """Runs until SIGTERM or SIGINT, so it belongs in the main thread."""
    stop = threading.Event()
    stopping = (signal.SIGINT, signal.SIGTERM)
    with running(config, environ, port, system_clock) as url:
        usual = {number: signal.signal(number, lambda *_: stop.set()) for number in stopping}
        try:
            print(f"The status page is at {url}", flush=True)
            stop.wait()
        finally:  # a second signal need not wait for the pass to finish
            for number, handler in usual.items():
                signal.signal(number, handler)


@contextmanager
def running(
    config: Config, environ: Mapping[str, str], port: int | None, clock: Clock
) -> Iterator[str]:
    """Serves in the background, and gives the page's address."""
    settings = config.serve
    with _backend(config, environ, clock) as (store, chores):
        scheduler = BackgroundScheduler(timezone=UTC)

        def later(delay: timedelta, job: Callable[[], None]) -> None:
            scheduler.add_job(
                job, "date", run_date=datetime.now(UTC) + delay, misfire_grace_time=None
            )

        throttle = Throttle(chores.request_pass, later, clock)
        app = create_app(store, config, environ, clock, throttle.request_pass)

        def poll() -> None:
            for repo in store.longest_waiting_first(config.repos):
                chores.request_pass(repo)
            chores.request_digest()  # last, so that it tells of fresh data

        scheduler.add_job(
            poll,
            "interval",
            seconds=settings.poll_seconds,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
        )
        with listening(app, settings.host, settings.port if port is None else port) as url:
            scheduler.start()
            try:
                yield url
            finally:
                scheduler.shutdown()


@contextmanager
def _backend(
    config: Config, environ: Mapping[str, str], clock: Clock
) -> Iterator[tuple[Store, Requests]]:
    """With a queue the workers do the work, so this process needs neither GitHub nor git."""
    if config.queue:
        from bot.serve.queue.jobs import Jobs

        with Store(config) as store:
            yield store, Jobs(store.engine)
    else:
        with (
            Runner(config, environ, clock) as runner,
            Chores(runner, Courier(runner.store, config, environ, clock)) as chores,
        ):
            yield runner.store, chores
