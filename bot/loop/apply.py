"""Carries out a plan's actions, and notes what they changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import assert_never

from bot.base.errors import Postponed
from bot.github.transport import GitHubError
from bot.loop import statuses
from bot.loop.aftermath import Aftermath
from bot.loop.observe.sources import Sources
from bot.loop.publish import publish
from bot.model import actions as a
from bot.model import markers
from bot.model.case import RefusedMerge

SECOND_TRY = timedelta(hours=1)
# A refusal in these words is about a branch that moved, so it earns another look at once.
_OVERTAKEN = ("branch was modified", "expected head")


class NotDone(Exception):
    """GitHub declined, and that is no failure: the next round shows where things stand."""


def perform(sources: Sources, task: a.Task) -> None:
    for action in task.actions:
        sources.creations.admit(_is_urgent(sources, action))
        sources.store.confirm()
        sources.refs_in_doubt |= not _leaves_refs_alone(action)
        try:
            with Aftermath(sources, task, action) as after:
                _perform(sources, action, after)
        except GitHubError as error:
            tracked = sources.tracked.get(action.number) if isinstance(action, a.Talk) else None
            if not (tracked and tracked.pull.locked and error.status == 403):
                raise
            tracked.muted = True
            raise GitHubError(
                "it is locked, so the bot is silent there until it is unlocked", 403
            ) from None


def _leaves_refs_alone(action: a.Action) -> bool:
    if isinstance(action, a.SetStatus):
        return action.status.result != "success"  # a merge may follow
    about_people = a.Talk | a.React | a.Assign | a.RequestReviews
    return isinstance(action, about_people | a.AddLabel | a.RemoveLabel)


def _is_urgent(sources: Sources, action: a.Action) -> bool:
    """What stops a merge, or makes one, never waits for the hour's creations."""
    if isinstance(action, a.Merge | a.Enqueue | a.Dequeue):
        return True
    return isinstance(action, a.SetStatus) and statuses.shuts_a_gate(sources, action)


def _perform(sources: Sources, action: a.Action, after: Aftermath) -> None:
    github = sources.github
    match action:
        case a.PushBranch(branch):
            after.pushed(branch, publish(sources, action))
        case a.OpenPull():
            with _once(sources, "PR", ("pull", action.push.branch), True):
                after.opened(_open(sources, action))
        case a.EditPull(number, fields):
            github.edit_pull(number, fields)
            after.edited(number, fields)
        case a.Comment(number, text):
            with _once(sources, "comment", (number, markers.purpose_of(text)), True):
                after.said(number, github.comment(number, text))
        case a.EditComment(number, comment, text):
            after.said(number, github.edit_comment(comment, text))
        case a.React(comment):
            _courtesy(sources, comment)
            after.known()
        case a.Assign(number, login):
            github.assign(number, login)
            after.assigned(number, login)
        case a.RequestReviews(number, logins):
            _request_reviews(sources, number, logins)
            after.known()
        case a.AddLabel(number, name):
            github.add_label(number, name)
            after.labelled(number, "labeled", name)
        case a.RemoveLabel(number, name):
            github.remove_label(number, name)
            after.labelled(number, "unlabeled", name)
        case a.SetMilestone(number, title):
            github.set_milestone(number, title)
            after.edited(number, {"milestone": title})
        case a.SetStatus(commit, status):
            with _once(sources, "status", commit, status):
                statuses.post(sources, action, after)
        case a.RecordImport(label, description):
            github.describe_label(label, description)
            sources.state.recorded = sources.state.issues_recorded = True
        case a.Merge(number, head, _, method):
            pulls = (tracked.pull for tracked in sources.tracked.values())
            base = sources.tracked[number].pull.base
            sources.state.stale.update(
                p.number for p in pulls if (p.state, p.base) == ("open", base)
            )
            with _refusable(sources, action), _once(sources, "merge", number, action):
                github.merge(number, head, method)
            after.moved_on(number)
        case a.Enqueue(number, head, _, node):
            with _refusable(sources, action), _once(sources, "queue entry", number, action):
                github.enqueue(node, head)
            after.moved_on(number)
        case a.UpdateBranch(number, head):
            with _refusable(sources, action), _once(sources, "update", number, action):
                github.update_branch(number, head)
            after.moved_on(number)
        case a.Dequeue(number, node):
            if any(
                e.number == number and "queued" in (e.stage or "") for e in sources.state.echoes
            ):
                raise Postponed("GitHub took it out of the queue, but does not show that yet")
            _dequeue(sources, node)
            after.moved_on(number)
        case a.DeleteBranch(number, branch):
            _delete(sources, number, branch)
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
    try:
        return github.open_pull(push.branch, action.base, action.title, action.body, action.draft)
    except GitHubError as error:
        if error.status == 422 and "pull request already exists" in str(error):
            raise Postponed("GitHub has the PR, but does not list it yet") from None
        raise


@contextmanager
def _once(sources: Sources, kind: str, place: object, content: object) -> Iterator[None]:
    """The last guard against a repeat, for a write whose echo no longer stands."""
    if sources.posted.get(place) == content:
        raise Postponed(f"GitHub accepted the bot's {kind}, but does not show it yet")
    yield
    sources.posted[place] = content


@contextmanager
def _refusable(sources: Sources, action: a.OnJudgedHead) -> Iterator[None]:
    """A refusal becomes a blocker, so that the bot does not ask again on every pass."""
    try:
        yield
    except GitHubError as error:
        if error.transient:
            raise
        reason, tracked = " ".join(error.reason.split()), sources.tracked[action.number]
        moved = error.status == 409 or any(words in reason.casefold() for words in _OVERTAKEN)
        if moved and sources.posted.get(("overtaken", action.number)) != action:
            sources.posted["overtaken", action.number] = action
        else:
            again = tracked.refusal is not None and tracked.refusal.basis == action.basis
            until = None if again else sources.github.now() + SECOND_TRY
            tracked.refusal = RefusedMerge(action.basis, reason, until)
        raise NotDone from None


def _dequeue(sources: Sources, node: str) -> None:
    try:
        sources.github.dequeue(node)
    except GitHubError as error:
        if "not in" not in error.reason:
            raise
        raise Postponed("it has left the merge queue, but GitHub does not show that yet") from None


def _delete(sources: Sources, number: int, branch: str) -> None:
    """A branch that is gone or protected is not worth a second try."""
    try:
        sources.github.delete_branch(branch)
    except GitHubError as error:
        if error.transient:
            raise
        sources.tracked[number].tidy = False
        raise NotDone from None
    sources.tracked[number].tidy = False


def _request_reviews(sources: Sources, number: int, logins: tuple[str, ...]) -> None:
    """GitHub refuses them all if one has left the project, and that is no failure."""
    try:
        sources.github.request_reviews(number, logins)
    except GitHubError as error:
        if error.status != 422:
            raise
        for login in logins if len(logins) > 1 else ():
            _request_reviews(sources, number, (login,))


def _courtesy(sources: Sources, comment: str) -> None:
    """A locked conversation takes no reactions, and that is no failure."""
    try:
        sources.github.react(comment)
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
