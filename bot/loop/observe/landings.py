"""Asks git where a fix has landed."""

from dataclasses import replace

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import engine, queries
from bot.git.arrivals import Landed
from bot.git.holdings import LineRefs
from bot.git.landings import landings
from bot.git.mirror import Mirror
from bot.git.tags import holds_fix
from bot.loop.observe.commits import best_guess
from bot.loop.observe.sources import Sources
from bot.model.case import Attempt, Carrier, Case, Fix
from bot.model.landing import Landing, Tag
from bot.model.pull import Pull
from bot.rules.lines import age, is_supported, release_tags
from bot.rules.scene import Scene


def follow(sources: Sources, scene: Scene, case: Case, fix: Fix) -> None:
    """Looks for the fix on every line."""
    fix.followed = True
    for line in scene.targets_for(fix.pull):
        carriers = case.carriers_of(fix.pull.number, line)
        merged = [carrier for carrier in carriers if carrier.pull.merge_commit]
        if merged:
            trace(sources, scene, case, fix.pull, line, merged)
        elif fix.pull.merge_commit and line.target in scene.branches:
            try:
                trace(sources, scene, case, fix.pull, line, [])
            except ServicingError as error:  # one line's trouble never stops another
                if is_supported(line, scene.now):
                    fix.attempts[line.branch] = Attempt(error=str(error))


def trace(
    sources: Sources, scene: Scene, case: Case, fix: Pull, line: Line, merged: list[Carrier]
) -> None:
    carriers = tuple(_landed(sources, scene, carrier.pull) for carrier in merged)
    # Where a branch has been deleted, the last merge into it is all that is left of it.
    target = scene.branches.get(line.target) or carriers[0].commits[-1]
    refs = _refs(sources, scene, line, target)
    found = sources.git(landings)(_landed(sources, scene, fix), refs, carriers)
    case.landings[fix.number, line.branch] = found
    for landing in found:
        if landing.pr:
            case.carriers[landing.pr].landings[fix.number] = landing


def is_held_by(
    sources: Sources, scene: Scene, fix: Pull, line: Line, merged: list[Pull], tag: Tag
) -> bool:
    """A landing names only its first tag, so the line is traced as if it had just this one."""
    refs = _refs(sources, scene, line, scene.branches.get(line.target, tag.commit))
    carriers = tuple(_landed(sources, scene, pull) for pull in merged)
    own = _landed(sources, scene, fix)
    return sources.git(holds_fix)(own, replace(refs, tags=(tag,)), carriers)


def on_mainline(sources: Sources, scene: Scene, fix: Pull) -> tuple[Landing, ...]:
    refs = _refs(sources, scene, scene.mainline, scene.tip(fix.base))
    return sources.git(landings)(_landed(sources, scene, fix), refs)


def reverted_at_source(sources: Sources, scene: Scene, fix: Pull) -> str | None:
    if not fix.merge_commit or fix.base not in scene.branches:
        return None
    tip = scene.tip(fix.base)
    sources.mirror.fetch([tip])
    return sources.git(_reverted_by)(best_guess(sources, scene, fix), tip)


def _reverted_by(mirror: Mirror, commits: tuple[str, ...], tip: str) -> str | None:
    return engine.reverted_by(mirror, queries.parts_of(mirror, commits), tip)


def _landed(sources: Sources, scene: Scene, pull: Pull) -> Landed:
    return Landed(pull.number, pull.title, best_guess(sources, scene, pull))


def _refs(sources: Sources, scene: Scene, line: Line, target: str) -> LineRefs:
    shipping = scene.branches.get(line.branch, target)
    tags = sorted(release_tags(line, scene.tags).items(), key=lambda tag: age(tag[0]))
    sources.mirror.fetch([target, shipping, *(oid for _, oid in tags)])
    dated = sources.git(queries.read_tags)(tuple(tags))
    return LineRefs(target, shipping, dated, is_mainline=line == scene.mainline)
