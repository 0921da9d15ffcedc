"""The small pieces that GraphQL's answers share."""

from datetime import datetime
from typing import Any

from bot.model.pull import GHOST

WHO = "{ __typename login }"


def nodes_of(connection: Any) -> list[Any]:
    """GitHub leaves a null in the place of whatever it withholds."""
    return [node for node in (connection or {}).get("nodes") or () if node]


def login_of(actor: Any) -> str:
    """As REST spells it. GraphQL leaves `[bot]` off, so an App could pass for a user."""
    if not actor:
        return GHOST
    return str(actor["login"]) + ("[bot]" if actor["__typename"] == "Bot" else "")


def instant_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
