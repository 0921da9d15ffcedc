"""When a staging branch is offered to the branch that ships."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime

from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.case import Carrier, Case
from bot.model.landing import Landing
from bot.model.pull import PUSH_DELAY, Pull
from bot.rules import schedule
from bot.rules.commands import Verb
from bot.rules.directives import Pin
from bot.rules.lines import is_above_a_branch, is_below_a_branch
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def branch_for(line: Line, release: Release, branches: Collection[str] = ()) -> str:
    usual, flat = _names(line, release)
    is_barred = is_below_a_branch(usual, branches) or is_above_a_branch(usual, branches)
    return flat if is_barred or flat in branches else usual


def _names(line: Line, release: Release) -> tuple[str, str]:
    """The second is for a repository in which another branch is in the way of the first."""
    usual = f"promote/{line.branch}/{re.sub(r'[^A-Za-z0-9]+', '-', release.id)}"
    return usual, usual.replace("/", "-")


def branch_back(line: Line) -> str:
    return f"merge-back-{line.branch.replace('/', '-')}"


def last_merge_back(scene: Scene, line: Line, pulls: Iterable[Pull]) -> Pull | None:
    own = (p for p in pulls if scene.is_me(p.author) and p.base == line.target)
    offers = (pull for pull in own if pull.head_branch.startswith(branch_back(line)))
    return max(offers, key=lambda pull: pull.number, default=None)


def is_promotion(scene: Scene, pull: Pull) -> bool:
    is_flat = pull.head_branch.startswith(f"promote-{pull.base.replace('/', '-')}-")
    return scene.is_me(pull.author) and (is_flat or pull.head_branch.startswith("promote/"))


def pulls_for(scene: Scene, line: Line, release: Release, pulls: Iterable[Pull]) -> list[Pull]:
    """A release's promotion PRs, newest first. A late exception can call for a second."""
    names = _names(line, release)
    own = (pull for pull in pulls if is_promotion(scene, pull) and pull.head_branch in names)
    return sorted(own, key=lambda pull: -pull.number)


def due(scene: Scene, pulls: list[Pull]) -> list[tuple[Line, Release]]:
    """Releases that are closed but not out, and any whose promotion is still open."""
    return [
        (line, release)
        for line in scene.lines
        if scene.config.promotion and {*line.branches} <= scene.branches.keys()
        for release in scene.releases(line)
        if line.staging or release.is_hotfix
        if (
            scene.quiet_before <= release.code_complete < scene.now
            and not release.is_out(scene.now)
        )
        or any(pull.state == "open" for pull in pulls_for(scene, line, release, pulls))
    ]


def bypassed(case: Case, reading: Reading, carrier: Carrier) -> Landing | None:
    """The push that took the place of a PR with an exception, and so gets that exception."""
    pull, directives = carrier.pull, reading.directives[carrier.pull.number]
    if pull.merged_at or not (directives.pin and directives.pin.is_exception):
        return None
    if len(carrier.subjects) != 1 or directives.verb is Verb.REJECT:
        return None
    landings = case.landings.get((carrier.subjects[0], carrier.line.branch), ())
    pushes = (one for one in landings if not (one.pr or one.inherited))
    until = pull.closed_at if pull.state == "closed" else None
    timely = [p for p in pushes if pull.created_at <= p.at <= (until or p.at) + PUSH_DELAY]
    return timely[-1] if timely else None


def exception_of(case: Case, reading: Reading, fix: int, line: Line, push: Landing) -> Pin | None:
    own = (c for c in case.carriers_of(fix, line) if bypassed(case, reading, c) == push)
    return next((reading.directives[carrier.pull.number].pin for carrier in own), None)


def exceptions(
    scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> list[tuple[Carrier, Reading, Landing | None, datetime]]:
    """The PRs that an approver has put in the release, in order of merging.

    Each comes with the push that took its place, if one did, and the time of its landing.
    For a monthly release, those that merged in time are in it anyway.
    """
    found = []
    for case, reading in cases:
        for number, carrier in case.carriers.items():
            pull, pin = carrier.pull, reading.directives[number].pin
            push = bypassed(case, reading, carrier)
            if not (at := push.at if push else pull.merged_at):
                continue
            own = [push] if push else carrier.landings.values()
            # One that was promoted and then reverted stays, so that its revert has work to do.
            still_ships = any(landing.still_ships for landing in own)
            stands = push.stands if push else not carrier.finished
            is_named = release.is_hotfix and pull.base in line.branches
            is_late = at > release.code_complete and pull.base == line.target
            if (is_named or is_late) and (still_ships or stands):
                placed = schedule.place(scene, line, pull.created_at, at, pin)
                if placed.release == release:
                    found.append((carrier, reading, push, at))
    return sorted(found, key=lambda each: (each[-1], each[0].pull.number))
