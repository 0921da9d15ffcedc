"""What landed for a fix, and which release tag holds it."""

from collections.abc import Sequence

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import engine, queries
from bot.git.history import BranchIndex
from bot.git.landed import UnsureSelection, landed_commits, squashed
from bot.loop.observe.sources import Sources
from bot.model.case import Landing
from bot.model.pull import Pull
from bot.rules.lines import age, release_tags
from bot.rules.scene import Scene


def tip_of(scene: Scene, branch: str) -> str:
    if branch not in scene.branches:
        raise ServicingError(f"the branch {branch} does not exist")
    return scene.branches[branch]


def commits_of(sources: Sources, scene: Scene, fix: Pull) -> tuple[str, ...]:
    """The fix as it is on the default branch or, until it merges, as one commit."""
    mirror, merge = sources.mirror, fix.merge_commit
    if not merge:
        mirror.fetch([fix.head, tip_of(scene, fix.base)])
        return (squashed(mirror, fix.head, tip_of(scene, fix.base), fix.title),)

    def belongs(commit: str) -> bool:
        return fix.number in sources.github.merged_pulls_with(commit)

    def select() -> tuple[str, ...]:
        mirror.fetch([fix.head])
        return landed_commits(mirror, merge, fix.head, belongs, fix.commit_count)

    mirror.fetch([merge])
    return sources.tracked[fix.number].answers.get("landed", merge, tuple[str, ...], select)


def best_guess(sources: Sources, scene: Scene, fix: Pull) -> tuple[str, ...]:
    """Good enough to look for a fix or to describe it, though not to pick it."""
    try:
        return commits_of(sources, scene, fix)
    except UnsureSelection:
        return (fix.merge_commit or fix.head,)


def fixes_within(sources: Sources, scene: Scene, commits: Sequence[str]) -> tuple[int, ...]:
    """The fixes that these commits hold whole. One commit of a longer PR is not that fix."""
    numbers = dict.fromkeys(n for c in commits for n in sources.github.merged_pulls_with(c))
    fixes = filter(scene.is_fix, sources.pulls(numbers))
    return tuple(fix.number for fix in fixes if {*best_guess(sources, scene, fix)} <= {*commits})


def parts_of(sources: Sources, scene: Scene, pull: Pull) -> tuple[str, ...]:
    """The commits of a merged PR that can be reverted one by one."""
    if pull.commit_count == 1:
        return ()
    landed = best_guess(sources, scene, pull)
    first, *merged = sources.mirror.workshop.commit(landed[-1]).parents
    return (*sources.mirror.rev_list("--no-merges", *merged, f"^{first}"),) if merged else landed


def reverted_on_mainline(sources: Sources, scene: Scene, fix: Pull) -> str | None:
    tip = tip_of(scene, fix.base)

    def find() -> str | None:
        sources.mirror.fetch([tip])
        return engine.reverted_by(sources.mirror, best_guess(sources, scene, fix), tip)

    answers = sources.tracked[fix.number].answers
    return answers.get("reverted", tip, str | None, find) if fix.merge_commit else None


def mainline(scene: Scene) -> Line:
    """The default branch, for teams that tag releases on it."""
    name = scene.repo.default_branch
    return Line(version=name, branch=name, tags=scene.config.mainline_tags)


def on_mainline(sources: Sources, scene: Scene, fix: Pull) -> Landing:
    line = mainline(scene)

    def find() -> Landing:
        return landing(sources, scene, line, best_guess(sources, scene, fix), picked=False)

    return sources.tracked[fix.number].answers.get(
        "released", line_state(scene, line), Landing, find
    )


def landing(
    sources: Sources,
    scene: Scene,
    line: Line,
    commits: Sequence[str],
    picked: bool = True,
    parts: Sequence[str] = (),
) -> Landing:
    """The first tag that holds these commits unreverted, or else any revert on the line."""
    mirror, tags = sources.mirror, release_tags(line, scene.tags)
    tips = [scene.branches[branch] for branch in line.branches if branch in scene.branches]
    mirror.fetch([*commits, *tips, *tags.values()])
    reverts = (engine.reverted_by(mirror, [*parts, *commits], tip) for tip in tips)
    revert = next(filter(None, reverts), None)
    for commit, at in queries.dated(mirror, tags.values(), commits[-1]).items() if tags else ():
        if not (picked or mirror.is_ancestor(commits[-1], commit)):
            continue
        if revert and parts and engine.reverted_by(mirror, parts, commit):
            continue
        # A squashed promotion, or an exception picked into one, leaves no ancestry.
        evidence = engine.find_present(mirror, commits, commit)
        if evidence and evidence.conclusive:
            return Landing(
                min((name for name in tags if tags[name] == commit), key=age),
                at,
                undone=bool(revert),
            )
    if not (line.staging and line.branch in scene.branches):
        return Landing(reverted_by=revert)
    shipping = scene.branches[line.branch]
    promoted = engine.find_present(mirror, commits, shipping)
    if revert:
        undone = engine.reverted_by(mirror, [*parts, *commits], shipping)
        return Landing(reverted_by=revert, still_ships=bool(promoted) and not undone)
    if not promoted:
        return Landing(staged=True)
    # An exception that was picked arrives a month before the commit itself.
    copies = [commits[-1], *BranchIndex(mirror, shipping, commits).picks_of(commits[-1])]
    arrivals = (queries.merged_in_at(mirror, copy, shipping) for copy in copies)
    return Landing(promoted_at=min(filter(None, arrivals), default=None))


def line_state(scene: Scene, line: Line) -> object:
    """Everything that `landing` depends on, besides the commits."""
    return [scene.branches.get(b) for b in line.branches], sorted(
        release_tags(line, scene.tags).items()
    )
