"""Follows each arrival of a fix on a line to its promotion, its first tag and its revert."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from bot.git import content, engine
from bot.git.arrivals import Arrival, Arrivals, Landed, parts_of
from bot.git.history import BranchIndex
from bot.git.queries import committed_at, descendants, merged_in_at
from bot.git.repository import Repository
from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag


@dataclass(frozen=True)
class LineRefs:
    target: str  # the tips; they are the same on a line without staging
    shipping: str
    tags: tuple[Tag, ...]  # by version
    takes_picks: bool = True  # not the default branch, whose tags may be matched by a line's too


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
        self._stance = cache(partial(content.stance, repo))
        self._finder = Arrivals(repo, fix)
        self._arrivals = list(map(self._finder.of_carrier, carriers))
        known = {part for carrier in carriers for part in parts_of(repo, carrier.commits)}
        self._arrivals += self._finder.on(self._index(line.target), known)
        known.update(commit for arrival in self._arrivals for commit in arrival.commits)
        # What reaches the shipping branch after staging has it is a promotion's copy.
        staged = [arrival.at for arrival in self._arrivals if self._on_target(arrival)]
        self._copies: list[Arrival] = []
        for arrival in self._finder.on(self._index(line.shipping), known):
            is_copy = any(at <= arrival.at for at in staged)
            (self._copies if is_copy else self._arrivals).append(arrival)
        self._arrivals.sort(key=lambda arrival: arrival.at)

    def landings(self) -> tuple[Landing, ...]:
        found: list[Landing] = []
        for arrival in self._arrivals:  # following one can add another
            found.append(self._follow(arrival))
        target = self._index(self._line.target)
        gone = all(landing.revert and target.contains(landing.revert.commit) for landing in found)
        if gone and (unnamed := self._unnamed_arrival()):
            self._arrivals.append(unnamed)
            found = list(map(self._follow, self._arrivals))
        return tuple(sorted(found, key=lambda landing: landing.at))

    def _unnamed_arrival(self) -> Arrival | None:
        """The fix is in the files, although no commit that stands says so."""
        repo, tip, original = self._repo, self._line.target, self._finder.original
        evidence = Evidence("empty-pick") if self._stance(original, tip) == "present" else None
        if not evidence and not self._arrivals:
            evidence = engine.find_present(repo, self._fix.commits, tip)
        if not (evidence and evidence.conclusive):
            return None
        commit = evidence.commit or content.turning_point(repo, original, tip)
        commit = commit or repo.merge_base(self._fix.commits[0], tip) or tip
        if any(commit in arrival.commits for arrival in self._arrivals):
            return None
        return self._finder.at(commit, evidence)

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
        # These say which release it is in, until a tag does.
        awaits_tag = on_target and not tag and line.target != line.shipping
        promoted = awaits_tag and self._holds(arrival, line.shipping, until)
        return Landing(
            arrival.commit,
            arrival.at,
            arrival.pr,
            arrival.evidence,
            inherited=not arrival.pr and repo.is_ancestor(arrival.commit, self._fix.commits[-1]),
            on_target=on_target,
            tag=tag,
            revert=Revert(revert, committed_at(repo, revert)) if revert else None,
            still_ships=promoted and bool(revert),
            staged=awaits_tag and not promoted,
            promoted_at=self._promoted_at(arrival) if promoted and not revert else None,
        )

    def _on_target(self, arrival: Arrival) -> bool:
        """Also where neither branch has its commit any more, as after a forced push."""
        target, shipping = map(self._index, (self._line.target, self._line.shipping))
        return target.contains(arrival.commit) or not shipping.contains(arrival.commit)

    def _reverts(self, arrival: Arrival, tip: str) -> list[str]:
        """Newest first. One that leaves the fix whole was aimed at another in the same PR."""
        index, prs = self._index(tip), filter(None, [self._fix.pr, arrival.pr])
        edits = {arrival.edit, self._finder.original}
        return [
            revert
            for revert in index.reverts_of(arrival.commits, tuple(prs))
            if all(self._stance(edit, revert) != "present" for edit in edits)
        ]

    def _revert(self, arrival: Arrival, tip: str) -> str | None:
        """The commit that undid the arrival, by its message or else by the files."""
        for revert in self._reverts(arrival, tip)[:1]:
            if not self._index(tip).revert_of(revert):
                return revert
        if self._stance(arrival.edit, tip) == "absent":
            return content.turning_point(self._repo, arrival.edit, tip) or tip
        return None

    def _revert_on_shipping(self, arrival: Arrival) -> str | None:
        """Only one that was made there. Any other is staging's, which has moved on since."""
        target, shipping = self._line.target, self._line.shipping
        if self._index(shipping).contains(arrival.commit):
            revert = None if self._reverts(arrival, target) else self._revert(arrival, shipping)
            return None if revert and self._index(target).contains(revert) else revert
        if any(self._reverts(other, target) for other in self._arrivals):
            return None
        reverts = [self._revert(copy, shipping) for copy in self._copies]
        return reverts[0] if reverts and all(reverts) else None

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
                revert = self._revert(arrival, tag.commit)
                return first, revert and next(iter(own_reverts), revert)
        return first, None

    def _tags_since(self, arrival: Arrival) -> list[Tag]:
        """Its descendants, and younger tags, which a squashed or picked promotion can reach."""
        repo, tags = self._repo, self._line.tags
        if not tags:
            return []
        newer = descendants(repo, arrival.commit, {tag.commit for tag in tags})
        if self._line.takes_picks:
            newer |= {tag.commit for tag in tags if committed_at(repo, tag.commit) >= arrival.at}
        return sorted((tag for tag in tags if tag.commit in newer), key=lambda tag: tag.at)

    def _add_restoration(self, revert: str) -> None:
        """Once a revert has shipped, reverting it lands the fix anew, for a later release."""
        commit = self._index(self._line.target).revert_of(revert)
        if commit and not any(commit in arrival.commits for arrival in self._arrivals):
            self._arrivals.append(self._finder.at(commit, Evidence("empty-pick", commit)))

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
        stance = self._stance(arrival.edit, tip)
        if has_commit or stance != "unclear":
            return stance == "present"
        copies = (copy for copy in self._copies if index.contains(copy.commit))
        return self._is_overwritten(arrival, tip) or any(not self._revert(c, tip) for c in copies)

    def _is_overwritten(self, arrival: Arrival, tip: str) -> bool:
        """Whether the tip has it together with later commits of staging to the same lines."""
        repo, own = self._repo, arrival.own
        return any(
            self._stance(content.up_to(repo, own, later), tip) == "present"
            and not self._revert(arrival, later)
            for later in content.touching(repo, own, self._line.target, f"^{arrival.commit}")
        )

    def _promoted_at(self, arrival: Arrival) -> datetime | None:
        """An exception that was picked arrives a month before the commit itself."""
        shipping = self._line.shipping
        picks = self._index(shipping).picks_of(arrival.commit)
        dates = (merged_in_at(self._repo, commit, shipping) for commit in (arrival.commit, *picks))
        return min(filter(None, dates), default=None)
