"""Runs the audit, so that the read model has the fixes that nobody has asked for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.audit.gaps import find_gaps
from bot.git import content, engine
from bot.git.merge import replay
from bot.git.mirror import Mirror
from bot.git.process import GitError
from bot.loop.observe.commits import best_guess
from bot.loop.observe.merged import landed_by
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.backport import UNFINISHED, Gap, Row
from bot.rules import promotion, recognise
from bot.rules.lines import takes_every_fix
from bot.rules.nominations import is_confidential
from bot.rules.scene import Scene


def audited(sources: Sources, scene: Scene) -> list[Gap]:
    """What git alone says."""
    mainline = scene.branches.get(scene.repo.default_branch)
    if not (scene.config.audit_days and mainline):
        return []
    lines = [
        (line, scene.branches[line.target]) for line in scene.lines if line.target in scene.branches
    ]
    sources.mirror.fetch([mainline, *(tip for _, tip in lines)])
    wanted = {line.branch for line, _ in lines if takes_every_fix(line, scene.now)}
    return [g for g in sources.git(find_gaps)(mainline, lines, _since(scene)) if g.line in wanted]


def follow_ups(sources: Sources, scene: Scene, found: Sequence[Gap]) -> tuple[Gap, ...]:
    """Those that correct a backport. One that has landed stays, as it may miss that release."""
    if not sources.state.basis:  # no pass has ended, so a rebuild has to find those again
        found = [*_at_code_complete(sources, scene), *found]
    numbered = _with_fixes(sources, scene, [gap for gap in found if gap.corrects])
    gaps = {(gap.commit, gap.line): gap for gap in numbered}
    for gap in sources.state.follow_ups if scene.config.audit_days else ():
        if any(row.state in (*UNFINISHED, "merged") for row in _rows(sources, scene, gap)):
            gaps.setdefault((gap.commit, gap.line), gap)
    return tuple(marked(sources, scene, gaps[key]) for key in sorted(gaps))


def open_gaps(sources: Sources, scene: Scene, found: Sequence[Gap]) -> tuple[Gap, ...]:
    """Leaving out those that somebody has dealt with, by a request, a PR or a refusal."""
    mainline = scene.branches.get(scene.repo.default_branch)
    if not (scene.config.audit_days and mainline):
        return ()
    found = [
        *_with_fixes(sources, scene, found),
        *_only_on_lines(sources, scene, mainline, _since(scene)),
    ]
    fixes = {pull.number: pull for pull in sources.pulls({gap.fix for gap in found if gap.fix})}

    def is_dealt_with(gap: Gap) -> bool:
        if gap.fix not in fixes:
            return False
        declined = gap.line in markers.ledger_of(fixes[gap.fix], scene.me).requests
        unsettled = ("dropped", "suggested") if gap.is_follow_up else ("dropped",)
        return declined or any(row.state not in unsettled for row in _rows(sources, scene, gap))

    return tuple(marked(sources, scene, gap) for gap in found if not is_dealt_with(gap))


def _at_code_complete(sources: Sources, scene: Scene) -> list[Gap]:
    """Those of each closed release that staging has filled since.

    The release is its promotion or, without one, the shipping branch.
    """
    branches, mainline = scene.branches, scene.branches.get(scene.repo.default_branch)
    cuts = [
        (line, branches.get(promotion.branch_for(line, release, branches), branches[line.branch]))
        for line, release in promotion.due(scene, [])
        if takes_every_fix(line, scene.now) and not release.is_hotfix
    ]
    if not (cuts and mainline and scene.config.audit_days):
        return []
    sources.mirror.fetch([mainline, *(tip for _, tip in cuts)])
    return [
        gap
        for line, tip in cuts
        for gap in sources.git(find_gaps)(mainline, [(line, tip)], _since(scene))
        if gap.corrects and sources.git(engine.find_present)([gap.commit], branches[line.target])
    ]


def _since(scene: Scene) -> datetime:
    start = scene.now - timedelta(days=scene.config.audit_days)
    return start.replace(hour=0, minute=0, second=0, microsecond=0)


def _with_fixes(sources: Sources, scene: Scene, gaps: Sequence[Gap]) -> list[Gap]:
    """What a PR only ported to the default branch is asked for, and declined, as its own fix."""
    gaps = [_with_numbers(sources, scene, gap) if gap.corrects else gap for gap in gaps]
    listed = sources.pulls({gap.fix for gap in gaps if gap.fix})
    ported = {pull.number: fix for pull in listed for fix in sources.tracked[pull.number].sources}
    return [replace(gap, fix=ported.get(gap.fix or 0, gap.fix)) for gap in gaps]


def _with_numbers(sources: Sources, scene: Scene, gap: Gap) -> Gap:
    """A rebase merge leaves no number in the subject, and nor may a script."""

    def number_of(commit: str) -> int | None:
        return min((pull.number for pull in landed_by(sources, scene, commit)), default=None)

    fix = gap.fix or number_of(gap.commit)
    if gap.corrects and not gap.corrected_pr:
        with suppress(GitError):  # an abbreviation may be ambiguous
            first = number_of(sources.mirror.resolve(gap.corrects))
            gap = replace(gap, corrects=f"#{first}") if first else gap
    return replace(gap, fix=fix)


def _rows(sources: Sources, scene: Scene, gap: Gap) -> list[Row]:
    backports = sources.store.backports_of(scene.repo.id, filter(None, [gap.fix]))
    return [b.row for b in backports if b.line == gap.line and (b.listed or b.row.holds)]


def marked(sources: Sources, scene: Scene, gap: Gap) -> Gap:
    """A security fix that lacks its correction is not fixed either. Any of its PRs can say so."""
    named = [pull.number for pull in sources.pulls({n for n in (gap.fix, gap.corrected_pr) if n})]
    fixes = {fix for number in named for fix in (number, *sources.tracked[number].sources)}
    sources.recall(fixes | sources.store.linked(scene.repo.id, fixes))
    own = (each.pull for n, each in sources.tracked.items() if fixes & {n, *each.sources})
    return replace(gap, confidential=any(is_confidential(scene, pull) for pull in own))


def _only_on_lines(sources: Sources, scene: Scene, mainline: str, since: datetime) -> Iterator[Gap]:
    """The fixes that began on a line, and that the next major version would lose."""
    rows = (backport.row for backport in sources.store.begun_on_lines(scene.repo.id))
    recent = {r.pr: r for r in rows if r.pr and r.holds and r.merged_at and r.merged_at >= since}
    for pull in sources.pulls(sorted(recent)):
        may_be_a_copy = sources.tracked[pull.number].maybe
        if may_be_a_copy or recognise.is_revert(pull) or pull.base == scene.mainline.branch:
            continue
        commits = best_guess(sources, scene, pull)
        if sources.git(_would_change)(commits, mainline):
            where = scene.mainline.version, scene.mainline.branch
            yield Gap(
                commits[-1], pull.number, pull.title, *where, "older-line", recent[pull.number].line
            )


def _would_change(mirror: Mirror, commits: tuple[str, ...], tip: str) -> bool:
    """Whether the change applies there cleanly, and is not there yet."""
    merge = replay(mirror, *content.edit_of(mirror, commits[0], commits[-1]), mirror.tree_of(tip))
    return merge.clean and merge.tree != mirror.tree_of(tip)
