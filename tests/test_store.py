from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.config.schema import Config
from bot.model.backport import Moment
from bot.model.pull import RepoInfo
from bot.store.memory import RepoState
from bot.store.store import Store
from tests import forks
from tests.postgres.server import database, postgres  # noqa: F401

AT = datetime.fromisoformat("2024-11-03T01:30:00.000123-07:00")
STATE = RepoState(RepoInfo(2**63 - 1, "acme/runtime", "", "", "main", False, False))


@pytest.fixture(params=["sqlite", "postgresql"])
def config(request, tmp_path):
    url = request.getfixturevalue("database") if request.param == "postgresql" else None
    return Config(data_dir=tmp_path, database=url)


@pytest.fixture
def store(config):
    with Store(config) as store:
        yield store


def test_the_migrations_build_the_schema_that_the_tables_describe(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_database_from_a_newer_release_is_refused_and_kept(store, config):
    store.set_note("kept", "yes")
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ServicingError, match="newer servicing-bot"):
        Store(config)
    assert store.note("kept") == "yes"


def start(barrier, config):
    barrier.wait(60)
    Store(config)


def test_first_starts_at_once_all_succeed(config):
    machines = [config.data_dir / str(n) if config.database else config.data_dir for n in range(3)]
    configs = [Config(data_dir=machine, database=config.database) for machine in machines]
    barrier = forks.context.Barrier(3)
    starts = [forks.Fork(start, barrier, config) for config in configs]
    assert [process.wait(120) for process in starts] == [0, 0, 0]


def test_writers_of_the_same_new_note_take_turns(store):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: store.set_note(f"key {n // 4}", "set"), range(40)))
    assert {store.note(f"key {n}") for n in range(10)} == {"set"}


def test_instants_and_wide_ids_come_back_as_they_went_in(store):
    moments = [Moment(7, "8.0", "asked", AT + timedelta(hours=n)) for n in range(2)]
    for _ in range(2):  # the second time, they must be recognised
        store.save(STATE, {}, [7], moments=moments)
    store.finish_pass("Acme/Runtime", STATE.info.id, AT, True, [])
    last = store.last_passes()["acme/runtime"]
    assert (last.state, last.refreshed_at, store.latest_pass()) == (STATE, AT, AT)
    assert last.refreshed_at.utcoffset() == timedelta(0)
    assert store.moments(STATE.info.id, [7]) == moments


def test_any_text_that_people_type_can_be_stored(store):
    typed = "nul \0, 100% \\u0000 ' 修正 🐛"
    store.save(STATE, {}, [7], moments=[Moment(7, "8.0", "asked", AT, "dev", typed)])
    store.finish_pass("acme/runtime", None, AT, False, [Failure(typed)])
    assert store.moments(STATE.info.id, [7])[0].detail == typed.replace("\0", "\ufffd")
    assert store.last_passes()["acme/runtime"].failures == [Failure(typed)]


def test_a_backport_is_followed_to_its_merge_on_postgresql(fresh, database):  # noqa: F811
    fresh.configure(top=f'database = "{database.replace("://", "+psycopg://")}"')
    fresh.run()
    fix = fresh.fix(title="Fix 修正 🐛", body="A NUL \0, and #999999999999, which is no PR")
    port = fresh.backport(fix)
    fresh.make_ready(port)
    fresh.rm.merge(port)
    fresh.run()
    assert fresh.row(port)["state"] == "merged"
    assert {"asked", "opened", "approved", "merged"} <= {m.kind for m in fresh.history(fix, port)}
    assert not (fresh.config.data_dir / "servicing.db").exists()
    fresh.assert_quiet()


def test_a_file_that_is_no_database_is_explained(tmp_path):
    (tmp_path / "servicing.db").write_text("not a database " * 100)
    with pytest.raises(ServicingError, match="cannot open the database"):
        Store(Config(data_dir=tmp_path))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://bot:hunter2@/bot?host={dir}", "set PGPASSWORD"),
        ("postgresql://bot@/bot?host={dir}&password=hunter2", "set PGPASSWORD"),
        ("postgres://bot@/bot?host={dir}", "cannot open the database"),
        ("mysql:///bot", "mysql is not supported"),
        ("host={dir} password=hunter2", "write a URL"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url, message):
    with pytest.raises(ServicingError, match=message) as refusal:
        Store(Config(data_dir=tmp_path, database=url.format(dir=tmp_path)))
    assert "hunter2" not in str(refusal.value)
