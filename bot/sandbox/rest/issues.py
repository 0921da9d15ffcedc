"""Issues, which include every pull request, with their locks, assignees and events."""

from typing import Literal

from pydantic import AwareDatetime

from bot.sandbox import lifecycle, tracker
from bot.sandbox.messages import Json, Refusal, Response, invalid, reply
from bot.sandbox.model import Event, Issue, User
from bot.sandbox.rest.call import Body, Call, Direction, State, StateFilter, Title, earliest
from bot.sandbox.rest.labels import LabelList, labels_named
from bot.sandbox.rest.routing import PAGING, REPO, route
from bot.sandbox.rest.shapes import ids

ISSUE = REPO + "/issues/{issue_number}"


def matches(wanted: str | None, values: list[str]) -> bool:
    """GitHub's filter on a list: one of its values, `*` for any, or `none`."""
    if wanted in ("*", "none"):
        return bool(values) == (wanted == "*")
    return wanted is None or wanted.lower() in (value.lower() for value in values)


@route("GET", REPO + "/issues", paging=PAGING)
def list_issues(
    call: Call,
    state: StateFilter = "open",
    labels: str = "",
    milestone: str | None = None,
    assignee: str | None = None,
    creator: str | None = None,
    since: AwareDatetime | None = None,
    sort: Literal["created", "updated"] = "created",
    direction: Direction = "desc",
) -> list[Json]:
    wanted, start = {name.strip().lower() for name in labels.split(",") if name}, earliest(since)
    issues = [
        issue
        for issue in call.repo.issues.values()
        if state in ("all", issue.state)
        and issue.updated_at >= start
        and wanted <= {label.name.lower() for label in issue.labels}
        and matches(milestone, [str(issue.milestone.number)] if issue.milestone else [])
        and matches(assignee, [user.login for user in issue.assignees])
        and matches(creator, [issue.user.login])
    ]
    if sort == "updated":
        issues.sort(key=lambda issue: issue.updated_at)
    return call.page(issues[::-1] if direction == "desc" else issues, call.show.issue)


def triage(
    call: Call,
    issue: Issue,
    labels: LabelList | None,
    assignees: list[str] | None,
    milestone: int | None,
) -> None:
    """Replace the fields that GitHub silently drops for a caller without push access."""
    if not call.has("write"):
        return
    if milestone is not None and milestone not in call.repo.milestones:
        raise invalid("Issue", "invalid", field="milestone")
    if assignees is not None:
        users = [tracker.assignable(issue, login) for login in assignees]
        if None in users:
            raise invalid("Issue", "invalid", field="assignees")
        tracker.set_assignees(issue, call.user, filter(None, users))
    if labels is not None:
        tracker.set_labels(issue, call.user, labels_named(call, labels))
    if "milestone" in call.sent:
        tracker.set_milestone(issue, call.user, call.repo.milestones.get(milestone or 0))


def edit(call: Call, issue: Issue, state: str | None, title: str | None, body: str | None) -> None:
    if state:
        lifecycle.set_state(issue, call.user, state)
    if title:
        tracker.set_title(issue, call.user, title)
    if "body" in call.sent:
        tracker.set_body(issue, call.user, body)


@route("POST", REPO + "/issues")
def create_issue(
    call: Call,
    title: Title,
    body: Body | None = None,
    labels: LabelList | None = None,
    assignees: list[str] | None = None,
    milestone: int | None = None,
) -> Response:
    if call.repo.parent:
        raise Refusal(410, "Issues has been disabled in this repository.")
    issue = Issue(repo=call.repo, user=call.user, title=title, body=body or None)
    triage(call, issue, labels, assignees, milestone)
    call.repo.issues[issue.number] = issue
    return reply(call.show.issue(issue), 201)


@route("GET", ISSUE)
def get_issue(call: Call, issue: Issue) -> Json:
    return call.show.issue(issue)


@route("PATCH", ISSUE)
def update_issue(
    call: Call,
    issue: Issue,
    title: Title | None = None,
    body: Body | None = None,
    state: State | None = None,
    labels: LabelList | None = None,
    assignees: list[str] | None = None,
    milestone: int | None = None,
) -> Json:
    call.require("triage", issue.user)
    if state == "open":
        call.require_to_reopen(issue)
    triage(call, issue, labels, assignees, milestone)
    edit(call, issue, state, title, body)
    return call.show.issue(issue)


@route("PUT", ISSUE + "/lock")
def lock(
    call: Call,
    issue: Issue,
    lock_reason: Literal["off-topic", "too heated", "resolved", "spam"] | None = None,
) -> None:
    call.require("write")
    if not issue.locked:
        issue.locked, issue.lock_reason = True, lock_reason
        tracker.record(issue, "locked", call.user, lock_reason=lock_reason)


@route("DELETE", ISSUE + "/lock")
def unlock(call: Call, issue: Issue) -> None:
    call.require("write")
    if issue.locked:
        issue.locked, issue.lock_reason = False, None
        tracker.record(issue, "unlocked", call.user)


@route("POST", ISSUE + "/assignees")
def add_assignees(call: Call, issue: Issue, assignees: list[str]) -> Response:
    if call.has("write"):  # Whatever cannot be done here is silently ignored.
        users = filter(None, (tracker.assignable(issue, login) for login in assignees))
        tracker.set_assignees(issue, call.user, [*issue.assignees, *users])
    return reply(call.show.issue(issue), 201)


@route("DELETE", ISSUE + "/assignees")
def remove_assignees(call: Call, issue: Issue, assignees: list[str]) -> Json:
    if call.has("write"):
        leaving = [call.hub.user(login) for login in assignees]
        tracker.set_assignees(issue, call.user, [u for u in issue.assignees if u not in leaving])
    return call.show.issue(issue)


def show_event(call: Call, event: Event) -> Json:
    commit = event.details.get("commit_id")
    # REST does not say which branches a change of base was between, or why a queue was left.
    details = {} if event.details.keys() & {"previous", "reason"} else event.details
    return {
        **ids("E", event.id),
        "url": call.show.url(call.repo, f"issues/events/{event.id}"),
        "event": event.kind,
        "actor": call.show.user(event.actor),
        "created_at": event.created_at,
        "commit_id": commit,
        "commit_url": commit and call.show.url(call.repo, f"commits/{commit}"),
        "performed_via_github_app": None,
        **{k: call.show.user(v) if isinstance(v, User) else v for k, v in details.items()},
    }


@route("GET", ISSUE + "/events", paging=PAGING)
def list_events(call: Call, issue: Issue) -> list[Json]:
    return call.page(issue.events, lambda event: show_event(call, event))


@route("GET", REPO + "/issues/events", paging=PAGING)
def list_repo_events(call: Call) -> list[Json]:
    return call.page(
        call.repo.events[::-1],
        lambda event: {**show_event(call, event), "issue": call.show.issue(event.issue)},
    )
