"""Milestones."""

from pydantic import AwareDatetime

from bot.sandbox.clock import stamp
from bot.sandbox.messages import Json, Response, invalid, reply
from bot.sandbox.model import Milestone
from bot.sandbox.rest.call import Call, Direction, State, StateFilter, Title
from bot.sandbox.rest.routing import PAGING, REPO, route

MILESTONE = REPO + "/milestones/{milestone_number}"


def check_unused(call: Call, title: str) -> None:
    if any(milestone.title == title for milestone in call.repo.milestones.values()):
        raise invalid("Milestone", "already_exists", field="title")


@route("GET", REPO + "/milestones", paging=PAGING)
def list_milestones(
    call: Call, state: StateFilter = "open", direction: Direction = "asc"
) -> list[Json]:
    milestones = [each for each in call.repo.milestones.values() if state in ("all", each.state)]
    milestones.sort(key=lambda each: each.due_on or "", reverse=direction == "desc")
    return call.page(milestones, lambda each: call.show.milestone(call.repo, each))


@route("POST", REPO + "/milestones", "write")
def create_milestone(
    call: Call,
    title: Title,
    state: State = "open",
    description: str | None = None,
    due_on: AwareDatetime | None = None,
) -> Response:
    check_unused(call, title)
    number, now = len(call.repo.milestones) + 1, call.hub.now()
    milestone = Milestone(call.hub.new_id("milestone"), number, title, call.user, now, now)
    call.repo.milestones[number] = milestone
    return reply(update_milestone(call, milestone, title, state, description, due_on), 201)


@route("GET", MILESTONE)
def get_milestone(call: Call, milestone: Milestone) -> Json:
    return call.show.milestone(call.repo, milestone)


@route("PATCH", MILESTONE, "write")
def update_milestone(
    call: Call,
    milestone: Milestone,
    title: Title | None = None,
    state: State | None = None,
    description: str | None = None,
    due_on: AwareDatetime | None = None,
) -> Json:
    if title and title != milestone.title:
        check_unused(call, title)
        milestone.title = title
    if state and state != milestone.state:
        milestone.closed_at = call.hub.now() if state == "closed" else None
    if "description" in call.sent:
        milestone.description = description
    if "due_on" in call.sent:  # GitHub keeps the day and loses the time.
        milestone.due_on = f"{stamp(due_on)[:10]}T07:00:00Z" if due_on else None
    milestone.updated_at = call.hub.now()
    return call.show.milestone(call.repo, milestone)
