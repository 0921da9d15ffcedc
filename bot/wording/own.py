"""Renders a repository's own templates in a process that can be stopped.

Jinja's sandbox guards what a template can reach, but not how long it runs or how much it holds.
"""

import multiprocessing
import resource
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Self

from bot.base.errors import ServicingError
from bot.wording.templates import MAX_BODY, Wording

MAX_SECONDS = 2  # of processor time, so that a busy machine fails nothing
MAX_TOGETHER = 60  # seconds, for all of one pass
MAX_MEMORY = 512 * 2**20

Sources = tuple[tuple[str, str], ...]


class OwnWording(Wording):
    """After one failure, the installation's templates take over for the rest of the pass."""

    def __init__(self, overrides: Path | None, own: dict[str, str]) -> None:
        super().__init__(overrides)
        self.failure: str | None = None
        self._arguments = MAX_SECONDS, overrides, tuple(own.items())
        self._child = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _confine, (MAX_TOGETHER,)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.shutdown()

    def render(self, template: str, /, **values: object) -> str:
        if not self.failure:
            try:
                return self._child.submit(_render, *self._arguments, template, values).result()
            except ServicingError as error:
                self.failure = str(error)
            except BrokenProcessPool:
                self.failure = (
                    f"{template} ran too long; the limits are {MAX_SECONDS} seconds for a template "
                    f"and {MAX_TOGETHER} for a pass"
                )
        return super().render(template, **values)


def _confine(seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


@cache
def _wording(overrides: Path | None, own: Sources) -> Wording:
    return Wording(overrides, dict(own))


def _render(
    seconds: float, overrides: Path | None, own: Sources, template: str, values: dict[str, object]
) -> str:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends the process
    try:
        return _wording(overrides, own).render(template, **values)[: 4 * MAX_BODY]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
