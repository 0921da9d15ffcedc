"""The setting of the demo: invented repositories and people, and a clock."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from bot.sandbox.people import Person
from bot.sandbox.server import Sandbox

ROLES = {
    "servicing-bot": "write",
    "author": "write",
    "area-owner": "write",
    "release-manager": "maintain",
    "reporter": "read",
}
BRANCHES = {
    "acme/runtime": ["release/8.0", "release/8.0-staging", "release/9.0", "release/9.0-staging"],
    "acme/sdk": ["release/9.0", "release/9.0-staging"],
    "acme/engine": ["engine-2018.4-lts", "engine-2019.3-lts", "engine-2020.1-lts"],
    "acme/mobile": ["d16-9"],
}
CONFIG = """\
[github]
api_url = "{url}"
seconds_between_writes = 0

[[repos]]
name = "acme/runtime"
approvers = ["release-manager"]
tell_issues = true
calendar.extra."patch-2" = {{ code_complete = {closed}, release_date = {closed_ships} }}
calendar.extra."patch-3" = {{ code_complete = {closing}, release_date = {closing_ships} }}
calendar.extra.hotfix = {{ code_complete = {urgent}, release_date = {urgent_ships}, hotfix = true }}
calendar.skip = {skipped}

[[repos.watch]]
name = "PDB generation"
paths = ["src/**/Pdb*"]
keywords = ["PDB"]

[[repos.path_rules]]
name = "Package authoring"
within = "src/libraries/*"
touching = ["*.cs"]
needs = ["*.csproj"]
lines = ["8.0"]

[[repos]]
name = "acme/sdk"
calendar.skip = {skipped}

[[repos]]
name = "acme/engine"
approval = false
watch = [{{ name = "ETW guards", patterns = ['IsEnabled\\(\\)'] }}]
lines = [
    {{ version = "2018.4", branch = "engine-2018.4-lts" }},
    {{ version = "2019.3", branch = "engine-2019.3-lts" }},
    {{ version = "2020.1", branch = "engine-2020.1-lts" }},
]

[[repos]]
name = "acme/mobile"
approval = false
lines = [{{ version = "16.9", branch = "d16-9" }}, {{ version = "16.10", branch = "d16-10" }}]
"""
ZONE = ZoneInfo("America/Los_Angeles")
LAST_CLOSED, HOTFIX_CLOSES, NEXT_CLOSES = -12, -2, 2  # days from today


def source(name: str, changes: dict[int, str] | None = None) -> str:
    """An invented file, with some of its lines replaced."""
    return "".join(f"{(changes or {}).get(n, f'{name}.Step({n});')}\n" for n in range(1, 25))


@dataclass
class Stage:
    """The sandbox, and a clock that the story moves."""

    directory: Path
    today: datetime
    tell: Callable[[str], None]
    run_bot: Callable[[], None] = lambda: None
    now: datetime = field(init=False)
    url: str = ""
    live: bool = False  # the story is over, and time runs by itself
    _people: dict[tuple[str, str], Person] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.now = self.today - timedelta(days=60)
        self.box = Sandbox(self.directory / "github", self.clock)
        for login, role in ROLES.items():
            self.box.add_user(login, role)
        for name in BRANCHES:
            self.box.add_repo(name)

    def clock(self) -> datetime:
        return datetime.now(UTC) if self.live else self.now

    def person(self, login: str, repo: str = "acme/runtime") -> Person:
        if (login, repo) not in self._people:
            workdir = self.directory / "clones"
            self._people[login, repo] = Person(self.url, login, repo, workdir, self.clock)
        return self._people[login, repo]

    def configuration(self) -> str:
        """Releases of its own: one has just closed, one is about to, and one is a hotfix."""
        day = self.today.astimezone(ZONE).date()
        closed, closing = (day + timedelta(days=n) for n in (LAST_CLOSED, NEXT_CLOSES))
        months = sorted({f"{day + timedelta(days=n):%Y-%m}" for n in range(-62, 36)})
        return CONFIG.format(
            url=self.url,
            closed=closed,
            closed_ships=closed + timedelta(days=7),
            closing=closing,
            closing_ships=closing + timedelta(days=7),
            urgent=day + timedelta(days=HOTFIX_CLOSES),
            urgent_ships=day + timedelta(days=HOTFIX_CLOSES + 1),
            skipped=months,
        )

    def day(self, offset: int) -> None:
        """Moves to that many days from today."""
        self.now = max(self.now, (self.today + timedelta(days=offset, hours=-1)).astimezone(UTC))

    def step(self, sentence: str = "") -> None:
        """A minute passes, and the bot makes a pass."""
        self.now += timedelta(minutes=1)
        self.run_bot()
        self.now += timedelta(minutes=1)
        if sentence:
            self.tell(f"{self.now.astimezone(ZONE):%a %d %b}  {sentence}")
