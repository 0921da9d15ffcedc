"""Where facts come from: GitHub, the mirror, and what the bot remembers of both."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.git.mirror import Mirror
from bot.git.repository import Identity
from bot.github.client import Client
from bot.github.neighbours import Neighbours
from bot.github.pulls import PAGE
from bot.model.backport import Seen
from bot.model.case import Rights
from bot.model.pull import Pull
from bot.rules.chatter import Sieve
from bot.store.memory import RepoState, Tracked
from bot.store.store import Store

FEW_COMMENTS = 20  # so few cost no more to read than to check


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
    tracked: dict[int, Tracked] = field(default_factory=dict)
    rights: dict[str, Rights] = field(default_factory=dict)
    linked: dict[str, Seen] = field(default_factory=dict)
    automatic: set[tuple[int, str]] = field(default_factory=set)
    posted: set[tuple[int | str, object]] = field(default_factory=set)  # comments and statuses
    absent: set[int] = field(default_factory=set)  # numbers that turned out to be no PR's

    def allow(self, fix: int, line: str, limit: int) -> bool:
        """Whether this pass has room for another backport that only a rule asked for."""
        if len(self.automatic) < limit:
            self.automatic.add((fix, line))
        return (fix, line) in self.automatic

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
            if not pull:
                self.absent.add(number)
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
        self.reread(set(numbers) - self.tracked.keys() - self.absent)
        return [self.tracked[number].pull for number in numbers if number in self.tracked]

    def heads(self, branch: str) -> list[int]:
        """The open PRs from a branch."""
        pulls = (tracked.pull for tracked in self.tracked.values())
        return [
            pull.number for pull in pulls if pull.state == "open" and pull.head_branch == branch
        ]
