"""Time. The sandbox keeps instants as GitHub prints them, which sort correctly as text."""

from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
