"""Carries out a plan's actions, and marks whatever they touch for rereading."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import assert_never

from bot.github.transport import GitHubError
from bot.loop.observe.sources import Sources
from bot.loop.publish import publish
from bot.model import actions as a
from bot.model import markers


def perform(sources: Sources, task: a.Task) -> None:
    # Marked first: a write whose answer is lost may have happened all the same.
    sources.state.stale.update(filter(None, [task.number]))
    for action in task.actions:
        sources.state.stale.update(filter(None, [getattr(action, "number", None)]))
        sources.store.confirm()
        try:
            _perform(sources, action)
        except GitHubError as error:
            tracked = sources.tracked.get(action.number) if isinstance(action, a.Talk) else None
            if not (tracked and tracked.pull.locked and error.status == 403):
                raise
            tracked.muted = True
            raise GitHubError(
                "it is locked, so the bot is silent there until it is unlocked", 403
            ) from None


def _perform(sources: Sources, action: a.Action) -> None:
    github = sources.github
    match action:
        case a.PushBranch(branch):
            publish(sources, action)
            sources.state.stale.update(sources.heads(branch))
        case a.OpenPull():
            sources.state.stale.add(_open(sources, action))
        case a.EditPull(number, fields):
            github.edit_pull(number, fields)
        case a.Comment(number, text):
            with _once(sources, "comment", number, markers.purpose_of(text)):
                github.comment(number, text)
        case a.EditComment(_, comment, text):
            github.edit_comment(comment, text)
        case a.React(comment):
            _courtesy(sources, comment)
        case a.Assign(number, login):
            github.assign(number, login)
        case a.AddLabel(number, name):
            github.add_label(number, name)
        case a.RemoveLabel(number, name):
            github.remove_label(number, name)
        case a.SetMilestone(number, title):
            github.set_milestone(number, title)
        case a.SetStatus(commit, status, numbers):
            sources.state.stale.update(numbers)
            with _once(sources, "status", commit, status):
                github.set_status(commit, status)
        case a.RecordImport(label, description):
            github.describe_label(label, description)
            sources.state.recorded = True
        case _:
            assert_never(action)


def _open(sources: Sources, action: a.OpenPull) -> int:
    """A branch that exists may have its PR already, if an earlier answer was lost."""
    push, github = action.push, sources.github
    for number, base in github.open_pulls_from(push.branch).items() if push.expect else ():
        if base == action.base:
            return number
    if push.expect != push.commit:
        publish(sources, push)
    sources.store.confirm()  # a push can take long
    return github.open_pull(push.branch, action.base, action.title, action.body, action.draft)


@contextmanager
def _once(sources: Sources, kind: str, place: int | str, content: object) -> Iterator[None]:
    """GitHub's reads can lag behind its writes, which must not look like a lost write."""
    if (place, content) in sources.posted:
        raise GitHubError(f"GitHub accepted the bot's {kind}, but does not show it yet")
    yield
    sources.posted.add((place, content))


def _courtesy(sources: Sources, comment: str) -> None:
    """A locked conversation takes no reactions, and that is no failure."""
    try:
        sources.github.react(comment)
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
