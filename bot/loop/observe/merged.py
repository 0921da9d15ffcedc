"""Sees where a PR has really landed, when GitHub shows another base or calls it closed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.git import queries
from bot.git.mirror import Mirror
from bot.git.pushed import pushed_commits
from bot.loop.observe.commits import best_guess, pulls_with
from bot.loop.observe.outsiders import with_accepted_title
from bot.loop.observe.sources import Sources
from bot.model import grammar
from bot.model.pull import PUSH_DELAY, Pull
from bot.rules.scene import Scene

MAX_NUMBERS = 10  # from the end of a message, where scripts write


def as_landed(sources: Sources, scene: Scene, pull: Pull) -> Pull:
    """Corrects the PR that is remembered, so that no rule need know of these cases."""
    tracked = sources.tracked[pull.number]
    if pull.state == "closed" and not tracked.muted:
        tracked.pull = _pushed(sources, scene, pull)
    elif pull.merge_commit and not scene.target_of(pull):
        tracked.pull = _unstacked(sources, scene, pull, pull.merge_commit)
    tracked.pull = with_accepted_title(sources, scene, tracked.pull)
    return tracked.pull


def landed_by(sources: Sources, scene: Scene, name: str) -> list[Pull]:
    """The PRs that brought a commit. Where a script pushed it, only its message knows."""
    if merged := sources.pulls(pulls_with(sources, name)):
        return merged
    commit = known_commit(sources, scene, name)
    named = sources.pulls(sources.git(numbers_in)(commit)) if commit else []
    # It may also be the head from which the script made that commit.
    sources.recall(pull.number for pull in sources.store.pulls_mentioning(scene.repo.id, name))
    known = (each.pull for each in sources.tracked.values())
    named += [pull for pull in known if pull.head.startswith(name) or commit in pull.pushed]
    pulls = {p.number: as_landed(sources, scene, p) for p in named if p.state != "open"}.values()
    return [p for p in pulls if p.pushed and (commit in p.pushed or p.head.startswith(name))]


def fixes_within(sources: Sources, scene: Scene, commits: Sequence[str]) -> tuple[int, ...]:
    """The fixes that these commits hold whole. One commit of a longer PR is not that fix."""
    pulls = {p.number: p for commit in commits for p in landed_by(sources, scene, commit)}
    fixes = filter(scene.is_on_mainline, pulls.values())
    return tuple(fix.number for fix in fixes if {*best_guess(sources, scene, fix)} <= {*commits})


def known_commit(sources: Sources, scene: Scene, name: str) -> str | None:
    sources.mirror.fetch(filter(None, [scene.branches.get(scene.repo.default_branch)]))
    found = sources.mirror.workshop.look_up(f"{name}^{{commit}}")
    return found[0] if found else None


def may_yet_land(scene: Scene, pull: Pull) -> bool:
    return pull.state == "closed" and scene.now < (pull.closed_at or scene.now) + PUSH_DELAY


def numbers_in(mirror: Mirror, commit: str) -> list[int]:
    named = grammar.mentions(mirror.workshop.commit(commit).text, list(grammar.Form))
    return [mention.number for mention in named[-MAX_NUMBERS:]]


def _unstacked(sources: Sources, scene: Scene, pull: Pull, commit: str) -> Pull:
    """A merged stack's PRs may go on naming the branch below as their base, not the trunk."""
    trunks = [scene.repo.default_branch, *(line.target for line in scene.lines)]
    for trunk in filter(scene.branches.__contains__, trunks):
        if sources.git(_landed_on)(commit, scene.branches[trunk]):
            return replace(pull, base=trunk)
    return pull


def _landed_on(mirror: Mirror, commit: str, tip: str) -> bool:
    """Directly, and not inside a branch that was merged there."""
    mirror.fetch([tip])
    if not (mirror.has(commit) and mirror.is_ancestor(commit, tip)):
        return False
    return commit in mirror.rev_list("--first-parent", tip, f"^{commit}~1")


def _pushed(sources: Sources, scene: Scene, pull: Pull) -> Pull:
    """Tools for stacks give a PR a base of its own, and land it on the default branch."""
    base = pull.base if scene.target_of(pull) else scene.repo.default_branch
    closer = next((event.actor for event in pull.events("closed")[-1:]), None)
    if not pull.closed_at or base not in scene.branches or scene.is_me(closer):
        return pull
    mirror, tip = sources.mirror, scene.branches[base]
    mirror.fetch([pull.head, tip])
    find = sources.git(pushed_commits)
    commits, is_named = find(pull.number, pull.head, tip, pull.created_at, pull.closed_at)
    # A pick says by itself which fix has landed, and is no copy of this PR in particular.
    is_pick = scene.is_me(pull.author) or any(mirror.clues(c).picked_from for c in commits)
    if not commits or (is_pick and not is_named):
        return pull
    others = sources.pulls(set(pulls_with(sources, commits[-1])) - {pull.number})
    if any(other.base == base for other in others):  # a promotion only takes the commit further
        return pull
    at = queries.committed_at(mirror, commits[-1])
    if scene.line_of(pull):  # a promotion is cut by the dates of pushes
        at = sources.cache.of(_pushed_at, sources, keep=bool)(base, commits[-1], at) or at
    landed = replace(pull, state="merged", base=base, merged_at=at, merged_by=closer)
    return replace(landed, merge_commit=commits[-1], pushed=commits)


def _pushed_at(sources: Sources, branch: str, commit: str, since: datetime) -> datetime | None:
    mirror, pushes = sources.mirror, sources.github.pushes(sources.github.name, branch, since)
    known = (push for push in pushes if push.after.strip("0") and mirror.has(push.after))
    return min((push.at for push in known if mirror.is_ancestor(commit, push.after)), default=None)
