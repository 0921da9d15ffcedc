"""Opens the database, and creates or upgrades its schema."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.errors import ServicingError

MIGRATIONS = Path(__file__).parent / "migrations"


def connect(url: str) -> Engine:
    try:
        parsed = make_url(url)
        engine = create_engine(parsed)
    except (ArgumentError, ValueError):
        raise ServicingError('database: write a URL such as "sqlite:///state/bot.db"') from None
    except ImportError as error:
        raise ServicingError(f"database: its driver, {error.name}, is not installed") from None
    if parsed.get_backend_name() == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    try:
        with engine.execution_options(writing=True).begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    except CommandError:
        raise ServicingError(f"{parsed} is from a newer servicing-bot; upgrade this one") from None
    except DBAPIError as error:
        raise ServicingError(f"cannot open the database {parsed}: {error.orig}") from None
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
