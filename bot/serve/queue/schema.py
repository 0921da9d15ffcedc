"""Creates or upgrades Procrastinate's tables. It ships the SQL, but does not note what has run."""

from pathlib import Path

from procrastinate.schema import SchemaManager
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session

from bot.base.errors import ServicingError
from bot.store.tables import NoteRow

NOTE = "queue_schema"  # the name of the latest migration that the tables reflect
MIGRATIONS = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


def migrate(engine: Engine) -> None:
    latest = MIGRATIONS[-1].name
    with Session(engine.execution_options(writing="schema")) as session, session.begin():
        applied = session.get(NoteRow, NOTE)
        if not applied:
            scripts = [SchemaManager.get_schema()]
        elif applied.value > latest:
            raise ServicingError(f"{engine.url} is from a newer Procrastinate; upgrade this one")
        else:
            scripts = [path.read_text("utf-8") for path in MIGRATIONS if path.name > applied.value]
        try:
            for script in scripts:
                session.connection().exec_driver_sql(script.replace("%", "%%"))
        except DBAPIError as error:
            raise ServicingError(f"cannot set the queue up in {engine.url}: {error.orig}") from None
        session.merge(NoteRow(key=NOTE, value=latest))
