"""What the bot remembers between passes. All of it can be found again on GitHub."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.base.hashing import short_hash
from bot.model.backport import Gap, Promotion, Seen
from bot.model.case import Attention, Record, Rights, Sighting
from bot.model.markers import Ledger
from bot.model.pull import Cursor, Pull, RepoInfo

T = TypeVar("T")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@dataclass
class Answers:
    """Results that took git or GitHub to find, each kept until its inputs change."""

    kept: dict[str, tuple[str, Any]] = field(default_factory=dict)

    def get(
        self,
        question: str,
        inputs: object,
        kind: Any,
        find: Callable[[], T],
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        key = short_hash(repr(inputs), 24)
        if question in self.kept and self.kept[question][0] == key:
            with suppress(ValidationError):  # an earlier release gave it another shape
                remembered: T = _adapter(kind).validate_python(self.kept[question][1])
                return remembered
        answer = find()
        if keep(answer):
            self.kept[question] = key, _adapter(kind).dump_python(answer, mode="json")
        return answer


@dataclass
class Tracked:
    """A PR as last read, and what the bot has learnt about it."""

    pull: Pull
    attention: Attention = "always"
    sources: tuple[int, ...] = ()
    said: dict[str, datetime] = field(default_factory=dict)  # outlives a deleted comment
    rights: dict[str, Rights] = field(default_factory=dict)  # as they were when first seen
    muted: bool = False  # it is locked, and GitHub has refused the bot's comment
    ledger: Ledger | None = None  # while it is muted, since no comment can hold it
    sighting: Sighting | None = None
    record: Record | None = None
    links: dict[str, Seen] = field(default_factory=dict)
    answers: Answers = field(default_factory=Answers)

    def targets(self, repo: str) -> set[int]:
        """The fixes that it carries, and the issues that it closes."""
        return {*self.sources, *(issue.number for issue in self.pull.issues if issue.repo == repo)}


@dataclass(frozen=True)
class OwnSettings:
    """The last good version of what a repository keeps in `.github/`."""

    commit: str = ""  # where the default branch was when it was last looked at
    text: str = ""
    templates: dict[str, str] = field(default_factory=dict)
    problem: str | None = None  # with the version at that commit


@dataclass
class RepoState:
    info: RepoInfo
    etag: str = ""
    since: datetime | None = None  # the first import; unset while the bot has only observed
    recorded: bool = False  # GitHub holds `since` too
    imported: bool = False  # the bot has been through this repository before
    interests: str = ""  # what the cursors were scanning for
    pulls: Cursor | None = None
    comments: Cursor | None = None
    stale: set[int] = field(default_factory=set)  # known to have changed, and not read yet
    basis: str = ""  # the configuration and tags at the last complete pass
    pulse: str = ""  # the lines' tips and deadlines at that pass
    branches: tuple[str, ...] = ()  # of its lines
    staging: dict[str, datetime] = field(default_factory=dict)  # when each was last seen
    shipped_in: dict[str, str] = field(default_factory=dict)  # the tags in use, and their commits
    branded: dict[str, datetime] = field(default_factory=dict)
    promotions: dict[int, Promotion] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    own: OwnSettings = field(default_factory=OwnSettings)
    answers: Answers = field(default_factory=Answers)
