"""Every configuration key. docs/configuration.md describes them."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.config.calendar import Calendar
from bot.config.reporting import Digest, Serve
from bot.config.values import (
    Branch,
    Day,
    Folder,
    Glob,
    Globs,
    Many,
    Patterns,
    Table,
    Text,
    Version,
    listed_once,
    lower,
)

ADVISORY_ID = r"\b(?:CVE-\d{4}-\d{4,}|GHSA(?:-[0-9a-z]{4}){3})\b"


class Labels(Table):
    consider: Text = "Servicing-consider"
    approved: Text = "Servicing-approved"
    rejected: Text = "Servicing-rejected"
    more_info: Text = "Servicing-more-info"
    no_merge: Text = "NO-MERGE"
    locked: Text = "Branch Lockdown"
    pending: Text = "backport-pending"
    blocker: Text = "release-blocker"
    security: Text = "security"
    request: str | tuple[str, ...] | None = None  # as written, since templates print it

    @field_validator("request", mode="before")
    @classmethod
    def _styles(cls, given: object) -> object:
        styles = None if given is None else TypeAdapter(Many[Text]).validate_python(given)
        return styles[0] if styles and isinstance(given, str) else styles

    @property
    def request_styles(self) -> tuple[str, ...]:
        return (self.request,) if isinstance(self.request, str) else self.request or ()

    @field_validator("pending")
    @classmethod
    def _searchable(cls, name: str) -> str:
        if "," in name:
            raise ValueError("GitHub cannot list PRs by a label that has a comma; rename it")
        return name

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        own = self.model_dump(exclude={"request"}).values()
        names = [name.casefold() for name in (*own, *self.request_styles)]
        if len(set(names)) < len(names):
            raise ValueError("two of these labels have the same name; give each its own")
        return self

    @property
    def decisions(self) -> dict[str, str]:
        """The label for each decision that a command can also give."""
        return {
            "consider": self.consider,
            "approve": self.approved,
            "reject": self.rejected,
            "more-info": self.more_info,
        }


class Line(Table):
    version: Version
    branch: Branch
    staging: Branch | None = None
    label: Many[Text] = ()
    tags: Many[Text] | None = None
    end_of_support: Day | None = None
    locks: bool = False
    security_only: bool = False
    calendar: Calendar | None = None

    @property
    def target(self) -> str:
        """Where backports go."""
        return self.staging or self.branch

    @property
    def branches(self) -> tuple[str, ...]:
        return (self.branch, self.staging) if self.staging else (self.branch,)


def _own_branches(lines: tuple[Line, ...]) -> tuple[Line, ...]:
    branches = [branch for line in lines for branch in line.branches]
    listed_once(branches, "a branch belongs to one line")
    return lines


Lines = Annotated[tuple[Line, ...], Field(max_length=200), AfterValidator(_own_branches)]


class PathRule(Table):
    name: Text
    touching: Globs = Field(min_length=1)
    needs: Globs = ()
    within: Glob | None = None
    lines: Many[Version] = ()


class Watch(Table):
    name: Text
    paths: Globs = ()
    keywords: Many[Text] = ()
    labels: Many[Text] = ()
    patterns: Patterns = ()
    exclude_paths: Globs = ()
    exclude_keywords: Many[Text] = ()
    exclude_labels: Many[Text] = ()
    lines: Many[Version] = ()
    action: Annotated[Literal["suggest", "backport"], BeforeValidator(lower)] = "suggest"

    @model_validator(mode="after")
    def _has_a_criterion(self) -> Self:
        if not (self.paths or self.keywords or self.labels or self.patterns):
            raise ValueError("give `paths`, `keywords`, `labels` or `patterns`")
        return self


class Housekeeping(Table):
    authors: Many[Text] = ()
    paths: Globs = ()

    @model_validator(mode="after")
    def _more_than_a_title(self) -> Self:
        if not self.authors and not self.paths:
            raise ValueError("give `authors`, `paths` or both; a title alone earns no exemption")
        return self


def _method(value: object) -> object:
    if lower(value) not in ("squash", "merge", "rebase", "off", False, None):
        raise ValueError('write "squash", "merge" or "rebase", or false')
    return False if lower(value) in ("off", None) else lower(value)


class Policy(Table):
    """How a repository is serviced. At the top of the file, the default for all of them."""

    mode: Annotated[Literal["active", "observe"], BeforeValidator(lower)] = "active"
    aliases: Many[Text] = (
        "/back-port",
        "/cherry-pick",
        "/cherrypick",
        "/sudo backport",
        "@{bot} backport",
    )
    labels: Labels = Labels()
    labelers: Many[Text] = ()
    calendar: Calendar | None = None
    adapt: bool = True
    sign_commits: bool = False
    dco: bool = False
    own_settings: bool = True

    pr_title: Text | None = None
    pr_body: Text | None = None
    pr_labels: Many[Text] = ()
    copy_labels: Many[Text] = ()
    copy_assignees: bool = False
    request_reviews: bool = True

    watch: tuple[Watch, ...] = ()
    max_automatic: int = Field(default=5, ge=1)
    suggest_from_prose: bool = True
    audit_days: int = Field(default=90, ge=0, le=3650)
    tracker_ids: Patterns = (r"\bcase \d+\b", r"\bUUM-\d+\b", ADVISORY_ID)
    note_groups: dict[Text, Many[Text]] = Field(default_factory=dict)  # labels, by heading
    mainline_tags: Many[Text] = ("v[0-9]*", "[0-9]*")
    tell_issues: bool = False

    approval: bool = True
    approvers: Many[Text] = ()
    gate: Text = "servicing/approval"
    auto_consider: bool = True
    tidy_labels: bool = False
    tell_mode_paths: Globs = ()
    keep_approval_paths: Globs = ()
    housekeeping: tuple[Housekeeping, ...] = ()

    sections: Many[Text] = ("Customer Impact", "Regression", "Testing", "Risk")
    headings: dict[Text, Many[Text]] = Field(default_factory=dict)
    required_reviews: int = Field(default=1, ge=0, le=10)
    required_checks: Many[Text] | None = None
    newer_lines_first: bool = True
    path_rules: tuple[PathRule, ...] = ()

    auto_merge: Annotated[Literal["squash", "merge", "rebase", False], BeforeValidator(_method)] = (
        False
    )
    retarget: bool = False
    promotion: bool = True
    milestones: bool = False

    @field_validator("headings")
    @classmethod
    def _of_sections(cls, given: dict[str, object], info: ValidationInfo) -> dict[str, object]:
        known = (*info.data.get("sections", ()), *cls.model_fields["sections"].default)
        for name in given:
            if " ".join(name.casefold().split()) not in map(str.casefold, known):
                raise ValueError(f"{name!r} is not in `sections`; write it as it stands there")
        return given

    @field_validator("labelers")
    @classmethod
    def _apps(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Always with `[bot]`, so that no person can register the name and pass for the App."""
        for name in names:
            if not re.fullmatch(r"@?[\w-]+(\[bot\])?", name):
                raise ValueError(f'{name!r} is not an App; write it like "github-actions[bot]"')
        return tuple(f"{name.removeprefix('@').removesuffix('[bot]')}[bot]" for name in names)

    @field_validator("approvers")
    @classmethod
    def _people_and_teams(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"@?[\w-]+(\[bot\]|/[\w.-]+)?", name):
                raise ValueError(f'{name!r} is neither a login nor a team like "@acme/tactics"')
        return tuple(name.removeprefix("@") for name in names)


