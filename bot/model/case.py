"""A case: some fixes, the PRs that carry them, and what observing found out about each."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bot.config.schema import Line
from bot.model.backport import Link
from bot.model.change import Diff, Difference, Evidence, Trial
from bot.model.landing import Landing
from bot.model.markers import Ledger
from bot.model.pull import Event, Pull, Push

# When a PR is next looked at: on every pass, when anything moves, when a tag or the configuration
# does, or only if it changes itself.
Attention = Literal["always", "on-change", "on-tag", "settled"]


@dataclass(frozen=True)
class Rights:
    writer: bool = False
    approver: bool = False
    strict: bool = False  # not if release 0.1.0 saw it first, which let unclear arguments pass


@dataclass(frozen=True)
class Sighting:
    """The bot's first sight of a PR with its present head, base and fixes."""

    head: str
    base: str
    at: datetime
    earlier: frozenset[str]  # the events that existed already
    imported: bool = False  # during the first import
    fixes: tuple[int, ...] = ()  # that it was known to carry


@dataclass(frozen=True)
class Record:
    """Who approved which change, or rejected the PR. Kept in the gate's uneditable status."""

    act: str
    by: str
    at: datetime
    base: str
    head: str
    fingerprint: str
    basis: Literal["approver", "tell", "import"]
    state: Literal["valid", "pushed", "retargeted", "overruled", "unproven", "rejected"] = "valid"


@dataclass(frozen=True)
class RefusedMerge:
    basis: str  # see `Intent`
    reason: str
    until: datetime | None = None  # a first refusal may be a passing one, and gets one more try


@dataclass(frozen=True)
class Inspection:
    """What git says about an open PR to a line."""

    diff: Diff
    base: str  # where it branches off
    merges: bool
    only_bot: bool
    branch_merge: bool  # it carries nothing but the line's other branch
    fits_staging: bool  # aimed at staging instead, it would bring no other commits
    unsigned: bool = False  # its head is the bot's, and has no signature


@dataclass(frozen=True)
class Attempt:
    """A fix tried on a line."""

    trial: Trial | None = None
    commits: tuple[str, ...] = ()  # what was picked
    earlier: tuple[str, ...] = ()  # those of them that are not the fix's own
    also: tuple[int, ...] = ()  # other PRs that those commits carry
    unsure: str = ""  # why the bot will not choose the commits
    error: str = ""
    free_branch: str = ""
    leftover: str | None = None  # what an interrupted pass left on that branch
    yields: bool = False  # a workflow has just pushed that branch, so its PR is on the way
    up_to_date: bool = False  # the open PR is this result already


@dataclass(frozen=True)
class Nomination:
    """Why a line is suggested. `found` is the path, word, person or culprit behind it."""

    kind: Literal["path", "keyword", "label", "pattern", "sentence", "culprit"]
    found: str
    rule: str = ""
    automatic: bool = False  # its rule opens the PR, once the pass has room for it


@dataclass(frozen=True)
class Blame:
    culprit: str
    spared: tuple[str, ...]  # the lines that never had it


@dataclass(frozen=True)
class Companion:
    link: Link
    off_line: bool  # merged to its default branch, and not known to be on this version
    mutual: bool  # it needs this change in turn, so one of them has to go first


@dataclass
class Thread:
    """A PR that people and the bot talk on."""

    pull: Pull
    ledger: Ledger
    said: dict[str, datetime]  # the notices posted so far
    rights: dict[str, Rights] = field(default_factory=dict)  # of each event's actor
    muted: bool = False  # the bot cannot comment here
    follow_up: Link | None = None


@dataclass(kw_only=True)
class Fix(Thread):
    attempts: dict[str, Attempt] = field(default_factory=dict)  # by line
    presence: dict[str, Evidence | None] = field(default_factory=dict)  # hints, on newer lines
    nominations: dict[str, Nomination] = field(default_factory=dict)  # by line
    blame: Blame | None = None
    reverted_by: str | None = None  # on the default branch
    released: tuple[Landing, ...] = ()  # on the default branch
    followed: bool = False  # it has to do with some line, so the bot looks for it on all of them


