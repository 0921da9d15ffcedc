"""Finds the fixes that a PR, a commit or a tracker id means, and where each one is."""

import re
from collections.abc import Iterator

from bot.loop.cases import gather
from bot.loop.facts import Facts
from bot.loop.observe import links, merges
from bot.loop.observe.sources import Sources
from bot.loop.plan.repository import plan
from bot.model import grammar
from bot.model.backport import Row
from bot.model.pull import Pull
from bot.rules import mentions, notes
from bot.rules.scene import Scene
from bot.wording.templates import Wording


def locate(
    sources: Sources, scene: Scene, wording: Wording, query: str
) -> Iterator[tuple[Pull, list[Row]]]:
    """Reads GitHub and git as they are now. Writes nothing, not even to the store."""
    numbers = _numbers(sources, scene, " ".join(query.split()))
    linked = numbers | sources.store.linked(scene.repo.id, numbers)
    sources.reread(linked)
    merges.ask_again(sources, scene, linked)
    numbers = {pull.number for pull in sources.pulls(numbers)}
    for number in numbers:
        tracked = sources.tracked[number]
        tracked.sources = links.fixes_of(sources, scene, tracked.pull)
    wanted = numbers.union(*(sources.tracked[number].sources for number in numbers))
    for group in links.groups(sources, links.reach(sources, numbers)):
        planned = plan(Facts(scene, [gather(sources, scene, group, locate=True)]), wording, {})
        for number in sorted(wanted & planned.whereabouts.keys()):
            yield sources.tracked[number].pull, planned.whereabouts[number]


def _numbers(sources: Sources, scene: Scene, query: str) -> set[int]:
    """Digits alone can be any of the three, so each reading is tried."""
    named = mentions.references(f"#{query}" if query.isdigit() else query, scene.repo.name)
    found = {p.number for p in sources.pulls(r.number for r in named if r.is_in(scene.repo.name))}
    if not found and grammar.is_commit(query):
        found = set(sources.github.merged_pulls_with(query.lower()))
    wanted = _bare(query)
    for pull in (
        sources.store.pulls_mentioning(scene.repo.id, re.findall(r"\d+|$", query)[0])
        if not found
        else ()
    ):
        ids = notes.tracker_ids(scene.config.tracker_ids, [pull])
        if any(wanted in (_bare(name), re.sub(r"\D", "", name)) for name in ids):
            found.add(pull.number)
    return found


def _bare(name: str) -> str:
    return re.sub(r"\W", "", name).casefold()
