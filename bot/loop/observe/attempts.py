"""Tries fixes on lines. Nothing is pushed here."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bot.config.schema import Line
from bot.git import engine
from bot.git.landed import UnsureSelection
from bot.loop.observe.commits import best_guess, commits_of, fixes_within, picks
from bot.loop.observe.sources import Sources
from bot.model.case import Attempt
from bot.model.change import Evidence, Trial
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
    # A commit to push needs the time of this pass, which must not be part of a cache's key.
    engine_now = partial(
        engine.attempt, sources.mirror, committer=sources.committer, when=_commit_time(scene, line)
    )
    pushes = request is not None and fix.merge_commit is not None
    cached = sources.cache.of(_trial, engine_now, keep=lambda trial: not (pushes and trial.commit))
    trial = cached(commits, tip, pushes, options)
    earlier = tuple(commit for commit in commits if commit not in (*own, *trial.skipped))
    return Attempt(trial, commits, earlier, fixes_within(sources, scene, earlier))


def _trial(
    attempt: Callable[..., Trial],
    commits: tuple[str, ...],
    tip: str,
    pushes: bool,
    options: dict[str, Any],
) -> Trial:
    """`pushes` only keeps a preview's commit, which may be gone from the mirror, from a push."""
    return attempt(commits, tip, **options)


def _commit_time(scene: Scene, line: Line) -> datetime:
    """A second that no other line uses, or two lines at one tip would share a head and a gate."""
    position = scene.lines.index(line)
    return scene.now - timedelta(seconds=(int(scene.now.timestamp()) - position) % len(scene.lines))
