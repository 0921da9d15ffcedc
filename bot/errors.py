"""The one kind of error that people are meant to read."""


class ServicingError(Exception):
    """A failure whose message names the cause, so it is shown without a traceback."""
