"""Path patterns, which follow .gitignore's rules."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec


@lru_cache(maxsize=1024)
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(globs)


def matching(globs: tuple[str, ...], paths: Iterable[str]) -> list[str]:
    return [path for path in paths if _spec(globs).match_file(path)]


def covers(globs: tuple[str, ...], paths: Iterable[str]) -> bool:
    """Whether there are paths, and every one of them matches."""
    paths = list(paths)
    return bool(paths) and matching(globs, paths) == paths
