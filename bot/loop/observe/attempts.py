"""Tries fixes on lines. Nothing is pushed here."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bot.config.schema import Line
from bot.git import engine
from bot.git.credits import made_of
from bot.git.landed import UnsureSelection
from bot.loop.observe.commits import best_guess, commits_of, picks
from bot.loop.observe.merged import fixes_within
from bot.loop.observe.sources import Sources
from bot.model.case import Attempt
from bot.model.change import WORKING, Evidence, Sibling, Trial
from bot.model.markers import Request
from bot.model.pull import Pull
from bot.rules.scene import Scene


def presence(sources: Sources, scene: Scene, fix: Pull, line: Line) -> Evidence | None:
    """Any sign of the fix on the line, even a mere title."""
    tip, commits = scene.tip(line.target), best_guess(sources, scene, fix)
    sources.mirror.fetch([tip])
    return sources.git(engine.find_present)(commits, tip, pr=fix.number, title=fix.title)


def try_on(
    sources: Sources,
    scene: Scene,
    fix: Pull,
    line: Line,
    request: Request | None = None,
    gone: bool = False,
    siblings: Iterable[Sibling] = (),
    may_resolve: bool = False,
) -> Attempt:
    """Without a request it is a preview. `gone` says that the fix is known not to be there."""
    tip = scene.tip(line.target)
    try:
        commits = picks(sources, scene, fix, request.together if request else ())
    except UnsureSelection as error:
        return Attempt(unsure=str(error))
    sources.mirror.fetch([tip])
    own = commits_of(sources, scene, fix)
    options: dict[str, Any] = {
        "pr": fix.number,
        "title": fix.title,
        "adapt": scene.config.adapt and not (request and request.rule),
        "insist": bool(request and request.insist),
        "lacking": own if gone else (),
    }
    pushes = request is not None and fix.merge_commit is not None
    others = fixes_within(sources, scene, [commit for commit in commits if commit not in own])
    # What only a commit to push needs, such as the time of this pass, is no part of a cache's key.
    engine_now = partial(
        engine.attempt,
        sources.mirror,
        committer=sources.committer,
        when=_commit_time(scene, line),
        squashed=_squashed(sources, scene, [fix, *sources.pulls(others)]) if pushes else None,
        tags=scene.tags,
    )

    def is_lasting(trial: Trial) -> bool:
        return not (pushes and trial.commit) and WORKING not in trial.cautions

    trial = sources.cache.of(_trial, engine_now, is_lasting)(commits, tip, pushes, options)
    if trial.files and pushes and options["adapt"]:
        resolver = sources.resolver if may_resolve and not trial.commit else None
        if (known := list(siblings)) or resolver:
            helped = sources.cache.of(_trial, partial(engine_now, resolver=resolver), is_lasting)
            command = sources.resolver_command if resolver else ""
            trial = helped(commits, tip, pushes, options | {"siblings": known}, command)
    earlier = tuple(commit for commit in commits if commit not in (*own, *trial.skipped))
    return Attempt(trial, commits, earlier, fixes_within(sources, scene, earlier))


def _squashed(sources: Sources, scene: Scene, fixes: list[Pull]) -> dict[str, list[str]]:
    """For each fix that landed as one commit, the PR's own, since a squash can drop credits."""
    found = {}
    for fix in fixes:
        landed, *more = best_guess(sources, scene, fix)
        if not more:
            sources.mirror.fetch([fix.head])
            found[landed] = sources.git(made_of)(landed, fix.head, fix.commit_count)
    return found


def _trial(
    attempt: Callable[..., Trial],
    commits: tuple[str, ...],
    tip: str,
    pushes: bool,
    options: dict[str, Any],
    _resolver: str = "",
) -> Trial:
    """`pushes` only keeps a preview's commit, which may be gone from the mirror, from a push."""
    return attempt(commits, tip, **options)


def _commit_time(scene: Scene, line: Line) -> datetime:
    """A second that no other line uses, or two lines at one tip would share a head and a gate."""
    position, count = scene.targets.index(line), len(scene.targets)
    return scene.now - timedelta(seconds=(int(scene.now.timestamp()) - position) % count)
