"""The errors that people are meant to read."""

from datetime import datetime


class Explained(Exception):
    """Its message names the cause, so it is shown without a traceback."""


class ServicingError(Explained):
    """Fails the one thing that was being done."""


class RateLimited(Explained):
    """Ends a repository's whole pass."""

    def __init__(self, until: datetime, what: str = "GitHub's rate limit") -> None:
        super().__init__(f"{what} is spent; work resumes at {until:%H:%M} UTC")
