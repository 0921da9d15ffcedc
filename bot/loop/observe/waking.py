"""Finds the PRs that new commits speak of, so that a finished backport can sleep."""

from datetime import UTC, datetime
from itertools import chain

from bot.git import content, queries
from bot.git.repository import Repository
from bot.github.client import Client
from bot.loop.observe.commits import pulls_with
from bot.loop.observe.merged import numbers_in
from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.model.backport import BranchPoint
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
    numbers: dict[str, set[int]] = {branch: set() for branch in moved}
    for branch, tip in moved.items():
        read = state.tips.get(branch)
        if read or tip != mainline:  # a line that was just cut has no commits of its own
            # A promotion or a merge back may name nothing, so the other branch tells what it holds.
            names = (b for line in scene.lines if branch in line.branches for b in line.branches)
            others = [tips[name] for name in names if name != branch and name in tips]
            mirror.fetch([mainline, *moved.values(), *others])
            horizon = scene.since - HISTORY
            commits = _worth_reading(mirror, read, tip, mainline, horizon, others)
            # What a revert undoes may have been rebased, and so not even name its own PR.
            undoes = bool(read) and any(mirror.clues(commit).is_revert for commit in commits)
            for commit in commits:
                named = spoken_of(sources, scene, commit, tip)
                numbers[branch] |= named or (_owners(sources, commit) if undoes else set())
        if branch not in state.branch_points and any(x.branch == branch for x in scene.lines):
            state.branch_points[branch] = _branch_point(sources, scene, tip, mainline)
    found = sources.pulls(sorted(set().union(*numbers.values())))
    for pull in found:
        tracked, line = sources.tracked[pull.number], scene.line_of(pull)
        elsewhere = (numbers[b] for b in numbers if not (line and b in line.branches))
        tracked.named |= any(pull.number in named for named in elsewhere)
        tracked.attention = "always"
    state.tips = tips
    return {pull.number for pull in found}


def reverted_on_mainline(sources: Sources, scene: Scene) -> set[int]:
    """The tracked PRs that new reverts there name. Each is marked for planning."""
    mirror, read = sources.mirror, sources.state.mainline_tip
    tip = scene.branches.get(scene.repo.default_branch)
    if not tip or tip == read:
        return set()
    mirror.fetch([tip])
    horizon = f"--max-age={(scene.since - HISTORY).timestamp():.0f}"
    new = f"^{read}" if read and mirror.has(read) else horizon
    worded = mirror.rev_list("--regexp-ignore-case", "--grep=revert", new, tip)
    named = {n for c in worded if mirror.clues(c).is_revert for n in _named_by(sources, c)}
    sources.recall(named)
    found = named & sources.tracked.keys()
    for number in found:
        sources.tracked[number].named_by_revert = True
        sources.tracked[number].attention = "always"
    sources.state.mainline_tip = tip
    return found


def outdated(sources: Sources, scene: Scene) -> set[int]:
    """Sleeping fixes whose rows would mislead the release check or a public page."""
    store, repo_id, label = sources.store, scene.repo.id, scene.config.labels.security
    own = [backport for other, backport in store.backports() if other == repo_id]
    known = {n for b in own if b.row.security for n in (b.fix, b.row.number)}
    labelled = (p for p in store.pulls_mentioning(repo_id, f'"{label}"') if p.has_label(label))
    # Release 0.1.0 kept neither who declined a fix nor the lines that were cut with it.
    upgraded = {b.fix for b in own if b.row.holds and not b.row.commit}
    return upgraded | ({pull.number for pull in labelled} - known)


def spoken_of(sources: Sources, scene: Scene, commit: str, tip: str) -> set[int]:
    """The PRs that a commit of a line may carry or revert. A fix may begin on another line."""
    mainline = [scene.tip(scene.repo.default_branch)]
    lines = [scene.branches[x.target] for x in scene.lines if x.target in scene.branches]
    return (
        _named_by(sources, commit)
        or _by_title(sources, commit, tip, mainline)
        or _by_title(sources, commit, tip, lines)
    )


def _branch_point(sources: Sources, scene: Scene, tip: str, mainline: str) -> BranchPoint:
    """By first parents, because a line may have been merged back into the mainline."""
    if tip == mainline:
        return BranchPoint(tip, scene.now)
    repo = sources.mirror
    later = repo.rev_list("--first-parent", mainline, f"^{tip}")
    parents = repo.workshop.commit(later[-1]).parents if later else (mainline,)
    if not parents:  # the two share no history
        return BranchPoint("", datetime.min.replace(tzinfo=UTC))
    return BranchPoint(parents[0], queries.committed_at(repo, parents[0]))


def _worth_reading(
    repo: Repository,
    read: str | None,
    tip: str,
    mainline: str,
    horizon: datetime,
    others: list[str],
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
    before = (content.last_to(repo, paths, each, f"^{mainline}") for each in (read, *others))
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
        numbers |= further or _owners(sources, other[0] if other else name)
    return numbers


def _by_title(sources: Sources, commit: str, tip: str, origins: list[str]) -> set[int]:
    """A plain cherry-pick keeps nothing of its original but the message."""
    repo, subject = sources.mirror, sources.mirror.clues(commit).subject
    if not subject.isprintable() or len(repo.workshop.commit(commit).parents) != 1:
        return set()
    repo.fetch(origins)
    search = ("--max-count=3", "--no-merges", "--fixed-strings", f"--grep={subject}")
    worded = repo.rev_list(*search, *origins, f"^{tip}")
    found = (other for other in worded if other != commit and repo.clues(other).subject == subject)
    return {number for original in found for number in _owners(sources, original)}


def _owners(sources: Sources, commit: str) -> set[int]:
    """Where a script pushed it, only its message can name its PR."""
    is_known = sources.mirror.workshop.look_up(f"{commit}^{{commit}}")
    return set(
        pulls_with(sources, commit) or (numbers_in(sources.mirror, commit) if is_known else ())
    )
