"""Finds the PRs that have changed and that concern the bot."""

from datetime import timedelta

from bot import markers
from bot.observe.sources import Sources
from bot.pull import Cursor, Listed, same_name
from bot.rules import commands
from bot.rules.lines import line_of, request_label
from bot.rules.orders import digest
from bot.scene import Scene

# How far back an import reads closed PRs, and a rebuild reads comments.
HISTORY = timedelta(days=90)


def scan(sources: Sources, scene: Scene) -> None:
    """Adds to `state.stale`. A cursor moves only once what it passed is noted there."""
    github, state = sources.github, sources.state
    branches = tuple(branch for line in scene.lines for branch in line.branches)
    labels = [label for line in scene.lines if (label := request_label(line, scene.config))]
    interests = digest(repr((branches, labels, scene.aliases, scene.repo.default_branch)))
    if interests != state.interests or not state.pulls or not state.comments:
        for branch in branches:
            state.stale.update(github.open_pulls(branch))
        if state.recorded:
            state.stale.update(github.labelled_pulls(scene.config.labels.pending))
        state.pulls = Cursor(scene.since - HISTORY)
        state.comments = Cursor(max(scene.quiet_before, scene.now - HISTORY))
        state.interests, state.branches = interests, branches

    listed, pulls_cursor = github.changed_pulls(state.pulls)
    comments, comments_cursor = github.changed_comments(state.comments)
    touched = {pull.number for pull in listed} | {number for number, _ in comments}
    sources.recall(touched)
    state.stale |= touched & sources.tracked.keys()
    state.stale |= {pull.number for pull in listed if _concerns_us(scene, pull, labels)}
    state.stale |= {
        number
        for number, text in comments
        if markers.has_marker(text) or commands.parse(text, scene.aliases)
    }
    state.pulls, state.comments = pulls_cursor, comments_cursor


def _concerns_us(scene: Scene, pull: Listed, request_labels: list[str]) -> bool:
    asked = any(same_name(one, other) for one in pull.labels for other in request_labels)
    return asked or line_of(pull.base, scene.lines) is not None
