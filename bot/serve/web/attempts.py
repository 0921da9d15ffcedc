"""Limits guesses at the page's password."""

import ipaddress
import math
from datetime import datetime, timedelta
from threading import Lock

from fastapi import HTTPException

from bot.base.clock import Clock

LIMIT, WINDOW = 10, timedelta(minutes=10)
MAX_CLIENTS = 10_000


class Attempts:
    """Counts different guesses, so that a program with last year's password shuts nobody out."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, Lock()
        self._wrong: dict[str, tuple[datetime, set[int]]] = {}  # by client, oldest first

    def note(self, address: str, guess: bytes, is_right: bool) -> None:
        """Past the limit it refuses the right password too, which would otherwise show."""
        with self._lock:
            now, client = self._clock(), _client(address)
            while self._wrong and self._wrong[oldest := next(iter(self._wrong))][0] <= now:
                del self._wrong[oldest]
            if client not in self._wrong and len(self._wrong) >= MAX_CLIENTS:
                client = "the rest"
            until, guesses = self._wrong.get(client, (now + WINDOW, set()))
            if len(guesses) >= LIMIT:
                seconds = math.ceil((until - now).total_seconds())
                message = f"Too many wrong passwords. Try again in {math.ceil(seconds / 60)} min."
                raise HTTPException(429, message, {"Retry-After": str(seconds)})
            if not is_right:
                self._wrong[client] = until, guesses | {hash(guess)}


def _client(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.ip_network((int(parsed), 64), strict=False))
