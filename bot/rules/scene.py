"""What every rule may know about the repository, its configuration and the time."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from bot.base.errors import ServicingError
from bot.config.releases import Release
from bot.config.schema import Line, Repo
from bot.model.backport import Gap
from bot.model.protection import Protection, Rules
from bot.model.pull import Pull, RepoInfo, same_name
from bot.rules import calendar
from bot.rules.lines import line_of, mainline_of, with_mainline
from bot.rules.sections import Form

LOOK_BACK = timedelta(days=3)


@dataclass(frozen=True)
class Scene:
    config: Repo
    repo: RepoInfo
    lines: tuple[Line, ...]
    branches: dict[str, str]
    tags: dict[str, str]
    me: str
    now: datetime
    since: datetime  # the first import
    recorded: bool = True  # whether GitHub holds `since` and `issues_since`
    personal_account: bool = False
    branded: dict[str, datetime] = field(default_factory=dict)  # each branch's last branding
    rules: dict[str, Rules] = field(default_factory=dict)  # by branch
    pr_templates: tuple[str, ...] = ()
    follow_ups: tuple[Gap, ...] = ()
    issues_since: datetime | None = None  # the day from which issues and descriptions were read

    @property
    def quiet_before(self) -> datetime:
        """What happened earlier than this is history, and the bot does not answer it."""
        return self.since - LOOK_BACK

    @property
    def unread_before(self) -> datetime:
        """The same for commands on issues and in descriptions, which release 0.1.0 did not read."""
        return max(self.since, self.issues_since or self.since) - LOOK_BACK

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        names = dict.fromkeys([self.me, self.me.removesuffix("[bot]")])
        return tuple(alias.replace("{bot}", n) for alias in self.config.aliases for n in names)

    @cached_property
    def mainline(self) -> Line:
        """The default branch, for teams that tag releases on it."""
        return mainline_of(self.config, self.repo.default_branch)

    @cached_property
    def targets(self) -> tuple[Line, ...]:
        """Wherever a fix can be asked for: the lines, and then the default branch."""
        return with_mainline(self.config, self.repo.default_branch, self.lines)

    @cached_property
    def form(self) -> Form:
        config = self.config
        return Form(config.sections, config.headings, (*self.pr_templates, config.pr_body or ""))

    def tip(self, branch: str) -> str:
        if branch not in self.branches:
            raise ServicingError(f"the branch {branch} does not exist")
        return self.branches[branch]

    def protection(self, branch: str) -> Protection:
        return self.rules.get(branch, Rules()).combined

    def is_me(self, login: str | None) -> bool:
        return same_name(login or "", self.me)

    def is_on_mainline(self, pull: Pull) -> bool:
        return pull.base == self.repo.default_branch and not self.line_of(pull)

    def line_of(self, pull: Pull) -> Line | None:
        return line_of(pull.base, self.lines)

    def target_of(self, pull: Pull) -> Line | None:
        return line_of(pull.base, self.targets)

    def targets_for(self, fix: Pull) -> tuple[Line, ...]:
        return self.lines if self.is_on_mainline(fix) else self.targets

    def needs_approval(self, pull: Pull) -> bool:
        return self.config.approval and not self.is_on_mainline(pull)

    def releases(self, line: Line, start: datetime | None = None) -> list[Release]:
        """The line's releases, from well before `start` until well after now."""
        key = (line.branch, min(start or self.now, self.now).year)
        if key not in self._releases:
            first = self.now.replace(year=key[1], month=1, day=1)
            self._releases[key] = calendar.around(line, first, self.now)
        return self._releases[key]

    @cached_property
    def _releases(self) -> dict[tuple[str, int], list[Release]]:
        return {}
