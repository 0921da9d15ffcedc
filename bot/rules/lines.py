"""Which lines a repository has, and which of them a person means."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from bot.base.errors import ServicingError
from bot.config.schema import Line, Repo

# A staging branch can be deleted by accident, so its line is not given up at once, or in silence.
GRACE = timedelta(days=14)
_PRERELEASE = re.compile(r"(?<![a-z])(rc|pre|preview|alpha|beta|dev)(?![a-z])|\d[ab]\d+$", re.I)
_STAGING = re.compile(r"release/(.*[^/.])-staging")


def lines_of(repo: Repo, branches: Iterable[str]) -> tuple[Line, ...]:
    """The configured lines or, with none, one for each staging branch. Oldest first."""
    found = repo.lines or tuple(
        Line(version=m[1], branch=f"release/{m[1]}", staging=m[0], calendar=repo.calendar)
        for branch in branches
        if (m := _STAGING.fullmatch(branch))
    )
    if not found:
        raise ServicingError(
            "no release/X-staging branch was found, and no line is configured. List each line "
            'in a [[repos.lines]] table, such as version = "8.0" and branch = "release/8.0".'
        )
    return tuple(sorted(found, key=lambda line: (age(line.version), age(line.branch))))


def mainline_of(repo: Repo, branch: str) -> Line:
    return Line(version=branch, branch=branch, tags=repo.mainline_tags)


def with_mainline(repo: Repo, branch: str, lines: tuple[Line, ...]) -> tuple[Line, ...]:
    return lines if line_of(branch, lines) else (*lines, mainline_of(repo, branch))


def remembered(
    seen: dict[str, datetime], branches: Iterable[str], now: datetime
) -> dict[str, datetime]:
    """The staging branches that exist or lately did, and when each was last seen."""
    lately = {branch: at for branch, at in seen.items() if now - at < GRACE}
    return lately | dict.fromkeys(filter(_STAGING.fullmatch, branches), now)


def age(version: str) -> tuple[tuple[int, str], ...]:
    """Sorts 9.0 before 10.0."""
    parts = re.findall(r"(\d{1,18})|([^\d.]+)", version)
    return tuple((int(number), "") if number else (-1, word) for number, word in parts)


def line_of(branch: str, lines: Sequence[Line]) -> Line | None:
    return next((line for line in lines if branch in line.branches), None)


def head_for(line: Line, branches: Collection[str] = (), fix: int = 1) -> str:
    """The bot's branch for a fix. Any one of them shows which rules govern them all."""
    usual = f"backport/pr-{fix}-to-{line.target}"
    flat = f"backport-{fix}-to-{line.target.replace('/', '-')}"
    return flat if is_below_a_branch(usual, branches) else usual


def is_below_a_branch(name: str, branches: Collection[str]) -> bool:
    """Git cannot hold both `backport` and `backport/x`."""
    return any(name[: slash.start()] in branches for slash in re.finditer("/", name))


def is_above_a_branch(name: str, branches: Collection[str]) -> bool:
    return any(branch.startswith(f"{name}/") for branch in branches)


def is_backport_branch(name: str) -> bool:
    return bool(re.match(r"backport(/pr)?-\d+-to-", name))


def is_supported(line: Line, now: datetime) -> bool:
    return not line.end_of_support or now.date() <= line.end_of_support


def takes_every_fix(line: Line, now: datetime) -> bool:
    return is_supported(line, now) and not line.security_only


def named(word: str, lines: Sequence[Line]) -> list[Line]:
    """The lines that a branch name or a version means. Several versions make it ambiguous."""
    word = word.removeprefix("refs/heads/").removeprefix("origin/")
    if exact := line_of(word, lines):
        return [exact]
    word = word.casefold()
    version = re.sub(r"^v(?=\d)|\.x$", "", word)
    for matches in (
        lambda line: word in (branch.casefold() for branch in line.branches),
        lambda line: line.version.casefold() in (word, version),
        lambda line: word in (branch.casefold().rpartition("/")[2] for branch in line.branches),
        lambda line: line.version.casefold().startswith(f"{version}."),
    ):
        if found := list(filter(matches, lines)):
            return found
    return []


def request_labels(line: Line, repo: Repo) -> tuple[str, ...]:
    return line.label or tuple(label_in(style, line) for style in repo.labels.request_styles)


def label_in(style: str, line: Line) -> str:
    return style.replace("{version}", line.version).replace("{branch}", line.target)


def release_tags(line: Line, tags: dict[str, str]) -> dict[str, str]:
    """By default 8.0 ships as v8.0.* or 8.0.*, and 9.0.1xx as v9.0.1??; pre-releases aside."""
    stem = re.sub(r"(\.[xy])+$", "", line.version)
    stem = stem.replace("x", "?") if stem.endswith("xx") else f"{stem}.*"
    patterns = (f"v{stem}", stem) if line.tags is None else line.tags
    unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return {
        name: commit
        for name, commit in tags.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        and not any(fnmatchcase(name, pattern) for pattern in unwanted)
        and not (line.tags is None and _PRERELEASE.search(name))
    }


def nearest_first(lines: Sequence[Line], line: Line) -> list[Line]:
    """The other lines. Of two that are as near, the newer leads, since fixes travel downwards."""
    ordered = [line, *(each for each in lines if each.branch != line.branch)]
    ordered.sort(key=lambda each: (not re.search(r"\d", each.version), age(each.version)))
    here = ordered.index(line)
    places = sorted(range(len(ordered)), key=lambda place: (abs(place - here), -place))
    return [ordered[place] for place in places[1:]]
