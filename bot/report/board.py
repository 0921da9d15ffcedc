"""The read model: all that `status`, the digest and the page show, from the store alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.config.load import ConfigError, with_own
from bot.config.releases import Release
from bot.config.schema import Config, Line, Repo
from bot.model.backport import (
    LANDED,
    UNFINISHED,
    Backport,
    Blocker,
    BranchPoint,
    Gap,
    Promotion,
    Row,
)
from bot.model.blockers import APPROVERS
from bot.model.pull import RepoInfo
from bot.rules import calendar
from bot.rules.lines import age, lines_of, with_mainline
from bot.store.snapshot import LastPass, Readable


@dataclass(frozen=True)
class RepoView:
    name: str
    config: Repo
    info: RepoInfo | None = None  # unknown until the bot has reached it
    lines: tuple[Line, ...] = ()
    refreshed_at: datetime | None = None
    failures: tuple[Failure, ...] = ()
    gaps: tuple[Gap, ...] = ()
    follow_ups: tuple[Gap, ...] = ()
    promotions: tuple[Promotion, ...] = ()
    branch_points: dict[str, BranchPoint] = field(default_factory=dict)
    # On every line, even where `lines` has been narrowed.
    backports: tuple[Backport, ...] = field(default=(), compare=False, repr=False)
    is_discreet: bool = False  # its reader may not know which lines lack a security fix
    stale: bool = True
    releases: dict[str, list[Release]] = field(default_factory=dict)  # nearby ones, by line
    upcoming: dict[str, Release | None] = field(default_factory=dict)  # the next to close

    @property
    def targets(self) -> tuple[Line, ...]:
        """A fix that began on a line can also go to the default branch."""
        return (
            with_mainline(self.config, self.info.default_branch, self.lines)
            if self.info
            else self.lines
        )

    def pull_url(self, number: int) -> str:
        assert self.info
        return f"{self.info.url}/pull/{number}"

    def gap_url(self, gap: Gap) -> str:
        assert self.info
        return self.pull_url(gap.fix) if gap.fix else f"{self.info.url}/commit/{gap.commit}"


@dataclass(frozen=True)
class Entry:
    repo: RepoView
    backport: Row

    @property
    def ref(self) -> str:
        return f"{self.repo.name}#{self.backport.number}"

    @property
    def fix(self) -> int:
        """Its first fix or, for a change made only on the line, its own PR."""
        return next(iter(self.backport.sources), self.backport.number)

    @property
    def title(self) -> str:
        """Without the branch that starts a backport's title, since its line is shown anyway."""
        title = self.backport.title
        for branch in (self.backport.branch, self.backport.line):
            title = title.removeprefix(f"[{branch}] ")
        return title

    @property
    def unfinished(self) -> bool:
        return self.backport.state in UNFINISHED

    @property
    def landed(self) -> bool:
        return self.backport.state in LANDED

    @property
    def blocked(self) -> bool:
        return self.unfinished and self.backport.state != "ready"

    @property
    def deferred(self) -> bool:
        """It is meant for a later release than its line's next one."""
        own, upcoming = self.backport.release, self.repo.upcoming.get(self.backport.line)
        # A row keeps its release's old dates until the next pass, so the ids are compared too.
        if not (own and upcoming) or own.is_hotfix or own.id == upcoming.id:
            return False
        return own.code_complete > upcoming.code_complete

    @property
    def at_risk(self) -> bool:
        """It misses its line's next release unless somebody acts."""
        return self.blocked and not self.deferred

    @property
    def awaits_approval(self) -> bool:
        return any(b.kind == "approval" and b.who == APPROVERS for b in self.backport.blockers)

    @property
    def blockers(self) -> list[Blocker]:
        """People before groups, who seldom act while the author still has work to do."""
        return sorted(self.backport.blockers, key=lambda blocker: not blocker.person)

    @property
    def actors(self) -> list[str]:
        """Who can move it on, starting with whom to ask first."""
        return list(dict.fromkeys(b.who for b in self.blockers)) or [self.backport.owner]

    def as_json(self) -> dict[str, Any]:
        backport, release = self.backport, self.backport.release
        return {
            "repo": self.repo.name,
            "sources": list(backport.sources),
            "branch": backport.branch,
            "pr": backport.pr,
            "state": backport.state,
            "blockers": [{"kind": b.kind, "text": b.text, "who": b.who} for b in backport.blockers],
            "release": release.id if release else None,
            "code_complete": release.local_code_complete.isoformat() if release else None,
            "line": backport.version,
            "title": backport.title,
            "url": backport.url,
            "owner": backport.owner,
            "approval": backport.approval,
            "missed": list(backport.missed),
            "tag": backport.tag,
            "note": backport.note or None,
            "at_risk": self.at_risk,
            "release_blocker": backport.release_blocker,
            "reverted": backport.reverted_by,
            "queued": backport.queued,
        }


