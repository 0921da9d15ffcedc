"""Keeps a failure with the PR or branch that caused it, so that the rest of the pass goes on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.base import patterns
from bot.base.errors import Explained, RateLimited

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """Something that the bot could not do in its latest pass."""

    message: str
    number: int | None = None
    branch: str | None = None

    def describe(self, repo: str) -> str:
        where = [f"{repo}#{self.number}" if self.number else repo, *filter(None, [self.branch])]
        return f"{', '.join(where)}: {self.message}"


@contextmanager
def contained(
    failures: list[Failure], number: int | None = None, branch: str | None = None
) -> Iterator[None]:
    try:
        with patterns.budget():
            yield
    except RateLimited:
        raise
    except Exception as error:
        failures.append(Failure(explained(error), number, branch))


def explained(error: Exception) -> str:
    """An error of any other kind could quote a secret, so its words go only to the log."""
    if isinstance(error, Explained):
        return str(error)
    log.error("unexpected failure", exc_info=error)
    return f"unexpected {type(error).__name__}; see the log"
