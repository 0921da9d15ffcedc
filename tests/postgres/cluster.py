"""`serve` and workers as real processes, each with its own data_dir, around one sandbox."""

import os
import signal
import subprocess
import threading
import time
from itertools import count

from bot.serve.queue.jobs import Jobs
from bot.store.engine import connect
from tests import forks

PATIENCE = 120


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


class Process:
    def __init__(self, program, arguments, directory, environ):
        """Without a program, it is a fork."""
        self.data_dir, self._log = directory / "state", directory / "log"
        arguments = [*arguments, "--config", directory / "servicing.toml"]
        with self._log.open("w") as log:
            self.child = (
                subprocess.Popen([*program, *arguments], env=environ, stdout=log, stderr=log)
                if program
                else forks.command(arguments, environ, self._log)
            )

    @property
    def log(self):
        return self._log.read_text()

    def says(self, words):
        until(lambda: words in self.log or self.child.poll() is not None)
        assert words in self.log, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.child.send_signal(how)
        return self.child.wait(PATIENCE)


class Pause:
    """Lets GitHub carry out the first such request, and keeps its answer back until released."""

    def __init__(self, method, ending):
        self._request = method, ending
        self._reached, self._released = threading.Event(), threading.Event()

    def consider(self, request):
        method, ending = self._request
        matches = request.method == method and request.path.endswith(ending)
        if matches and not self._reached.is_set():
            self._reached.set()
            self._released.wait(PATIENCE)

    def reached(self):
        assert self._reached.wait(PATIENCE)

    def release(self):
        self._released.set()


class Cluster:
    def __init__(self, world, database, program=None):
        self.world, self._database, self.program = world, database, program
        self.engine = connect(database)
        self.jobs = Jobs(self.engine)
        self.processes, self.pauses, self._numbers = [], [], count(1)
        self.configure()

    def configure(self, more=""):
        self.world.configure(top=f'database = "{self._database}"\nqueue = true\n{more}')

    def close(self):
        for pause in self.pauses:
            pause.release()
        for process in self.processes:
            process.stop(signal.SIGKILL)
            print(process.log)  # pytest shows it after a failure
        self.engine.dispose()

    def start(self, *arguments, **environ):
        directory = self.world.dir / f"machine{next(self._numbers)}"
        directory.mkdir()
        (directory / "servicing.toml").write_text(self.world.config_file.read_text())
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GITHUB_")}
        self.processes.append(Process(self.program, arguments, directory, inherited | environ))
        return self.processes[-1]

    def worker(self):
        return self.start("worker", **self.world.environ)

    def pause(self, method, ending):
        self.pauses.append(Pause(method, ending))
        return self.pauses[-1]

    def request_pass(self):
        self.jobs.request_pass(self.world.config.repos[0])

    def sql(self, statement):
        with self.engine.begin() as connection:
            return connection.exec_driver_sql(statement).all()

    def queued(self):
        rows = self.sql("SELECT lock, status FROM procrastinate_jobs WHERE lock > '' ORDER BY id")
        return [tuple(row) for row in rows]

    def listening(self):
        """Whether a worker is ready to hear of new jobs."""
        return self.sql(
            "SELECT 1 FROM pg_stat_activity "
            "WHERE datname = current_database() AND query ^@ 'LISTEN'"
        )

    def drain(self):
        until(lambda: not self.queued())

    def silence(self, seconds=3600):
        """As if that long had passed since the busy worker's last heartbeat."""
        assert self.sql(
            f"UPDATE procrastinate_workers SET last_heartbeat = now() - interval '{seconds}s' "
            "WHERE id IN (SELECT worker_id FROM procrastinate_jobs WHERE lock > '') RETURNING id"
        )
