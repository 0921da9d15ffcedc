"""A case: some fixes, the PRs that carry them, and what observing found out about each."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, get_args

from bot.config.schema import Line
from bot.model.backport import Link
from bot.model.change import WORKING, Diff, Difference, Evidence, Trial
from bot.model.landing import Landing
from bot.model.markers import Ledger
from bot.model.pull import Event, Pull, Push

# When a PR is next looked at: on every pass, when anything moves, when a tag or the configuration
# does, or only if it changes itself.
Attention = Literal["always", "on-change", "on-tag", "settled"]
# The PRs that each command names, by its comment's id and then its own key.
Aims = dict[str, dict[str, tuple[int, ...]]]
URGENCY: tuple[Attention, ...] = get_args(Attention)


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
    lookalike: int | None = None  # a PR to the line that may carry the fix
    after: tuple[int, ...] = ()  # the fixes that it needs, which are on their way to the line
    after_secret: bool = False  # one of them is a security fix

    @property
    def is_being_resolved(self) -> bool:
        return self.trial is not None and WORKING in self.trial.cautions

    @property
    def waits(self) -> bool:
        """Neither a PR nor a port by hand is called for yet."""
        return bool(self.lookalike or self.after or self.is_being_resolved)


@dataclass(frozen=True)
class Nomination:
    """Why a line is suggested. `found` is the path, word, person or change behind it."""

    kind: Literal["path", "keyword", "label", "pattern", "sentence", "culprit", "follow-up"]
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
    ships: date | None = None  # the day of its release, unless it has shipped


@dataclass(frozen=True)
class Relayed:
    """A comment elsewhere, with commands that name a PR."""

    host: int  # the PR or issue that it is on
    on_issue: bool
    event: Event
    keys: frozenset[str]  # of those commands, unless they were refused


@dataclass
class Thread:
    """A PR or an issue that people and the bot talk on."""

    pull: Pull
    ledger: Ledger
    said: dict[str, datetime]  # the notices posted so far
    rights: dict[str, Rights] = field(default_factory=dict)  # of each event's actor
    muted: bool = False  # the bot cannot comment here
    aims: Aims = field(default_factory=dict)  # of the commands given here
    relayed: tuple[Relayed, ...] = ()
    follow_up: Link | None = None
    maybe: tuple[int, ...] = ()  # fixes that it may carry
    not_fixes: tuple[int, ...] = ()  # what `/servicing carries` named there in vain

    @property
    def events(self) -> list[Event]:
        return [*self.pull.timeline, *(relayed.event for relayed in self.relayed)]

    def meant_by(self, event: Event, key: str) -> tuple[int, ...] | None:
        """None until they have been looked up."""
        return self.aims.get(event.id, {}).get(key)


@dataclass(kw_only=True)
class Fix(Thread):
    """The PR where a change began. If that was on a line, the PR is also a `Carrier`."""

    attempts: dict[str, Attempt] = field(default_factory=dict)  # by line
    presence: dict[str, Evidence | None] = field(default_factory=dict)  # hints, on newer lines
    nominations: dict[str, Nomination] = field(default_factory=dict)  # by line
    blame: Blame | None = None
    reverted_by: str | None = None  # on the default branch
    reverted_at: datetime | None = None
    released: tuple[Landing, ...] = ()  # on the default branch
    followed: bool = False  # it has to do with some line, so the bot looks for it on all of them


@dataclass(kw_only=True)
class Carrier(Thread):
    """A PR to a line, or one that takes a line's own fix to the default branch."""

    line: Line
    sources: tuple[int, ...]
    housekeeping: bool
    by_bot: bool
    brought: tuple[str, ...] = ()  # by a merge from an internal branch: a note for each fix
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
    reviewers: tuple[str, ...] = ()  # those who are asked; known only while a reminder is due
    approvers: tuple[str, ...] = ()  # likewise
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
        # A comment elsewhere is not read with the head, so the same second proves nothing.
        if seen and seen.at == at and any(event == other.event for other in self.relayed):
            return False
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
    strays: dict[int, Thread] = field(default_factory=dict)  # issues, and PRs to other branches
    # By fix and line. A carrier of no fix is its own.
    landings: dict[tuple[int, str], tuple[Landing, ...]] = field(default_factory=dict)

    @property
    def threads(self) -> list[Thread]:
        """Each PR once."""
        return list({**self.fixes, **self.carriers, **self.strays}.values())

    def began_on(self, fix: int, line: Line) -> bool:
        return fix in self.carriers and self.carriers[fix].line.branch == line.branch

    def lookalike(self, fix: int, line: Line) -> int | None:
        """A PR that may carry the fix to the line, and has not ended without it."""
        ended = {number for number, carrier in self.carriers.items() if carrier.finished}
        pulls = (thread.pull for thread in self.threads if fix in thread.maybe)
        live = (pull for pull in pulls if pull.state != "closed" and pull.number not in ended)
        return next((pull.number for pull in live if pull.base in line.branches), None)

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
