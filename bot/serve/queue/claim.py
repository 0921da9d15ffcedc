"""Asks Procrastinate's tables whether a job is still this worker's."""

from dataclasses import dataclass

from procrastinate import JobContext
from sqlalchemy import Connection, Engine, text

HEARTBEAT_SECONDS = 5
# A worker that has been silent this long starts no write to GitHub. One that it has started
# has ended, at the client's timeout of 30 seconds, before the job goes to another worker.
DOUBTFUL_SECONDS = 25
STALLED_SECONDS = 60

# A job is never handed on under the same id, so while it is running it is ours.
_RUNNING = text("SELECT 1 FROM procrastinate_jobs WHERE id = :job AND status = 'doing' FOR SHARE")
_SAFE = text("""
    SELECT 1 FROM procrastinate_jobs job
    JOIN procrastinate_workers worker ON worker.id = job.worker_id
    WHERE job.id = :job AND job.status = 'doing'
    AND worker.last_heartbeat > now() - make_interval(secs => :seconds)
""")


class Lost(BaseException):
    """Not an Exception, which a pass would record as its failure and then carry on."""


@dataclass(frozen=True)
class Claim:
    """The store's `Permit` while a job runs."""

    engine: Engine
    context: JobContext

    def confirm(self) -> None:
        if self.context.should_abort():
            raise Lost("the worker is stopping")
        with self.engine.connect() as connection:
            if not connection.scalar(
                _SAFE, {"job": self.context.job.id, "seconds": DOUBTFUL_SECONDS}
            ):
                raise Lost("the worker missed its heartbeats")

    def hold(self, connection: Connection) -> None:
        if not connection.scalar(_RUNNING, {"job": self.context.job.id}):
            raise Lost("the job has gone to another worker")
