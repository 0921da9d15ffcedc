"""Everything that the sandbox remembers outside git."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from zlib import crc32

from bot.base.clock import Clock
from bot.sandbox.clock import stamp
from bot.sandbox.gitstore import GitStore, Signature
from bot.sandbox.messages import Json, Response
from bot.sandbox.quota import Quota

ROLES = ("read", "triage", "write", "maintain", "admin")
METHODS = ("merge", "squash", "rebase")


def node_id(kind: str, key: int | str) -> str:
    return f"{kind}_{key}"


def at_least(held: str | None, role: str) -> bool:
    return held is not None and ROLES.index(held) >= ROLES.index(role)


@dataclass
class App:
    id: int
    slug: str
    public_key: str
    installation: int
    workflows: bool
    administration: bool
    client_secret: str | None = None
    callbacks: tuple[str, ...] = ()

    @property
    def client_id(self) -> str:
        return f"Iv1.{self.id:016x}"

    @property
    def permissions(self) -> dict[str, str]:
        reads = ["members", "metadata"] + (["administration"] if self.administration else [])
        writes = ["checks", "contents", "issues", "pull_requests", "statuses"]
        writes += ["workflows"] if self.workflows else []
        return dict.fromkeys(reads, "read") | dict.fromkeys(writes, "write")


@dataclass(eq=False)
class User:
    id: int
    login: str
    kind: str  # User, Bot or Organization
    created_at: str
    role: str | None = None  # on every repository but forks; `Repo.role_of` has the last word
    app: App | None = None
    deleted: bool = False
    signing_keys: dict[bytes, Json] = field(default_factory=dict)  # SSH, by their wire format

    def signature(self, date: str) -> Signature:
        return Signature(self.login, noreply(self.login), date)


@dataclass
class Grant:
    """What a code or a refresh token stands for: a person's leave for an App to act as them."""

    app: User
    person: User
    expiry: str
    challenge: str = ""  # a code's, for PKCE
    token: str = ""  # the one that a refresh replaces

    def holds_for(self, app: User, now: str) -> bool:
        return app is self.app and now < self.expiry


def noreply(login: str) -> str:
    return f"{login}@users.noreply.github.com"


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str
    description: str | None


@dataclass(eq=False)
class Milestone:
    id: int
    number: int
    title: str
    creator: User
    created_at: str
    updated_at: str
    description: str | None = None
    due_on: str | None = None
    closed_at: str | None = None

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"


@dataclass
class Reaction:
    id: int
    user: User
    content: str
    created_at: str


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue
    user: User
    body: str
    created_at: str
    edited_at: str | None = None
    editor: User | None = None
    reactions: list[Reaction] = field(default_factory=list)
    through: User | None = None  # the App that posted it as its author

    @property
    def updated_at(self) -> str:
        return self.edited_at or self.created_at

    @property
    def page(self) -> str:
        return f"{self.issue.page}#issuecomment-{self.id}"


@dataclass(eq=False)
class Event:
    id: int
    issue: Issue
    kind: str  # as the REST API names it
    actor: User
    created_at: str
    details: Json


@dataclass
class Review:
    id: int
    user: User
    state: str
    body: str
    commit: str
    submitted_at: str


