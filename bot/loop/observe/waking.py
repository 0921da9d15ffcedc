"""Finds the PRs that a line's new commits speak of, so that a finished backport can sleep."""

from bot.git.repository import Repository
from bot.loop.observe.commits import pulls_with
from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.rules.scene import Scene

MAX_DEPTH = 4  # a revert of a revert of a pick of the fix


def named_by_new_commits(sources: Sources, scene: Scene) -> set[int]:
    """Marks each of them for planning, and then moves on past those commits."""
    mirror, state = sources.mirror, sources.state
    tips = {branch: tip for branch, tip in scene.branches.items() if branch in state.branches}
    moved = {branch: tip for branch, tip in tips.items() if state.tips.get(branch) != tip}
    mainline = scene.branches.get(scene.repo.default_branch)
    if not (moved and mainline):
        return set()
    numbers: set[int] = set()
    # A line that is still where the mainline is has no commits of its own.
    for branch, tip in ((b, tip) for b, tip in moved.items() if tip != mainline):
        mirror.fetch([mainline, *moved.values()])
        read = state.tips.get(branch)
        known = read and mirror.has(read)
        bound = f"^{read}" if known else f"--max-age={(scene.since - HISTORY).timestamp():.0f}"
        for commit in mirror.rev_list(bound, tip, f"^{mainline}"):
            numbers |= _named_by(sources, mirror, commit)
    found = {pull.number for pull in sources.pulls(sorted(numbers))}
    for number in found:
        sources.tracked[number].named, sources.tracked[number].attention = True, "always"
    state.tips = tips
    return found


def _named_by(sources: Sources, repo: Repository, commit: str, depth: int = 0) -> set[int]:
    """GitHub is asked only about a commit whose own message gives no number."""
    clues = repo.clues(commit)
    numbers = {*clues.references, *clues.reverts_prs}
    for name in (*clues.picked_from, *clues.reverts_commits) if depth < MAX_DEPTH else ():
        other = repo.workshop.look_up(f"{name}^{{commit}}")
        further = _named_by(sources, repo, other[0], depth + 1) if other else set()
        numbers |= further or set(pulls_with(sources, name))
    return numbers
