"""When a staging branch is offered to the branch that ships."""

import re
from collections.abc import Iterable

from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.case import Carrier, Case
from bot.model.pull import Pull
from bot.rules import schedule
from bot.rules.reading import Reading
from bot.rules.scene import Scene

_PREFIX = "promote/"


def branch_for(line: Line, release: Release) -> str:
    return f"{_PREFIX}{line.branch}/{re.sub(r'[^A-Za-z0-9]+', '-', release.id)}"


def is_promotion(scene: Scene, pull: Pull) -> bool:
    return scene.is_me(pull.author) and pull.head_branch.startswith(_PREFIX)


def pulls_for(scene: Scene, line: Line, release: Release, pulls: Iterable[Pull]) -> list[Pull]:
    """A release's promotion PRs, newest first. A late exception can call for a second."""
    branch = branch_for(line, release)
    own = (pull for pull in pulls if is_promotion(scene, pull) and pull.head_branch == branch)
    return sorted(own, key=lambda pull: -pull.number)


def due(scene: Scene, pulls: list[Pull]) -> list[tuple[Line, Release]]:
    """Releases that are closed but not out, and any whose promotion is still open."""
    return [
        (line, release)
        for line in scene.lines
        if scene.config.promotion and line.staging and {*line.branches} <= scene.branches.keys()
        for release in scene.releases(line)
        if (
            scene.quiet_before <= release.code_complete < scene.now
            and not release.is_out(scene.now)
        )
        or any(pull.state == "open" for pull in pulls_for(scene, line, release, pulls))
    ]


def exceptions(
    scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> list[tuple[Carrier, Reading]]:
    """The PRs that merged after code complete and belong in the release, in order of merging."""
    found = []
    for case, reading in cases:
        for number, carrier in case.carriers.items():
            pull, pin = carrier.pull, reading.directives[number].pin
            late = pull.merged_at and pull.merged_at > release.code_complete
            # One that was promoted and then reverted stays, so that its revert has work to do.
            still_ships = any(landing.still_ships for landing in carrier.landings.values())
            if late and pull.base == line.target and (still_ships or not carrier.finished):
                placed = schedule.place(scene, line, pull.created_at, pull.merged_at, pin)
                if placed.release == release:
                    found.append((carrier, reading))
    return sorted(found, key=lambda pair: (pair[0].pull.merged_at, pair[0].pull.number))
