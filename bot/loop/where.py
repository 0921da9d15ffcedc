"""Finds the fixes that a PR, an issue, a commit or a tracker id means, and where each one is."""

from collections.abc import Iterator

from bot.loop.cases import gather
from bot.loop.facts import Facts
from bot.loop.observe import dependencies, links, lookup, merges
from bot.loop.observe.linker import Linker
from bot.loop.observe.sources import Sources
from bot.loop.plan.repository import plan
from bot.model.backport import Row
from bot.model.pull import Pull
from bot.rules.scene import Scene
from bot.wording.templates import Wording


def locate(
    sources: Sources, scene: Scene, wording: Wording, query: str
) -> Iterator[tuple[Pull, list[Row]]]:
    """Reads GitHub and git as they are now. Writes nothing, not even to the store."""
    numbers = lookup.by_any_name(sources, scene, " ".join(query.split()))
    linked = numbers | sources.store.linked(scene.repo.id, numbers)
    sources.reread(linked)
    merges.ask_again(sources, scene, linked)
    numbers = {pull.number for pull in sources.pulls(numbers)}
    linker = Linker(sources, scene)
    for number in sorted(linked & sources.tracked.keys() | numbers):
        linker.link(number)
    wanted = numbers.union(*(sources.tracked[number].sources for number in numbers))
    for group in links.groups(sources, links.reach(sources, numbers)):
        case, reading = gather(sources, scene, group, locate=True)
        if any(attempt.trial for fix in case.fixes.values() for attempt in fix.attempts.values()):
            dependencies.note(sources, scene, case, reading, dependencies.as_stored(sources))
        planned = plan(Facts(scene, [(case, reading)]), wording, {})
        for number in sorted(wanted & planned.whereabouts.keys()):
            yield sources.tracked[number].pull, planned.whereabouts[number]
