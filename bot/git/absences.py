"""Finds the times during which a line was without a fix that had arrived on it."""

from typing import NamedTuple

from bot.git.arrivals import Arrival
from bot.git.holdings import Holdings, LineRefs
from bot.git.queries import parts_of
from bot.git.repository import Repository


class Absence(NamedTuple):
    lost: str
    back: str | None = None  # None if it never came back, or only as another arrival


class Absences:
    def __init__(self, repo: Repository, line: LineRefs, held: Holdings) -> None:
        self._repo, self._line, self._held = repo, line, held

    def of(self, arrival: Arrival) -> list[Absence]:
        """Oldest first: those of the branch that it came to, and those made on the shipping one."""
        line, on_target = self._line, self._held.on_target(arrival)
        absences = self._at_home(arrival, line.target if on_target else line.shipping)
        if on_target and line.target != line.shipping:
            absences += self._on_shipping(arrival)
        return sorted(absences, key=lambda each: self._held.date(each.lost))

    def _at_home(self, arrival: Arrival, tip: str) -> list[Absence]:
        held = self._held
        is_eventful = (
            len(held.arrivals) > 1
            or held.reverts(arrival, tip)
            # A revert may name only a merge that brought the fix.
            or (not self._line.is_mainline and self._has_revert(held.commits_since(arrival, tip)))
        )
        absences = self._on(arrival, tip) if is_eventful else []
        for count, each in enumerate(absences):
            if each.back and self._is_another(arrival, each):
                return [*absences[:count], Absence(each.lost)]
        # The files outrank a tangle of reverts, or old ones that a promotion replays on a hotfix.
        restored = any(each.back and self._may_restore(each.back) for each in absences[-1:])
        outranked = (restored or tip != self._line.target) and (
            held.has(arrival.edit, tip) or (restored and held.has_copy(arrival, tip))
        )
        revert = None if outranked else held.revert(arrival, tip)
        ended = [each for each in absences if each.back]
        # A merge back can undo a revert that no message takes back, and the fix can go again.
        is_outdated = ended != absences and any(each.lost == revert for each in ended)
        return [*ended, Absence(revert)] if revert and not is_outdated else absences

    def _has_revert(self, commits: list[str]) -> bool:
        return any(self._repo.clues(commit).is_revert for commit in commits)

    def _may_restore(self, commit: str) -> bool:
        """A revert of the revert, or a merge back from a shipping branch that kept the fix."""
        merged = self._repo.workshop.commit(commit).parents[1:]
        is_merge_back = any(map(self._held.index(self._line.shipping).contains, merged))
        has_staging = self._line.target != self._line.shipping
        return self._repo.clues(commit).is_revert or (has_staging and is_merge_back)

    def _on_shipping(self, arrival: Arrival) -> list[Absence]:
        """Only reverts that were made there. Any other is staging's, which may have moved on."""
        held, shipping = self._held, self._line.shipping
        arrival = held.first_of(arrival)
        commits = held.commits_since(arrival, shipping)
        if not (self._has_revert(commits) or (commits and held.missing(arrival, shipping))):
            return []
        absences: list[Absence] = []
        for each in self._on(arrival, shipping):
            back = None if not each.back or self._is_another(arrival, each) else each.back
            was_there = self._had_reached(arrival, held.parent(each.lost))
            if absences and not absences[-1].back:
                absences[-1] = Absence(absences[-1].lost, back)
            elif was_there and not self._is_promoted(each.lost):
                absences.append(Absence(each.lost, back))
        return absences

    def _had_reached(self, arrival: Arrival, commit: str) -> bool:
        """Not if the shipping branch had the fix only from a hotfix of its own."""
        held = self._held
        hotfixes = (other for other in held.arrivals if not held.on_target(other))
        is_own = any(held.stands(hotfix, commit) for hotfix in hotfixes)
        is_merged = held.index(commit).contains(arrival.commit)
        return is_merged or (held.may_reach(arrival, commit) and not is_own)

    def _on(self, arrival: Arrival, tip: str) -> list[Absence]:
        """Each time that a branch lost the fix, whoever had brought it or brought it back."""
        held = self._held
        absences: list[Absence] = []
        commits = held.commits_since(arrival, tip)
        if tip != self._line.target:  # a rebased promotion is one step, whatever it replays
            commits = list({held.date(commit): commit for commit in commits}.values())
        had = bool(commits) and held.is_in(arrival, held.parent(commits[0]))
        for commit in commits:
            has = held.is_in(arrival, commit)
            if had and not has:
                absences.append(Absence(self._cause(arrival, commit, tip)))
            elif has and not had and absences:
                absences[-1] = Absence(absences[-1].lost, commit)
            had = has
        return absences

    def _cause(self, arrival: Arrival, lost: str, tip: str) -> str:
        """A merge back into staging only passes on what the shipping branch lost earlier."""
        held, shipping = self._held, self._line.shipping
        if tip == shipping or len(self._repo.workshop.commit(lost).parents) < 2:
            return lost
        before, after = held.index(held.parent(lost)), held.index(lost)
        there = (each.lost for each in reversed(self._on(arrival, shipping)))
        return next((c for c in there if after.contains(c) and not before.contains(c)), lost)

    def _is_another(self, arrival: Arrival, absence: Absence) -> bool:
        """Whether what ended the absence is another arrival, rather than this one restored."""
        held = self._held
        before, after = held.index(absence.lost), held.index(absence.back or absence.lost)
        on_staging = held.index(self._line.target).contains(after.tip)
        if not held.on_target(arrival) and self._is_promoted(after.tip):
            return True
        return any(
            after.contains(commit) and not before.contains(commit)
            for other in held.arrivals
            if other is not arrival and held.on_target(other) == on_staging
            for commit in other.commits
        )

    def _is_promoted(self, commit: str) -> bool:
        """Whether a commit of the shipping branch only passes on what staging did."""
        held, repo, target = self._held, self._repo, self._line.target
        staged = [a for a in held.arrivals if held.on_target(a)]
        if not repo.clues(commit).reverts_subject:
            return any(held.is_in(a, commit) or self._lost_by(a, commit) for a in staged)
        later = (c for a in staged for c in held.commits_since(a, target))
        originals = (part for c in later for part in parts_of(repo, (c,)))
        return held.index(target).contains(commit) or held.is_rebased(commit, originals)

    def _lost_by(self, arrival: Arrival, commit: str) -> bool:
        absences = self._on(arrival, self._line.target)
        return any(self._held.date(each.lost) <= self._held.date(commit) for each in absences)
