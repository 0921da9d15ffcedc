"""Bounds the passes that webhooks can cause, whether this process or a worker makes them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Lock

from bot.base.clock import Clock
from bot.config.schema import Repo

# For each repository: this many at once, then one in each gap.
BURST, GAP = 10, timedelta(seconds=20)


class Throttle:
    def __init__(
        self,
        request_pass: Callable[[Repo], None],
        later: Callable[[timedelta, Callable[[], None]], None],
        clock: Clock,
    ) -> None:
        self._request_pass, self._later, self._clock = request_pass, later, clock
        self._paid_until: dict[str, datetime] = {}
        self._held: set[str] = set()
        self._lock = Lock()

    def request_pass(self, repo: Repo) -> None:
        """Every event is followed by a pass, which it may share with others."""

        def release() -> None:
            with self._lock:  # first, so that an event during the pass earns another
                self._held.remove(repo.name)
            self._request_pass(repo)

        with self._lock:
            if repo.name in self._held:
                return
            now = self._clock()
            paid = self._paid_until[repo.name] = (
                max(self._paid_until.get(repo.name, now), now) + GAP
            )
            if (delay := paid - now - BURST * GAP) > timedelta():
                self._later(min(delay, GAP), release)
                self._held.add(repo.name)
                return
        self._request_pass(repo)
