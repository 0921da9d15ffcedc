"""Groups the PRs that are linked to one another into cases."""

from collections.abc import Iterable

from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.pull import Pull
from bot.rules import mentions, recognise
from bot.rules.promotion import is_promotion
from bot.rules.scene import Scene


def is_housekeeping(scene: Scene, pull: Pull) -> bool:
    line = scene.line_of(pull)
    own_branch = pull.head_repo == scene.repo.name and line and pull.head_branch in line.branches
    return bool(own_branch) or is_promotion(scene, pull) or recognise.is_housekeeping(pull)


def old_carriers(sources: Sources, scene: Scene, pull: Pull) -> set[int]:
    """The PRs that the bot's comment on a fix lists, where a rebuild may not have read them:
    they are old, or they lie still on the default branch."""
    summary, requests = (
        markers.summary_of(pull, scene.me),
        markers.ledger_of(pull, scene.me).requests,
    )
    is_old = pull.created_at < scene.since - HISTORY and (requests or scene.is_on_mainline(pull))
    if not (summary and (is_old or scene.mainline.branch in requests)):
        return set()
    listed = mentions.references(summary.text, scene.repo.name)
    found = sources.pulls(other.number for other in listed if other.is_in(scene.repo.name))
    return {other.number for other in found if other.base != pull.base and scene.target_of(other)}


def reach(sources: Sources, numbers: Iterable[int]) -> set[int]:
    """These PRs and all that are linked to them."""
    reached, fresh = set(), set(numbers)
    while fresh:
        reached |= fresh
        sources.recall(fresh)
        named = (sources.tracked[n].fixes for n in fresh if n in sources.tracked)
        fresh = sources.store.linked(sources.state.info.id, fresh).union(*named) - reached
    return reached & sources.tracked.keys()


def groups(sources: Sources, numbers: Iterable[int]) -> list[list[int]]:
    """PRs, with all that they reach, in connected groups."""
    group_of = {number: {number} for number in numbers}
    for number in list(group_of):
        joined = group_of[number].union(*(group_of[n] for n in sources.tracked[number].fixes))
        group_of |= dict.fromkeys(joined, joined)
    return sorted({min(group): sorted(group) for group in group_of.values()}.values())
