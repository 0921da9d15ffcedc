"""The errors that people are meant to read."""

from datetime import datetime


class Explained(Exception):
    """Its message names the cause, so it is shown without a traceback."""


class ServicingError(Explained):
    """Fails the one thing that was being done."""


class Postponed(Explained):
    """A write that is left for a later pass, which is no failure of its own."""


class RateLimited(Explained):
    """Ends a repository's whole pass."""

    def __init__(self, until: datetime, only_share: bool = False) -> None:
        whose = "this repository's share of " if only_share else ""
        super().__init__(f"{whose}GitHub's rate limit is spent; work resumes at {until:%H:%M} UTC")
        self.until, self.only_share = until, only_share
