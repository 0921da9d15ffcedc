"""Notes what a write changed, so that it is neither repeated nor read back without need."""

from dataclasses import dataclass
from typing import Self

from bot.loop.observe.sources import Sources
from bot.model.actions import Action, Task
from bot.model.echo import Echo
from bot.model.pull import Check, Event, EventKind
from bot.rules.echoes import stage_of, status_named
from bot.rules.scene import LOOK_BACK

_EVENTS: dict[str, EventKind] = {"base": "retargeted", "milestone": "milestoned"}


@dataclass
class Aftermath:
    """Surrounds one action. What it touches is read again, unless all of its effect is `known`."""

    sources: Sources
    task: Task
    action: Action
    _known: bool = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Also after a failure: a write whose answer is lost may have happened all the same."""
        own = (getattr(self.action, "number", None), *getattr(self.action, "numbers", ()))
        if not self._known:
            self.sources.state.stale |= set(filter(None, [self.task.number, *own]))

    def known(self) -> None:
        self._known = True

    def opened(self, number: int) -> None:
        now = self.sources.github.now()
        self.sources.echo(Echo(number, now, stage="", holds=(self.task.number,)))
        self.sources.state.stale.add(number)
        self.known()

    def moved_on(self, number: int) -> None:
        """After a write whose outcome only GitHub can tell, such as a merge."""
        tracked, now = self.sources.tracked[number], self.sources.github.now()
        holds = (number, *tracked.sources)
        self.sources.echo(Echo(number, now, stage=stage_of(tracked.pull), holds=holds))

    def pushed(self, branch: str, commit: str) -> None:
        for number in self.sources.heads(branch):
            old = self.sources.tracked[number].pull.head
            self.sources.echo(
                Echo(number, self.sources.github.now(), None, {"head": commit}, head=old)
            )
            self.sources.state.stale.add(number)
            self.sources.touched.add(number)

    def edited(self, number: int, fields: dict[str, str]) -> None:
        for name, value in fields.items():
            if name == "state":  # it may have merged a moment before
                self.moved_on(number)
                continue
            event = self._event(_EVENTS[name], "") if name in _EVENTS else None
            self.sources.echo(Echo(number, self.sources.github.now(), event, {name: value}))
        self.sources.touched.add(number)

    def said(self, number: int, comment: Event) -> None:
        self._suffices(Echo(number, comment.edited_at or comment.at, comment))

    def assigned(self, number: int, login: str) -> None:
        self._suffices(Echo(number, self.sources.github.now(), assignee=login))

    def labelled(self, number: int, kind: EventKind, name: str) -> None:
        self._suffices(Echo(number, self.sources.github.now(), self._event(kind, name)))

    def set(self, number: int, commit: str, status: Check) -> None:
        old = status_named(self.sources.tracked[number].pull, status.name)
        now = self.sources.github.now()
        self.sources.echo(Echo(number, now, status=status, replaced=old, head=commit))
        # Any but a first, pending one can change whether GitHub would merge the PR.
        self._known = status.result == "pending" and not old

    def _suffices(self, echo: Echo) -> None:
        known, since = self.sources.tracked.get(echo.number), self.sources.state.since
        if known:  # else it is an issue
            self.sources.echo(echo)
            # Writing to a PR from before the first import ends its quiet, which only a read shows.
            self._known = since is not None and known.pull.updated_at >= since - LOOK_BACK

    def _event(self, kind: EventKind, text: str) -> Event:
        me, now = self.sources.committer.login, self.sources.github.now()
        return Event(f"{kind}:{text}", kind, me, now, text)
