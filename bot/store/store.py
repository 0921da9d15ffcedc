"""Reads and writes the tables, in the model's own terms."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, Self, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection
from sqlmodel import Session, col, delete, func, or_, select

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
from bot.store.tables import BackportRow, LinkRow, MomentRow, NoteRow, PassRow, PullRow, RepoRow

_STATE = TypeAdapter(RepoState)
_TRACKED = TypeAdapter(Tracked)
_BACKPORT = TypeAdapter(Backport)
_FAILURES = TypeAdapter(list[Failure])
_CHUNK = 500  # bound parameters in one statement

Table = TypeVar("Table", PullRow, BackportRow, MomentRow)


@dataclass(frozen=True)
class LastPass:
    name: str
    state: RepoState | None
    attempted_at: datetime
    refreshed_at: datetime | None
    failures: list[Failure]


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
    def _writing(self, subject: str) -> Iterator[Session]:
        with Session(self.engine.execution_options(writing=subject)) as session, session.begin():
            if self._permit:
                self._permit.hold(session.connection())
            yield session

    # The installation

    def note(self, key: str) -> str | None:
        with Session(self.engine) as session:
            row = session.get(NoteRow, key)
            return row.value if row else None

    def set_note(self, key: str, value: str) -> None:
        with self._writing(f"note {key}") as session:
            session.merge(NoteRow(key=key, value=value))

    def change_note(self, key: str, change: Callable[[str | None], str]) -> None:
        """In one transaction, so that no other process's change is lost."""
        with self._writing(f"note {key}") as session:
            row = session.get(NoteRow, key)
            session.merge(NoteRow(key=key, value=change(row.value if row else None)))

    def last_passes(self, name: str | None = None) -> dict[str, LastPass]:
        """By configured name, in lower case."""
        query = select(PassRow, RepoRow).outerjoin(RepoRow, col(PassRow.repo_id) == RepoRow.id)
        with Session(self.engine) as session:
            rows = session.exec(query.where(PassRow.name == name.casefold()) if name else query)
            return {
                row.name: LastPass(
                    row.name,
                    _STATE.validate_json(repo.data) if repo else None,
                    row.attempted_at,
                    row.refreshed_at,
                    _FAILURES.validate_json(row.failures),
                )
                for row, repo in rows
            }

    def longest_waiting_first(self, repos: Iterable[Repo]) -> list[Repo]:
        """So that a quota that runs out does not always leave the same ones unserved."""
        query = select(PassRow.name).where(col(PassRow.refreshed_at).is_not(None))
        with Session(self.engine) as session:
            names = session.exec(query.order_by(col(PassRow.refreshed_at), PassRow.name))
            rank = {name: position for position, name in enumerate(names)}
        return sorted(repos, key=lambda repo: rank.get(repo.name.casefold(), -1))

    def latest_pass(self) -> datetime | None:
        """When any pass last ended, well or badly."""
        with Session(self.engine) as session:
            return session.exec(select(func.max(PassRow.attempted_at))).one()

    def finish_pass(
        self, name: str, repo_id: int | None, at: datetime, refreshed: bool, failures: list[Failure]
    ) -> None:
        with self._writing(f"pass {name.casefold()}") as session:
            row = session.get(PassRow, name.casefold()) or PassRow(
                name=name.casefold(), attempted_at=at
            )
            row.repo_id, row.attempted_at = repo_id or row.repo_id, at
            row.refreshed_at = at if refreshed else row.refreshed_at
            row.failures = _FAILURES.dump_json(failures).decode()
            session.add(row)

    # One repository

    def state(self, repo_id: int) -> RepoState | None:
        with Session(self.engine) as session:
            row = session.get(RepoRow, repo_id)
            return _STATE.validate_json(row.data) if row else None

    def tracked(self, repo_id: int, numbers: Iterable[int]) -> dict[int, Tracked]:
        with Session(self.engine) as session:
            rows = _among(session, PullRow, repo_id, numbers)
            return {row.number: _TRACKED.validate_json(row.data) for row in rows}

    def wanting(
        self, repo_id: int, attention: Attention, since: datetime | None = None
    ) -> set[int]:
        query = select(PullRow.number).where(
            PullRow.attention == attention, PullRow.repo_id == repo_id
        )
        with Session(self.engine) as session:
            return set(session.exec(query.where(PullRow.updated_at >= since) if since else query))

    def linked(self, repo_id: int, numbers: Iterable[int]) -> set[int]:
        """The fixes that these PRs carry, and the PRs that carry these fixes."""
        found: set[int] = set()
        with Session(self.engine) as session:
            for chunk in _chunks(numbers):
                either = or_(col(LinkRow.pr).in_(chunk), col(LinkRow.fix).in_(chunk))
                for row in session.exec(select(LinkRow).where(LinkRow.repo_id == repo_id, either)):
                    found |= {row.pr, row.fix}
        return found

    def backports_of(self, repo_id: int, fixes: Iterable[int]) -> list[Backport]:
        with Session(self.engine) as session:
            rows = _among(session, BackportRow, repo_id, fixes)
            return [_BACKPORT.validate_json(row.data) for row in rows]

    def pulls_mentioning(self, repo_id: int, text: str) -> Iterator[Pull]:
        mentions = col(PullRow.data).contains(text, autoescape=True)
        with Session(self.engine) as session:
            for data in session.exec(
                select(PullRow.data).where(PullRow.repo_id == repo_id, mentions)
            ):
                yield _TRACKED.validate_json(data).pull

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
        with self._writing(f"repo {repo_id}") as session:
            session.merge(RepoRow(id=repo_id, data=_STATE.dump_json(state).decode()))
            _save_pulls(session, state.info, tracked)
            _save_backports(session, repo_id, planned, backports)
            _save_moments(session, repo_id, planned, moments)

    def save_cache(self, cache: Cache) -> None:
        if cache.unsaved:
            with self._writing(f"cache {cache.repo_id}") as session:
                cache.save(session)

    # The read model

    def backports(self) -> list[tuple[int, Backport]]:
        """Parsing is most of a page's time, so a row that is as it was is not parsed again."""
        with Session(self.engine) as session:
            rows = session.exec(select(BackportRow.repo_id, BackportRow.data)).all()
        parsed = {data: self._parsed.get(data) or _BACKPORT.validate_json(data) for _, data in rows}
        self._parsed = parsed
        return [(repo_id, parsed[data]) for repo_id, data in rows]

    def moments(self, repo_id: int, numbers: Iterable[int]) -> list[Moment]:
        with Session(self.engine) as session:
            rows = _among(session, MomentRow, repo_id, numbers)
            found = [Moment(**row.model_dump(exclude={"repo_id"})) for row in rows]
        return sorted(found, key=lambda moment: moment.order)


