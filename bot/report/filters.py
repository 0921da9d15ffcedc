"""Narrows the board to what somebody asked for, in the words that they used."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from bot.base.errors import ServicingError
from bot.config.values import read_month
from bot.model.backport import Gap, State
from bot.report.board import Board, Entry, RepoView
from bot.report.search import Subject, finds
from bot.rules.lines import age, named

# Besides the states themselves.
GROUPS: dict[str, Callable[[Entry], bool]] = {
    "at-risk": lambda entry: entry.at_risk,
    "release-blocker": lambda entry: entry.unfinished and entry.backport.release_blocker,
    "attention": lambda entry: entry.at_risk or GROUPS["release-blocker"](entry),
    "deferred": lambda entry: entry.blocked and entry.deferred,
    "unfinished": lambda entry: entry.unfinished,
    "missed": lambda entry: bool(entry.backport.missed),
    "landed": lambda entry: entry.landed,
    "gap": lambda entry: False,
}
STATES: tuple[str, ...] = (*GROUPS, *get_args(State))
NO_RELEASE = "none"
LISTS = ("repo", "line", "state", "person", "next")


class BadFilter(ServicingError):
    def __init__(self, what: str, given: str, choices: Iterable[str]) -> None:
        known = list(dict.fromkeys(choices))
        listed = ", ".join(known[:40]) + (", …" if known[40:] else "")
        advice = f"Choose from: {listed}." if known else "There is none yet."
        super().__init__(f"There is no {what} {given[:100]!r}. {advice}")


def scoped(board: Board, repos: Sequence[str] = (), lines: Sequence[str] = ()) -> Board:
    """Only these repositories and lines; no name means all of them."""
    views = _chosen(board, repos)
    for word in lines:
        if not any(named(word.strip(), repo.lines) for repo in views):
            raise BadFilter("line", word, versions(views))
    return board.within(_with_lines(views, lines))


def versions(repos: Iterable[RepoView]) -> list[str]:
    return sorted({line.version for repo in repos for line in repo.lines}, key=age)


def versions_in_use(board: Board) -> list[str]:
    """Those of the lines, and then any default branch that a line's fix has been taken to."""
    used = {e.backport.version for e in board.entries} | {gap.version for _, gap in board.gaps}
    return list(dict.fromkeys([*versions(board.repos), *sorted(used)]))


def find_release(board: Board, given: str) -> str:
    """The id of a release, from its name in any case or its month in any spelling."""
    ids = {r.id for repo in board.repos for known in repo.releases.values() for r in known}
    used = {e.backport.release.id for e in board.entries if e.backport.release}
    ids |= used | {missed for entry in board.entries for missed in entry.backport.missed}
    ids |= {promotion.release for repo in board.repos for promotion in repo.promotions}
    try:
        month = read_month(given)
    except ValueError:
        month = None
    for known in sorted(ids, key=lambda name: (name != given, name == month)):
        if known.casefold() in (given.strip().casefold(), month):
            return known
    upcoming = {r.id for repo in board.repos for r in repo.upcoming.values() if r}
    raise BadFilter("release", given, sorted(used | upcoming, reverse=True))


