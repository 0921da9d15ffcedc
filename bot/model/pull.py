"""What GitHub says about a repository and its pull requests."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from bot.model.protection import METHODS, Method, Protection

GHOST = "ghost"  # GitHub's stand-in for a deleted account
PUSH_DELAY = timedelta(days=1)  # how long after a PR is closed its push may still come

EventKind = Literal[
    "comment", "labeled", "unlabeled", "retargeted", "ready", "drafted", "closed", "reopened",
    "milestoned", "dequeued", "described", "renamed",
]  # fmt: skip
MergeState = Literal["mergeable", "blocked", "behind", "dirty", "unknown"]


def same_name(one: str, other: str) -> bool:
    """GitHub ignores letter case in logins, labels and status contexts."""
    return one.casefold() == other.casefold()


def is_app(login: str) -> bool:
    return login.endswith("[bot]")


@dataclass(frozen=True)
class RepoInfo:
    id: int
    name: str
    url: str
    clone_url: str
    default_branch: str
    private: bool
    archived: bool
    methods: tuple[Method, ...] = METHODS  # of merging, as its settings allow


@dataclass(frozen=True)
class Event:
    """An entry in a PR's timeline."""

    id: str
    kind: EventKind
    actor: str
    at: datetime
    text: str = ""  # a comment's body, a label's name, the old title, or why it was dequeued
    editor: str | None = None
    edited_at: datetime | None = None
    node: str = ""  # GraphQL's id, by which it can be read alone; empty for the text of a review

    @property
    def edited_by_another(self) -> bool:
        return self.editor is not None and not same_name(self.editor, self.actor)


@dataclass(frozen=True)
class Check:
    """A check run or a commit status."""

    name: str
    result: Literal["success", "pending", "failure"]
    creator: str | None = None
    description: str = ""
    url: str = ""
    app: int | None = None  # the id of a check run's App
    manual: bool = False  # somebody started its workflow by hand, so it meets no requirement


@dataclass(frozen=True)
class QueueEntry:
    """A PR in a merge queue. Its group's commit also holds every PR ahead of it."""

    number: int
    head: str
    commit: str | None = None  # the group's, once it is built
    parent: str | None = None
    statuses: tuple[Check, ...] = ()  # on that commit


@dataclass(frozen=True)
class Push:
    before: str
    after: str
    at: datetime
    by: str = GHOST
    kind: str = ""  # such as push, force_push or branch_creation


@dataclass(frozen=True)
class Issue:
    """An issue that a PR closes."""

    repo: str
    number: int
    author: str
    text: str
    comments: tuple[Event, ...] = ()  # the latest


@dataclass(frozen=True)
class Stamp:
    """A summary of a whole timeline, which changes when an entry is added, edited or deleted."""

    entries: int
    comments: int
    last_written: datetime | None  # when a comment was last added or edited


@dataclass(frozen=True)
class Pull:
    """A PR. An issue on which commands are given is read as one with no base and no head."""

    number: int
    title: str
    body: str
    url: str
    author: str
    state: Literal["open", "merged", "closed"]
    base: str
    head: str
    head_branch: str
    head_repo: str | None
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    merged_by: str | None = None
    merge_commit: str | None = None
    described_at: datetime | None = None  # when its description was last written, if known
    editor: str | None = None  # who last edited that
    pushed: tuple[str, ...] = ()  # its commits on the base, if it landed by a push and was closed
    commit_count: int = 1
    draft: bool = False
    locked: bool = False  # its conversation
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    milestone: str | None = None
    approving_reviewers: tuple[str, ...] = ()
    head_reviewed: bool = False  # one of them is a person, and approved this very head
    objecting_reviewers: tuple[str, ...] = ()
    review_required: bool = False  # branch protection is waiting for a review
    checks: tuple[Check, ...] = ()
    required_checks: tuple[str, ...] = ()  # by classic protection, for templates
    classic: Protection = field(default_factory=Protection)  # of its base
    base_locked: bool = False
    merge_state: MergeState = "unknown"  # GitHub's own verdict, while it is open
    signed: bool = False  # GitHub has verified its head
    has_queue: bool = False  # its base has a merge queue
    queued: int | None = None  # its place in that queue, from 1
    queued_by: str | None = None
    node: str = ""  # GraphQL's id
    timeline: tuple[Event, ...] = ()
    issues: tuple[Issue, ...] = ()
    stamp: Stamp | None = None  # unset if the timeline must be read again
    sieve: str = ""  # the key of what left chatter out of the timeline and the issues

    @property
    def is_issue(self) -> bool:
        return not self.base

    @property
    def known_as(self) -> tuple[str, ...]:
        """Its commits, as far as they are known, and the issues that it closes."""
        issues = (f"{issue.repo}#{issue.number}" for issue in self.issues)
        return tuple(filter(None, (self.head, self.merge_commit, *self.pushed, *issues)))

    def was_open(self, at: datetime) -> bool:
        earlier = [event.kind for event in self.events("closed", "reopened") if event.at < at]
        return self.created_at <= at <= (self.merged_at or at) and earlier[-1:] != ["closed"]

    def has_label(self, name: str) -> bool:
        return any(same_name(label, name) for label in self.labels)

    def events(self, *kinds: EventKind) -> list[Event]:
        return [event for event in self.timeline if event.kind in kinds]

    def last_label_event(self, name: str) -> Event | None:
        events = self.events("labeled", "unlabeled")
        return next((event for event in reversed(events) if same_name(event.text, name)), None)


@dataclass(frozen=True)
class Listed:
    """A PR as lists show it: enough to tell whether it concerns the bot."""

    number: int
    base: str
    labels: tuple[str, ...]
    updated_at: datetime


@dataclass(frozen=True)
class ListedComment:
    number: int  # of its PR or issue
    id: str
    text: str
    on_issue: bool
    at: datetime


@dataclass
class Batching:
    """How many PRs one query can take."""

    size: int | None = None  # set while it is less than usual
    calm: int = 0  # passes since it last changed


@dataclass(frozen=True)
class Cursor:
    """How far a list has been read."""

    updated: datetime
    etag: str | None = None
