"""`worker`: takes jobs, one at a time, until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Mapping
from contextlib import suppress

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from psycopg import AsyncConnection

from bot.base.clock import Clock, system_clock
from bot.base.errors import ServicingError
from bot.config.schema import Config
from bot.loop.runner import Runner
from bot.serve.queue.claim import HEARTBEAT_SECONDS, STALLED_SECONDS
from bot.serve.queue.jobs import DIGEST, PASS
from bot.serve.queue.tasks import Tasks

log = logging.getLogger(__name__)

GRACE_SECONDS = 5  # short, because Procrastinate sends no heartbeats while it stops
STOPPING = (signal.SIGINT, signal.SIGTERM)


def work(config: Config, environ: Mapping[str, str], clock: Clock = system_clock) -> None:
    with Runner(config, environ, clock) as runner:
        engine, tasks = runner.store.engine, Tasks(runner, environ)
        _, address = engine.dialect.create_connect_args(engine.url)
        pool = PsycopgConnector(kwargs=address, configure=_autocommit, min_size=2, timeout=5)
        app = App(connector=pool)
        app.task(name=PASS, pass_context=True)(tasks.service)
        app.task(name=DIGEST, pass_context=True)(tasks.digest)
        recover = app.task(name="recover", pass_context=True, queueing_lock="recover", priority=1)
        app.periodic(cron="* * * * * */5")(recover(tasks.recover))  # every five seconds
        with suppress(asyncio.CancelledError):
            asyncio.run(_until_cancelled(app))


async def _autocommit(connection: AsyncConnection) -> None:
    """Otherwise a worker that froze before a commit would keep the queue's rows locked."""
    await connection.set_autocommit(True)


async def _until_cancelled(app: App) -> None:
    """Handles the signals itself, to tell a stop that was asked for from a failure."""
    loop = asyncio.get_running_loop()

    def stop() -> None:
        log.info("worker stopping")
        for number in STOPPING:  # a second signal need not wait for the job
            loop.remove_signal_handler(number)
        worker.cancel()

    with suppress(ConnectorException):
        async with app.open_async():
            worker = loop.create_task(
                app.run_worker_async(
                    delete_jobs="always",
                    fetch_job_polling_interval=1,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=STALLED_SECONDS,
                    shutdown_graceful_timeout=GRACE_SECONDS,
                    install_signal_handlers=False,
                )
            )
            for number in STOPPING:
                loop.add_signal_handler(number, stop)
            log.info("worker started")
            await worker
    raise ServicingError("the worker lost touch with the database; start it again")
