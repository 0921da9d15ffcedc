"""What can go wrong, and when."""

import random
from dataclasses import dataclass

# These strike the bot's nth write.
ANSWERS = (
    "lose-response",
    "timeout",
    "drop",
    "hang",
    "server-error",
    "rate-limit",
    "secondary-rate-limit",
    "unauthorized",
)
STOPS = ("stop-before", "stop-after")
AT_A_WRITE = (*ANSWERS, *STOPS, "expired-token", "read-lag")
# These strike between passes, or at a read.
MISHAPS = ("lose-database", "corrupt-mirror", "bad-read", "partial-read", "extra-pass")
# These are other ways to run the bot, which go first in their stage. See drivers.py.
KILLS = ("kill-before", "kill-after")
DRIVERS = (*KILLS, "webhooks", "overlap", "two-workers")
# After these, a write may have happened that the bot has no record of.
UNRECORDED = ("lose-response", "timeout", "drop", "hang", "lose-database", *STOPS)
STAGES = 3


@dataclass(frozen=True)
class Fault:
    kind: str
    stage: int
    at: int = 0


def each_in_turn(writes):
    """`writes` is how many each stage makes when left alone."""
    return [
        [Fault(kind, stage, at)]
        for stage, count in enumerate(writes)
        for at in range(count)
        for kind in ("lose-response", "read-lag", *STOPS)
    ]


def mixture(seed, writes, driver=None):
    """One to four faults, of which the first may be a driver."""
    dice = random.Random(seed)
    kinds = dice.choices([*AT_A_WRITE, *STOPS, *MISHAPS], k=dice.randint(1, 4))
    kinds[0] = driver or kinds[0]
    stages = [dice.randrange(STAGES) for _ in kinds]
    return [
        Fault(kind, stage, dice.randrange(writes[stage]))
        for kind, stage in zip(kinds, stages, strict=True)
    ]
