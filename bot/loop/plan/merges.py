"""Merges what is ready, or takes the one step that leads there, and tidies up afterwards."""

from collections.abc import Container, Sequence
from datetime import timedelta

from bot.loop.plan.result import Plan, Voice
from bot.model.actions import DeleteBranch, Dequeue, Enqueue, Merge, Task, TaskKey, UpdateBranch
from bot.model.blockers import CI, Kind, Obstacle
from bot.model.case import Carrier
from bot.rules import protection
from bot.rules.merging import Intent
from bot.rules.scene import Scene

LONGEST_TURN = timedelta(hours=4)  # that other PRs wait for the checks of one
_CHANGES_THE_PR = ("backport", "give way", "retarget", "label")


def plan_merge(
    plan: Plan, voice: Voice, carrier: Carrier, intent: Intent, obstacles: Sequence[Obstacle]
) -> None:
    """`plan` holds the rest of the case's tasks."""
    scene, pull, kinds = voice.scene, carrier.pull, {obstacle.kind for obstacle in obstacles}
    if pull.queued:
        by_bot = scene.is_me(pull.queued_by) and not scene.personal_account
        if (intent.method and obstacles) or (by_bot and (obstacles or not intent.acts)):
            plan.do("dequeue", pull.number, Dequeue(pull.number, pull.node))
        return
    about_to_change = any(
        task.purpose in _CHANGES_THE_PR
        and (task.number == pull.number or task.branch == carrier.line.target)
        for task in plan.tasks
        if task.key not in voice.refused
    )
    if not (intent.method and intent.acts) or about_to_change:
        return
    judged = (pull.number, pull.head, intent.basis)
    # The bot may be allowed to bypass the rules, so GitHub must have said that they are met.
    allowed = pull.merge_state == "mergeable" and protection.shows_open_gate(scene, pull)
    if kinds == {Kind.BEHIND} and carrier.untouched:
        plan.do("update", pull.number, UpdateBranch(*judged), branch=pull.base)
    elif allowed and not kinds and protection.has_queue(scene, pull):
        plan.do("enqueue", pull.number, Enqueue(*judged, pull.node))
    elif allowed and not kinds:
        plan.do("merge", pull.number, Merge(*judged, intent.method), branch=pull.base)
    elif _is_next(scene, carrier, obstacles):
        plan.awaited.add(pull.base)


def _is_next(scene: Scene, carrier: Carrier, obstacles: Sequence[Obstacle]) -> bool:
    """It is up to date and waits only for CI, which has not taken too long yet."""
    only_ci = all(o.group == CI and o.kind is not Kind.BEHIND for o in obstacles)
    seen = carrier.sighting
    return only_ci and seen is not None and scene.now - seen.at < LONGEST_TURN


def plan_tidying(plan: Plan, carrier: Carrier) -> None:
    if carrier.branch_is_spare:
        pull = carrier.pull
        plan.do("delete branch", pull.number, DeleteBranch(pull.number, pull.head_branch))


def in_turn(plan: Plan, refused: Container[TaskKey]) -> list[Task]:
    """The plan's tasks, with one merge or update for each branch.

    A merge moves the base, so the other PRs must be judged again, and updating them before it
    would waste a run of CI. Talk about a PR that is merging waits too, since it is soon untrue.
    """
    steps = [t for t in plan.tasks if t.purpose in ("merge", "update") and t.key not in refused]
    merging = {task.number for task in steps if task.purpose == "merge"}
    chosen: dict[str | None, Task] = {}
    for task in sorted(steps, key=lambda task: (task.number not in merging, task.number)):
        if task.number in merging or task.branch not in plan.awaited:
            chosen.setdefault(task.branch, task)
    return [
        task
        for task in plan.tasks
        if task not in steps or task is chosen.get(task.branch)
        if not (task.purpose == "comment" and task.number in merging)
    ]