class Repo(Policy):
    name: str
    lines: Lines = ()

    @field_validator("name")
    @classmethod
    def _owner_and_name(cls, name: str) -> str:
        if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII):
            raise ValueError(f'{name!r} is not OWNER/NAME; write it like "acme/runtime"')
        return name


class OwnFile(Table):
    """All that a repository may decide for itself."""

    lines: Lines = ()
    calendar: Calendar | None = None
    watch: tuple[Watch, ...] = ()
    path_rules: tuple[PathRule, ...] = ()


class GitHub(Table):
    api_url: str = "https://api.github.com"
    ca_file: Folder | None = None
    login: Text | None = None
    app_id: Version | None = None
    personal_account: bool = False
    seconds_between_writes: float = Field(default=1.0, ge=0, le=60)

    @field_validator("api_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError('write it like "https://github.example.com/api/v3"')
        if parts.username:
            raise ValueError("take the credentials out of the URL and set GITHUB_TOKEN")
        if parts.hostname == "github.com":
            raise ValueError('the API of github.com is at "https://api.github.com"')
        return parts.geturl().rstrip("/")


class Resolver(Table):
    command: Text | None = None
    timeout_seconds: float = Field(default=600, gt=0, le=86_400)


class Config(Policy):
    data_dir: Folder = Path("state")
    database: Text | None = None
    queue: bool = False
    templates: Folder | None = None
    github: GitHub = GitHub()
    resolver: Resolver = Resolver()
    serve: Serve = Serve()
    digest: Digest = Digest()
    repos: tuple[Repo, ...] = Field(default=(), max_length=2000)

    @field_validator("queue")
    @classmethod
    def _on_postgresql(cls, queue: bool, info: ValidationInfo) -> bool:
        if queue and not (info.data.get("database") or "").startswith("postgres"):
            raise ValueError('needs PostgreSQL; set database = "postgresql://bot@db/bot"')
        return queue

    @field_validator("repos")
    @classmethod
    def _each_once(cls, repos: tuple[Repo, ...]) -> tuple[Repo, ...]:
        listed_once([repo.name.casefold() for repo in repos])
        return repos

    @property
    def database_url(self) -> str:
        return self.database or f"sqlite:///{self.data_dir / 'servicing.db'}"
