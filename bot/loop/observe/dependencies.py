"""Finds the fixes that conflict on a line only while an earlier one is on its way there."""

from collections.abc import Iterable
from dataclasses import replace

from bot.git import content
from bot.git.merge import replay
from bot.git.mirror import Mirror
from bot.git.objects import shown
from bot.loop.observe.commits import best_guess
from bot.loop.observe.sources import Sources
from bot.model.backport import UNFINISHED
from bot.model.case import Case
from bot.rules.findings import findings_for
from bot.rules.nominations import is_confidential
from bot.rules.reading import Reading
from bot.rules.scene import Scene
from bot.rules.state import position_of

Underway = set[tuple[int, str]]  # each fix with a line


def underway(scene: Scene, cases: Iterable[tuple[Case, Reading]]) -> Underway:
    """Every pass gathers all unfinished backports, so the cases hold them."""
    return {
        (number, line.branch)
        for case, reading in cases
        for number, fix in case.fixes.items()
        for line in (scene.targets if fix.followed else ())
        if (found := position_of(findings_for(scene, case, reading, number, line)))
        and found.state in UNFINISHED
    }


def as_stored(sources: Sources) -> Underway:
    """The same, as the last pass left it."""
    own = (b for repo_id, b in sources.store.backports() if repo_id == sources.state.info.id)
    return {(backport.fix, backport.line) for backport in own if backport.row.state in UNFINISHED}


def note(sources: Sources, scene: Scene, case: Case, reading: Reading, coming: Underway) -> None:
    for number, fix in case.fixes.items():
        for branch, attempt in fix.attempts.items():
            is_requested = branch in reading.ledgers[number].requests and fix.pull.merged_at
            if not (is_requested and attempt.trial and attempt.trial.files):
                continue
            others = sources.pulls(
                sorted(n for n, line in coming if line == branch and n != number)
            )
            own = best_guess(sources, scene, fix.pull)
            after = tuple(
                other.number
                for other in others
                if other.merge_commit and other.merge_commit not in attempt.commits
                if sources.git(_builds_on)(
                    own, best_guess(sources, scene, other), attempt.trial.files
                )
            )
            prs = {
                *after,
                *(b.row.number for b in sources.store.backports_of(scene.repo.id, after)),
            }
            secret = any(is_confidential(scene, pull) for pull in sources.pulls(prs))
            fix.attempts[branch] = replace(attempt, after=after, after_secret=secret)


def _builds_on(
    mirror: Mirror, fix: tuple[str, ...], earlier: tuple[str, ...], files: tuple[str, ...]
) -> bool:
    """Whether the fix needs the earlier change, in a file in which it conflicts on the line."""
    ours, theirs = (content.edit_of(mirror, each[0], each[-1]) for each in (fix, earlier))
    names = {name.rpartition("/")[2] for name in files}
    shared = set(content.paths_of(mirror, ours)).intersection(content.paths_of(mirror, theirs))
    shared = {path for path in shared if shown(path).rpartition("/")[2] in names}
    if not (shared and mirror.is_ancestor(earlier[-1], fix[0])):
        return False
    without = replay(mirror, theirs.after, theirs.before, ours.after)
    return not shared.isdisjoint(without.paths)
