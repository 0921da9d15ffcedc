"""What a `port` remembers between its commands. It lies in the clone's git directory."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.model.change import Sibling, Trial

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    """The command's options. `--continue` keeps those that it does not give again."""

    remote: str | None = None
    fork: str | None = None
    push: bool | None = None
    resolver: str | None = None
    resolver_timeout: float | None = None
    insist: bool | None = None
    signoff: bool | None = None
    config: Path | None = None
    api_url: str | None = None


@dataclass(frozen=True)
class Fix:
    commits: tuple[str, ...]  # oldest first
    title: str
    number: int | None = None  # of its PR, if these commits are the whole of one
    squashed: tuple[str, ...] = ()  # what its one commit was made of


@dataclass(frozen=True)
class Stop:
    """A conflict that waits in the work tree."""

    trial: Trial
    settled: dict[str, str]  # how, by path: "adapted", "left out", or a sibling's branch
    left: dict[str, str]  # a digest of each file that was left to the person


@dataclass
class Job:
    """The fix on one line."""

    version: str
    target: str
    onto: str
    tip: str
    todo: list[str]  # the commits that `tip` still lacks
    state: Literal["due", "made", "pushed", "opened", "present", "taken", "skipped"] = "due"
    trial: Trial = field(default_factory=lambda: Trial("clean"))
    stop: Stop | None = None
    branch: str = ""
    reused: bool = False  # an earlier run, or the person, made that branch
    pr: int | None = None
    url: str = ""  # of that PR, or of the form that opens one
    failure: str = ""

    @property
    def line(self) -> Line:
        return Line.model_construct(version=self.version, branch=self.target)


@dataclass
class Session:
    home: Path  # the checkout that it was started in
    command: list[str]  # which starts it again
    options: Options
    fix: Fix
    together: list[Fix]
    commits: list[str]  # of them all, in order
    jobs: list[Job]
    desk: Path | None = None
    desk_tree: str = ""  # its files when they last held nothing that could be lost
    resolutions: dict[str, list[Sibling]] = field(default_factory=dict)  # by commit, latest first

    @property
    def current(self) -> Job | None:
        return next((job for job in self.jobs if job.state == "due"), None)


class Records:
    def __init__(self, git_dir: Path) -> None:
        self.folder = git_dir / "servicing-port"
        self._session = self.folder / "session.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(exist_ok=True)
            file = (self.folder / "lock").open("w")
        except OSError as error:
            raise ServicingError(f"cannot write to {self.folder}: {error.strerror}") from None
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ServicingError("another `port` is running in this clone") from None
            yield

    def load(self) -> Session | None:
        return _read(self._session, Session)

    def save(self, session: Session) -> None:
        _write(self._session, session)

    def end(self) -> None:
        self._session.unlink(missing_ok=True)

    # A branch that a later run publishes must still be a draft if it was adapted.

    def trial_of(self, branch: str) -> Trial | None:
        return _read(self._of(branch), Trial)

    def keep_trial(self, branch: str, trial: Trial) -> None:
        _write(self._of(branch), trial)

    def _of(self, branch: str) -> Path:
        return self.folder / f"{quote(branch, safe='')}.json"


def _read(file: Path, kind: type[T]) -> T | None:
    try:
        return TypeAdapter(kind).validate_json(file.read_bytes()) if file.exists() else None
    except ValidationError:
        raise ServicingError(
            f"{file} is damaged; delete it and start again. Branches and work trees stay"
        ) from None


def _write(file: Path, value: object) -> None:
    """Whole or not at all, whenever Ctrl-C comes."""
    partial = file.with_suffix(".new")
    partial.write_bytes(TypeAdapter(type(value)).dump_json(value))
    partial.replace(file)
