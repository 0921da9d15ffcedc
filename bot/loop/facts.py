"""What observing hands to planning."""

from dataclasses import dataclass, field

from bot.base.containment import Failure
from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.backport import Backport
from bot.model.case import Case
from bot.model.change import Cut, Parting
from bot.model.pull import Pull, QueueEntry
from bot.rules.reading import Reading
from bot.rules.scene import Scene


@dataclass
class Facts:
    """All that one look at a repository found."""

    scene: Scene
    cases: list[tuple[Case, Reading]] = field(default_factory=list)
    cuts: list[tuple[Line, Release, Cut]] = field(default_factory=list)
    partings: list[tuple[Line, Parting | None]] = field(default_factory=list)
    stored: list[Backport] = field(default_factory=list)  # all, if a promotion needs them
    queues: dict[str, list[QueueEntry]] = field(default_factory=dict)  # by branch
    unknown: list[Pull] = field(default_factory=list)  # in cases that could not be observed
    failures: list[Failure] = field(default_factory=list)

    @property
    def pulls(self) -> list[Pull]:
        return [thread.pull for case, _ in self.cases for thread in case.threads]
