"""What a page's address asks for, and the lists that other addresses would give."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import HTTPException

from bot.report.board import Board, Entry
from bot.report.filters import LISTS, NO_RELEASE, BadFilter, Filters, joined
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
class Listing:
    """A list and its address. Every count on a page is the length of one, so the two agree."""

    found: list[Entry]
    link: str

    def __len__(self) -> int:
        return len(self.found)

    @cached_property
    def entries(self) -> list[Entry]:
        return by_urgency(self.found)


@dataclass(frozen=True)
class Query:
    everything: Board
    board: Board  # only the repository and line that were asked for
    filters: Filters
    page: int = 1

    @property
    def entries(self) -> list[Entry]:
        return self.listing().entries

    @property
    def given(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self.filters).items() if value}

    @property
    def matching(self) -> Board:
        return self.board.where(self.filters.admits)

    @cached_property
    def broad(self) -> "Query":
        """With no filter but the repository and the line."""
        return replace(self, filters=Filters(repo=self.filters.repo, line=self.filters.line))

    def listing(self, **changes: str) -> Listing:
        """What `/backports` lists with the same filters, apart from these."""
        filters = replace(self.filters, **changes)
        lines = {repo.name: repo.releases for repo in filters.repos(self.everything)}
        found = [
            entry
            for entry in self._candidates(filters)
            if entry.backport.line in lines.get(entry.repo.name, ()) and filters.admits(entry)
        ]
        return Listing(found, self.link("backports", **changes))

    def by_state(self, states: Iterable[str], **changes: str) -> list[Listing]:
        return [self.listing(**changes, state=state) for state in states]

    def _candidates(self, filters: Filters) -> Iterable[Entry]:
        """A view with a count for each release or person would otherwise read all rows for each."""
        if filters.release:
            return self._by_release.get(filters.release, ())
        return self._by_next.get(filters.next.casefold(), self.everything.entries)

    @cached_property
    def _by_release(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.everything.entries:
            row = entry.backport
            for name in {row.release.id if row.release else NO_RELEASE, *row.missed}:
                found[name].append(entry)
        return found

    @cached_property
    def _by_next(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.everything.entries:
            if entry.blocked:
                found[entry.actors[0].casefold()].append(entry)
        return found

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
        return self.broad.link(path, **others)


def read_query(board: Board, parameters: Iterable[tuple[str, str]]) -> Query:
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in parameters:
        if not name.startswith("utm_"):  # which mail systems add to the digest's links
            values[name.lower()].append(value.strip())
    given = {key: _as_one(key, each) for key, each in values.items()}
    page = given.pop("page", "") or "1"
    if not re.fullmatch(r"[1-9][0-9]{0,8}", page):
        raise HTTPException(400, "`page` is a whole number, from 1.")
    filters = Filters(**given).checked(board)
    return Query(board, filters.scope(board), filters, int(page))


def _as_one(key: str, values: list[str]) -> str:
    if key not in _KEYS:
        raise BadFilter("filter", key, _KEYS)
    if key not in (*LISTS, "q") and len(set(values) - {""}) > 1:
        raise HTTPException(400, f"`{key}` is given more than once, and takes one value.")
    text = " ".join(values).strip() if key == "q" else joined(values)
    if len(text) > MAX_LENGTH and key != "repo":  # a deadline may be that of many repositories
        raise HTTPException(400, f"`{key}` is longer than {MAX_LENGTH} characters.")
    return text
