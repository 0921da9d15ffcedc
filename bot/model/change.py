"""What git can say about a change. Plain values, so that the rules can use them without git."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["clean", "adapted", "conflict", "present"]


@dataclass(frozen=True)
class Span:
    """The change that leads from one commit to another."""

    base: str
    head: str


@dataclass(frozen=True)
class Evidence:
    """Why a fix seems to be on a branch already, and the commit there that shows it."""

    kind: Literal["ancestry", "empty-pick", "trailer", "reference", "title", "lines"]
    commit: str | None = None

    @property
    def conclusive(self) -> bool:
        """A reference, a title or similar lines prove nothing, so a person may insist."""
        return self.kind not in ("reference", "title", "lines")


@dataclass(frozen=True)
class Prerequisite:
    """An earlier mainline commit that the fix needs in order to apply."""

    commit: str
    subject: str
    pr: int | None
    additions: int
    deletions: int


@dataclass(frozen=True)
class Place:
    """Where the fix's lines were fitted into different surroundings; `line` is in the result."""

    path: str
    line: int


@dataclass(frozen=True)
class Caution:
    """A reason to look twice at a result. `templates/caution.txt` words each kind."""

    kind: str
    subjects: tuple[str, ...] = ()


WORKING = Caution("resolver-working")  # a later look will have the resolver's answer


@dataclass(frozen=True)
class Sibling:
    """The same fix's backport to another line: the change from `base` to `head`."""

    base: str
    head: str
    branch: str = ""
    pr: int | None = None
    author: str = ""  # the login of whoever made it, unless that was the bot
    others: tuple[str, ...] = ()  # the commits of other fixes that it carries, oldest first
    whole: bool = False  # it is known to hold nothing but this fix


@dataclass(frozen=True)
class Trial:
    """The result of applying a fix to a branch."""

    outcome: Outcome
    commit: str | None = None  # the new tip, when clean or adapted
    files: tuple[str, ...] = ()  # where the plain pick conflicts
    places: tuple[Place, ...] = ()
    left_out: tuple[str, ...] = ()  # files that the target never had
    skipped: tuple[str, ...] = ()  # commits that the target has already
    evidence: Evidence | None = None
    prerequisites: tuple[Prerequisite, ...] = ()  # oldest first
    cautions: tuple[Caution, ...] = ()
    like: Sibling | None = None  # whose resolution it uses
    resolved: bool = False  # by the resolver
    differences: tuple["Difference", ...] = ()  # from the original, in those two cases


@dataclass(frozen=True)
class Diff:
    """A summary of one span."""

    fingerprint: str  # starts with its format version: "1:"
    paths: tuple[str, ...]  # both names of a renamed file
    additions: int
    deletions: int
    conflict_markers: tuple[str, ...] = ()  # the files that it adds them to


@dataclass(frozen=True)
class Difference:
    """How one file's change departs from the original's. Lines keep their leading + or -."""

    path: str
    # "placement": the same lines are added and removed, but not provably at the same place.
    kind: Literal["missing", "extra", "changed", "placement"]
    only_original: tuple[str, ...] = ()
    only_here: tuple[str, ...] = ()
    more: int = 0  # differing lines beyond those listed


@dataclass(frozen=True)
class Cut:
    """What a release takes from a staging branch."""

    head: str
    brings: frozenset[str]  # the commits of staging that the shipping branch lacks
    stranded: tuple[int, ...]  # exceptions that the bot cannot add
    only_bot: bool  # nobody else has pushed to the promotion branch
    tag: str | None = None  # that a hotfix builds on, instead of the shipping branch


@dataclass(frozen=True)
class Parting:
    """What a shipping branch has of its own, and its staging branch lacks."""

    commits: tuple[tuple[str, str], ...]  # oldest first, each with its subject
    conflicts: bool
    undoes: tuple[str, ...]  # reverts on staging that a merge would take back
    is_offered: bool = False  # the bot's last PR for this had all of those commits
    is_taken_over: bool = False  # somebody has pushed to that PR's branch


@dataclass(frozen=True)
class Likeness:
    """How much of a fix another change makes."""

    shares_files: bool = False  # under whatever names they have there
    share: float = 0.0  # of the fix's added and removed lines
    is_whole: bool = False  # it makes that change in each of the fix's files that exists there
    undoes: bool = False
    is_unrelated: bool = False  # one of them shares no history with its base, so cannot merge
