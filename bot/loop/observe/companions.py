"""Follows references to changes in this and other repositories."""

from dataclasses import replace
from typing import Literal

from bot.loop.observe import attempts
from bot.loop.observe.sources import Sources
from bot.model.backport import Backport, Link, Row
from bot.model.case import Companion
from bot.rules import mentions
from bot.rules.mentions import Reference
from bot.rules.scene import Scene

MAX_CIRCLE = 10  # changes followed, in search of one that needs this one back


def link(sources: Sources, scene: Scene, number: int, other: Reference) -> tuple[Link, str]:
    """The change as it may be shown in this repository, and its description."""
    kept = sources.tracked[number].links
    key = f"{other.repo}#{other.number}".casefold()
    if key not in sources.linked:
        sources.linked[key] = sources.neighbours.read(other.repo, other.number, kept.get(key))
    seen = kept[key] = sources.linked[key]
    # Anybody can write a reference, so it must not be a way to probe a private repository.
    strange = not other.is_in(scene.repo.name) and not sources.store.last_passes(other.repo)
    if seen.link.private and strange:
        return Link(other.repo, other.number, "unreadable"), ""
    return seen.link, seen.body


def companion(
    sources: Sources, scene: Scene, numbers: tuple[int, ...], other: Reference, version: str
) -> Companion:
    """A companion on a mainline stands for its own backport to the same version, if it has one."""
    found, body = link(sources, scene, numbers[0], other)
    tracked = _backport(sources, other, version)
    ours = [Reference(scene.repo.name.casefold(), number) for number in numbers]
    needs = [*mentions.companions(body, other.repo), *_needs(tracked)]
    mutual = _leads_back(sources, needs, ours, version)
    if tracked and found.state != "unreadable":
        ended = tracked.state == "dropped" or tracked.reverted_by
        state: Literal["open", "merged", "closed"] = "closed" if ended else "open"
        if tracked.holds:
            state = "merged"
        release = tracked.release.id if tracked.release else None
        found = replace(found, number=tracked.number, url=tracked.url, state=state, release=release)
        found = replace(found, confidential=tracked.security and not tracked.tag)
    serviced = other.is_in(scene.repo.name) or bool(sources.store.last_passes(other.repo))
    off_line = serviced and not tracked and found.state == "merged"
    off_line = off_line and not any(b.exposed for b in _backports(sources, other))  # a secret
    line = next((line for line in scene.lines if line.version == version), None)
    for pull in sources.pulls([other.number]) if off_line and other.is_in(scene.repo.name) else ():
        off_line = not (line and attempts.presence(sources, scene, pull, line))
    due = tracked.release if tracked and not tracked.tag else None
    return Companion(found, off_line, mutual, due.release_date if due else None)


def _backports(sources: Sources, other: Reference) -> list[Backport]:
    last = next(iter(sources.store.last_passes(other.repo).values()), None)
    if not (last and last.state):
        return []
    repo_id, number = last.state.info.id, other.number
    return sources.store.backports_of(repo_id, {number} | sources.store.linked(repo_id, [number]))


def _backport(sources: Sources, other: Reference, version: str) -> Row | None:
    found, number = _backports(sources, other), other.number
    of_fix = (b.row for b in found if b.fix == number and b.row.version == version)
    of_pr = (row for b in found for row in (b.row, *b.others) if row.pr == number)
    return next((row for row in (*of_fix, *of_pr) if row.state != "suggested"), None)


def _needs(backport: Row | None) -> list[Reference]:
    return [Reference(c.repo, c.number) for c in backport.companions] if backport else []


def _leads_back(
    sources: Sources, needs: list[Reference], ours: list[Reference], version: str
) -> bool:
    for _ in range(MAX_CIRCLE):
        if any(Reference(need.repo.casefold(), need.number) in ours for need in needs):
            return True
        needs = list({n for need in needs for n in _needs(_backport(sources, need, version))})
    return False
