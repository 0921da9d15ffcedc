"""Reads in batches, so that what is too heavy is split and what fails stays with its PR."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from bot.github.transport import GitHubError
from bot.model.pull import Batching

# GitHub rounds a query's cost, so this many take one point, which is what Allowance counts.
BATCH = 11
CALM_PASSES = 5  # after which a size that had to shrink is doubled

T = TypeVar("T")


def size_of(batching: Batching) -> int:
    return min(batching.size or BATCH, BATCH)


def recover(batching: Batching) -> None:
    """Called once a pass."""
    if batching.size:
        batching.calm = (batching.calm + 1) % CALM_PASSES
        if not batching.calm:
            batching.size = 2 * batching.size if 2 * batching.size < BATCH else None


def in_batches(
    numbers: Sequence[int],
    batching: Batching,
    read: Callable[[Sequence[int]], Mapping[int, T | GitHubError]],
    probe: Callable[[], object],
) -> Iterator[tuple[int, T | GitHubError | None]]:
    """`probe` raises if GitHub serves nothing at all, which is no PR's fault."""
    size = usual = size_of(batching)
    while batch := numbers[:size]:
        try:
            found = read(batch)
        except GitHubError as error:
            if not error.transient:
                raise
            if len(batch) > 1:
                # What took over ten seconds would do so again, and GitHub charges extra each time.
                size = len(batch) // 2
                continue
            probe()
            found, size = {batch[0]: error}, usual  # the size was not to blame
        yield from ((number, found.get(number)) for number in batch)
        numbers = numbers[len(batch) :]
    if size < usual:
        batching.size, batching.calm = size, 0
