"""The facts that the bot keeps between passes. docs/operations.md says which can be rebuilt."""

from dataclasses import dataclass, field
from datetime import date, datetime

from bot.model.backport import BranchPoint, Gap, Promotion, Seen
from bot.model.case import Aims, Attention, Record, RefusedMerge, Rights, Sighting
from bot.model.echo import Echo
from bot.model.markers import Ledger
from bot.model.protection import Rules
from bot.model.pull import Batching, Cursor, Pull, RepoInfo


@dataclass
class Tracked:
    """A PR as last read, and what the bot has learnt about it."""

    pull: Pull
    attention: Attention = "always"
    sources: tuple[int, ...] = ()
    maybe: tuple[int, ...] = ()  # fixes that it may carry
    resembles: tuple[int, ...] = ()  # requested fixes to compare it with, whatever it says
    corrected: bool = False  # a writer has said what it carries
    not_fixes: tuple[int, ...] = ()
    said: dict[str, datetime] = field(default_factory=dict)  # outlives a deleted comment
    rights: dict[str, Rights] = field(default_factory=dict)  # as they were when first seen
    muted: bool = False  # it is locked, and GitHub has refused the bot's comment
    ledger: Ledger | None = None  # while it is muted, since no comment can hold it
    sighting: Sighting | None = None
    record: Record | None = None
    links: dict[str, Seen] = field(default_factory=dict)
    reported: tuple[str, ...] = ()
    refusal: RefusedMerge | None = None
    tidy: bool | None = None  # whether its branch is to be deleted once it has merged
    named: bool = False  # by a commit on a line
    named_by_revert: bool = False  # on the default branch
    awaits_fix: bool = False  # a merge or a push that is still to come may change what it is
    hosts: set[int] = field(default_factory=set)  # the PRs and issues with commands aimed at it
    aims: Aims = field(default_factory=dict)  # see `Thread`

    @property
    def fixes(self) -> tuple[int, ...]:
        return (*self.sources, *self.maybe)

    def targets(self, repo: str) -> set[int]:
        """The fixes that it carries, and the issues that it closes."""
        return {*self.fixes, *(issue.number for issue in self.pull.issues if issue.repo == repo)}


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
    issues_since: datetime | None = None  # see `Scene`
    issues_recorded: bool = False
    imported: bool = False  # the bot has been through this repository before
    interests: str = ""  # what the cursors were scanning for
    pulls: Cursor | None = None
    comments: Cursor | None = None
    stale: set[int] = field(default_factory=set)  # known to have changed, and not read yet
    issues: set[int] = field(default_factory=set)  # with commands on them, so read as PRs are
    unreadable: dict[int, str] = field(default_factory=dict)  # with GitHub's reason
    batching: Batching = field(default_factory=Batching)
    echoes: list[Echo] = field(default_factory=list)  # what no read has shown yet
    basis: str = ""  # the configuration and tags at the last complete pass
    pulse: str = ""  # the lines' tips and deadlines at that pass
    branches: tuple[str, ...] = ()  # of its lines
    staging: dict[str, datetime] = field(default_factory=dict)  # when each was last seen
    shipped_in: dict[str, str] = field(default_factory=dict)  # the tags in use, and their objects
    calendars: str = ""  # those by which the tags were given their releases
    branded: dict[str, datetime] = field(default_factory=dict)
    promotions: dict[int, Promotion] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    gaps_as_of: date | None = None  # unset once anything that bears on them has changed
    follow_ups: tuple[Gap, ...] = ()  # the gaps that correct a backport, asked for or not
    own: OwnSettings = field(default_factory=OwnSettings)
    rules: dict[str, Rules] = field(default_factory=dict)  # by branch
    merges_seen: int = 0  # counts news of merged PRs, which can change what a commit belongs to
    tips: dict[str, str] = field(default_factory=dict)  # how far each line has been read
    mainline_tip: str = ""  # how far the default branch has been read for reverts
    branch_points: dict[str, BranchPoint] = field(default_factory=dict)
