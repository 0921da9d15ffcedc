"""The words of servicing: releases, backports and what blocks them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bot.config.releases import Release
from bot.model.change import Difference, Evidence
from bot.model.reasons import Doubt

State = Literal["suggested", "waiting", "conflict", "open", "ready", "merged", "shipped", "dropped"]
GapKind = Literal["older-line", "culprit", "follow-up"]
UNFINISHED: tuple[State, ...] = ("waiting", "conflict", "open", "ready")
LANDED: tuple[State, ...] = ("merged", "shipped")


@dataclass(frozen=True)
class Blocker:
    kind: str
    text: str  # plain text, apart from Markdown code spans
    who: str  # a login, or a group such as "reviewers"
    person: bool = True  # whether `who` is one person, who may be mentioned


@dataclass(frozen=True)
class Link:
    """A change or an issue elsewhere that a fix depends on, or is followed by."""

    repo: str
    number: int
    state: Literal["open", "merged", "closed", "unreadable"]
    url: str = ""
    title: str = ""
    private: bool = False  # its repository is, so its details stay out of anything public
    release: str | None = None
    confidential: bool = False  # a security fix's backport, which has not shipped


@dataclass(frozen=True)
class Seen:
    """A PR or an issue that a tracked PR refers to, as last read."""

    link: Link
    body: str = ""
    etag: str | None = None


@dataclass(frozen=True)
class Row:
    """A backport as lists and templates show it. Fixes in one PR share a row if they fare alike."""

    sources: tuple[int, ...]
    version: str
    line: str  # the line's shipping branch, which identifies it
    branch: str
    state: State
    title: str
    url: str
    owner: str
    since: datetime
    pr: int | None = None
    blockers: tuple[Blocker, ...] = ()
    release: Release | None = None
    missed: tuple[str, ...] = ()
    note: str = ""  # why it was dropped, how it is known to be there, or who will merge it
    queued: int | None = None  # its place in the merge queue
    approval: str | None = None
    approved_by: str | None = None
    merged_at: datetime | None = None
    commit: str | None = None  # that landed it
    staged: bool = False  # it has landed, but not on the shipping branch yet
    tag: str | None = None
    reverted_by: str | None = None  # the commit
    evidence: Evidence | None = None  # of a landing that has no PR

    # For the approval meeting, while its PR is open.
    answers: dict[str, str] = field(default_factory=dict)  # by template section
    size: tuple[int, int, int] | None = None  # files, lines added, lines removed
    comparison: str | None = None
    differences: tuple[Difference, ...] = ()
    head: str = ""  # the commit that all of this describes
    decisions: tuple["Moment", ...] = ()  # so far, also on its fixes' earlier PRs to the line

    # About its fixes.
    fix_titles: dict[int, str] = field(default_factory=dict)
    release_blocker: bool = False
    cancelled: bool = False  # somebody has said that the line does not need them
    follow_up: Link | None = None
    companions: tuple[Link, ...] = ()
    warnings: tuple[str, ...] = ()  # worded like a blocker's text
    doubts: tuple[Doubt, ...] = ()  # those of the warnings that its release must heed
    verified_by: str | None = None
    security: bool = False
    release_note: str = ""
    brought: tuple[str, ...] = ()  # by a merge from an internal branch: a note for each fix
    tracker_ids: tuple[str, ...] = ()
    known_as: tuple[str, ...] = ()  # for a search: commit ids, issues, and the line's other PRs

    @property
    def number(self) -> int:
        """The PR on which people discuss it."""
        return self.pr or self.sources[0]

    @property
    def changes_nothing(self) -> bool:
        """The fix applies as an empty change, and no commit on the line brought it."""
        return self.evidence == Evidence("empty-pick")

    @property
    def holds(self) -> bool:
        """Whether the line has the fix now."""
        return self.state in LANDED and not self.reverted_by


def reverts_of(reverted: Iterable[Row], rows: Iterable[Row]) -> list[Row]:
    """Those of `rows` that are the PRs which reverted them."""
    commits = {row.reverted_by for row in reverted}
    return [row for row in rows if not commits.isdisjoint(row.known_as)]


@dataclass(frozen=True)
class Backport:
    """One fix on one line. A PR that begins on a line is its own fix."""

    fix: int
    row: Row  # the one that says where it stands
    others: tuple[Row, ...] = ()  # its other open or merged PRs, and what shipped before
    listed: bool = True  # not if the line has the fix without anybody having backported it
    exposed: bool = False  # the fix is a security fix, and this supported line lacks it

    @property
    def line(self) -> str:
        return self.row.line

    @property
    def own_rows(self) -> list[Row]:
        """A row that several fixes share belongs to the first, so that lists show it once."""
        rows = (self.row, *self.others)
        return [row for row in rows if row.sources[:1] in ((), (self.fix,))]


@dataclass(frozen=True)
class Gap:
    """A line that seems to lack a fix which nobody has asked for there."""

    commit: str
    fix: int | None
    title: str
    version: str
    line: str
    kind: GapKind
    because: str  # the older branch that has the fix, the culprit, or the fix that it corrects
    confidential: bool = False  # a security fix, which nothing public may show
    corrects: str | None = None  # a fix that was lately backported to the line: `#12`, or an id

    @property
    def is_follow_up(self) -> bool:
        """By its lines, whether or not an older line has it too."""
        return self.corrects is not None and self.kind != "culprit"

    @property
    def corrected_pr(self) -> int | None:
        return int(self.corrects[1:]) if self.corrects and self.corrects[0] == "#" else None


@dataclass(frozen=True)
class Promotion:
    line: str
    release: str
    pr: int
    url: str
    state: Literal["open", "merged", "closed"]


@dataclass(frozen=True)
class BranchPoint:
    """The mainline's latest commit that a line had when the bot first saw it."""

    commit: str
    at: datetime


@dataclass(frozen=True)
class Moment:
    """An entry in a backport's history."""

    number: int  # the fix or the backport PR that it happened to
    line: str
    kind: str
    at: datetime
    who: str = ""
    detail: str = ""

    @property
    def order(self) -> tuple[datetime, int]:
        """GitHub's times have whole seconds, so ties go by what usually comes first."""
        usual = {
            "asked": -3,
            "opened": -2,
            "submitted": -1,
            "withdrawn": 1,
            "uncounted": 1,
            "merged": 2,
            "shipped": 3,
            "reverted": 4,
        }
        return self.at, usual.get(self.kind, 0)
