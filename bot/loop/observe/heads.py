"""Chooses the branch that an attempt's result goes to."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from bot.config.schema import Line
from bot.git import engine, queries
from bot.git.mirror import Mirror
from bot.loop.observe.sources import Sources
from bot.model.case import Attempt, Carrier, Case, Fix
from bot.rules.lines import head_for, is_above_a_branch
from bot.rules.scene import Scene

WORKFLOW_GRACE = timedelta(minutes=10)


def aimed(
    sources: Sources,
    scene: Scene,
    case: Case,
    fix: Fix,
    line: Line,
    attempt: Attempt,
    open_carrier: Carrier | None,
) -> Attempt:
    mirror, tip = sources.mirror, scene.branches[line.target]
    result = attempt.trial.commit if attempt.trial and fix.pull.merge_commit else None
    if open_carrier and open_carrier.inspection:
        mirror.fetch([open_carrier.pull.head])
        same = result and mirror.tree_of(result) == mirror.tree_of(open_carrier.pull.head)
        return replace(attempt, up_to_date=bool(same) and open_carrier.inspection.base == tip)
    used = {(carrier.pull.head_branch, carrier.pull.head) for carrier in case.carriers.values()}
    merged = {c.pull.head_branch for c in case.carriers.values() if c.pull.merged_at}
    stem = head_for(line, scene.branches, fix.pull.number)
    for name in (stem if n == 1 else f"{stem}-{n}" for n in count(1)):
        at = scene.branches.get(name)
        if is_above_a_branch(name, scene.branches):
            continue
        if at is None and name in merged:
            continue  # so that the merged PR's branch can be restored
        if at is None:
            return replace(attempt, free_branch=name)
        if (name, at) in used or not fix.pull.merge_commit:
            continue
        mirror.fetch([at])
        ours = engine.only_committed_by(mirror, at, tip, sources.committer)
        leftover = ours and not mirror.is_ancestor(at, tip)
        if leftover and set(sources.github.open_pulls_from(name).values()) - {line.target}:
            continue  # somebody has moved its PR to another base
        if result and leftover:
            return replace(attempt, free_branch=name, leftover=at)
        if result and _is_a_workflows_fresh_push(mirror, at, scene.now):
            return replace(attempt, free_branch=name, yields=True)
        if not (result or leftover):  # somebody is following the steps for a conflict
            return replace(attempt, free_branch=name)
    raise AssertionError("count() does not end")


def _is_a_workflows_fresh_push(mirror: Mirror, commit: str, now: datetime) -> bool:
    """Such as arcade's, which uses the same branch name and opens its PR a moment later."""
    by_actions = mirror.workshop.commit(commit).committer.startswith(b"github-actions")
    return by_actions and abs(now - queries.committed_at(mirror, commit)) < WORKFLOW_GRACE
