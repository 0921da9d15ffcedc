"""What a page's address asks for."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import HTTPException

from bot.report.board import Board, Entry
from bot.report.filters import BadFilter, Filters
from bot.report.outlook import by_urgency

MAX_LENGTH = 300
_KEYS = (*(field.name for field in fields(Filters)), "page")


@dataclass(frozen=True)
class Paged:
    items: Sequence[Any]
    number: int
    last: int
    total: int


@dataclass(frozen=True)
class Query:
    everything: Board
    board: Board  # only the repository and line that were asked for
    filters: Filters
    page: int = 1

    @property
    def entries(self) -> list[Entry]:
        return by_urgency(filter(self.filters.admits, self.board.entries))

    @property
    def given(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self.filters).items() if value}

    def paged(self, items: Sequence[Any], size: int) -> Paged:
        last = max(math.ceil(len(items) / size), 1)
        if self.page > last:
            raise HTTPException(404, f"There is no page {self.page}. The last one is {last}.")
        return Paged(items[(self.page - 1) * size : self.page * size], self.page, last, len(items))

    def link(self, path: str, **changes: object) -> str:
        """An address with the same filters, apart from these."""
        query = urlencode({key: value for key, value in (self.given | changes).items() if value})
        return quote(path) + (f"?{query}" if query else "")

    def scope_link(self, path: str, **others: object) -> str:
        """An address that keeps only the repository and the line."""
        cleared = {key: "" for key in self.given if key not in ("repo", "line")}
        return self.link(path, **(cleared | others))


def read_query(board: Board, parameters: Mapping[str, str]) -> Query:
    # Mail systems add utm_ parameters to the digest's links.
    given = {k.lower(): v.strip() for k, v in parameters.items() if not k.startswith("utm_")}
    for key, value in given.items():
        if key not in _KEYS:
            raise BadFilter("filter", key, _KEYS)
        if len(value) > MAX_LENGTH:
            raise HTTPException(400, f"`{key}` is longer than {MAX_LENGTH} characters.")
    page = given.pop("page", "") or "1"
    if not re.fullmatch(r"[1-9][0-9]{0,8}", page):
        raise HTTPException(400, "`page` is a whole number, from 1.")
    filters = Filters(**given).checked(board)
    return Query(board, filters.scope(board), filters, int(page))
