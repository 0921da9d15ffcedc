"""What `doctor` finds. templates/adopt/finding.txt has the words for each kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bot.base.errors import Explained

Level = Literal["ok", "unchecked", "warning", "fault"]


@dataclass(frozen=True)
class Finding:
    level: Level
    kind: str
    values: dict[str, object]


def finding(level: Level, kind: str, /, **values: object) -> Finding:
    return Finding(level, kind, values)


ok = partial(finding, "ok")
unchecked = partial(finding, "unchecked")
warning = partial(finding, "warning")
fault = partial(finding, "fault")


def contained(topic: str, check: Iterable[Finding]) -> list[Finding]:
    """Runs a check. If it breaks off, that is one more fault, and the other checks go on."""
    found = []
    try:
        for each in check:
            found.append(each)
    except Explained as error:
        found.append(fault("error", topic=topic, error=str(error)))
    return found
