"""Reads and writes the tables, in the model's own terms."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any, Protocol, Self

from pydantic import TypeAdapter
from sqlalchemy import Connection, Executable, Row, bindparam, func, select
from sqlmodel import col

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.base.locks import exclusive
from bot.config.schema import Config, Repo
from bot.model.backport import Backport, Moment
from bot.model.case import Attention
from bot.model.pull import Pull, RepoInfo
from bot.store.cache import Cache
from bot.store.engine import connect
from bot.store.memory import RepoState, Tracked
from bot.store.snapshot import BACKPORT, FAILURES, STATE, LastPass
from bot.store.tables import BackportRow, LinkRow, MomentRow, NoteRow, PassRow, PullRow, RepoRow

MAX_FOUND = 500

_TRACKED = TypeAdapter(Tracked)
_OF_REPO = col(PassRow.repo_id) == RepoRow.id
_PASSES = select(PassRow.table(), col(RepoRow.data)).outerjoin(RepoRow.table(), _OF_REPO)
_PASS = _PASSES.where(col(PassRow.name) == bindparam("name"))
_WANTING = PullRow.where("repo_id", "attention").with_only_columns(col(PullRow.number))


class Permit(Protocol):
    """A right to write that can be lost, such as a worker's job. Then both methods raise."""

    def confirm(self) -> None: ...

    def hold(self, connection: Connection) -> None:
        """Keeps the right until the transaction ends."""


