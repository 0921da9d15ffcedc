"""Where facts come from: GitHub, the mirror, and what the bot remembers of both."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from bot.git.mirror import Mirror
from bot.git.repository import Identity
from bot.github.client import Client
from bot.github.neighbours import Neighbours
from bot.github.pulls import PAGE
from bot.model.backport import Seen
from bot.model.case import Rights
from bot.model.pull import Pull
from bot.rules.chatter import Sieve
from bot.store.cache import Cache
from bot.store.memory import RepoState, Tracked
from bot.store.store import Store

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
    signing_key: str = ""  # its file
    tracked: dict[int, Tracked] = field(default_factory=dict)
    rights: dict[str, Rights] = field(default_factory=dict)
    linked: dict[str, Seen] = field(default_factory=dict)
    rules_checked: set[str] = field(default_factory=set)  # branches
    automatic: set[tuple[int, str]] = field(default_factory=set)  # what rules have asked for
    posted: set[tuple[int | str, object]] = field(default_factory=set)  # comments and statuses

    def git(self, question: Callable[Concatenate[Mirror, P], T]) -> Callable[P, T]:
        """A question to the mirror, with its answers cached."""
        return self.cache.of(question, self.mirror)

    def is_ancestor(self, one: str, other: str) -> bool:
        return self.git(Mirror.is_ancestor)(one, other)

    def recall(self, numbers: Iterable[int]) -> None:
        self.tracked |= self.store.tracked(self.state.info.id, set(numbers) - self.tracked.keys())

    def reread(self, numbers: Iterable[int]) -> set[int]:
        """Reads PRs from GitHub, and says which of them have changed."""
        wanted, changed = sorted(numbers), set()
        self.recall(wanted)
        held = (self.tracked[number].pull for number in wanted if number in self.tracked)
        to_check = {pull.number: pull for pull in held if self._is_worth_checking(pull)}
        for number, whole in self.github.pulls(wanted, to_check):
            pull = self.sieve.sift(whole) if whole else None
            known = self.tracked.get(number)
            if pull and (not known or known.pull != pull):
                known = self.tracked[number] = known or Tracked(pull)
                known.pull, known.attention = pull, "always"
                changed.add(number)
                self.state.merges_seen += pull.state == "merged"
            self.state.stale.discard(number)
        return changed

    def _is_worth_checking(self, pull: Pull) -> bool:
        """Whether to check the timeline that is held, instead of reading all of it again."""
        if not pull.stamp or pull.sieve != self.sieve.key:
            return False
        if pull.number in self.state.stale:  # the check may well fail, and so waste a request
            return pull.stamp.entries > PAGE
        return pull.stamp.comments > FEW_COMMENTS

    def pulls(self, numbers: Iterable[int]) -> list[Pull]:
        """From memory where possible. Numbers that are not a PR's are left out."""
        numbers = list(numbers)
        self.recall(numbers)
        if unknown := sorted(set(numbers) - self.tracked.keys()):
            # Issues and PRs share one sequence, so only a number past the newest can become a PR's.
            as_of = self.state.merges_seen if unknown[-1] > max(self.tracked, default=0) else None
            found = self.cache.of(Sources._read, self)(unknown, as_of)
            self.reread(found - self.tracked.keys())
        return [self.tracked[number].pull for number in numbers if number in self.tracked]

    def _read(self, numbers: list[int], _: int | None) -> set[int]:
        return self.reread(numbers)

    def heads(self, branch: str) -> list[int]:
        """The open PRs from a branch."""
        pulls = (tracked.pull for tracked in self.tracked.values())
        return [
            pull.number for pull in pulls if pull.state == "open" and pull.head_branch == branch
        ]
