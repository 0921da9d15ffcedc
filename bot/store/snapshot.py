"""What the read model needs of the database, and a quick way to it for `status`."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from pydantic import TypeAdapter

from bot.base.containment import Failure
from bot.config.schema import Config
from bot.model.backport import Backport
from bot.store.memory import RepoState

MIGRATIONS = Path(__file__).parent / "migrations"
HEAD = max(path.name[1:5] for path in MIGRATIONS.glob("versions/v*.py"))  # v0001_...py is 0001

STATE = TypeAdapter(RepoState)
BACKPORT = TypeAdapter(Backport)
FAILURES = TypeAdapter(list[Failure])


@dataclass(frozen=True)
class LastPass:
    name: str
    state: RepoState | None
    attempted_at: datetime
    refreshed_at: datetime | None
    failures: list[Failure]


class Readable(Protocol):
    def last_passes(self) -> dict[str, LastPass]: ...

    def backports(self) -> list[tuple[int, Backport]]: ...


class Snapshot:
    """Importing SQLAlchemy would be a third of the time that `status` takes."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._passes = db.execute(
            "SELECT name, data, attempted_at, refreshed_at, failures"
            " FROM last_pass LEFT JOIN repo ON repo.id = repo_id"
        ).fetchall()
        self._backports = db.execute("SELECT repo_id, data FROM backport").fetchall()

    def last_passes(self) -> dict[str, LastPass]:
        return {
            name: LastPass(
                name,
                data and STATE.validate_json(data),
                _instant(attempted_at),
                refreshed_at and _instant(refreshed_at),
                FAILURES.validate_json(failures),
            )
            for name, data, attempted_at, refreshed_at, failures in self._passes
        }

    def backports(self) -> list[tuple[int, Backport]]:
        return [(repo_id, BACKPORT.validate_json(data)) for repo_id, data in self._backports]


def snapshot(config: Config) -> Snapshot | None:
    """None unless the default database is there and up to date. A `Store` deals with the rest."""
    if config.database:
        return None
    address = f"{(config.data_dir / 'servicing.db').absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.execute("BEGIN")
            current = db.execute("SELECT version_num FROM alembic_version").fetchone() == (HEAD,)
            return Snapshot(db) if current else None
    except sqlite3.Error:
        return None


def _instant(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