class Store:
    def __init__(self, config: Config) -> None:
        try:
            config.data_dir.mkdir(parents=True, exist_ok=True)
            # SQLite does not wait its turn when two first starts both switch the file to WAL.
            with nullcontext() if config.queue else exclusive(config.data_dir, "schema"):
                self.engine = connect(config.database_url)
        except OSError as error:
            raise ServicingError(f"data_dir: {config.data_dir}: {error.strerror}") from None
        self._parsed: dict[str, Backport] = {}
        self._permit: Permit | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def under(self, permit: Permit) -> Iterator[None]:
        self._permit = permit
        try:
            yield
        finally:
            self._permit = None

    def confirm(self) -> None:
        """Called before each write to GitHub. The store's own writes check for themselves."""
        if self._permit:
            self._permit.confirm()

    @contextmanager
    def _writing(self, subject: str) -> Iterator[Connection]:
        with self.engine.connect() as db, db.execution_options(writing=subject).begin():
            if self._permit:
                self._permit.hold(db)
            yield db

    def _read(self, query: Executable, **values: object) -> Sequence[Row[Any]]:
        with self.engine.connect() as db:
            return db.execute(query, values).all()

    # The installation

    def note(self, key: str) -> str | None:
        return next((row.value for row in self._read(NoteRow.where("key"), key=key)), None)

    def set_note(self, key: str, value: str) -> None:
        with self._writing(f"note {key}") as db:
            NoteRow.put(db, {"key": key, "value": value})

    def leave_note(self, key: str, value: str) -> None:
        """From a thread that may outlast the pass, and so its permit."""
        with self.engine.connect() as db, db.execution_options(writing=f"note {key}").begin():
            NoteRow.put(db, {"key": key, "value": value})

    def drop_notes(self, prefix: str, is_spent: Callable[[str], bool]) -> None:
        table = NoteRow.table()
        with self._writing(f"note {prefix}") as db:
            rows = db.execute(table.select().where(table.c.key.startswith(prefix)))
            NoteRow.swap(db, [row._asdict() for row in rows if is_spent(row.value)], [])

    def change_note(self, key: str, change: Callable[[str | None], str]) -> None:
        """In one transaction, so that no other process's change is lost."""
        with self._writing(f"note {key}") as db:
            row = db.execute(NoteRow.where("key"), {"key": key}).first()
            NoteRow.put(db, {"key": key, "value": change(row.value if row else None)})

    def last_passes(self, name: str | None = None) -> dict[str, LastPass]:
        """By configured name, in lower case."""
        return {
            row.name: LastPass(
                row.name,
                STATE.validate_json(row.data) if row.data else None,
                row.attempted_at,
                row.refreshed_at,
                FAILURES.validate_json(row.failures),
            )
            for row in (self._read(_PASS, name=name.casefold()) if name else self._read(_PASSES))
        }

    def longest_waiting_first(self, repos: Iterable[Repo]) -> list[Repo]:
        """So that a quota that runs out does not always leave the same ones unserved."""
        served = (row for row in self._read(PassRow.where()) if row.refreshed_at)
        ranked = sorted(served, key=lambda row: (row.refreshed_at, row.name))
        rank = {row.name: position for position, row in enumerate(ranked)}
        return sorted(repos, key=lambda repo: rank.get(repo.name.casefold(), -1))

    def latest_pass(self) -> datetime | None:
        """When any pass last ended, well or badly."""
        return max((row.attempted_at for row in self._read(PassRow.where())), default=None)

    def finish_pass(
        self, name: str, repo_id: int | None, at: datetime, refreshed: bool, failures: list[Failure]
    ) -> None:
        key = {"name": name.casefold()}
        with self._writing(f"pass {name.casefold()}") as db:
            last = db.execute(PassRow.where("name"), key).first()
            row = {
                "repo_id": repo_id or (last and last.repo_id),
                "attempted_at": at,
                "refreshed_at": at if refreshed else last and last.refreshed_at,
                "failures": FAILURES.dump_json(failures).decode(),
            }
            PassRow.put(db, key | row)

    # One repository

    def state(self, repo_id: int) -> RepoState | None:
        rows = self._read(RepoRow.where("id"), id=repo_id)
        return STATE.validate_json(rows[0].data) if rows else None

    def tracked(self, repo_id: int, numbers: Iterable[int]) -> dict[int, Tracked]:
        with self.engine.connect() as db:
            rows = PullRow.among(db, repo_id, numbers)
            return {row.number: _TRACKED.validate_json(row.data) for row in rows}

    def wanting(
        self, repo_id: int, attention: Attention, since: datetime | None = None
    ) -> set[int]:
        query = _WANTING.where(col(PullRow.updated_at) >= since) if since else _WANTING
        return {row.number for row in self._read(query, repo_id=repo_id, attention=attention)}

    def linked(self, repo_id: int, numbers: Collection[int]) -> set[int]:
        """The fixes that these PRs carry, and the PRs that carry these fixes."""
        with self.engine.connect() as db:
            rows = (r for end in ("pr", "fix") for r in LinkRow.among(db, repo_id, numbers, end))
            return {number for row in rows for number in (row.pr, row.fix)}

    def backports_of(self, repo_id: int, fixes: Iterable[int]) -> list[Backport]:
        with self.engine.connect() as db:
            rows = BackportRow.among(db, repo_id, fixes)
            return [BACKPORT.validate_json(row.data) for row in rows]

    def begun_on_lines(self, repo_id: int) -> list[Backport]:
        """Those whose PR is its own fix."""
        query = BackportRow.where("repo_id").where(col(BackportRow.data).contains('"sources":[]'))
        found = (BACKPORT.validate_json(row.data) for row in self._read(query, repo_id=repo_id))
        return [backport for backport in found if not backport.row.sources]

    def pulls_mentioning(self, repo_id: int, text: str) -> Iterator[Pull]:
        query = PullRow.where("repo_id").where(col(PullRow.data).contains(text, autoescape=True))
        return (_TRACKED.validate_json(row.data).pull for row in self._read(query, repo_id=repo_id))

    def save(
        self,
        state: RepoState,
        tracked: dict[int, Tracked],
        planned: Collection[int] = (),
        backports: Iterable[Backport] = (),
        moments: Iterable[Moment] = (),
    ) -> None:
        """In one transaction, so that a cursor never passes what it found.

        `backports` replace all those of the `planned` PRs.
        """
        repo_id = state.info.id
        with self._writing(f"repo {repo_id}") as db:
            RepoRow.put(db, {"id": repo_id, "data": STATE.dump_json(state).decode()})
            _save_pulls(db, state.info, tracked)
            _save_backports(db, repo_id, planned, backports)
            _save_moments(db, state, planned, moments)

    def save_cache(self, cache: Cache) -> None:
        if cache.unsaved:
            with self._writing(f"cache {cache.repo_id}") as db:
                cache.save(db)

    # The read model

    def backports(self) -> list[tuple[int, Backport]]:
        """Parsing is most of a page's time, so a row that is as it was is not parsed again."""
        rows = [(row.repo_id, row.data) for row in self._read(BackportRow.where())]
        parsed = {data: self._parsed.get(data) or BACKPORT.validate_json(data) for _, data in rows}
        self._parsed = parsed
        return [(repo_id, parsed[data]) for repo_id, data in rows]

    def tracked_with(
        self, words: Iterable[str], numbers: Iterable[int]
    ) -> list[tuple[int, Tracked]]:
        """The latest PRs that may have all these words, and that are or close all these numbers."""
        # SQLite folds only ASCII, and JSON escapes some of that.
        parts = [part for word in words for part in re.findall(r"[a-z0-9]+", word)]
        parts += [f'"number":{number},' for number in numbers]
        has_all = (func.lower(PullRow.data).contains(part) for part in parts)
        query = PullRow.where().where(*has_all).order_by(col(PullRow.updated_at).desc())
        rows = self._read(query.limit(MAX_FOUND))
        return [(row.repo_id, _TRACKED.validate_json(row.data)) for row in rows]

    def moments(self, repo_id: int, numbers: Iterable[int]) -> list[Moment]:
        with self.engine.connect() as db:
            rows = MomentRow.among(db, repo_id, numbers)
            found = [Moment(r.number, r.line, r.kind, r.at, r.who, r.detail) for r in rows]
        return sorted(found, key=lambda moment: moment.order)


