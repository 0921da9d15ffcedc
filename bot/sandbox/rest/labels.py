"""A repository's labels, and those on an issue."""

from typing import Annotated, Literal

from pydantic import Field

from bot.sandbox import tracker
from bot.sandbox.messages import Json, Refusal, Response, found, invalid, reply
from bot.sandbox.model import Issue, Label
from bot.sandbox.rest.call import Call, Narrow
from bot.sandbox.rest.routing import PAGING, REPO, route

Name = Annotated[str, Field(min_length=1, max_length=50)]
Color = Annotated[str, Field(pattern="^[0-9a-fA-F]{6}$")]
Description = Annotated[Narrow, Field(max_length=100)]
LabelList = list[Name | Annotated[dict[Literal["name"], Name], Field(min_length=1)]]

LABEL = REPO + "/labels/{name}"
ON_ISSUE = REPO + "/issues/{issue_number}/labels"


def labels_named(call: Call, labels: LabelList) -> list[Label]:
    names = [label if isinstance(label, str) else label["name"] for label in labels]
    return [tracker.label_named(call.repo, name) for name in names]


@route("GET", REPO + "/labels", paging=PAGING)
def list_labels(call: Call) -> list[Json]:
    labels = [call.repo.labels[key] for key in sorted(call.repo.labels)]
    return call.page(labels, lambda label: call.show.label(call.repo, label))


@route("POST", REPO + "/labels", "write")
def create_label(
    call: Call, name: Name, color: Color = "ededed", description: Description | None = None
) -> Response:
    if name.lower() in call.repo.labels:
        raise invalid("Label", "already_exists", field="name")
    label = tracker.label_named(call.repo, name)
    label.color, label.description = color, description
    return reply(call.show.label(call.repo, label), 201)


@route("GET", LABEL)
def get_label(call: Call, name: str) -> Json:
    return call.show.label(call.repo, found(call.repo.labels.get(name.lower())))


@route("PATCH", LABEL, "write")
def update_label(
    call: Call,
    name: str,
    new_name: Name | None = None,
    color: Color | None = None,
    description: Description | None = None,
) -> Json:
    labels = call.repo.labels
    label = found(labels.get(name.lower()))
    if new_name:
        if labels.get(new_name.lower(), label) is not label:
            raise invalid("Label", "already_exists", field="name")
        labels[new_name.lower()] = labels.pop(name.lower())
        label.name = new_name
    label.color = color or label.color
    if "description" in call.sent:
        label.description = description
    return call.show.label(call.repo, label)


@route("DELETE", LABEL, "write")
def delete_label(call: Call, name: str) -> None:
    label = found(call.repo.labels.pop(name.lower(), None))
    for issue in call.repo.issues.values():
        if label in issue.labels:
            issue.labels.remove(label)


@route("GET", ON_ISSUE, paging=PAGING)
def list_issue_labels(call: Call, issue: Issue) -> list[Json]:
    return call.page(issue.labels, lambda label: call.show.label(call.repo, label))


def relabel(call: Call, issue: Issue, labels: list[Label]) -> list[Json]:
    tracker.set_labels(issue, call.user, labels)
    return [call.show.label(call.repo, label) for label in issue.labels]


@route("POST", ON_ISSUE)
def add_labels(
    call: Call, issue: Issue, labels: Annotated[LabelList, Field(min_length=1)]
) -> list[Json]:
    call.require("triage")
    return relabel(call, issue, issue.labels + labels_named(call, labels))


@route("PUT", ON_ISSUE)
def set_labels(call: Call, issue: Issue, labels: LabelList | None = None) -> list[Json]:
    call.require("triage")
    return relabel(call, issue, labels_named(call, labels or []))


@route("DELETE", ON_ISSUE + "/{name}")
def remove_label(call: Call, issue: Issue, name: str) -> list[Json]:
    call.require("triage")
    kept = [label for label in issue.labels if label.name.lower() != name.lower()]
    if kept == issue.labels:
        raise Refusal(404, "Label does not exist")
    return relabel(call, issue, kept)
