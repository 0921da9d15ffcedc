"""Follows each arrival of a fix on a line to its promotion, its first tag and its revert."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from bot.git import content, engine
from bot.git.arrivals import Arrival, Arrivals, Landed
from bot.git.history import BranchIndex
from bot.git.queries import committed_at, descendants, merged_in_at, parts_of
from bot.git.repository import Repository
from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag


@dataclass(frozen=True)
class LineRefs:
    target: str  # the tips; they are the same on a line without staging
    shipping: str
    tags: tuple[Tag, ...]  # by version
    is_mainline: bool = False  # where only ancestry and reverts count, since all gets rewritten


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
        found: list[Landing] = []
        while len(found) < len(self._arrivals):  # following one can add another
            found.append(self._follow(self._arrivals[len(found)]))
        return found

    def _is_copy(self, arrival: Arrival, staged: Arrival) -> bool:
        """Whether a promotion brought it from staging. A pick after a revert there is a hotfix."""
        repo = self._repo
        if staged.at > arrival.at:
            return False
        revert = self._revert(staged, self._line.target)
        if not revert or committed_at(repo, revert) > arrival.at:
            return True
        is_pick = repo.clues(arrival.commit).title in {
            repo.clues(c).title for c in self._finder.parts
        }
        return not is_pick or self._is_rebased(arrival.commit, staged.commits)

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

    def _follow(self, arrival: Arrival) -> Landing:
        repo, line = self._repo, self._line
        on_target = self._on_target(arrival)
        revert = self._revert(arrival, line.target if on_target else line.shipping)
        if on_target and not revert and line.target != line.shipping:
            revert = self._revert_on_shipping(arrival)
        # From its next arrival on, the fix's lines in a tag are that one's.
        later = self._arrivals[self._arrivals.index(arrival) + 1 :]
        until = later[0].at if revert and later else None
        tag, shipped_revert = self._first_tag(arrival, until)
        if shipped_revert and not revert:
            revert = shipped_revert
            self._add_restoration(revert)
        # A tag settles whether the shipping branch has it, unless it was reverted and restored.
        restored = not revert and bool(self._reverts(arrival, line.target))
        in_doubt = on_target and line.target != line.shipping and (restored or not tag)
        promoted = in_doubt and self._holds(arrival, line.shipping, until)
        return Landing(
            arrival.commit,
            arrival.at,
            arrival.pr,
            arrival.evidence,
            inherited=not arrival.pr and repo.is_ancestor(arrival.commit, self._fix.commits[-1]),
            on_target=on_target,
            tag=tag,
            revert=Revert(revert, committed_at(repo, revert), revert != arrival.commit)
            if revert
            else None,
            still_ships=promoted and bool(revert),
            staged=in_doubt and not promoted,
            promoted_at=self._promoted_at(arrival) if promoted and not revert else None,
        )

    def _on_target(self, arrival: Arrival) -> bool:
        return self._is_lost(arrival) or self._index(self._line.target).contains(arrival.commit)

    def _reverts(self, arrival: Arrival, tip: str) -> list[str]:
        """Newest first. One that leaves the fix whole was aimed at another in the same PR."""
        index, prs = self._index(tip), filter(None, [self._fix.pr, arrival.pr])
        # An arrival may build on commits of the fix that were picked before it.
        earlier = (pick for pick in self._picks(tip) if index.is_later(arrival.commit, pick))
        return [
            revert
            for revert in index.reverts_of([*arrival.commits, *earlier], tuple(prs))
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
        if self._line.is_mainline or not self._lacks(arrival.edit, tip):
            return None
        commit = content.since_when(self._repo, content.lacks, arrival.edit, tip)
        return commit if commit and index.is_later(commit, arrival.commit) else arrival.commit

    def _revert_on_shipping(self, arrival: Arrival) -> str | None:
        """Only one that was made there. Any other is staging's, which has moved on since."""
        repo, target, shipping = self._repo, self._line.target, self._line.shipping
        revert = self._loss(arrival, shipping)
        if not revert or committed_at(repo, revert) < arrival.at:
            return None
        from_staging = [r for other in self._arrivals for r in self._reverts(other, target)]
        is_promoted = (
            self._index(target).contains(revert)
            or self._is_rebased(revert, from_staging)
            or (bool(from_staging) and not repo.clues(revert).reverts_subject)
        )
        return None if is_promoted else revert

    def _loss(self, arrival: Arrival, tip: str) -> str | None:
        """The commit with which a branch lost the arrival, or whatever copy of it that it had."""
        repo, index = self._repo, self._index(tip)
        if index.contains(arrival.commit):
            revert = self._revert(arrival, tip)
            return revert if revert != arrival.commit else None
        if not self._lacks(arrival.edit, tip):
            reverts = [self._revert(c, tip) for c in self._copies if index.contains(c.commit)]
            return reverts[-1] if reverts and all(reverts) else None
        commit = content.since_when(repo, content.lacks, arrival.edit, tip)
        parents = repo.workshop.commit(commit).parents if commit else ()
        return commit if parents and self._has(arrival.edit, parents[0]) else None

    def _first_tag(self, arrival: Arrival, until: datetime | None) -> tuple[Tag | None, str | None]:
        """The first tag that holds the arrival, and a revert of it that a tag has shipped."""
        repo, first = self._repo, None
        own_reverts = self._reverts(arrival, self._line.target)
        for tag in self._tags_since(arrival):
            if self._holds(arrival, tag.commit, until):
                first = first or tag
                if not own_reverts and len(self._arrivals) == 1:
                    break
            elif repo.is_ancestor(first.commit if first else arrival.commit, tag.commit):
                revert = self._loss(arrival, tag.commit)
                return first, revert and next(iter(own_reverts), revert)
        return first, None

    def _tags_since(self, arrival: Arrival) -> list[Tag]:
        """Its descendants, and younger tags, which a squashed or picked promotion can reach."""
        repo, tags = self._repo, self._line.tags
        if not tags:
            return []
        newer = descendants(repo, arrival.commit, {tag.commit for tag in tags})
        if not self._line.is_mainline:
            newer |= {tag.commit for tag in tags if committed_at(repo, tag.commit) >= arrival.at}
        return sorted((tag for tag in tags if tag.commit in newer), key=lambda tag: tag.at)

    def _add_restoration(self, revert: str) -> None:
        """Once a revert has shipped, reverting it lands the fix anew, for a later release."""
        commit = self._index(self._line.target).restoration_of(revert)
        if commit and not any(commit in arrival.commits for arrival in self._arrivals):
            self._arrivals.append(self._finder.at((commit,), Evidence("empty-pick", commit)))

    def _holds(self, arrival: Arrival, tip: str, until: datetime | None) -> bool:
        index, made_at = self._index(tip), committed_at(self._repo, tip)
        has_commit = index.contains(arrival.commit)
        if has_commit and not self._revert(arrival, tip):
            return True
        if made_at < arrival.at or (until and made_at >= until):
            return False
        before = self._arrivals[: self._arrivals.index(arrival)]
        if any(index.contains(a.commit) and not self._revert(a, tip) for a in before):
            return False  # the lines there are an earlier arrival's
        if self._has(arrival.edit, tip):
            return True
        if has_commit or self._is_lost(arrival) or self._lacks(arrival.edit, tip):
            return False
        copies = (copy for copy in self._copies if index.contains(copy.commit))
        return self._is_overwritten(arrival, tip) or any(not self._revert(c, tip) for c in copies)

    def _is_overwritten(self, arrival: Arrival, tip: str) -> bool:
        """Whether the tip has it together with later commits of staging to the same lines."""
        repo, own = self._repo, arrival.own
        return any(
            self._has(content.up_to(repo, own, later), tip) and not self._revert(arrival, later)
            for later in content.touching(repo, own, self._line.target, f"^{arrival.commit}")
        )

    def _promoted_at(self, arrival: Arrival) -> datetime | None:
        """An exception that was picked arrives a month before the commit itself."""
        shipping = self._line.shipping
        picks = self._index(shipping).picks_of(arrival.commit)
        dates = (merged_in_at(self._repo, commit, shipping) for commit in (arrival.commit, *picks))
        return min(filter(None, dates), default=None)
