import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.base.errors import ServicingError
from bot.config.schema import Config
from bot.serve.queue import schema
from bot.serve.queue.jobs import Jobs
from bot.store.store import Store
from tests.world import cli

NOWHERE = 'database = "postgresql://bot@/bot?host={dir}"'


def command(world, name, *arguments, without=()):
    """Runs the real command line, as if some packages were not installed."""
    start = f"import sys; sys.modules.update(dict.fromkeys({without})); import bot.__main__"
    return subprocess.run(
        [sys.executable, "-c", start, name, *arguments, "--config", world.config_file],
        env=world.environ | {"PATH": "/usr/local/bin:/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("top", "arguments", "without", "message"),
    [
        ("queue = true", ["serve"], (), "queue: needs PostgreSQL"),
        ("", ["worker"], (), "workers need `queue = true`"),
        (f"{NOWHERE}\nqueue = true", ["run", "--once"], (), "could act twice"),
        (f"{NOWHERE}\nqueue = true", ["worker"], ("procrastinate",), "pip install '.[postgres]'"),
        (NOWHERE, ["status"], ("psycopg",), "pip install '.[postgres]'"),
    ],
)
def test_a_setup_that_cannot_work_is_explained(fresh, top, arguments, without, message):
    fresh.configure(top=top.format(dir=fresh.dir))
    result = command(fresh, *arguments, without=without) if without else cli(fresh, *arguments)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_sqlite_runs_without_the_extra(fresh):
    result = command(fresh, "run", "--once", without=("procrastinate", "psycopg"))
    assert (result.returncode, result.stderr) == (0, "")


def test_a_wrong_password_is_reported_and_not_shown(tmp_path, database, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "mistyped")
    with pytest.raises(ServicingError, match="password authentication failed") as refusal:
        Store(Config(data_dir=tmp_path, database=database))
    assert "mistyped" not in str(refusal.value)


def test_an_older_queue_is_upgraded_and_a_newer_one_refused(tmp_path, database):
    def routines():
        with store.engine.connect() as connection:
            return set(connection.exec_driver_sql("SELECT proname FROM pg_proc").scalars())

    with Store(Config(data_dir=tmp_path, database=database)) as store:
        older = [path for path in schema.MIGRATIONS if path.name < "03.04"]
        for path in older:
            with store.engine.begin() as connection:
                connection.exec_driver_sql(path.read_text().replace("%", "%%"))
        store.set_note(schema.NOTE, older[-1].name)
        assert "procrastinate_retry_job_v2" not in routines()
        Jobs(store.engine)
        assert "procrastinate_retry_job_v2" in routines()
        assert store.note(schema.NOTE) == schema.MIGRATIONS[-1].name

        store.set_note(schema.NOTE, "99.00.00_01_future.sql")
        with pytest.raises(ServicingError, match="newer Procrastinate"):
            Jobs(store.engine)


def test_first_starts_at_once_build_one_queue(tmp_path, database):
    with Store(Config(data_dir=tmp_path, database=database)) as store:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda _: Jobs(store.engine).request_digest(), range(4)))
        with store.engine.connect() as connection:
            waiting = connection.exec_driver_sql("SELECT task_name FROM procrastinate_jobs")
            assert list(waiting.scalars()) == ["digest"]
