"""The read model: all that `status`, the digest and the page show, from the store alone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bot.config.schema import Config, Line, Repo
from bot.model import Backport, Failure, Gap, Promotion
from bot.pull import RepoInfo
from bot.rules.lines import age, lines_of
from bot.store.store import LastPass, Store


@dataclass(frozen=True)
class RepoView:
    name: str
    config: Repo
    info: RepoInfo | None = None  # unknown until the bot has reached it
    lines: tuple[Line, ...] = ()
    refreshed_at: datetime | None = None
    failures: tuple[Failure, ...] = ()
    gaps: tuple[Gap, ...] = ()
    promotions: tuple[Promotion, ...] = ()


@dataclass(frozen=True)
class Entry:
    repo: RepoView
    backport: Backport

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
        }


@dataclass(frozen=True)
class Board:
    now: datetime
    repos: tuple[RepoView, ...]
    entries: tuple[Entry, ...]

    def as_json(self) -> dict[str, Any]:
        return {"backports": [entry.as_json() for entry in self.entries]}


def load_board(store: Store, config: Config, now: datetime) -> Board:
    passes = store.last_passes()
    repos = tuple(_view(repo, passes.get(repo.name.casefold())) for repo in config.repos)
    by_id = {repo.info.id: repo for repo in repos if repo.info}
    entries = [
        Entry(by_id[repo_id], backport)
        for repo_id, backport in store.backports()
        if repo_id in by_id and any(line.branch == backport.line for line in by_id[repo_id].lines)
    ]
    entries.sort(key=lambda e: (e.repo.name, age(e.backport.version), e.backport.number))
    return Board(now, repos, tuple(entries))


def _view(repo: Repo, last: LastPass | None) -> RepoView:
    if not last or not last.state:
        return RepoView(
            repo.name, repo, None, repo.lines, None, tuple(last.failures if last else ())
        )
    state = last.state
    return RepoView(
        name=state.info.name,
        config=repo,
        info=state.info,
        lines=lines_of(repo, state.branches) if repo.lines or state.branches else (),
        refreshed_at=last.refreshed_at,
        failures=tuple(last.failures),
        gaps=state.gaps,
        promotions=tuple(state.promotions.values()),
    )