def _save_pulls(db: Connection, repo: RepoInfo, tracked: dict[int, Tracked]) -> None:
    old = {row.number: row.data for row in PullRow.among(db, repo.id, tracked)}
    for number, item in tracked.items():
        if (data := _TRACKED.dump_json(item).decode()) == old.get(number):
            continue
        row = {"attention": item.attention, "updated_at": item.pull.updated_at, "data": data}
        PullRow.put(db, {"repo_id": repo.id, "number": number, **row})
        links = [{"repo_id": repo.id, "pr": number, "fix": fix} for fix in item.targets(repo.name)]
        LinkRow.swap(db, [r._asdict() for r in LinkRow.among(db, repo.id, [number], "pr")], links)


def _save_backports(
    db: Connection, repo_id: int, planned: Iterable[int], backports: Iterable[Backport]
) -> None:
    old = {(r.number, r.line): r._asdict() for r in BackportRow.among(db, repo_id, planned)}
    for backport in backports:
        data = BACKPORT.dump_json(backport).decode()
        row = {"repo_id": repo_id, "number": backport.fix, "line": backport.line, "data": data}
        if old.pop((backport.fix, backport.line), None) != row:
            BackportRow.put(db, row)
    BackportRow.swap(db, list(old.values()), [])


def _save_moments(
    db: Connection, state: RepoState, planned: Iterable[int], moments: Iterable[Moment]
) -> None:
    """History only grows, except for what a moved deadline, tag or revert takes back."""
    repo_id, serviced = state.info.id, (*state.branches, state.info.default_branch)
    new = {(m.number, m.line, m.kind, m.at): m for m in moments}
    for row in list(MomentRow.among(db, repo_id, planned)):
        current = new.get(key := (row.number, row.line, row.kind, row.at))
        is_derived = row.kind in ("shipped", "fix-reverted") and row.line in serviced
        if current and not (is_derived and current.detail != row.detail):
            del new[key]
        elif is_derived or row.kind == "missed":
            MomentRow.swap(db, [row._asdict()], [])
    for moment in new.values():
        detail = moment.detail.replace("\0", "\ufffd")  # PostgreSQL's text cannot hold a NUL
        MomentRow.swap(db, [], [vars(moment) | {"repo_id": repo_id, "detail": detail}])
