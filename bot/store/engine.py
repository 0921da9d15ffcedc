"""Opens the database, and creates or upgrades its schema.

A transaction that writes names its subject in the `writing` option, and waits for any other
writer of that subject.
"""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import NullPool
from sqlalchemy.util import LRUCache

from bot.base.errors import ServicingError
from bot.store.snapshot import HEAD, MIGRATIONS

NEEDS_EXTRA = "PostgreSQL needs an optional extra; in the checkout, run: pip install '.[postgres]'"

# SQLAlchemy keeps compiled statements by dialect, so SQLite's engines share one, and its cache.
with create_engine("sqlite://", poolclass=NullPool).connect() as _first:  # learns the version
    _SQLITE = _first.dialect
_STATEMENTS: LRUCache[Any, Any] = LRUCache(500)


def connect(url: str) -> Engine:
    try:
        engine = _create(make_url(url))
    except (ArgumentError, ValueError):
        raise ServicingError(
            'database: write a URL such as "sqlite:///state/bot.db" or "postgresql://bot@db/bot"'
        ) from None
    try:
        with engine.execution_options(writing="schema").begin() as connection:
            if _revision(connection) != HEAD:
                _upgrade(connection)
    except ServicingError:
        engine.dispose()
        raise
    except DBAPIError as error:
        engine.dispose()
        raise ServicingError(f"cannot open the database {engine.url}: {error.orig}") from None
    return engine


def _revision(connection: Connection) -> str | None:
    if not connection.dialect.has_table(connection, "alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _upgrade(connection: Connection) -> None:
    from alembic import command, config, util  # slow to import, and rarely needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        url = connection.engine.url
        raise ServicingError(f"{url} is from a newer servicing-bot; upgrade this one") from None


def _create(url: URL) -> Engine:
    if url.password is not None or "password" in url.query:
        raise ServicingError("database: take the password out of the URL and set PGPASSWORD")
    match url.get_backend_name():
        case "sqlite":
            url = url.set(drivername="sqlite")
            pool = create_engine(url).pool
            engine = Engine(pool, _SQLITE, url, execution_options={"compiled_cache": _STATEMENTS})
            event.listen(engine, "connect", _prepare_sqlite)
            event.listen(engine, "begin", _begin_sqlite)
        case "postgresql" | "postgres":
            try:
                engine = create_engine(
                    url.set(drivername="postgresql+psycopg"),
                    connect_args={"client_encoding": "utf8"},
                    pool_pre_ping=True,  # the server may have restarted
                )
            except ImportError:
                raise ServicingError(f"database: {NEEDS_EXTRA}") from None
            event.listen(engine, "begin", _begin_postgresql)
        case other:
            raise ServicingError(f"database: {other} is not supported; use sqlite or postgresql")
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions begin in _begin_sqlite
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")


def _begin_sqlite(connection: Connection) -> None:
    """In WAL mode a writer must lock before it reads, or it fails where it could have waited."""
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _begin_postgresql(connection: Connection) -> None:
    """Without the lock, two writers would both find a row or table missing, and both add it."""
    if subject := connection.get_execution_options().get("writing"):
        # A machine that freezes or vanishes here must not hold the others up for good.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(subject))))
