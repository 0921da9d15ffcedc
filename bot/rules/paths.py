"""Path patterns, which follow .gitignore's rules."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from bot.base import patterns


@lru_cache(maxsize=4096)
def _translated(glob: str) -> tuple[str | None, bool | None]:
    """Its regular expression, and whether it includes or, starting with `!`, excludes."""
    expression, include = GitIgnoreSpecPattern.pattern_to_regex(glob)
    return expression, include


def _matches(globs: tuple[str, ...], path: str) -> bool:
    for glob in reversed(globs):  # the last that fits decides
        expression, include = _translated(glob)
        if expression and patterns.found(expression, path, name=glob):
            return bool(include)
    return False


def matching(globs: tuple[str, ...], paths: Iterable[str]) -> list[str]:
    return [path for path in paths if _matches(globs, path)]


def covers(globs: tuple[str, ...], paths: Iterable[str]) -> bool:
    """Whether there are paths, and every one of them matches."""
    paths = list(paths)
    return bool(paths) and all(_matches(globs, path) for path in paths)