@dataclass(eq=False, kw_only=True)
class Issue:
    repo: Repo
    user: User
    title: str
    body: str | None
    edited_at: str | None = None  # of its body
    editor: User | None = None
    closed_at: str | None = None
    locked: bool = False
    lock_reason: str | None = None
    milestone: Milestone | None = None
    labels: list[Label] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    timeline: list[Comment | Event] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.id, self.number = self.repo.hub.new_id("issue"), len(self.repo.issues) + 1
        self.created_at = self.updated_at = self.repo.hub.now()

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"

    @property
    def comments(self) -> list[Comment]:
        return [item for item in self.timeline if isinstance(item, Comment)]

    @property
    def events(self) -> list[Event]:
        return [item for item in self.timeline if isinstance(item, Event)]

    @property
    def node_id(self) -> str:
        return node_id("PR" if isinstance(self, Pull) else "I", self.id)

    @property
    def page(self) -> str:
        kind = "pull" if isinstance(self, Pull) else "issues"
        return f"/{self.repo.full_name}/{kind}/{self.number}"


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    pull_id: int  # `id` is that of its issue
    head_repo: Repo | None  # None once a fork is deleted
    head_owner: User
    head: str
    head_sha: str
    base: str
    base_sha: str  # as reported: it moves with the head, not with the base branch
    base_tip: str  # as compared: it follows the base branch until the pull request closes
    draft: bool = False
    maintainer_can_modify: bool = False
    merged_at: str | None = None
    merged_by: User | None = None
    merge_commit: str | None = None
    landed: list[str] = field(default_factory=list)  # the commits that merging added to the base
    asked_mergeable: tuple[str, str] | None = None
    test_merge: str | None = None
    reviews: list[Review] = field(default_factory=list)
    reviewers: list[User] = field(default_factory=list)

    @property
    def from_fork(self) -> bool:
        return self.head_repo is not self.repo

    @property
    def open_to_maintainers(self) -> bool:
        return self.maintainer_can_modify and self.state == "open"

    @property
    def queue_entry(self) -> QueueEntry | None:
        return next((e for e in self.repo.queues.get(self.base, []) if e.pull is self), None)

    def comes_from(self, repo: Repo, branch: str) -> bool:
        return self.head_repo is repo and self.head == branch


@dataclass
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: User
    created_at: str


@dataclass(eq=False)
class CheckSuite:
    """One run of a workflow, or all that another App reports on a commit."""

    id: int
    workflow: str | None = None
    event: str | None = None


@dataclass
class CheckRun:
    id: int
    suite: CheckSuite
    sha: str
    name: str
    status: str
    conclusion: str | None
    details_url: str | None
    creator: User
    created_at: str


@dataclass
class Protection:
    checks: dict[str, int | None] | None  # each required context, and the App it must come from
    strict: bool
    approvals: int | None  # None: changes need no pull request
    dismiss_stale_reviews: bool
    enforce_admins: bool
    allow_force_pushes: bool
    allow_deletions: bool
    lock_branch: bool
    required_linear_history: bool
    required_signatures: bool


@dataclass
class Ruleset:
    id: int
    name: str
    enforcement: str
    include: list[str]
    exclude: list[str]
    bypass_actors: list[Json]
    rules: list[Json]


@dataclass(eq=False)
class QueueEntry:
    pull: Pull
    enqueuer: User
    enqueued_at: datetime
    head_sha: str  # the pull request's, when it joined
    group: MergeGroup | None = None  # None until it is built


@dataclass
class MergeGroup:
    ref: str
    parent: str
    sha: str
    built_at: datetime


@dataclass
class Activity:
    id: int
    kind: str
    ref: str
    before: str
    after: str
    actor: User
    timestamp: str