@dataclass(frozen=True)
class Filters:
    """Each field is a parameter of the page's address. Those of `LISTS` may name several."""

    q: str = ""
    repo: str = ""
    line: str = ""
    state: str = ""
    person: str = ""  # owns it, or holds up any part of it
    next: str = ""  # is the first to ask
    release: str = ""

    def checked(self, board: Board) -> "Filters":
        """With each value in its usual spelling. Values that exist may be combined in any way."""
        targets = [repo.targets for repo in board.repos]
        if not any(named(self.line, own) for own in targets):
            for word in _each(self.line):
                if not any(named(word, own) for own in targets):
                    raise BadFilter("line", word, versions_in_use(board))
        repos = (repo.name for name in _each(self.repo) for repo in _repos_named(board, name))
        is_id = self.release not in ("", NO_RELEASE)
        return replace(
            self,
            repo=joined(repos),
            state=joined(map(_state_named, _each(self.state))),
            person=joined(name.removeprefix("@") for name in _each(self.person)),
            next=joined(name.removeprefix("@") for name in _each(self.next)),
            release=find_release(board, self.release) if is_id else self.release,
        )

    def repos(self, board: Board) -> list[RepoView]:
        """With only the lines that were asked for, which may be none."""
        views = _chosen(board, _each(self.repo))
        words = [self.line, *_each(self.line)] if self.line else []
        return _with_lines(views, words) or [_only(repo, set()) for repo in views]

    def scope(self, board: Board) -> Board:
        return board.within(self.repos(board)) if self.repo or self.line else board

    @cached_property
    def states(self) -> list[str]:
        return _each(self.state)

    def admits(self, entry: Entry) -> bool:
        """Whatever its repository and line, which `scope` sees to."""
        backport = entry.backport
        if not any(self._is_in(entry, state) for state in self.states or [""]):
            return False
        if self.person and not _any_among(self.person, [backport.owner, *entry.actors]):
            return False
        if self.next and not (entry.blocked and _any_among(self.next, entry.actors[:1])):
            return False
        return not self.q or finds(self.q, _subject(entry))

    def admits_gap(self, repo: RepoView, gap: Gap) -> bool:
        if "gap" not in (self.states or ["gap"]) or self.person or self.next or self.release:
            return False
        return finds(self.q, Subject(repo, [gap.fix], [gap.title, gap.version], [gap.commit]))

    def _is_in(self, entry: Entry, state: str) -> bool:
        backport = entry.backport
        if state and not (GROUPS[state](entry) if state in GROUPS else backport.state == state):
            return False
        own = [backport.release.id if backport.release else NO_RELEASE]
        return not self.release or self.release in (backport.missed if state == "missed" else own)


def joined(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(filter(None, values)))


def _each(values: str) -> list[str]:
    return [value.strip() for value in values.split(",") if value.strip()]


def _subject(entry: Entry) -> Subject:
    row = entry.backport
    texts = (
        *(row.title, row.owner, row.version, row.tag, row.release_note),
        *row.fix_titles.values(),
        *row.brought,
        *(blocker.text for blocker in row.blockers),
    )
    known_as = (row.commit, row.reverted_by, *row.known_as)
    return Subject(entry.repo, (*row.sources, row.pr), texts, known_as, row.tracker_ids)


def _state_named(given: str) -> str:
    state = re.sub(r"[\s_]+", "-", given.lower())
    if state not in (*STATES, "blocked"):
        raise BadFilter("state", given, STATES)
    return "open" if state == "blocked" else state


def _chosen(board: Board, names: Sequence[str]) -> list[RepoView]:
    chosen = {repo.name for name in names for repo in _repos_named(board, name)}
    return [repo for repo in board.repos if repo.name in chosen or not names]


def _repos_named(board: Board, given: str) -> list[RepoView]:
    def names(repo: RepoView) -> list[str]:
        return [repo.name, repo.config.name, repo.name.partition("/")[2]]

    if found := [repo for repo in board.repos if _among(given.strip(), names(repo))]:
        return found
    raise BadFilter("repository", given, (repo.name for repo in board.repos))


def _with_lines(repos: list[RepoView], words: Sequence[str]) -> list[RepoView]:
    def wanted(repo: RepoView) -> set[str]:
        return {line.branch for word in words for line in named(word.strip(), repo.targets)}

    # A repository that has not been read may well have these lines, and its fault must show.
    return [_only(r, own) for r in repos if (own := wanted(r)) or not r.lines] if words else repos


def _only(repo: RepoView, wanted: set[str]) -> RepoView:
    return replace(
        repo,
        lines=tuple(line for line in repo.lines if line.branch in wanted),
        releases={line: known for line, known in repo.releases.items() if line in wanted},
        upcoming={line: release for line, release in repo.upcoming.items() if line in wanted},
        gaps=tuple(gap for gap in repo.gaps if gap.line in wanted),
        promotions=tuple(promotion for promotion in repo.promotions if promotion.line in wanted),
    )


def _any_among(values: str, names: list[str]) -> bool:
    return any(_among(value, names) for value in _each(values))


def _among(name: str, names: Iterable[str]) -> bool:
    return name.casefold() in (other.casefold() for other in names)
