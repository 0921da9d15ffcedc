"""The schema. Any change here needs a migration in migrations/versions.

A `data` column holds a dataclass as JSON, so a new field needs a default instead.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, Row, Select, Table, bindparam
from sqlmodel import Field, SQLModel

_CHUNK = 500  # bound parameters in one statement
Values = Mapping[str, Any]


class Rows(SQLModel):
    """Plain statements, because making objects of rows would be a fifth of a pass's work."""

    @classmethod
    def table(cls) -> Table:
        return cls.metadata.tables[str(cls.__tablename__)]

    @classmethod
    @cache
    def where(cls, *equal: str, among: str = "") -> Select[Any]:
        """A query that takes each column's value, or values, under the column's name."""
        table = cls.table()
        query = table.select().where(*(table.c[name] == bindparam(name) for name in equal))
        return query.where(table.c[among].in_(bindparam(among))) if among else query

    @classmethod
    def among(
        cls, db: Connection, repo_id: int, numbers: Iterable[int], column: str = "number"
    ) -> Iterator[Row[Any]]:
        query, ordered = cls.where("repo_id", among=column), sorted(numbers)
        for at in range(0, len(ordered), _CHUNK):
            yield from db.execute(query, {"repo_id": repo_id, column: ordered[at : at + _CHUNK]})

    @classmethod
    def swap(cls, db: Connection, old: Sequence[Values], new: Sequence[Values]) -> None:
        """Deletes the rows that have the keys of `old`, and inserts `new`."""
        for statement, rows in zip(_writes(cls.table()), (old, new), strict=True):
            if rows:
                db.execute(statement, rows)

    @classmethod
    def put(cls, db: Connection, *rows: Values) -> None:
        cls.swap(db, rows, rows)


@cache
def _writes(table: Table) -> tuple[Executable, Executable]:
    by_key = (column == bindparam(column.name) for column in table.primary_key)
    return table.delete().where(*by_key), table.insert()


class RepoRow(Rows, table=True):
    __tablename__ = "repo"
    id: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    data: str


class PassRow(Rows, table=True):
    """The latest pass, under the configured name, which exists even if the repository does not."""

    __tablename__ = "last_pass"
    name: str = Field(primary_key=True)
    repo_id: int | None = Field(default=None, sa_type=BigInteger)
    attempted_at: datetime
    refreshed_at: datetime | None = None
    failures: str = "[]"


class PullRow(Rows, table=True):
    __tablename__ = "pull"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)
    attention: str = Field(default="always", index=True)
    updated_at: datetime
    data: str = ""


class LinkRow(Rows, table=True):
    """A PR carries a fix, or closes an issue."""

    __tablename__ = "link"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    pr: int = Field(primary_key=True)
    fix: int = Field(primary_key=True, index=True)


class BackportRow(Rows, table=True):
    __tablename__ = "backport"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)  # its fix
    line: str = Field(primary_key=True)
    data: str = ""


class CacheRow(Rows, table=True):
    """Emptying this table costs time, and changes no decision."""

    __tablename__ = "cache"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    key: str = Field(primary_key=True)
    day: int  # when it was last used, as an ordinal
    value: str


class MomentRow(Rows, table=True):
    __tablename__ = "moment"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)
    line: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    at: datetime = Field(primary_key=True)
    who: str
    detail: str


class NoteRow(Rows, table=True):
    """Small facts about the installation as a whole."""

    __tablename__ = "note"
    key: str = Field(primary_key=True)
    value: str
