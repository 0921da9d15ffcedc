"""Finds the PRs that a line's new commits speak of, so that a finished backport can sleep."""

from datetime import datetime
from itertools import chain

from bot.git import content
from bot.git.repository import Repository
from bot.github.client import Client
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
    for branch, tip in moved.items():
        read = state.tips.get(branch)
        if read or tip != mainline:  # a line that was just cut has no commits of its own
            # A promotion may name nothing, so staging tells what the shipping branch holds.
            lines = (line for line in scene.lines if line.branch == branch != line.target)
            staging = [tips[line.target] for line in lines if line.target in tips]
            mirror.fetch([mainline, *moved.values(), *staging])
            horizon = scene.since - HISTORY
            for commit in _worth_reading(mirror, read, tip, mainline, horizon, staging):
                numbers |= _named_by(sources, commit) or _by_title(sources, commit, tip, mainline)
    found = {pull.number for pull in sources.pulls(sorted(numbers))}
    for number in found:
        sources.tracked[number].named, sources.tracked[number].attention = True, "always"
    state.tips = tips
    return found


def _worth_reading(
    repo: Repository,
    read: str | None,
    tip: str,
    mainline: str,
    horizon: datetime,
    staging: list[str],
) -> list[str]:
    if not (read and repo.has(read)):
        return repo.rev_list(f"--max-age={horizon.timestamp():.0f}", tip, f"^{mainline}")
    own = repo.rev_list(tip, f"^{read}", f"^{mainline}")
    # The mainline and a line may be merged into each other. Its ordinary work is no backport.
    shared = set(repo.rev_list(tip, f"^{read}")) - set(own)
    undoing = [c for c in shared if repo.clues(c).is_revert or repo.clues(c).picked_from]
    # A commit can undo a fix without naming it, so the last ones to the same files count too.
    paths = content.paths_of(repo, content.Edit(repo.tree_of(read), repo.tree_of(tip)))
    paths += [change.path for c in own[: content.MAX_STEPS] for change in repo.changes_of(c)]
    before = (content.last_to(repo, paths, each, f"^{mainline}") for each in (read, *staging))
    return list(dict.fromkeys(chain(own, undoing, *before)))


def _named_by(sources: Sources, commit: str, depth: int = 0) -> set[int]:
    """GitHub is asked only about a commit whose own message gives no number."""
    repo = sources.mirror
    clues = repo.clues(commit)
    numbers = {*clues.references, *clues.reverts_prs}
    if clues.is_revert and not clues.pr:  # its own PR may have been rebased
        numbers.update(sources.cache.of(Client.merged_pulls_with, sources.github)(commit))
    for name in (*clues.picked_from, *clues.reverts_commits) if depth < MAX_DEPTH else ():
        other = repo.workshop.look_up(f"{name}^{{commit}}")
        further = _named_by(sources, other[0], depth + 1) if other else set()
        numbers |= further or set(pulls_with(sources, name))
    return numbers


def _by_title(sources: Sources, commit: str, tip: str, mainline: str) -> set[int]:
    """A plain cherry-pick keeps nothing of its original but the message."""
    repo, subject = sources.mirror, sources.mirror.clues(commit).subject
    if not subject.isprintable() or len(repo.workshop.commit(commit).parents) != 1:
        return set()
    search = ("--max-count=3", "--no-merges", "--fixed-strings", f"--grep={subject}")
    found = (
        c for c in repo.rev_list(*search, mainline, f"^{tip}") if repo.clues(c).subject == subject
    )
    return {number for original in found for number in pulls_with(sources, original)}
