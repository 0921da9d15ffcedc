"""Opens the database, and creates or upgrades its schema.

A transaction that writes names its subject in the `writing` option, and waits for any other
writer of that subject.
"""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.base.errors import ServicingError

MIGRATIONS = Path(__file__).parent / "migrations"
NEEDS_EXTRA = "PostgreSQL needs an optional extra; in the checkout, run: pip install '.[postgres]'"


def connect(url: str) -> Engine:
    try:
        engine = _create(make_url(url))
    except (ArgumentError, ValueError):
        raise ServicingError(
            'database: write a URL such as "sqlite:///state/bot.db" or "postgresql://bot@db/bot"'
        ) from None
    try:
        with engine.execution_options(writing="schema").begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    except CommandError:
        engine.dispose()
        raise ServicingError(
            f"{engine.url} is from a newer servicing-bot; upgrade this one"
        ) from None
    except DBAPIError as error:
        engine.dispose()
        raise ServicingError(f"cannot open the database {engine.url}: {error.orig}") from None
    return engine


def _create(url: URL) -> Engine:
    if url.password is not None or "password" in url.query:
        raise ServicingError("database: take the password out of the URL and set PGPASSWORD")
    match url.get_backend_name():
        case "sqlite":
            engine = create_engine(url.set(drivername="sqlite"))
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
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    """Without the lock, two writers would both find a row or table missing, and both add it."""
    if subject := connection.get_execution_options().get("writing"):
        # A machine that freezes or vanishes here must not hold the others up for good.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(subject))))