@dataclass(frozen=True)
class Board:
    now: datetime
    repos: tuple[RepoView, ...]
    entries: tuple[Entry, ...]
    inherited: tuple[Entry, ...] = ()  # on lines that were cut with the fix; in no list or count

    @property
    def refreshed_at(self) -> datetime | None:
        """The oldest refresh, so that nothing is older than the board says."""
        return min((repo.refreshed_at for repo in self.repos if repo.refreshed_at), default=None)

    @property
    def troubled(self) -> list[RepoView]:
        return [repo for repo in self.repos if repo.failures or repo.stale]

    @property
    def gaps(self) -> list[tuple[RepoView, Gap]]:
        return [(repo, gap) for repo in self.repos for gap in repo.gaps]

    @cached_property
    def exposed(self) -> list[Entry]:
        """Each supported line that lacks a security fix. Only private views have any."""
        found = [
            Entry(repo, replace(backport.row, sources=(backport.fix,)))
            for repo in self.repos
            for backport in repo.backports
            if backport.exposed and backport.line in repo.releases
        ]
        return sorted(
            found, key=lambda e: (e.backport.cancelled, e.repo.name, e.fix, age(e.backport.version))
        )

    def where(self, wanted: Callable[[Entry], bool]) -> "Board":
        return replace(self, entries=tuple(filter(wanted, self.entries)))

    def within(
        self, repos: Iterable[RepoView], shown: Callable[[Row], Row] | None = None
    ) -> "Board":
        """Only these repositories and their lines, with each row as it may be `shown`."""
        kept = {repo.name: repo for repo in repos}

        def narrowed(entries: Iterable[Entry]) -> tuple[Entry, ...]:
            return tuple(
                Entry(kept[entry.repo.name], shown(entry.backport)) if shown else entry
                for entry in entries
                if entry.repo.name in kept and entry.backport.line in kept[entry.repo.name].releases
            )

        return Board(self.now, (*kept.values(),), narrowed(self.entries), narrowed(self.inherited))

    def as_json(self) -> dict[str, Any]:
        rows = [entry.as_json() for entry in self.entries]
        return {"backports": rows} | ({"security": self.exposed_as_json()} if self.exposed else {})

    def exposed_as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "repo": entry.repo.name,
                "fix": entry.fix,
                "title": entry.title,
                "line": entry.backport.version,
                "pr": entry.backport.pr,
                "state": None if entry.backport.state == "suggested" else entry.backport.state,
                "cancelled": entry.backport.cancelled,
                "tracker_ids": list(entry.backport.tracker_ids),
            }
            for entry in self.exposed
        ]


def load_board(store: Readable, config: Config, now: datetime) -> Board:
    stored: dict[int, list[Backport]] = defaultdict(list)
    for repo_id, backport in store.backports():
        stored[repo_id].append(backport)
    repos = tuple(
        replace(repo, backports=(*(b for b in stored[repo.info.id] if b.line in repo.releases),))
        if repo.info
        else repo
        for repo in _views(store, config, now)
    )
    entries: list[Entry] = []
    inherited: list[Entry] = []
    for repo in {repo.info.id: repo for repo in repos if repo.info}.values():
        for backport in repo.backports:
            if backport.listed or backport.row.state != "suggested":  # else it is only exposed
                found = (Entry(repo, row) for row in backport.own_rows)
                (entries if backport.listed else inherited).extend(found)
    rank = cache(age)  # there are few versions
    entries.sort(key=lambda e: (e.repo.name, rank(e.backport.version), e.backport.number, e.fix))
    return Board(now, repos, tuple(entries), tuple(inherited))


def _views(store: Readable, config: Config, now: datetime) -> tuple[RepoView, ...]:
    passes = store.last_passes()
    calendars: dict[str, list[Release]] = {}  # most lines share one, and it is slow to compute

    def releases(line: Line) -> list[Release]:
        key = repr((line.calendar, line.end_of_support))
        if key not in calendars:
            calendars[key] = calendar.around(line, now)
        return calendars[key]

    def view(repo: Repo) -> RepoView:
        found = _as_last_seen(repo, passes.get(repo.name.casefold()))
        known = {line.branch: releases(line) for line in found.targets}
        return replace(
            found,
            stale=not found.refreshed_at or now - found.refreshed_at > config.serve.stale_after,
            releases=known,
            upcoming={line: calendar.next_open(known[line], now) for line in known},
        )

    return tuple(map(view, config.repos))


def _as_last_seen(repo: Repo, last: LastPass | None) -> RepoView:
    view = RepoView(repo.name, repo, lines=repo.lines)
    if last:
        view = replace(view, failures=tuple(last.failures))
    if not last or not (state := last.state):
        return view
    with suppress(ConfigError):  # the pass reports a file that no longer fits the configuration
        repo = with_own(repo, state.own.text)
    with suppress(ServicingError):  # there is no line, which the pass reports
        view = replace(view, lines=lines_of(repo, state.branches))
    return replace(
        view,
        config=repo,
        name=state.info.name,
        info=state.info,
        refreshed_at=last.refreshed_at,
        gaps=state.gaps,
        follow_ups=state.follow_ups,
        branch_points=state.branch_points,
        promotions=tuple(state.promotions.values()),
    )
