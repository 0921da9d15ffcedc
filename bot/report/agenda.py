"""What waits for a decision: the approval queue by fix, and one person's share of everything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.model.backport import Gap
from bot.report.board import Board, Entry, RepoView
from bot.report.decisions import Subject
from bot.report.fixes import Story
from bot.rules.lines import age, is_supported


@dataclass(frozen=True)
class Card:
    """One fix on the agenda."""

    entries: list[Entry]  # that wait, newest line first
    elsewhere: Sequence[Entry] = ()  # its other backports

    @property
    def repo(self) -> RepoView:
        return self.entries[0].repo

    @property
    def fix(self) -> int:
        return self.entries[0].fix

    @property
    def title(self) -> str:
        return self.entries[0].backport.fix_titles.get(self.fix) or self.entries[0].title

    @property
    def subjects(self) -> list[Subject]:
        return [Subject.of_pull(entry) for entry in self.entries]

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """What was deferred can wait. Release blockers lead, then those with every answer."""
        return (
            all(entry.deferred for entry in self.entries),
            not any(entry.backport.release_blocker for entry in self.entries),
            not all(all(entry.backport.answers.values()) for entry in self.entries),
        )

    @property
    def answers(self) -> dict[str, list[tuple[str, list[Entry]]]]:
        """For each section, every different answer and the backports that give it."""
        found: dict[str, dict[str, tuple[str, list[Entry]]]] = {}
        for entry in self.entries:
            for name, text in entry.backport.answers.items():
                alike = found.setdefault(name, {}).setdefault(" ".join(text.split()), (text, []))
                alike[1].append(entry)
        return {name: list(variants.values()) for name, variants in found.items()}


@dataclass(frozen=True)
class Suggestion:
    """A line that may want a fix which nobody has asked for there."""

    subject: Subject
    title: str
    entry: Entry | None = None
    gap: Gap | None = None


def cards(entries: Iterable[Entry]) -> list[Card]:
    by_fix: dict[tuple[str, int], list[Entry]] = {}
    for entry in entries:
        if entry.awaits_approval:
            by_fix.setdefault((entry.repo.name, entry.fix), []).append(entry)
    found = [Card(_newest_first(own)) for own in by_fix.values()]
    return sorted(found, key=lambda card: card.rank)


def with_other_lines(shown: Sequence[Card], board: Board) -> list[Card]:
    others: dict[tuple[str, int], list[Entry]] = {(c.repo.name, c.fix): [] for c in shown}
    for entry in board.entries:
        for fix in entry.backport.sources:
            others.get((entry.repo.name, fix), []).append(entry)

    def completed(card: Card) -> Card:
        own = {entry.backport.pr for entry in card.entries}
        rest = (e for e in others[card.repo.name, card.fix] if e.backport.pr not in own)
        return replace(card, elsewhere=_newest_first(rest))

    return list(map(completed, shown))


def held_up_by(login: str, entries: Iterable[Entry]) -> list[Entry]:
    """What they can move on. A backport that nothing blocks is its owner's to merge."""
    return [e for e in entries if e.unfinished and login.casefold() in map(str.casefold, e.actors)]


def suggestions(board: Board) -> list[Suggestion]:
    """Each fix and line once, with the lines that lack a security fix first."""
    entries = (e for e in (*board.exposed, *board.entries) if e.backport.state == "suggested")
    found = [Suggestion(Subject(e.repo, e.fix, e.backport.line), e.title, e) for e in entries]
    found += [
        Suggestion(Subject(repo, gap.fix, gap.line), gap.title, gap=gap)
        for repo, gap in board.gaps
        if gap.fix
    ]
    first = {each.subject.key: each for each in reversed(found)}
    return [each for each in found if first[each.subject.key] is each]


def openings(story: Story, now: datetime) -> list[Subject]:
    """A fix's open PRs, and the supported lines where it is neither present nor on its way."""
    row, found = story.row, []
    is_abandoned = story.pull and story.pull.state == "closed"
    for line in story.lines:
        own = [entry for entry in row.entries if entry.backport.line == line.branch]
        found += [Subject.of_pull(entry) for entry in own if entry.backport.head]
        is_there = story.was_cut_later(line) or any(e.unfinished or e.backport.holds for e in own)
        if row.fix and is_supported(line, now) and not (is_there or is_abandoned):
            found.append(Subject(row.repo, row.fix, line.branch))
    return [subject for subject in found if subject.options]


def _newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: age(entry.backport.version), reverse=True)
