"""What a worker does with each kind of job."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from procrastinate import JobContext
from procrastinate.exceptions import ConnectorException, JobAborted
from procrastinate.jobs import Status

from bot.base.logs import fields
from bot.loop.runner import Runner
from bot.report.delivery import Courier
from bot.serve.chores import run_pass, send_digest
from bot.serve.queue.claim import STALLED_SECONDS, Claim, Lost
from bot.serve.queue.jobs import DIGEST, PASS, Jobs

log = logging.getLogger(__name__)


class Tasks:
    def __init__(self, runner: Runner, environ: Mapping[str, str]) -> None:
        self._runner, self._environ = runner, environ
        self._jobs = Jobs(runner.store.engine)
        self._repos = {repo.name.casefold(): repo for repo in runner.config.repos}

    def service(self, context: JobContext, name: str) -> None:
        if name not in self._repos:
            log.error("not in this worker's configuration", extra=fields(repo=name))
            return
        with self._claimed(context):
            run_pass(self._runner, self._repos[name])

    def digest(self, context: JobContext, after: int | None = None) -> None:
        """Steps back while passes queued before it remain, so that it tells of fresh data."""
        runner, config, after = self._runner, self._runner.config, after or context.job.id
        passes = context.app.job_manager.list_jobs(task=PASS)  # finished jobs are deleted
        if any(job.id and after and job.id < after for job in passes):
            self._jobs.request(DIGEST, DIGEST, {"after": after}, delay=1)
            return
        with self._claimed(context):
            for destination in config.digest.to:  # singly, to confirm the claim before each
                runner.store.confirm()
                digest = config.digest.model_copy(update={"to": (destination,)})
                single = config.model_copy(update={"digest": digest})
                send_digest(Courier(runner.store, single, self._environ, runner.clock))

    async def recover(self, context: JobContext, timestamp: int) -> None:
        """Replaces the jobs of silent workers.

        Procrastinate's retry would clash with a job that waits already. It would also keep the id,
        and so let the old worker, if it woke, end the job under the new one.
        """
        manager = context.app.job_manager
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
            log.warning("recovering a silent worker's job", extra=fields(job=job.lock))
            await asyncio.to_thread(self._jobs.repeat, job)
            with suppress(ConnectorException):  # another worker ended it first
                await manager.finish_job(job, Status.FAILED, delete_job=True)

    @contextmanager
    def _claimed(self, context: JobContext) -> Iterator[None]:
        store = self._runner.store
        try:
            with store.under(Claim(store.engine, context)):
                yield
        except Lost as reason:
            log.warning(f"job abandoned: {reason}", extra=fields(job=context.job.lock))
            self._jobs.repeat(context.job)
            raise JobAborted from None
