"""Merges what is ready, or takes the one step that leads there, and tidies up afterwards."""

from collections.abc import Container, Sequence

from bot.loop.plan.result import Plan, Voice
from bot.model.actions import DeleteBranch, Dequeue, Enqueue, Merge, Task, TaskKey, UpdateBranch
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.rules import protection
from bot.rules.merging import Intent

_CHANGES_THE_PR = ("backport", "give way", "retarget", "label")


def plan_merge(
    plan: Plan, voice: Voice, carrier: Carrier, intent: Intent, obstacles: Sequence[Obstacle]
) -> None:
    """`plan` holds the rest of the case's tasks."""
    scene, pull, kinds = voice.scene, carrier.pull, {obstacle.kind for obstacle in obstacles}
    if pull.queued:
        if intent.method and obstacles:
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
        plan.do("update", pull.number, UpdateBranch(*judged))
    elif allowed and not kinds and protection.has_queue(scene, pull):
        plan.do("enqueue", pull.number, Enqueue(*judged, pull.node))
    elif allowed and not kinds:
        plan.do("merge", pull.number, Merge(*judged, intent.method), branch=pull.base)


def plan_tidying(plan: Plan, carrier: Carrier) -> None:
    if carrier.branch_is_spare:
        pull = carrier.pull
        plan.do("delete branch", pull.number, DeleteBranch(pull.number, pull.head_branch))


def in_turn(tasks: list[Task], refused: Container[TaskKey]) -> list[Task]:
    """A merge moves the base, so the other PRs to it are judged again first.

    Talk about a PR that is merging waits too, since it is about to be out of date.
    """
    merges = [task for task in tasks if task.purpose == "merge" and task.key not in refused]
    oldest = {task.branch: task for task in sorted(merges, key=lambda t: -(t.number or 0))}
    merging = {task.number for task in merges}
    return [
        task
        for task in tasks
        if task not in merges or task is oldest[task.branch]
        if not (task.purpose in ("comment", "reminder") and task.number in merging)
    ]
