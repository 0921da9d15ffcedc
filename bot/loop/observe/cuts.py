"""Finds the commit that a release takes from its staging branch."""

from contextlib import suppress
from datetime import datetime

from bot.config.releases import Release
from bot.config.schema import Line
from bot.git import promotion as git
from bot.git.landed import UnsureSelection
from bot.github.client import Client
from bot.loop.observe import protections
from bot.loop.observe.commits import commits_of, picks
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case
from bot.model.change import Cut
from bot.rules import promotion, signing
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def cut(
    sources: Sources, scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> Cut:
    staging, shipping = scene.branches[line.target], scene.branches[line.branch]
    branch = promotion.branch_for(line, release)
    pushed = scene.branches.get(branch)
    found = sources.cache.of(_tip_at, sources.github)(line.target, staging, release.code_complete)
    head = found or shipping
    sources.mirror.fetch([head, staging, shipping, *filter(None, [pushed])])
    late = tuple(
        _late(sources, scene, *pair) for pair in promotion.exceptions(scene, line, release, cases)
    )
    offered: tuple[str, ...] = ()
    if late:  # otherwise the bot makes no commit
        protections.of_route(sources, line.branch, branch)
        carriers = (carrier.pull for case, _ in cases for carrier in case.carriers.values())
        earlier = promotion.pulls_for(scene, line, release, carriers)
        offered = tuple(pull.head for pull in earlier if pull.state == "merged")
        sources.mirror.fetch(offered)
    sign = bool(late) and signing.is_wanted(scene, line.branch, branch)
    # A commit that is not pushed yet lives only in the mirror, which may be gone next time.
    cached = sources.cache.of(git.cut, sources.mirror, lambda c: c.head == pushed or not c.brings)
    return cached(head, staging, shipping, pushed, late, sources.committer, offered, sign)


def _tip_at(github: Client, branch: str, tip: str, instant: datetime) -> str | None:
    """By GitHub's dates of pushes, because commit dates are whatever their author set."""
    after = [push for push in github.pushes(github.name, branch, instant) if push.at > instant]
    if not after:
        return tip
    created_later = not after[-1].before.strip("0")
    return None if created_later else after[-1].before


def _late(sources: Sources, scene: Scene, carrier: Carrier, reading: Reading) -> git.Late:
    pull, needs = carrier.pull, set()
    for fix in sources.pulls(carrier.subjects if carrier.by_bot else ()):
        if request := reading.ledgers[fix.number].requests.get(carrier.line.branch):
            with suppress(UnsureSelection):
                needs = {*picks(sources, scene, fix, request.together)}
                needs -= {*commits_of(sources, scene, fix)}
    assert pull.merged_at
    return git.Late(
        pull.number, commits_of(sources, scene, pull), pull.merged_at, (*sorted(needs),)
    )
