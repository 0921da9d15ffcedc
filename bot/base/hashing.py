"""Short names for texts. Markers on GitHub hold them, so the algorithm cannot change."""

import hashlib


def short_hash(text: str, length: int = 10) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