@dataclass(eq=False)
class Repo:
    hub: Hub
    id: int
    owner: User
    name: str
    git: GitStore
    private: bool
    created_at: str
    parent: Repo | None = None
    network: list[Repo] = field(default_factory=list)  # one list for an original and its forks
    shut_out: set[User] = field(default_factory=set)
    pushed_at: str | None = None
    archived: bool = False
    delete_branch_on_merge: bool = False
    merge_methods: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(METHODS, True))
    issues: dict[int, Issue] = field(default_factory=dict)  # pull requests too, by number
    comments: dict[int, Comment] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)  # by name in lower case
    milestones: dict[int, Milestone] = field(default_factory=dict)
    statuses: dict[str, list[Status]] = field(default_factory=dict)  # by commit, oldest first
    check_runs: dict[str, list[CheckRun]] = field(default_factory=dict)
    protections: dict[str, Protection] = field(default_factory=dict)
    rulesets: dict[int, Ruleset] = field(default_factory=dict)
    queues: dict[str, list[QueueEntry]] = field(default_factory=dict)  # by branch
    activity: list[Activity] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    def pull(self, number: int) -> Pull | None:
        issue = self.issues.get(number)
        return issue if isinstance(issue, Pull) else None

    def pulls(self, state: str = "all") -> list[Pull]:
        pulls = (issue for issue in self.issues.values() if isinstance(issue, Pull))
        return [pull for pull in pulls if state in ("all", pull.state)]

    def outgoing(self) -> list[Pull]:
        """The open pull requests from this repository, to itself or to another."""
        pulls = (pull for repo in self.network for pull in repo.pulls("open"))
        return [pull for pull in pulls if pull.head_repo is self]

    def relative(self, owner: str) -> Repo | None:
        """The repository that `owner:branch` means: this one, its original or a fork."""
        repos = (self, *self.network)
        return next((repo for repo in repos if repo.owner.login.lower() == owner.lower()), None)

    def role_of(self, user: User | None) -> str | None:
        if user is None or user in self.shut_out:
            return None
        if user is self.owner:
            return "admin"
        # Only a private fork inherits its original's people, and no App is installed on a fork.
        return None if self.parent and (user.app or not self.private) else user.role

    def grants(self, user: User | None, role: str) -> bool:
        return at_least(self.role_of(user), role)

    def visible_to(self, user: User | None) -> bool:
        return self.grants(user, "read") or not (self.private or user in self.shut_out)

    def shows_protection_to(self, user: User) -> bool:
        if user.app:
            return user.app.administration and self.grants(user, "read")
        return self.grants(user, "admin")


@dataclass
class Hub:
    """The whole site. Names are keys in lower case, as GitHub ignores their case."""

    clock: Clock
    quota: Quota
    users: dict[str, User] = field(default_factory=dict)
    teams: dict[str, list[User]] = field(default_factory=dict)
    repos: dict[int, Repo] = field(default_factory=dict)
    names: dict[str, Repo] = field(default_factory=dict)  # former names too
    tokens: dict[str, tuple[User, str]] = field(default_factory=dict)  # with their expiry
    apps_of_tokens: dict[str, User] = field(default_factory=dict)  # for those that act as a person
    codes: dict[str, Grant] = field(default_factory=dict)
    refresh_tokens: dict[str, Grant] = field(default_factory=dict)
    issued: Counter[str] = field(default_factory=Counter)
    # Long lists are slow to render and are polled often. Any change must clear these.
    rendered: dict[object, Response] = field(default_factory=dict)

    def now(self) -> str:
        return stamp(self.clock())

    def new_id(self, kind: str) -> int:
        """Wider than 32 bits, as GitHub's now are, and in a different range for each kind."""
        self.issued[kind] += 1
        return 2**32 + crc32(kind.encode()) + self.issued[kind]

    def new_narrow_id(self, kind: str) -> int:
        """For what GraphQL gives as an Int, which graphql-core holds to 32 bits."""
        return self.new_id(kind) % 2**30

    def user(self, login: str) -> User | None:
        return self.users.get(login.lower())

    def user_by_email(self, email: str) -> User | None:
        """An account's only addresses are its two noreply ones, with and without its id."""
        number, _, login = email.partition("@")[0].rpartition("+")
        user = self.user(login)
        is_own = user and number in ("", str(user.id))
        return user if is_own and email.lower().endswith(noreply("")) else None

    def add_repo(self, owner: User, name: str, git: GitStore, private: bool) -> Repo:
        repo = Repo(self, self.new_id("repo"), owner, name, git, private, self.now())
        repo.network.append(repo)
        self.repos[repo.id] = self.names[repo.full_name.lower()] = repo
        return repo

    def is_taken(self, full_name: str) -> bool:
        """A former name is free again."""
        holder = self.names.get(full_name.lower())
        return holder is not None and holder.full_name.lower() == full_name.lower()

    def repo(self, full_name: str, viewer: User | None) -> Repo | None:
        repo = self.names.get(full_name.lower())
        return repo if repo and repo.visible_to(viewer) else None
