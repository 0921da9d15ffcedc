"""Follows each arrival of a fix on a line to its promotion, its first tag and its revert."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from bot.git import content, engine
from bot.git.absences import Absences
from bot.git.arrivals import Arrival, Landed
from bot.git.holdings import Holdings, LineRefs
from bot.git.queries import committed_at, descendants, merged_in_at, parts_of
from bot.git.repository import Repository
from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag


def landings(
    repo: Repository, fix: Landed, line: LineRefs, carriers: tuple[Landed, ...] = ()
) -> tuple[Landing, ...]:
    """Oldest first. `carriers` are the merged PRs that say that they carry the fix."""
    return _Trace(repo, fix, line, carriers).landings()


class _Trace:
    def __init__(
        self, repo: Repository, fix: Landed, line: LineRefs, carriers: tuple[Landed, ...]
    ) -> None:
        self._repo, self._fix, self._line = repo, fix, line
        self._held = held = Holdings(repo, fix, line)
        self._absences = Absences(repo, line, held)
        held.arrivals = list(map(held.finder.of_carrier, carriers))
        known = {part for carrier in carriers for part in parts_of(repo, carrier.commits)}
        held.arrivals += held.finder.on(held.index(line.target), known)
        known.update(commit for arrival in held.arrivals for commit in arrival.commits)
        held.copies = list(filter(self._is_copy_merged_back, held.arrivals))
        held.arrivals = [arrival for arrival in held.arrivals if arrival not in held.copies]
        staged = list(filter(held.on_target, held.arrivals))
        for arrival in held.finder.on(held.index(line.shipping), known):
            is_copy = any(self._is_copy(arrival, original) for original in staged)
            (held.copies if is_copy else held.arrivals).append(arrival)
        held.arrivals.sort(key=lambda arrival: arrival.at)
        for lost in list(filter(held.is_lost, held.arrivals)):
            self._find_again(lost)

    def landings(self) -> tuple[Landing, ...]:
        found = self._follow_all()
        target = self._held.index(self._line.target)
        reverts = (landing.revert for landing in found)
        elsewhere = any(r and not target.contains(r.commit) and r.is_commit for r in reverts)
        if not (elsewhere or any(landing.stands for landing in found)) and self._add_unnamed():
            found = self._follow_all()
        return tuple(sorted(found, key=lambda landing: landing.at))

    def _follow_all(self) -> list[Landing]:
        return [landing for arrival in self._held.arrivals for landing in self._follow(arrival)]

    def _is_copy(self, arrival: Arrival, staged: Arrival) -> bool:
        """Whether a promotion brought it from staging. A pick that a revert sets apart is not."""
        held, repo, clues = self._held, self._repo, self._repo.clues(arrival.commit)
        if staged.at > arrival.at:
            return False
        is_pick = clues.title in {repo.clues(commit).title for commit in held.finder.parts}
        if not is_pick or held.is_rebased(arrival.commit, staged.commits):
            return True
        target = self._line.target
        by_then = [c for c in held.commits_since(staged, target) if held.date(c) < arrival.at]
        revert = next(filter(None, (held.revert(staged, c) for c in (*by_then[-1:], target))), None)
        names_it = any(commit.startswith(clues.picked_from) for commit in staged.commits)
        if names_it or clues.pr not in (None, self._fix.pr):
            return not revert or held.date(revert) > arrival.at
        before = content.touching(repo, arrival.edit, arrival.commit)[1:2]
        return not (revert or any(repo.clues(commit).is_revert for commit in before))

    def _is_copy_merged_back(self, arrival: Arrival) -> bool:
        """A promotion's copy stays one when a merge back brings it to staging."""
        held, line = self._held, self._line
        if arrival.pr or line.target == line.shipping or len(held.arrivals) < 2:
            return False
        before = held.index(arrival.commit)
        staged = (a for a in held.arrivals if held.on_target(a) and not before.contains(a.commit))
        return held.index(line.shipping).contains(arrival.commit) and any(
            original.at < arrival.at and self._is_copy(arrival, original) for original in staged
        )

    def _find_again(self, lost: Arrival) -> None:
        """A branch that was rewritten may have the carrier's change in another commit."""
        held = self._held
        tip = self._line.target
        heir = next((a for a in held.arrivals if not a.pr and a.at >= lost.at), None)
        if heir:
            held.arrivals.remove(heir)
        elif held.has(lost.edit, tip):
            commit = content.since_when(self._repo, content.has, lost.edit, tip)
            heir = replace(lost, commits=(commit or tip,), start=commit or tip)
        if heir:
            held.arrivals[held.arrivals.index(lost)] = replace(heir, pr=lost.pr)

    def _add_unnamed(self) -> bool:
        """Adds an arrival if the fix is in the files, although no commit that stands says so."""
        held = self._held
        repo, tip, original = self._repo, self._line.target, held.finder.original
        if not (held.arrivals or held.has(original, tip)) and self._came_to_shipping():
            tip = self._line.shipping  # a merge from an internal branch goes past staging
        evidence = Evidence("empty-pick") if held.has(original, tip) else None
        if not evidence and not held.arrivals and self._is_partly_picked():
            evidence = engine.find_present(repo, self._fix.commits, tip)
        if not (evidence and evidence.conclusive):
            return False
        commit = evidence.commit or content.since_when(repo, content.has, original, tip)
        commit = commit or repo.merge_base(self._fix.commits[0], tip) or tip
        if any(commit in arrival.commits for arrival in held.arrivals):
            return False
        if not repo.is_ancestor(commit, self._fix.commits[-1]):
            evidence = Evidence(evidence.kind, commit)
        held.arrivals.append(held.finder.at((commit,), evidence))
        return True

    def _came_to_shipping(self) -> bool:
        """Since it parted from staging. A branch that never had the fault has the fix too."""
        held, line = self._held, self._line
        if not held.has(held.finder.original, line.shipping):
            return False
        parted = self._repo.merge_base(line.shipping, line.target)
        return not (parted and held.has(held.finder.original, parted))

    def _is_partly_picked(self) -> bool:
        """Some of its commits were picked, and the others may be there in another way."""
        return len(self._fix.commits) > 1 and bool(self._held.picks(self._line.target))

    def _follow(self, arrival: Arrival) -> Iterator[Landing]:
        """One landing, and another for each time that it came back after a tag had lacked it."""
        held, repo, line = self._held, self._repo, self._line
        on_target, absences = held.on_target(arrival), self._absences.of(arrival)
        revert = next((each.lost for each in absences if not each.back), None)
        inherited = not arrival.pr and repo.is_ancestor(arrival.commit, self._fix.commits[-1])
        landing = Landing(
            arrival.commit, arrival.at, arrival.pr, arrival.evidence, inherited, on_target
        )
        for tag in self._tags_since(arrival):
            if landing.commit != arrival.commit and held.date(tag.commit) < landing.at:
                continue
            if self._holds(arrival, tag.commit, revert):
                landing = replace(landing, tag=landing.tag or tag)
                if not absences:
                    break
            elif landing.tag or repo.is_ancestor(landing.commit, tag.commit):
                past = [a for a in absences if held.date(a.lost) <= held.date(tag.commit)]
                if not all(each.back for each in past):
                    break
                lost, back = past[-1] if past else ("", None)
                if back and held.date(lost) >= landing.at and back != landing.commit:
                    yield replace(landing, revert=Revert(lost, held.date(lost)))
                    evidence = Evidence("empty-pick", back)
                    landing = Landing(back, held.date(back), None, evidence, on_target=on_target)
        # A tag settles whether the shipping branch has it, unless it was reverted and restored,
        # or the tag is on neither branch, as that of a hotfix can be.
        restored = bool(absences) and not revert
        is_tagged = landing.tag is not None and self._is_on_a_branch(landing.tag)
        in_doubt = on_target and line.target != line.shipping and (restored or not is_tagged)
        promoted = in_doubt and self._holds(arrival, line.shipping, revert)
        undone = Revert(revert, held.date(revert), revert != arrival.commit) if revert else None
        yield replace(
            landing,
            revert=undone,
            still_ships=promoted and bool(revert),
            staged=in_doubt and not promoted,
            promoted_at=self._promoted_at(landing.commit) if promoted and not revert else None,
        )

    def _is_on_a_branch(self, tag: Tag) -> bool:
        tips = (self._line.shipping, self._line.target)
        return any(self._held.index(tip).contains(tag.commit) for tip in tips) or any(
            self._repo.is_ancestor(tag.commit, tip) for tip in tips
        )

    def _tags_since(self, arrival: Arrival) -> list[Tag]:
        """Its descendants, and younger tags, which a squashed or picked promotion can reach."""
        repo, tags = self._repo, self._line.tags
        if not tags:
            return []
        newer = descendants(repo, arrival.commit, {tag.commit for tag in tags})
        if not self._line.is_mainline:
            newer |= {tag.commit for tag in tags if committed_at(repo, tag.commit) >= arrival.at}
        return sorted((tag for tag in tags if tag.commit in newer), key=lambda tag: tag.at)

    def _holds(self, arrival: Arrival, tip: str, revert: str | None = None) -> bool:
        """Whether the fix is there, and is this arrival's. `revert` is the one that ended it."""
        held = self._held
        index = held.index(tip)
        if not held.may_reach(arrival, tip):
            return False
        # A merge can take in staging's revert and yet keep the fix, so only shipping's own count.
        if revert and index.contains(revert) and not held.index(self._line.target).contains(revert):
            return False
        later = held.arrivals[held.arrivals.index(arrival) + 1 :]
        is_after = revert and held.date(tip) >= held.date(revert)
        if is_after and any(self._holds(heir, tip) for heir in later):
            return False
        copies = (copy.commit for copy in held.copies if copy.at >= arrival.at)
        is_named = any(map(index.contains, (arrival.commit, *copies)))
        if not is_named and any(held.stands(other, tip) for other in held.arrivals):
            return False
        return held.is_in(arrival, tip)

    def _promoted_at(self, commit: str) -> datetime | None:
        """An exception that was picked arrives a month before the commit itself."""
        shipping = self._line.shipping
        picks = self._held.index(shipping).picks_of(commit)
        dates = (merged_in_at(self._repo, each, shipping) for each in (commit, *picks))
        return min(filter(None, dates), default=None)
