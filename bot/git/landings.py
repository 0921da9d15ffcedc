"""Follows each arrival of a fix on a line to its promotion, its first tag and its revert."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from bot.git import content, engine
from bot.git.arrivals import Arrival, Arrivals, Landed
from bot.git.history import BranchIndex
from bot.git.queries import committed_at, descendants, merged_in_at, parts_of
from bot.git.repository import Repository
from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag

MAX_LATER = 100  # commits to a fix's files that are examined, once something has reverted it


@dataclass(frozen=True)
class LineRefs:
    target: str  # the tips; they are the same on a line without staging
    shipping: str
    tags: tuple[Tag, ...]  # by version
    is_mainline: bool = False  # where only ancestry and reverts count, since all gets rewritten


class Gap(NamedTuple):
    """A time during which a branch was without an arrival."""

    lost: str
    back: str | None = None  # None if it never came back, or only as another arrival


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
        self._index = cache(partial(BranchIndex, repo, fixes=fix.commits[:1]))
        self._has = cache(partial(content.has, repo))
        self._lacks = cache(partial(content.lacks, repo))
        self._date = partial(committed_at, repo)
        self._is_in = cache(self._look_in)
        self._finder = Arrivals(repo, fix)
        self._arrivals = list(map(self._finder.of_carrier, carriers))
        known = {part for carrier in carriers for part in parts_of(repo, carrier.commits)}
        self._arrivals += self._finder.on(self._index(line.target), known)
        known.update(commit for arrival in self._arrivals for commit in arrival.commits)
        staged = list(filter(self._on_target, self._arrivals))
        self._copies: list[Arrival] = []
        for arrival in self._finder.on(self._index(line.shipping), known):
            is_copy = any(self._is_copy(arrival, original) for original in staged)
            (self._copies if is_copy else self._arrivals).append(arrival)
        self._arrivals.sort(key=lambda arrival: arrival.at)
        for lost in list(filter(self._is_lost, self._arrivals)):
            self._find_again(lost)

    def landings(self) -> tuple[Landing, ...]:
        found = self._follow_all()
        target = self._index(self._line.target)
        reverts = (landing.revert for landing in found)
        elsewhere = any(r and not target.contains(r.commit) and r.is_commit for r in reverts)
        if not (elsewhere or any(landing.stands for landing in found)) and self._add_unnamed():
            found = self._follow_all()
        return tuple(sorted(found, key=lambda landing: landing.at))

    def _follow_all(self) -> list[Landing]:
        return [landing for arrival in self._arrivals for landing in self._follow(arrival)]

    def _is_copy(self, arrival: Arrival, staged: Arrival) -> bool:
        """Whether a promotion brought it from staging. A pick that a revert sets apart is not."""
        repo, clues = self._repo, self._repo.clues(arrival.commit)
        if staged.at > arrival.at:
            return False
        is_pick = clues.title in {repo.clues(commit).title for commit in self._finder.parts}
        if not is_pick or self._is_rebased(arrival.commit, staged.commits):
            return True
        before = content.touching(repo, arrival.edit, arrival.commit)[1:2]
        if any(repo.clues(commit).is_revert for commit in before):
            return False
        revert = self._revert(staged, self._line.target)
        names_it = any(commit.startswith(clues.picked_from) for commit in staged.commits)
        by_pr = clues.pr not in (None, self._fix.pr)
        return not revert or (self._date(revert) > arrival.at and (by_pr or names_it))

    def _is_rebased(self, commit: str, originals: Iterable[str]) -> bool:
        copy, *others = map(self._repo.workshop.commit, (commit, *originals))
        return any((copy.author, copy.message) == (other.author, other.message) for other in others)

    def _is_lost(self, arrival: Arrival) -> bool:
        """Neither branch has its commit any more, as after a forced push."""
        tips = (self._line.target, self._line.shipping)
        return not any(self._index(tip).contains(arrival.commit) for tip in tips)

    def _find_again(self, lost: Arrival) -> None:
        """A branch that was rewritten may have the carrier's change in another commit."""
        tip = self._line.target
        heir = next((a for a in self._arrivals if not a.pr and a.at >= lost.at), None)
        if heir:
            self._arrivals.remove(heir)
        elif self._has(lost.edit, tip):
            commit = content.since_when(self._repo, content.has, lost.edit, tip)
            heir = replace(lost, commits=(commit or tip,))
        if heir:
            self._arrivals[self._arrivals.index(lost)] = replace(heir, pr=lost.pr)

    def _add_unnamed(self) -> bool:
        """Adds an arrival if the fix is in the files, although no commit that stands says so."""
        repo, tip, original = self._repo, self._line.target, self._finder.original
        evidence = Evidence("empty-pick") if self._has(original, tip) else None
        if not evidence and not self._arrivals and self._is_partly_picked():
            evidence = engine.find_present(repo, self._fix.commits, tip)
        if not (evidence and evidence.conclusive):
            return False
        commit = evidence.commit or content.since_when(repo, content.has, original, tip)
        commit = commit or repo.merge_base(self._fix.commits[0], tip) or tip
        if any(commit in arrival.commits for arrival in self._arrivals):
            return False
        if not repo.is_ancestor(commit, self._fix.commits[-1]):
            evidence = Evidence(evidence.kind, commit)
        self._arrivals.append(self._finder.at((commit,), evidence))
        return True

    def _is_partly_picked(self) -> bool:
        """Some of its commits were picked, and the others may be there in another way."""
        return len(self._fix.commits) > 1 and bool(self._picks(self._line.target))

    def _picks(self, tip: str) -> list[str]:
        return [pick for part in self._finder.parts for pick in self._index(tip).picks_of(part)]

    def _follow(self, arrival: Arrival) -> Iterator[Landing]:
        """One landing, and another for each time that it came back after a tag had lacked it."""
        repo, line = self._repo, self._line
        on_target, gaps = self._on_target(arrival), self._gaps(arrival)
        revert = next((gap.lost for gap in gaps if not gap.back), None)
        inherited = not arrival.pr and repo.is_ancestor(arrival.commit, self._fix.commits[-1])
        landing = Landing(
            arrival.commit, arrival.at, arrival.pr, arrival.evidence, inherited, on_target
        )
        for tag in self._tags_since(arrival):
            if landing.commit != arrival.commit and self._date(tag.commit) < landing.at:
                continue
            if self._holds(arrival, tag.commit, revert):
                landing = replace(landing, tag=landing.tag or tag)
                if not gaps:
                    break
            elif landing.tag or repo.is_ancestor(landing.commit, tag.commit):
                past = [g for g in gaps if self._date(g.lost) <= self._date(tag.commit)]
                if not all(gap.back for gap in past):
                    break
                lost, back = past[-1] if past else ("", None)
                if back and self._date(lost) >= landing.at and back != landing.commit:
                    yield replace(landing, revert=Revert(lost, self._date(lost)))
                    evidence = Evidence("empty-pick", back)
                    landing = Landing(back, self._date(back), None, evidence, on_target=on_target)
        # A tag settles whether the shipping branch has it, unless it was reverted and restored.
        restored = bool(gaps) and not revert
        in_doubt = on_target and line.target != line.shipping and (restored or not landing.tag)
        promoted = in_doubt and self._holds(arrival, line.shipping, revert)
        undone = Revert(revert, self._date(revert), revert != arrival.commit) if revert else None
        yield replace(
            landing,
            revert=undone,
            still_ships=promoted and bool(revert),
            staged=in_doubt and not promoted,
            promoted_at=self._promoted_at(landing.commit) if promoted and not revert else None,
        )

    def _on_target(self, arrival: Arrival) -> bool:
        return self._is_lost(arrival) or self._index(self._line.target).contains(arrival.commit)

    def _first_of(self, arrival: Arrival) -> Arrival:
        """A PR that found the fix there already shares the fate of what had brought it."""
        earlier = (a for a in self._arrivals if a.at < arrival.at and a.edit == arrival.edit)
        before = self._parent(arrival.commit)
        return next((a for a in earlier if self._stands(a, before)), arrival)

    def _reverts(self, arrival: Arrival, tip: str) -> list[str]:
        """Newest first. One that leaves the fix whole was aimed at another in the same PR."""
        index, prs = self._index(tip), filter(None, [self._fix.pr, arrival.pr])
        # An arrival may build on commits of the fix that were picked before it.
        earlier = (pick for pick in self._picks(tip) if index.is_later(arrival.commit, pick))
        commits = {*arrival.commits, *self._first_of(arrival).commits, *earlier}
        return [
            revert
            for revert in index.reverts_of(commits, tuple(prs))
            if index.is_later(revert, arrival.commit)
            and not (self._has(arrival.edit, revert) or self._has(self._finder.original, revert))
        ]

    def _revert(self, arrival: Arrival, tip: str) -> str | None:
        """The commit that undid the arrival, by its message or else by the files.

        Where no commit did, as after a forced push, it is the arrival's own.
        """
        index = self._index(tip)
        for revert in self._reverts(arrival, tip)[:1]:
            if not index.restoration_of(revert):
                return index.latest_form(revert)
        if tip == self._line.target and self._is_lost(arrival):
            return arrival.commit
        if self._line.is_mainline or not (edit := self._missing(arrival, tip)):
            return None
        commit = content.since_when(self._repo, content.lacks, edit, tip)
        return commit if commit and index.is_later(commit, arrival.commit) else arrival.commit

    def _missing(self, arrival: Arrival, tip: str) -> content.Edit | None:
        """The arrival's edit if none of it is there, or the original's if its lines are back."""
        if self._lacks(arrival.edit, tip):
            return arrival.edit
        original = self._finder.original
        is_back = self._lacks(original, tip) and not self._lacks(original, arrival.commit)
        return original if is_back and not self._has(arrival.edit, tip) else None

    def _gaps(self, arrival: Arrival) -> list[Gap]:
        """Oldest first: those of the branch that it came to, and those made on the shipping one."""
        line, on_target = self._line, self._on_target(arrival)
        gaps = self._gaps_at_home(arrival, line.target if on_target else line.shipping)
        if on_target and line.target != line.shipping:
            gaps += self._gaps_on_shipping(arrival)
        return sorted(gaps, key=lambda gap: self._date(gap.lost))

    def _gaps_at_home(self, arrival: Arrival, tip: str) -> list[Gap]:
        is_eventful = len(self._arrivals) > 1 or self._reverts(arrival, tip)
        gaps = self._gaps_on(arrival, tip) if is_eventful else []
        for count, gap in enumerate(gaps):
            if gap.back and self._is_another(arrival, gap):
                return [*gaps[:count], Gap(gap.lost)]
        # The files outrank a tangle of reverts, or old ones that a promotion replays on a hotfix.
        restored = any(gap.back and self._repo.clues(gap.back).is_revert for gap in gaps[-1:])
        outranked = (restored or tip != self._line.target) and self._has(arrival.edit, tip)
        revert = None if outranked else self._revert(arrival, tip)
        return [*(gap for gap in gaps if gap.back), Gap(revert)] if revert else gaps

    def _gaps_on_shipping(self, arrival: Arrival) -> list[Gap]:
        """Only reverts that were made there. Any other is staging's, which may have moved on."""
        repo, shipping = self._repo, self._line.shipping
        arrival = self._first_of(arrival)
        commits = self._commits_since(arrival, shipping)
        named = any(repo.clues(commit).is_revert for commit in commits)
        if not (named or (commits and self._missing(arrival, shipping))):
            return []
        gaps: list[Gap] = []
        for gap in self._gaps_on(arrival, shipping):
            back = None if not gap.back or self._is_another(arrival, gap) else gap.back
            if gaps and not gaps[-1].back:
                gaps[-1] = Gap(gaps[-1].lost, back)
            elif self._may_reach(arrival, self._parent(gap.lost)) and not self._is_promoted(
                gap.lost
            ):
                gaps.append(Gap(gap.lost, back))
        return gaps

    def _gaps_on(self, arrival: Arrival, tip: str) -> list[Gap]:
        """Each time that a branch lost the fix, whoever had brought it or brought it back."""
        gaps: list[Gap] = []
        commits = self._commits_since(arrival, tip)
        if tip != self._line.target:  # a rebased promotion is one step, whatever it replays
            commits = list({self._date(commit): commit for commit in commits}.values())
        had = bool(commits) and self._is_in(arrival, self._parent(commits[0]))
        for commit in commits:
            has = self._is_in(arrival, commit)
            if had and not has:
                gaps.append(Gap(commit))
            elif has and not had and gaps:
                gaps[-1] = Gap(gaps[-1].lost, commit)
            had = has
        return gaps

    def _commits_since(self, arrival: Arrival, tip: str) -> list[str]:
        """A branch's later commits to the same files, oldest first."""
        found = content.touching(
            self._repo, arrival.edit, tip, f"^{arrival.commit}", most=MAX_LATER
        )
        return [commit for commit in reversed(found) if self._date(commit) >= arrival.at]

    def _parent(self, commit: str) -> str:
        return next(iter(self._repo.workshop.commit(commit).parents), commit)

    def _is_another(self, arrival: Arrival, gap: Gap) -> bool:
        """Whether what ended the gap is an arrival of its own, rather than this one restored."""
        before, after = self._index(gap.lost), self._index(gap.back or gap.lost)
        on_staging = self._index(self._line.target).contains(after.tip)
        if not self._on_target(arrival) and self._is_promoted(after.tip):
            return True
        return any(
            after.contains(other.commit) and not before.contains(other.commit)
            for other in self._arrivals
            if other is not arrival and self._on_target(other) == on_staging
        )

    def _is_promoted(self, commit: str) -> bool:
        """Whether a commit of the shipping branch only passes on what staging did."""
        repo, target = self._repo, self._line.target
        staged = [a for a in self._arrivals if self._on_target(a)]
        if not repo.clues(commit).reverts_subject:
            return any(self._is_in(a, commit) or self._lost_by(a, commit) for a in staged)
        later = (c for a in staged for c in self._commits_since(a, target))
        originals = (part for c in later for part in parts_of(repo, (c,)))
        return self._index(target).contains(commit) or self._is_rebased(commit, originals)

    def _lost_by(self, arrival: Arrival, commit: str) -> bool:
        gaps = self._gaps_on(arrival, self._line.target)
        return any(self._date(gap.lost) <= self._date(commit) for gap in gaps)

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
        index = self._index(tip)
        if not self._may_reach(arrival, tip) or (revert and index.contains(revert)):
            return False
        later = self._arrivals[self._arrivals.index(arrival) + 1 :]
        is_after = revert and self._date(tip) >= self._date(revert)
        if is_after and any(self._holds(heir, tip) for heir in later):
            return False
        copies = (copy.commit for copy in self._copies if copy.at >= arrival.at)
        is_named = any(map(index.contains, (arrival.commit, *copies)))
        if not is_named and any(self._stands(other, tip) for other in self._arrivals):
            return False
        return self._is_in(arrival, tip)

    def _may_reach(self, arrival: Arrival, tip: str) -> bool:
        return self._date(tip) >= arrival.at or self._index(tip).contains(arrival.commit)

    def _stands(self, arrival: Arrival, tip: str) -> bool:
        return self._index(tip).contains(arrival.commit) and not self._revert(arrival, tip)

    def _look_in(self, arrival: Arrival, tip: str) -> bool:
        """The files have the last word. Where its lines have changed since, history tells."""
        repo, stands = self._repo, self._stands(arrival, tip)
        edits = (arrival.edit, self._finder.original)
        if (stands and self._on_target(arrival)) or any(self._has(edit, tip) for edit in edits):
            return True
        is_gone = self._is_lost(arrival) or self._missing(arrival, tip)
        if is_gone or self._index(self._line.target).contains(tip):
            return False
        if twin := self._twin_on_staging(arrival, tip):
            return any(self._stands(each, twin) for each in self._arrivals)
        copied = any(self._stands(copy, tip) for copy in self._copies)
        if stands or copied or self._is_overwritten(arrival, tip):
            return True
        last = self._commits_since(arrival, tip)[-1:]
        return any(
            not repo.clues(commit).is_revert and self._is_in(arrival, self._parent(commit))
            for commit in last
        )

    def _twin_on_staging(self, arrival: Arrival, tip: str) -> str | None:
        """Staging's latest commit in which the fix's files are just as they are at this tip."""
        files = partial(content.up_to, self._repo, arrival.edit)
        commits = [arrival.commit] if self._on_target(arrival) else []
        commits += self._commits_since(arrival, self._line.target)
        return next((c for c in reversed(commits) if files(c) == files(tip)), None)

    def _is_overwritten(self, arrival: Arrival, tip: str) -> bool:
        """Whether the tip has it together with later commits of staging to the same lines."""
        repo, own = self._repo, arrival.own
        return any(
            self._has(content.up_to(repo, own, later), tip) and not self._revert(arrival, later)
            for later in content.touching(repo, own, self._line.target, f"^{arrival.commit}")
        )

    def _promoted_at(self, commit: str) -> datetime | None:
        """An exception that was picked arrives a month before the commit itself."""
        shipping = self._line.shipping
        picks = self._index(shipping).picks_of(commit)
        dates = (merged_in_at(self._repo, each, shipping) for each in (commit, *picks))
        return min(filter(None, dates), default=None)
