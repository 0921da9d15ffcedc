"""Puts work on the queue."""

from contextlib import suppress

from procrastinate import App, SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued
from procrastinate.jobs import Job
from procrastinate.types import JSONDict
from sqlalchemy import Engine

from bot.config.schema import Repo
from bot.serve.queue.schema import migrate

PASS, DIGEST = "pass", "digest"


class Jobs:
    """Of the jobs for one repository, or for the digest, at most one runs and one waits."""

    def __init__(self, engine: Engine) -> None:
        migrate(engine)
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        self._app = App(connector=SyncPsycopgConnector())  # never opened: the store's pool serves

    def request_pass(self, repo: Repo) -> None:
        name = repo.name.casefold()
        self.request(PASS, name, {"name": name})

    def request_digest(self) -> None:
        self.request(DIGEST, DIGEST, {})

    def repeat(self, job: Job) -> None:
        if job.lock:  # recovery's own jobs have none, and come round again anyway
            self.request(job.task_name, job.lock, job.task_kwargs)

    def request(self, task: str, lock: str, arguments: JSONDict, delay: int = 0) -> None:
        with suppress(AlreadyEnqueued), self._engine.connect() as connection:
            self._app.configure_task(
                task,
                lock=lock,
                queueing_lock=lock,
                schedule_in={"seconds": delay},
                connection=connection.connection.driver_connection,
            ).defer(**arguments)
