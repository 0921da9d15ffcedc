"""Fills a PR with comments that ask for nothing, far quicker than the API would."""

from bot.sandbox import tracker
from bot.sandbox.model import Comment
from tests.world import REPO

_REMARK = (
    "I ran the stress suite against this backport again, and the failure in the arm64 leg looks "
    "unrelated: the same test times out on the base branch, see the log of the nightly build. "
)


def add_chatter(world, number, count, repo=REPO):
    """The comments are 180 to 1,400 characters long, and 800 on average."""
    with world.box._changing():
        hub = world.box._hub
        user = hub.users["visitor"]
        issue = hub.repo(repo, user).issues[number]
        for n in range(count):
            body = f"Run {n}. {_REMARK * (1 + n % 8)}"
            comment = Comment(hub.new_id("comment"), issue, user, body, hub.now())
            issue.repo.comments[comment.id] = comment
            issue.timeline.append(comment)
            tracker.touch(issue)
