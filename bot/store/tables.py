"""The schema. Any change here needs a migration in migrations/versions.

A `data` column holds a dataclass as JSON, so a new field needs a default instead.
"""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel


class RepoRow(SQLModel, table=True):
    __tablename__ = "repo"
    id: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    data: str


class PassRow(SQLModel, table=True):
    """The latest pass, under the configured name, which exists even if the repository does not."""

    __tablename__ = "last_pass"
    name: str = Field(primary_key=True)
    repo_id: int | None = Field(default=None, sa_type=BigInteger)
    attempted_at: datetime
    refreshed_at: datetime | None = None
    failures: str = "[]"


class PullRow(SQLModel, table=True):
    __tablename__ = "pull"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)
    attention: str = Field(default="always", index=True)
    updated_at: datetime
    data: str = ""


class LinkRow(SQLModel, table=True):
    """A PR carries a fix, or closes an issue."""

    __tablename__ = "link"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    pr: int = Field(primary_key=True)
    fix: int = Field(primary_key=True, index=True)


class BackportRow(SQLModel, table=True):
    __tablename__ = "backport"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)  # its fix
    line: str = Field(primary_key=True)
    data: str = ""


class CacheRow(SQLModel, table=True):
    """Emptying this table costs time, and changes no decision."""

    __tablename__ = "cache"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    key: str = Field(primary_key=True)
    day: int  # when it was last used, as an ordinal
    value: str


class MomentRow(SQLModel, table=True):
    __tablename__ = "moment"
    repo_id: int = Field(primary_key=True, sa_type=BigInteger)
    number: int = Field(primary_key=True)
    line: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    at: datetime = Field(primary_key=True)
    who: str
    detail: str


class NoteRow(SQLModel, table=True):
    """Small facts about the installation as a whole."""

    __tablename__ = "note"
    key: str = Field(primary_key=True)
    value: str