def _chunks(numbers: Iterable[int]) -> list[list[int]]:
    ordered = sorted(numbers)
    return [ordered[start : start + _CHUNK] for start in range(0, len(ordered), _CHUNK)]


def _among(
    session: Session, table: type[Table], repo_id: int, numbers: Iterable[int]
) -> list[Table]:
    return [
        row
        for chunk in _chunks(numbers)
        for row in session.exec(
            select(table).where(table.repo_id == repo_id, col(table.number).in_(chunk))
        )
    ]


def _save_pulls(session: Session, repo: RepoInfo, tracked: dict[int, Tracked]) -> None:
    repo_id = repo.id
    rows = {row.number: row for row in _among(session, PullRow, repo_id, tracked)}
    for number, item in tracked.items():
        data = _TRACKED.dump_json(item).decode()
        row = rows.get(number) or PullRow(
            repo_id=repo_id, number=number, updated_at=item.pull.updated_at
        )
        if row.data == data:
            continue
        row.attention, row.updated_at, row.data = item.attention, item.pull.updated_at, data
        session.add(row)
        session.exec(
            delete(LinkRow).where(col(LinkRow.repo_id) == repo_id, col(LinkRow.pr) == number)
        )
        session.add_all(
            LinkRow(repo_id=repo_id, pr=number, fix=fix) for fix in item.targets(repo.name)
        )


def _save_backports(
    session: Session, repo_id: int, planned: Iterable[int], backports: Iterable[Backport]
) -> None:
    old = {(row.number, row.line): row for row in _among(session, BackportRow, repo_id, planned)}
    for backport in backports:
        row = old.pop((backport.fix, backport.line), None) or BackportRow(
            repo_id=repo_id, number=backport.fix, line=backport.line
        )
        row.data = _BACKPORT.dump_json(backport).decode()
        session.add(row)
    for row in old.values():
        session.delete(row)


def _save_moments(
    session: Session, repo_id: int, planned: Iterable[int], moments: Iterable[Moment]
) -> None:
    """History only grows, except for a miss, which moving the deadline takes back."""
    new = {(m.number, m.line, m.kind, m.at): m for m in moments}
    tags = {(m.number, m.line, m.detail) for m in new.values() if m.kind == "shipped"}
    for row in _among(session, MomentRow, repo_id, planned):
        current = new.pop((row.number, row.line, row.kind, row.at), None)
        redated = row.kind == "shipped" and (row.number, row.line, row.detail) in tags
        if not current and (row.kind == "missed" or redated):
            session.delete(row)
    for moment in new.values():
        row = MomentRow(repo_id=repo_id, **vars(moment))
        row.detail = row.detail.replace("\0", "\ufffd")  # PostgreSQL's text cannot hold a NUL
        session.add(row)
