"""Narrows the board to what somebody asked for, in the words that they used."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from bot.base.errors import ServicingError
from bot.config.values import read_month
from bot.model import grammar
from bot.model.backport import Gap, State
from bot.model.grammar import Form
from bot.report.board import Board, Entry, RepoView
from bot.rules.lines import age, named

# Besides the states themselves.
GROUPS: dict[str, Callable[[Entry], bool]] = {
    "at-risk": lambda entry: entry.at_risk,
    "release-blocker": lambda entry: entry.unfinished and entry.backport.release_blocker,
    "unfinished": lambda entry: entry.unfinished,
    "missed": lambda entry: bool(entry.backport.missed),
    "landed": lambda entry: entry.landed,
    "gap": lambda entry: False,
}
STATES: tuple[str, ...] = (*GROUPS, *get_args(State))
# Not GH-12, which may be a tracker's id.
_PULL_FORMS = (Form.PLAIN, Form.ATTACHED, Form.WITH_REPO, Form.PULL_LINK, Form.PATH)


class BadFilter(ServicingError):
    def __init__(self, what: str, given: str, choices: Iterable[str]) -> None:
        known = list(dict.fromkeys(choices))
        listed = ", ".join(known[:40]) + (", …" if known[40:] else "")
        advice = f"Choose from: {listed}." if known else "There is none yet."
        super().__init__(f"There is no {what} {given[:100]!r}. {advice}")


def scoped(board: Board, repos: Sequence[str] = (), lines: Sequence[str] = ()) -> Board:
    """Only these repositories and lines; no name means all of them."""
    chosen = {repo.name for name in repos for repo in _repos_named(board, name)}
    views = [repo for repo in board.repos if repo.name in chosen or not repos]
    for word in lines:
        if not any(named(word.strip(), repo.lines) for repo in views):
            raise BadFilter("line", word, versions(views))
    if lines:
        # A repository that has not been read may well have these lines, and its fault must show.
        views = [view for r in views if (view := _with_lines(r, lines)).lines or not r.lines]
    return board.within(views)


def versions(repos: Iterable[RepoView]) -> list[str]:
    return sorted({line.version for repo in repos for line in repo.lines}, key=age)


def find_release(board: Board, given: str) -> str:
    """The id of a release, from its name in any case or its month in any spelling."""
    ids = {r.id for repo in board.repos for known in repo.releases.values() for r in known}
    used = {e.backport.release.id for e in board.entries if e.backport.release}
    ids |= used | {missed for entry in board.entries for missed in entry.backport.missed}
    try:
        month = read_month(given)
    except ValueError:
        month = None
    for known in sorted(ids, key=lambda name: name == month):
        if known.casefold() in (given.strip().casefold(), month):
            return known
    upcoming = {r.id for repo in board.repos for r in repo.upcoming.values() if r}
    raise BadFilter("release", given, sorted(used | upcoming, reverse=True))


@dataclass(frozen=True)
class Filters:
    """Each field is a parameter of the page's address."""

    q: str = ""
    repo: str = ""
    line: str = ""
    state: str = ""
    person: str = ""  # owns it, or holds up any part of it
    next: str = ""  # is the first to ask
    release: str = ""

    def checked(self, board: Board) -> "Filters":
        """With each value in its usual spelling."""
        narrowed = self.scope(board)
        state = re.sub(r"[\s_]+", "-", self.state.lower())
        state = "open" if state == "blocked" else state
        if state and state not in STATES:
            raise BadFilter("state", self.state, STATES)
        repos = [repo.name for repo in _repos_named(board, self.repo)] if self.repo else []
        return replace(
            self,
            repo=repos[0] if len(repos) == 1 else self.repo,
            state=state,
            person=self.person.removeprefix("@"),
            next=self.next.removeprefix("@"),
            release=self.release and find_release(narrowed, self.release),
        )

    def scope(self, board: Board) -> Board:
        return scoped(board, [self.repo] if self.repo else [], [self.line] if self.line else [])

    def admits(self, entry: Entry) -> bool:
        backport = entry.backport
        if self.state and not (
            GROUPS[self.state](entry) if self.state in GROUPS else backport.state == self.state
        ):
            return False
        if self.release:
            own = [backport.release.id] if backport.release else []
            if self.release not in (backport.missed if self.state == "missed" else own):
                return False
        if self.person and not _among(self.person, [backport.owner, *entry.actors]):
            return False
        if self.next and not (entry.blocked and _among(self.next, entry.actors[:1])):
            return False
        return not self.q or self._finds(
            entry.repo,
            [*backport.sources, backport.pr],
            [
                *(backport.title, backport.owner, backport.version, backport.tag or ""),
                *backport.fix_titles.values(),
                *backport.tracker_ids,
                *(blocker.text for blocker in backport.blockers),
            ],
        )

    def admits_gap(self, repo: RepoView, gap: Gap) -> bool:
        if self.state not in ("", "gap") or self.person or self.next or self.release:
            return False
        return self._finds(repo, [gap.fix], [gap.title, gap.commit, gap.version])

    def _finds(self, repo: RepoView, numbers: list[int | None], texts: list[str]) -> bool:
        """Every word must be there. `#12`, `repo#12` and a PR's address mean just that PR."""
        haystack = " ".join([repo.name, *texts]).casefold()
        own = [str(number) for number in numbers if number]

        def has(word: str) -> bool:
            if pulls := grammar.mentions(word, _PULL_FORMS):
                name = pulls[0].repo or word[: pulls[0].start]
                return pulls[0].number in numbers and repo.name.casefold().endswith(name)
            return word in own or word in haystack

        return all(map(has, self.q.casefold().split()))


def _repos_named(board: Board, given: str) -> list[RepoView]:
    def names(repo: RepoView) -> list[str]:
        return [repo.name, repo.config.name, repo.name.partition("/")[2]]

    if found := [repo for repo in board.repos if _among(given.strip(), names(repo))]:
        return found
    raise BadFilter("repository", given, (repo.name for repo in board.repos))


def _with_lines(repo: RepoView, words: Sequence[str]) -> RepoView:
    wanted = {line.branch for word in words for line in named(word.strip(), repo.lines)}
    return replace(
        repo,
        lines=tuple(line for line in repo.lines if line.branch in wanted),
        releases={line: known for line, known in repo.releases.items() if line in wanted},
        upcoming={line: release for line, release in repo.upcoming.items() if line in wanted},
        gaps=tuple(gap for gap in repo.gaps if gap.line in wanted),
        promotions=tuple(promotion for promotion in repo.promotions if promotion.line in wanted),
    )


def _among(name: str, names: Iterable[str]) -> bool:
    return name.casefold() in (other.casefold() for other in names)
