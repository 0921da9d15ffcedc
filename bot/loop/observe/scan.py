"""Finds the PRs that have changed and that concern the bot."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.base.hashing import short_hash
from bot.loop.observe.sources import Sources
from bot.model.echo import Echo
from bot.model.pull import Cursor, Listed, ListedComment, same_name
from bot.rules import commands
from bot.rules.echoes import LAG, added
from bot.rules.lines import line_of, request_labels
from bot.rules.scene import Scene

# How far back an import reads closed PRs, and a rebuild reads comments.
HISTORY = timedelta(days=90)


def scan(sources: Sources, scene: Scene) -> set[int]:
    """Adds to `state.stale`. A cursor moves only once what it passed is noted there.

    Gives the PRs that have certainly changed. Lists overlap, so the others only may have.
    """
    github, state = sources.github, sources.state
    moved = set(state.stale)
    branches = tuple(branch for line in scene.lines for branch in line.branches)
    labels = [label for line in scene.lines for label in request_labels(line, scene.config)]
    interests = short_hash(
        repr((branches, labels, scene.aliases, scene.repo.default_branch, scene.repo.name))
    )
    if interests != state.interests or not state.pulls or not state.comments:
        for branch in branches:
            state.stale.update(github.open_pulls(branch))
        if state.recorded:
            state.stale.update(github.labelled_pulls(scene.config.labels.pending))
        state.pulls = Cursor(scene.since - HISTORY)
        state.comments = Cursor(_horizon(scene))
        state.interests, state.branches = interests, branches

    listed, pulls_cursor = github.changed_pulls(state.pulls)
    comments, comments_cursor = github.changed_comments(state.comments)
    touched = {pull.number for pull in listed} | {comment.number for comment in comments}
    sources.recall(touched)
    state.stale |= touched & sources.tracked.keys()
    state.stale |= {pull.number for pull in listed if _concerns_us(scene, pull, labels)}
    addressed = {c.number for c in comments if sources.sieve.addresses_us(c.text)}
    on_issues = {comment.number for comment in comments if comment.on_issue}
    # The fixes that close an issue read its comments too.
    state.stale |= addressed - on_issues | sources.store.linked(
        scene.repo.id, addressed & on_issues | addressed - sources.tracked.keys()
    )
    for comment in comments:
        if comment.on_issue and commands.parse(comment.text, scene.aliases):
            state.issues.add(comment.number)
            state.stale.add(comment.number)
            if comment.at >= github.now() - LAG:  # the list may be ahead of the next read
                echo = Echo(comment.number, comment.at, holds=(comment.number,))
                state.echoes = added(state.echoes, echo)
    for pull in listed:
        known = sources.tracked.get(pull.number)
        if pull.number in state.stale and not (known and known.pull.updated_at >= pull.updated_at):
            moved.add(pull.number)
            if pull.updated_at >= github.now() - LAG:  # the list may be ahead of the next read
                echo = Echo(pull.number, pull.updated_at, holds=(pull.number,))
                state.echoes = added(state.echoes, echo)
    for comment in comments:
        _doubt_stamp(sources, comment)
    state.pulls, state.comments = pulls_cursor, comments_cursor
    return moved


def _concerns_us(scene: Scene, pull: Listed, asking: list[str]) -> bool:
    asked = any(same_name(one, other) for one in pull.labels for other in asking)
    is_security = any(same_name(label, scene.config.labels.security) for label in pull.labels)
    if asked or is_security or line_of(pull.base, scene.lines):
        return True
    # No list shows a command in a review, or a culprit in a linked issue.
    return pull.base == scene.repo.default_branch and pull.updated_at >= _horizon(scene)


def _horizon(scene: Scene) -> datetime:
    return max(scene.quiet_before, scene.now - HISTORY)


def _doubt_stamp(sources: Sources, comment: ListedComment) -> None:
    """Has a timeline read in full if it lacks a comment that matters.

    Dates have whole seconds, so a stamp can miss an edit made just after it was read.
    """
    tracked = sources.tracked.get(comment.number)
    if not tracked or not tracked.pull.stamp:
        return
    is_held = any((e.id, e.text) == (comment.id, comment.text) for e in tracked.pull.timeline)
    if not is_held and sources.sieve.keeps(tracked.pull, comment.text):
        tracked.pull = replace(tracked.pull, stamp=None)
