"""Evidence for merging: GitHub's verdicts and queues, pushes since an order, and spare branches."""

from collections.abc import Iterable

from bot.base.containment import contained
from bot.loop.facts import Facts
from bot.loop.observe.approvals import pushes_to
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier
from bot.model.pull import Push
from bot.rules import merging, protection
from bot.rules.directives import Directives
from bot.rules.lines import head_for, is_backport_branch
from bot.rules.scene import Scene


def ask_again(sources: Sources, scene: Scene, numbers: Iterable[int]) -> set[int]:
    """GitHub starts on a PR's verdict when it is asked for it. Gives the PRs that changed."""
    pulls = (sources.tracked[number].pull for number in numbers if number in sources.tracked)
    undecided = [
        pull.number
        for pull in pulls
        if protection.awaits_verdict(scene, pull, gate_is_new=pull.head in sources.posted)
    ]
    if undecided:
        sources.github.settle()
    return sources.reread(undecided)


def read_queues(sources: Sources, facts: Facts) -> None:
    scene, pulls = facts.scene, (*facts.pulls, *facts.unknown)
    for branch in sorted({pull.base for pull in pulls if pull.queued and scene.line_of(pull)}):
        if scene.config.approval:
            with contained(facts.failures, branch=branch):
                facts.queues[branch] = sources.github.queue(branch)


def gather(sources: Sources, scene: Scene, carrier: Carrier, directives: Directives) -> None:
    pull, tracked = carrier.pull, sources.tracked[carrier.pull.number]
    # Branches that had merged before the bot came to delete any are left alone.
    is_witnessed = pull.state == "open" or (
        scene.is_me(pull.merged_by) and not scene.personal_account
    )
    if tracked.tidy is None and is_witnessed:
        is_here = pull.head_repo == scene.repo.name
        tracked.tidy = carrier.by_bot and is_here and is_backport_branch(pull.head_branch)
    if pull.state == "open":
        names = (check.name for check in protection.other_checks(scene, pull) if not check.manual)
        tracked.reported = tuple(dict.fromkeys([*tracked.reported, *names]))
        carrier.refusal, carrier.reported = tracked.refusal, tracked.reported
        if carrier.pushes is None and merging.needs_pushes(scene, carrier, directives):
            assert carrier.sighting
            pushes = sources.cache.of(_pushes, sources, keep=bool)
            carrier.pushes = pushes(pull.number, pull.head, carrier.sighting.at.isoformat())
    elif pull.merged_at and tracked.tidy:
        protected = "deletion" in scene.protection(head_for(carrier.line, scene.branches)).kinds
        tracked.tidy = scene.branches.get(pull.head_branch) == pull.head and not protected
        # Deleting a branch closes every PR to it or from it.
        carrier.branch_is_spare = bool(tracked.tidy) and not (
            sources.github.open_pulls(pull.head_branch)
            or sources.github.open_pulls_from(pull.head_branch)
        )


def _pushes(sources: Sources, number: int, head: str, _: str) -> tuple[Push, ...] | None:
    """Those that led to this head, which stay the same for as long as the bot sees it there."""
    found = pushes_to(sources, sources.tracked[number].pull)
    return found if found and found[0].after == head else None
