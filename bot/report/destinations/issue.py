"""The digest as a comment on a GitHub issue."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from bot.base.clock import Clock
from bot.base.hashing import short_hash
from bot.config.reporting import Destination
from bot.config.schema import Config
from bot.github.account import Account
from bot.github.client import Client, read_repo
from bot.model import markers
from bot.model.pull import same_name
from bot.report.digest import Letter
from bot.wording.templates import MAX_BODY


@dataclass(frozen=True)
class Issue:
    config: Config
    destination: Destination
    github: Client
    number: int
    private: bool
    me: str

    @property
    def observed(self) -> bool:
        """Under its configured name or, after a rename, its current one."""
        names = self.github.name, str(self.destination.issue).partition("#")[0]
        own = (r for r in self.config.repos if any(same_name(r.name, name) for name in names))
        return next(own, self.config).mode == "observe"

    def has(self, day: date) -> bool:
        """GitHub remembers, even if the database was lost or the last answer never came."""
        earliest = datetime.combine(day - timedelta(days=1), time(), UTC)
        return any(
            same_name(author, self.me) and text.rstrip().endswith(self._marker(day))
            for author, text in self.github.comments(self.number, earliest)
        )

    def post(self, letter: Letter, day: date) -> None:
        ending = f"\n\n{self._marker(day)}"
        text = letter.body("issue.md", lambda text: len(text + ending) <= MAX_BODY)
        self.github.comment(self.number, text + ending)

    def _marker(self, day: date) -> str:
        scope = short_hash(self.destination.name.casefold(), 8)
        return markers.notice_marker((f"digest:{day}:{scope}",))


@contextmanager
def opened(
    config: Config, destination: Destination, environ: Mapping[str, str], clock: Clock
) -> Iterator[Issue]:
    name, _, number = str(destination.issue).partition("#")
    with closing(Account(config.github, environ, clock)) as account:
        me, _ = account.identify(None)
        transport = account.transport(name)
        info, _ = read_repo(transport, name, None)
        yield Issue(
            config, destination, Client(transport, info.name), int(number), info.private, me
        )
