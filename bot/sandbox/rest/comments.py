"""Comments on issues and pull requests, and reactions to them."""

from typing import Literal

from pydantic import AwareDatetime

from bot.sandbox import tracker
from bot.sandbox.messages import Json, Refusal, Response, invalid, reply
from bot.sandbox.model import Comment, Issue, Reaction
from bot.sandbox.rest.call import Body, Call, Direction, earliest
from bot.sandbox.rest.issues import ISSUE
from bot.sandbox.rest.routing import PAGING, REPO, route
from bot.sandbox.rest.shapes import Content, ids

COMMENT = REPO + "/issues/comments/{comment_id}"
MAX_COMMENTS = 2500


def not_blank(body: str) -> str:
    if not body.strip():
        raise invalid("IssueComment", "unprocessable", message="Body cannot be blank")
    return body


@route("GET", ISSUE + "/comments", paging=PAGING)
def list_comments(call: Call, issue: Issue, since: AwareDatetime | None = None) -> list[Json]:
    start = earliest(since)
    comments = [each for each in issue.comments if each.updated_at >= start]
    return call.page(comments, call.show.comment)


@route("GET", REPO + "/issues/comments", paging=PAGING)
def list_repo_comments(
    call: Call,
    since: AwareDatetime | None = None,
    sort: Literal["created", "updated"] | None = None,
    direction: Direction = "asc",
) -> list[Json]:
    start = earliest(since)
    comments = [each for each in call.repo.comments.values() if each.updated_at >= start]
    if sort == "updated":
        comments.sort(key=lambda comment: comment.updated_at)
    if sort and direction == "desc":  # GitHub ignores a direction without a sort.
        comments.reverse()
    return call.page(comments, call.show.comment)


@route("POST", ISSUE + "/comments")
def create_comment(call: Call, issue: Issue, body: Body) -> Response:
    if issue.locked and (call.user.app or not call.has("write")):
        raise Refusal(403, "Unable to create comment because issue is locked.")
    if len(issue.comments) >= MAX_COMMENTS:
        raise Refusal(
            403, f"Commenting is disabled on issues with more than {MAX_COMMENTS} comments"
        )
    comment = Comment(call.hub.new_id("comment"), issue, call.user, not_blank(body), call.hub.now())
    comment.through = call.through
    call.repo.comments[comment.id] = comment
    issue.timeline.append(comment)
    tracker.touch(issue)
    return reply(call.show.comment(comment), 201)


@route("GET", COMMENT)
def get_comment(call: Call, comment: Comment) -> Json:
    return call.show.comment(comment)


@route("PATCH", COMMENT)
def update_comment(call: Call, comment: Comment, body: Body) -> Json:
    call.require("write", comment.user)
    if not_blank(body) != comment.body:
        comment.body, comment.editor, comment.edited_at = body, call.user, call.hub.now()
        tracker.touch(comment.issue)
    return call.show.comment(comment)


@route("DELETE", COMMENT)
def delete_comment(call: Call, comment: Comment) -> None:
    call.require("write", None if comment.issue.locked else comment.user)
    del call.repo.comments[comment.id]
    comment.issue.timeline.remove(comment)
    tracker.touch(comment.issue)


def show_reaction(call: Call, reaction: Reaction) -> Json:
    return {
        **ids("REA", reaction.id),
        "user": call.show.user(reaction.user),
        "content": reaction.content,
        "created_at": reaction.created_at,
    }


@route("GET", COMMENT + "/reactions", paging=PAGING)
def list_reactions(call: Call, comment: Comment, content: Content | None = None) -> list[Json]:
    reactions = [each for each in comment.reactions if content in (None, each.content)]
    return call.page(reactions, lambda reaction: show_reaction(call, reaction))


@route("POST", COMMENT + "/reactions")
def create_reaction(call: Call, comment: Comment, content: Content) -> Response:
    if comment.issue.locked:
        raise Refusal(403, "Unable to create reaction because issue is locked.")
    for reaction in comment.reactions:
        if (reaction.user, reaction.content) == (call.user, content):
            return reply(show_reaction(call, reaction))
    reaction = Reaction(call.hub.new_id("reaction"), call.user, content, call.hub.now())
    comment.reactions.append(reaction)
    return reply(show_reaction(call, reaction), 201)
