"""The writes that a plan can ask for."""

from dataclasses import dataclass

from bot.model.protection import Method
from bot.model.pull import Check


@dataclass(frozen=True)
class Finish:
    """What the engine's commits need before they are pushed."""

    sign: bool
    dco: bool
    bases: tuple[str, ...]  # what these hold is published, and stays as it is
    hour: str  # what GitHub signed or refused stands until this changes


@dataclass(frozen=True)
class PushBranch:
    branch: str
    commit: str
    expect: str | None  # where the branch must be now; None if it must not exist
    finish: Finish | None = None


@dataclass(frozen=True)
class OpenPull:
    push: PushBranch
    base: str
    title: str
    body: str
    draft: bool = False


@dataclass(frozen=True)
class EditPull:
    number: int
    fields: dict[str, str]


@dataclass(frozen=True)
class Comment:
    number: int
    text: str


@dataclass(frozen=True)
class EditComment:
    number: int
    comment: str
    text: str


@dataclass(frozen=True)
class React:
    comment: str


@dataclass(frozen=True)
class Assign:
    number: int
    login: str


@dataclass(frozen=True)
class RequestReviews:
    number: int
    logins: tuple[str, ...]


@dataclass(frozen=True)
class AddLabel:
    number: int
    name: str


@dataclass(frozen=True)
class RemoveLabel:
    number: int
    name: str


@dataclass(frozen=True)
class SetMilestone:
    number: int
    title: str


@dataclass(frozen=True)
class SetStatus:
    commit: str
    status: Check
    numbers: tuple[int, ...]  # the PRs with this head, or in this merge group


@dataclass(frozen=True)
class RecordImport:
    label: str
    description: str


@dataclass(frozen=True)
class OnJudgedHead:
    """A write that GitHub makes only if the PR still has this head."""

    number: int
    head: str
    basis: str  # a refusal is remembered under this


@dataclass(frozen=True)
class Merge(OnJudgedHead):
    method: Method


@dataclass(frozen=True)
class Enqueue(OnJudgedHead):
    node: str


@dataclass(frozen=True)
class UpdateBranch(OnJudgedHead):
    pass


@dataclass(frozen=True)
class Dequeue:
    number: int
    node: str


@dataclass(frozen=True)
class DeleteBranch:
    number: int
    branch: str


Action = (
    PushBranch
    | OpenPull
    | EditPull
    | Comment
    | EditComment
    | React
    | Assign
    | RequestReviews
    | AddLabel
    | RemoveLabel
    | SetMilestone
    | SetStatus
    | RecordImport
    | Merge
    | Enqueue
    | UpdateBranch
    | Dequeue
    | DeleteBranch
)
Talk = Comment | EditComment


@dataclass(frozen=True)
class Task:
    """Writes that belong in order. The first failure ends the task, and no other."""

    purpose: str
    actions: tuple[Action, ...]
    number: int | None = None
    branch: str | None = None

    @property
    def key(self) -> "TaskKey":
        return self.purpose, self.number, self.branch


TaskKey = tuple[str, int | None, str | None]
