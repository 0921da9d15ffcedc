"""Where facts come from: GitHub, the mirror, and what the bot remembers of both."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Concatenate, ParamSpec, TypeVar

from bot.base.containment import Failure
from bot.git.mirror import Mirror
from bot.git.repository import Identity
from bot.git.resolver import Resolver
from bot.github.client import Client
from bot.github.neighbours import Neighbours
from bot.github.pulls import PAGE
from bot.github.transport import GitHubError
from bot.model.backport import Seen
from bot.model.case import Rights
from bot.model.echo import Echo
from bot.model.pull import Batching, Check, Pull
from bot.rules import echoes
from bot.rules.chatter import Sieve
from bot.store.cache import Cache
from bot.store.creations import Creations
from bot.store.memory import RepoState, Tracked
from bot.store.store import Store

MAX_LAG = 10 * echoes.LAG  # no replica is further behind
FEW_COMMENTS = 20  # so few cost no more to read than to check

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Sources:
    """Lives for one pass over one repository."""

    github: Client
    neighbours: Neighbours
    mirror: Mirror
    store: Store
    state: RepoState
    committer: Identity
    sieve: Sieve
    cache: Cache
    creations: Creations
    signing_key: str = ""  # its file
    resolver: Resolver | None = None  # only in a pass that may write
    resolver_command: str = ""
    tracked: dict[int, Tracked] = field(default_factory=dict)
    rights: dict[str, Rights] = field(default_factory=dict)
    linked: dict[str, Seen] = field(default_factory=dict)
    rules_checked: set[str] = field(default_factory=set)  # branches
    automatic: set[tuple[int, str]] = field(default_factory=set)  # what rules have asked for
    posted: dict[object, object] = field(default_factory=dict)  # the last write to each place
    touched: set[int] = field(default_factory=set)  # changed in memory since the last look
    refs_in_doubt: bool = False  # after a write that may have moved one
    failures: list[Failure] = field(default_factory=list)  # that stop no case
    _tried: set[int] = field(default_factory=set)  # could not be read in this pass

    def git(self, question: Callable[Concatenate[Mirror, P], T]) -> Callable[P, T]:
        """A question to the mirror, with its answers cached."""
        return self.cache.of(question, self.mirror)

    def is_ancestor(self, one: str, other: str) -> bool:
        return self.git(Mirror.is_ancestor)(one, other)

    def recall(self, numbers: Iterable[int]) -> None:
        self.tracked |= self.store.tracked(self.state.info.id, set(numbers) - self.tracked.keys())

    def reread(self, numbers: Iterable[int]) -> set[int]:
        """Reads PRs from GitHub, and says which of them have changed or cannot be read."""
        wanted, changed, state = set(numbers) - self._tried, set(), self.state
        self.recall(wanted)
        held = (self.tracked[number].pull for number in wanted if number in self.tracked)
        to_check = {pull.number: pull for pull in held if self._is_worth_checking(pull)}
        suspects = wanted & state.unreadable.keys()  # alone, so that they spoil no batch
        for group, batching in ((wanted - suspects, state.batching), (suspects, Batching(1))):
            for number, answer in self.github.pulls(
                sorted(group), to_check, batching, state.issues
            ):
                if self._take(number, answer):
                    changed.add(number)
        return changed

    def echo(self, echo: Echo) -> None:
        """Notes a write or a change that reads may not show yet."""
        self.state.echoes = echoes.added(self.state.echoes, echo)
        if known := self.tracked.get(echo.number):
            known.pull = echoes.overlaid(known.pull, [echo])

    def _take(self, number: int, answer: Pull | GitHubError | None) -> bool:
        state, known, now = self.state, self.tracked.get(number), self.github.now()
        own = [echo for echo in state.echoes if echo.number == number]
        was_unreadable = state.unreadable.pop(number, None) is not None
        state.stale.discard(number)
        if isinstance(answer, Pull):
            pull: Pull | None = self.sieve.sift(answer)
            if known and answer.updated_at < known.pull.updated_at >= now - MAX_LAG:
                # A replica that is behind must not take back what an earlier read showed.
                pull, own = known.pull, echoes.added(own, Echo(number, now, holds=(number,)))
                if was_unreadable:
                    self._doubt(number, "GitHub's answer about it is out of date")
            else:
                own = echoes.unshown(answer, own)
        elif number in state.issues:
            pull = known.pull if known else None
            if answer or (pull and pull.created_at >= now - MAX_LAG):
                self._doubt(number, str(answer or "GitHub's answer leaves it out"))
            elif pull:  # deleted or transferred, and its comments with it
                pull = replace(pull, timeline=(), stamp=None)
        elif answer or known:
            pull = self._outline(number, answer, known.pull if known else None)
        else:
            pull = None
        for echo in own:
            if echo.status and echo.at < now - echoes.LAG and pull and pull.state == "open":
                lost = "GitHub accepted the bot's status, but does not show it"
                self.failures.append(Failure(lost, number))
        own = [echo for echo in own if echo.at >= now - echoes.LAG]
        state.echoes = [echo for echo in state.echoes if echo.number != number] + own
        if not pull:
            return False
        pull = echoes.overlaid(pull, own)
        if known and known.pull == pull and not (was_unreadable or number in state.unreadable):
            return False
        state.merges_seen += pull.state == "merged" and not (known and known.pull == pull)
        known = self.tracked[number] = known or Tracked(pull)
        known.pull, known.attention = pull, "always"
        return True

    def _doubt(self, number: int, reason: str) -> None:
        self.state.unreadable[number] = reason
        self.state.stale.add(number)
        self._tried.add(number)

    def _outline(self, number: int, error: GitHubError | None, held: Pull | None) -> Pull | None:
        """Enough of a PR that GraphQL does not serve to find its case and to shut its gate."""
        reason = str(error or "GitHub's answer leaves it out")
        try:
            fields = self.github.outline(number)
        except GitHubError:
            self._doubt(number, reason)
            return held
        if not fields:
            if not held or held.state != "open":
                return held
            if held.created_at >= self.github.now() - MAX_LAG:
                self._doubt(number, reason)
                return held
            # GitHub removes a spammer's PRs. Such a one must not hold up its fix for ever.
            self.tracked[number].muted = True
            return replace(held, state="closed", closed_at=self.github.now(), locked=True)
        self._doubt(number, reason)
        pull = replace(held, **fields, stamp=None) if held else Pull(**fields)
        with suppress(GitHubError):
            latest: dict[str, Check] = {}
            for status in self.github.statuses(pull.head) if pull.state == "open" else ():
                latest.setdefault(status.name.casefold(), status)
            pull = replace(pull, checks=tuple(latest.values()))
        return pull

    def _is_worth_checking(self, pull: Pull) -> bool:
        """Whether to check the timeline that is held, instead of reading all of it again."""
        if not pull.stamp or pull.sieve != self.sieve.key:
            return False
        if pull.number in self.state.stale:  # the check may well fail, and so waste a request
            return pull.stamp.entries > PAGE
        return pull.stamp.comments > FEW_COMMENTS

    def pulls(self, numbers: Iterable[int]) -> list[Pull]:
        """From memory where possible. Numbers that are not a PR's are left out."""
        numbers = [number for number in numbers if number not in self.state.issues]
        self.recall(numbers)
        if unknown := sorted(set(numbers) - self.tracked.keys()):
            # Issues and PRs share one sequence, so only a number past the newest can become a PR's.
            as_of = self.state.merges_seen if unknown[-1] > max(self.tracked, default=0) else None
            found = self.cache.of(Sources._read, self)(unknown, as_of)
            self.reread(found - self.tracked.keys())
        return [self.tracked[number].pull for number in numbers if number in self.tracked]

    def _read(self, numbers: list[int], _: int | None) -> set[int]:
        found = self.reread(numbers)
        for number in sorted(self._tried.intersection(numbers) - self.tracked.keys()):
            raise GitHubError(f"#{number}: {self.state.unreadable[number]}")  # not "no such PR"
        return found

    def heads(self, branch: str) -> list[int]:
        """The open PRs from a branch."""
        pulls = (tracked.pull for tracked in self.tracked.values())
        return [
            pull.number for pull in pulls if pull.state == "open" and pull.head_branch == branch
        ]
