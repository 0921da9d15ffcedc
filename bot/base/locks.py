"""Lets overlapping runs on one machine take turns, so that the later one finds the work done."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def exclusive(data_dir: Path, name: str) -> Iterator[None]:
    locks = data_dir / "locks"
    locks.mkdir(exist_ok=True)
    with (locks / name.casefold().replace("/", "+")).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
