"""Changes to an issue, or to the issue side of a pull request. Each leaves its event."""

from collections.abc import Iterable

from bot.sandbox.messages import invalid
from bot.sandbox.model import Event, Issue, Label, Milestone, Repo, User

MAX_ASSIGNEES, MAX_LABELS = 10, 100


def touch(issue: Issue) -> None:
    issue.updated_at = issue.repo.hub.now()


def record(issue: Issue, kind: str, actor: User, **details: object) -> None:
    touch(issue)
    event = Event(issue.repo.hub.new_id("event"), issue, kind, actor, issue.updated_at, details)
    issue.timeline.append(event)
    issue.repo.events.append(event)


def set_title(issue: Issue, actor: User, title: str) -> None:
    if title != issue.title:
        record(issue, "renamed", actor, rename={"from": issue.title, "to": title})
        issue.title = title


def set_body(issue: Issue, actor: User, body: str | None) -> None:
    if (body or None) != issue.body:
        issue.body, issue.editor, issue.edited_at = body or None, actor, issue.repo.hub.now()
        touch(issue)


def set_state(issue: Issue, actor: User, state: str) -> None:
    if state != issue.state:
        record(issue, "closed" if state == "closed" else "reopened", actor)
        issue.closed_at = issue.updated_at if state == "closed" else None


def label_named(repo: Repo, name: str) -> Label:
    """Using an unknown label creates it."""
    if name.lower() not in repo.labels:
        repo.labels[name.lower()] = Label(repo.hub.new_id("label"), name, "ededed", None)
    return repo.labels[name.lower()]


def set_labels(issue: Issue, actor: User, labels: Iterable[Label]) -> None:
    after = list(dict.fromkeys(labels))
    if len(after) > MAX_LABELS:
        raise invalid("Issue", "invalid", field="labels")
    before, issue.labels = issue.labels, after
    for kind, these, others in (("unlabeled", before, after), ("labeled", after, before)):
        for label in these:
            if label not in others:
                record(issue, kind, actor, label={"name": label.name, "color": label.color})


def assignable(issue: Issue, login: str) -> User | None:
    user = issue.repo.hub.user(login)
    if user is None or user.kind != "User":
        return None
    took_part = user is issue.user or any(comment.user is user for comment in issue.comments)
    return user if issue.repo.grants(user, "read") or took_part else None


def set_assignees(issue: Issue, actor: User, users: Iterable[User]) -> None:
    after = list(dict.fromkeys(users))
    if len(after) > MAX_ASSIGNEES:
        raise invalid("Issue", "invalid", field="assignees")
    before, issue.assignees = issue.assignees, after
    for kind, these, others in (("unassigned", before, after), ("assigned", after, before)):
        for user in these:
            if user not in others:
                record(issue, kind, actor, assignee=user, assigner=actor)


def set_milestone(issue: Issue, actor: User, milestone: Milestone | None) -> None:
    if milestone is issue.milestone:
        return
    for kind, which in (("demilestoned", issue.milestone), ("milestoned", milestone)):
        if which:
            record(issue, kind, actor, milestone={"title": which.title})
    issue.milestone = milestone
