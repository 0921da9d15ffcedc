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

    kind: Literal["ancestry", "empty-pick", "trailer", "reference", "title"]
    commit: str | None = None

    @property
    def conclusive(self) -> bool:
        """A reference or a title is only somebody's word, so a person may insist."""
        return self.kind not in ("reference", "title")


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
