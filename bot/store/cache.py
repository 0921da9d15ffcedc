"""Results that took git or GitHub to find, kept under the function and its arguments."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import cache
from importlib.metadata import version
from typing import Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlalchemy import Connection, Engine
from sqlmodel import col

from bot.base.hashing import short_hash
from bot.store.tables import CacheRow

KEPT_DAYS = 7  # after its last use

P = ParamSpec("P")
T = TypeVar("T")
Tool = TypeVar("Tool")

_FIND = CacheRow.where("repo_id", "key")


class Cache:
    """One repository's results, for one pass."""

    def __init__(self, engine: Engine, repo_id: int, today: date) -> None:
        self.repo_id = repo_id
        self.unsaved: dict[str, str] = {}
        self._engine, self._day = engine, today.toordinal()
        self._seen: dict[str, Any] = {}

    def of(
        self,
        function: Callable[Concatenate[Tool, P], T],
        tool: Tool,
        keep: Callable[[T], bool] = lambda _: True,
    ) -> Callable[P, T]:
        """The function, with its first argument given and its results kept.

        The tool, such as the mirror, is no part of the key. So the other arguments must be plain
        values, and must hold everything that can change the result.
        """
        name, adapter = _describe(function)

        def cached(*args: P.args, **kwargs: P.kwargs) -> T:
            key = short_hash(to_json((name, args, kwargs)).decode(), 32)
            if key not in self._seen and not self._load(key, adapter):
                result = function(tool, *args, **kwargs)
                if not keep(result):
                    return result
                self._seen[key], self.unsaved[key] = result, adapter.dump_json(result).decode()
            found: T = self._seen[key]
            return found

        return cached

    def save(self, db: Connection) -> None:
        """Also drops what has not been used lately."""
        unused = col(CacheRow.day) < self._day - KEPT_DAYS
        db.execute(CacheRow.table().delete().filter_by(repo_id=self.repo_id).where(unused))
        rows = [
            {"repo_id": self.repo_id, "key": key, "day": self._day, "value": value}
            for key, value in self.unsaved.items()
        ]
        CacheRow.put(db, *rows)
        self.unsaved.clear()

    def _load(self, key: str, adapter: TypeAdapter[Any]) -> bool:
        with self._engine.connect() as db:
            row = db.execute(_FIND, {"repo_id": self.repo_id, "key": key}).first()
        if row:
            with suppress(ValidationError):  # its type has changed shape
                self._seen[key] = adapter.validate_json(row.value)
                if row.day != self._day:
                    self.unsaved[key] = row.value
        return key in self._seen


@cache
def _describe(function: Callable[..., Any]) -> tuple[str, TypeAdapter[Any]]:
    """The name holds the bot's version, so that no release reads another's results."""
    name = f"{version('servicing-bot')} {function.__module__}.{function.__qualname__}"
    return name, TypeAdapter(get_type_hints(function)["return"])
