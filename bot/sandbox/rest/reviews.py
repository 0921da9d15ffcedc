"""Reviews, and requests for them."""

from typing import Literal

from bot.sandbox import tracker
from bot.sandbox.messages import Json, Refusal, Response, reply
from bot.sandbox.model import Pull, Review
from bot.sandbox.rest.call import Body, Call
from bot.sandbox.rest.pulls import PULL
from bot.sandbox.rest.routing import PAGING, route
from bot.sandbox.rest.shapes import association, ids

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def show(call: Call, pull: Pull, review: Review) -> Json:
    page = f"{call.request.origin}{pull.page}#pullrequestreview-{review.id}"
    pull_url = call.show.url(pull.repo, f"pulls/{pull.number}")
    return {
        **ids("PRR", review.id),
        "user": call.show.user(review.user),
        "author_association": association(pull.repo, review.user),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit,
        "submitted_at": review.submitted_at,
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": page}, "pull_request": {"href": pull_url}},
    }


@route("GET", PULL + "/reviews", paging=PAGING)
def list_reviews(call: Call, pull: Pull) -> list[Json]:
    return call.page(pull.reviews, lambda review: show(call, pull, review))


@route("POST", PULL + "/reviews")
def create_review(
    call: Call,
    pull: Pull,
    event: Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"],
    body: Body = "",
    commit_id: str | None = None,
    comments: tuple[()] = (),  # Inline comments are not modelled, but clients send an empty list.
) -> Json:
    if call.user is pull.user and event != "COMMENT":
        verb = "approve" if event == "APPROVE" else "request changes on"
        raise Refusal(422, "Unprocessable Entity", [f"Can not {verb} your own pull request"])
    if event != "APPROVE" and not body:
        raise Refusal(422, "Unprocessable Entity", [f"A body is required for {event}"])
    if pull.locked:
        call.require("write")
    commit = call.commit(commit_id) if commit_id else pull.head_sha
    review = Review(
        call.hub.new_id("review"), call.user, STATES[event], body, commit, call.hub.now()
    )
    pull.reviews.append(review)
    pull.reviewers = [user for user in pull.reviewers if user is not call.user]
    tracker.touch(pull)
    return show(call, pull, review)


@route("GET", PULL + "/requested_reviewers")
def list_requested(call: Call, pull: Pull) -> Json:
    return {"users": [call.show.user(u) for u in pull.reviewers], "teams": []}


@route("POST", PULL + "/requested_reviewers")
def request_reviews(call: Call, pull: Pull, reviewers: list[str]) -> Response:
    call.require("triage")
    users = [call.hub.user(login) for login in reviewers]
    if pull.user in users:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not all(user and user.kind == "User" and call.repo.grants(user, "read") for user in users):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    for user in users:
        if user and user not in pull.reviewers:
            pull.reviewers.append(user)
            details = {"requested_reviewer": user, "review_requester": call.user}
            tracker.record(pull, "review_requested", call.user, **details)
    return reply(call.show.pull(pull), 201)
