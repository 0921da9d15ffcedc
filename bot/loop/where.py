"""Finds the fixes that a PR, a commit or a tracker id means, and where each one is."""

import re
from collections.abc import Iterator

from bot.loop.facts import Facts
from bot.loop.observe import links
from bot.loop.observe.cases import observe_case
from bot.loop.observe.sources import Sources
from bot.loop.plan.repository import plan
from bot.loop.plan.whereabouts import holding_of
from bot.model import grammar
from bot.model.backport import Holding
from bot.model.pull import Pull
from bot.rules import mentions, notes
from bot.rules.scene import Scene
from bot.wording.templates import Wording


def locate(
    sources: Sources, scene: Scene, wording: Wording, query: str
) -> Iterator[tuple[Pull, list[Holding]]]:
    """Reads GitHub and git as they are now. Writes nothing, not even to the store."""
    numbers = _numbers(sources, scene, " ".join(query.split()))
    sources.reread(numbers | sources.store.linked(scene.repo.id, numbers))
    pulls = sources.pulls(numbers)
    fixes = {pull.number for pull in pulls if scene.is_fix(pull)}
    for pull in pulls:
        sources.tracked[pull.number].sources = links.fixes_of(sources, scene, pull)
        fixes.update(sources.tracked[pull.number].sources)
    for group in links.groups(sources, {pull.number for pull in pulls}):
        facts = Facts(scene, [observe_case(sources, scene, group, locate=True)])
        planned = plan(facts, wording, {})
        for number in sorted(fixes & planned.whereabouts.keys()):
            yield sources.tracked[number].pull, planned.whereabouts[number]
        for own in (b for b in planned.backports if b.pr in numbers and not b.sources):
            yield sources.tracked[own.number].pull, [holding_of(own)]  # a release-only fix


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
