"""All that is known of one fix, including a fix that no list shows."""

from collections import defaultdict
from dataclasses import dataclass, replace

from bot.config.schema import Line
from bot.model.backport import Moment
from bot.model.pull import Pull
from bot.report.board import Entry, RepoView
from bot.report.filters import Filters
from bot.report.matrix import Row
from bot.report.search import Subject, finds, terms
from bot.rules import notes
from bot.rules.lines import line_of
from bot.store.store import Store


@dataclass(frozen=True)
class Story:
    row: Row
    pull: Pull | None  # unknown for a gap in history that the bot has not read
    moments: list[Moment]

    @property
    def began_on_mainline(self) -> bool:
        repo = self.row.repo
        on_a_line = any(not entry.backport.sources for entry in self.row.entries)
        return bool(self.pull and not on_a_line and not line_of(self.pull.base, repo.lines))

    @property
    def lines(self) -> list[Line]:
        """Newest first. A fix that began on a line can also go to the default branch."""
        used = {e.backport.line for e in self.row.entries} | {gap.line for gap in self.row.gaps}
        repo = self.row.repo
        is_own = self.pull and not self.began_on_mainline
        return [x for x in reversed(repo.targets) if x in repo.lines or is_own or x.branch in used]

    def was_cut_later(self, line: Line) -> bool:
        point, pull = self.row.repo.branch_points.get(line.branch), self.pull
        if not (point and pull and pull.merged_at and self.began_on_mainline):
            return False
        return pull.merge_commit == point.commit or pull.merged_at < point.at

    def latest(self, kind: str, line: str, detail: str | None = None) -> Moment | None:
        own = (m for m in reversed(self.moments) if (m.kind, m.line) == (kind, line))
        return next((moment for moment in own if detail in (None, moment.detail)), None)

    def is_undone(self, moment: Moment) -> bool:
        """Whether it is a revert, of a fix that its line has again."""
        own = (e.backport for e in self.row.entries if e.backport.line == moment.line)
        return moment.kind == "reverted" and any(row.holds for row in own)


def story(store: Store, repo: RepoView, number: int) -> Story | None:
    """A backport's number leads to its fix."""
    assert repo.info
    tracked = store.tracked(repo.info.id, [number]).get(number)
    owners = {row.pr: b.fix for b in repo.backports for row in b.own_rows}
    fix = owners.get(number) or next(iter(tracked.sources if tracked else ()), number)
    # The links include earlier PRs that were closed, but also PRs that only may carry the fix.
    linked = store.tracked(repo.info.id, {fix, *store.linked(repo.info.id, [fix])})
    pull = linked[fix].pull if fix in linked else None
    entries = [Entry(repo, r) for b in repo.backports if b.fix == fix for r in (b.row, *b.others)]
    gaps = [gap for gap in repo.gaps if gap.fix == fix]
    if not (entries or gaps or (pull and _shown(store, repo, [pull]))):
        return None
    titles = (
        *([pull.title] if pull else []),
        *(entry.backport.fix_titles.get(fix, entry.title) for entry in entries),
        *(gap.title for gap in gaps),
    )
    numbers = {fix, *(entry.backport.pr or fix for entry in entries)}
    numbers |= {other for other, known in linked.items() if fix in known.sources}
    found = Story(Row(repo, fix, titles[0], entries, gaps), pull, [])
    moments = _without_repeats(store.moments(repo.info.id, numbers))
    own = _on_mainline(pull) if pull and found.began_on_mainline else []
    return replace(found, moments=sorted([*own, *moments], key=lambda moment: moment.at))


def unlisted(store: Store, repos: list[RepoView], query: str) -> list[Row]:
    """The fixes that a search finds in these repositories, and that have no backport to list."""
    words, numbers = set(), set()
    for term in terms(query):
        if term.stem and (not term.number or len(term.stem) > 4):  # short digits are everywhere
            words.add(term.stem)
        elif term.number:
            numbers.add(term.number)
    pulls: dict[int, list[Pull]] = defaultdict(list)
    for repo_id, known in store.tracked_with(words, numbers) if words or numbers else ():
        if not known.sources:
            pulls[repo_id].append(known.pull)
    found = []
    for repo in repos:
        listed = {backport.fix for backport in repo.backports if backport.listed}
        own = pulls[repo.info.id] if repo.info else []
        matching = [p for p in own if p.number not in listed and finds(query, _subject(repo, p))]
        titles = {pull.number: pull.title for pull in _shown(store, repo, matching)}
        for gap in repo.gaps:
            if gap.fix and gap.fix not in listed and Filters(q=query).admits_gap(repo, gap):
                titles.setdefault(gap.fix, gap.title)
        found += [Row(repo, fix, title) for fix, title in titles.items()]
    return found


def _subject(repo: RepoView, pull: Pull) -> Subject:
    ids = notes.tracker_ids(repo.config.tracker_ids, [pull])
    return Subject(repo, [pull.number], [pull.title, pull.author], pull.known_as, ids)


def _shown(store: Store, repo: RepoView, pulls: list[Pull]) -> list[Pull]:
    """Those that are fixes, apart from any security fix that the board keeps from this reader."""
    fixes = [pull for pull in pulls if repo.info and pull.base == repo.info.default_branch]
    if not (repo.is_discreet and fixes and repo.info):
        return fixes
    visible = {backport.fix for backport in repo.backports}
    stored = store.backports_of(repo.info.id, [pull.number for pull in fixes])
    secret = {backport.fix for backport in stored if backport.row.security}
    secret |= {pull.number for pull in fixes if pull.has_label(repo.config.labels.security)}
    return [pull for pull in fixes if pull.number in visible or pull.number not in secret]


def _without_repeats(moments: list[Moment]) -> list[Moment]:
    """A label that was judged is told as its decision, and a landing's fate is told once."""
    decisions = ("submitted", "approved", "rejected", "questioned", "withdrawn")
    judged = {(m.number, m.at, m.who) for m in moments if m.kind in decisions}
    once = {
        (m.line, m.kind, m.detail) if m.kind in ("shipped", "reverted") else m: m
        for m in moments
        if m.kind not in ("labeled", "unlabeled") or (m.number, m.at, m.who) not in judged
    }
    return list(once.values())


def _on_mainline(pull: Pull) -> list[Moment]:
    found = [Moment(pull.number, pull.base, "opened", pull.created_at, pull.author)]
    if pull.merged_at:
        found.append(Moment(pull.number, pull.base, "merged", pull.merged_at, pull.merged_by or ""))
    elif pull.state == "closed" and pull.closed_at:
        found.append(Moment(pull.number, pull.base, "closed", pull.closed_at))
    return found