@dataclass(kw_only=True)
class Carrier(Thread):
    """A PR to a line."""

    line: Line
    sources: tuple[int, ...]
    housekeeping: bool
    by_bot: bool
    inspection: Inspection | None = None  # while open
    landings: dict[int, Landing] = field(default_factory=dict)  # by fix, once it has merged
    comparison: tuple[Difference, ...] | None = None  # with the original
    companions: tuple[Companion, ...] = ()
    sighting: Sighting | None = None
    record: Record | None = None
    drift: tuple[Difference, ...] | None = None  # from the approved change; None if unknowable
    pushes: tuple[Push, ...] | None = None  # newest first; None if GitHub was not asked, or silent
    reported: tuple[str, ...] = ()  # the checks that have run on any of its heads
    refusal: RefusedMerge | None = None  # the last one
    branch_is_spare: bool = False  # it has merged, and nothing needs the bot's branch any more

    @property
    def subjects(self) -> tuple[int, ...]:
        """The fixes that it is for. The bot's PR is for one, and only carries the others along."""
        return self.sources[:1] if self.by_bot else self.sources

    @property
    def untouched(self) -> bool:
        """An open PR that the bot made, with no commit from anybody else."""
        return self.by_bot and bool(self.inspection and self.inspection.only_bot)

    @property
    def is_backport(self) -> bool:
        """Not housekeeping, nor a merge of the line's other branch under any title."""
        return not (
            self.housekeeping
            or (self.inspection and self.inspection.branch_merge and not self.sources)
        )

    @property
    def finished(self) -> bool:
        """Closed or wholly reverted: it will put no fix on the line."""
        reverts = [landing.revert for landing in self.landings.values()]
        return self.pull.state == "closed" or (bool(reverts) and all(reverts))

    @property
    def tag(self) -> str | None:
        return next((landing.tag.name for landing in self.landings.values() if landing.tag), None)

    def head_was_seen_before(self, event: Event, at: datetime) -> bool:
        """`at` is when the event took effect, which for an edited comment is later."""
        seen = self.sighting
        return seen is not None and event.id not in seen.earlier and seen.at <= at

    def ended_at(self, fix: int) -> datetime | None:
        """When it was closed, or this fix in it was reverted."""
        if fix in self.landings:
            revert = self.landings[fix].revert
            return revert.at if revert else None
        return self.pull.closed_at if self.pull.state == "closed" else None


@dataclass
class Case:
    """Fixes and the PRs that carry them: everything that has to be decided together."""

    fixes: dict[int, Fix] = field(default_factory=dict)
    carriers: dict[int, Carrier] = field(default_factory=dict)
    strays: dict[int, Thread] = field(default_factory=dict)  # PRs to any other branch
    # By fix and line. A carrier of no fix is its own.
    landings: dict[tuple[int, str], tuple[Landing, ...]] = field(default_factory=dict)

    @property
    def threads(self) -> list[Thread]:
        return [*self.fixes.values(), *self.carriers.values(), *self.strays.values()]

    def carriers_of(self, fix: int, line: Line) -> list[Carrier]:
        """The fix's PRs to a line: those that are for it first, and then the newest."""
        found = [
            carrier
            for number, carrier in self.carriers.items()
            if fix in (carrier.sources or (number,)) and carrier.line.branch == line.branch
        ]
        return sorted(
            found, key=lambda carrier: (fix not in carrier.subjects, -carrier.pull.number)
        )

    def own_carrier(self, fix: int, line: Line) -> Carrier | None:
        """The one PR that a request about this fix may refresh or close."""
        return next(
            (p for p in self.carriers_of(fix, line) if p.untouched and fix in p.subjects), None
        )
