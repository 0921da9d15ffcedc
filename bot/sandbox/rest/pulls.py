"""Pull requests."""

from typing import Literal

from bot.sandbox import forks, lifecycle, merging
from bot.sandbox.messages import Json, Refusal, Response, invalid, reply
from bot.sandbox.model import Pull, Repo
from bot.sandbox.rest.call import Body, Call, Direction, State, StateFilter, Title
from bot.sandbox.rest.issues import edit
from bot.sandbox.rest.routing import PAGING, REPO, route

PULL = REPO + "/pulls/{pull_number}"
MAX_COMMITS, MAX_FILES = 250, 3000


def in_full(call: Call, pull: Pull, mergeable: bool | None = None) -> Json:
    files = lifecycle.files(pull)
    return {
        **call.show.pull(pull),
        "merged": pull.merged_at is not None,
        "merged_by": pull.merged_by and call.show.user(pull.merged_by),
        "mergeable": mergeable,
        "mergeable_state": "draft"
        if mergeable and pull.draft
        else merging.mergeable_state(pull, mergeable),
        "maintainer_can_modify": pull.open_to_maintainers,
        "comments": len(pull.comments),
        "review_comments": 0,
        "commits": len(lifecycle.commits(pull)),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


@route("GET", REPO + "/pulls", paging=PAGING)
def list_pulls(
    call: Call,
    state: StateFilter = "open",
    head: str = "",
    base: str = "",
    sort: Literal["created", "updated"] = "created",
    direction: Direction | None = None,
) -> list[Json]:
    pulls = [pull for pull in call.repo.pulls(state) if base in ("", pull.base)]
    owner, _, branch = head.partition(":")
    if branch:  # GitHub silently ignores a head that lacks its owner.
        user = call.hub.user(owner)
        pulls = [pull for pull in pulls if pull.head_owner is user and pull.head == branch]
    if sort == "updated":
        pulls.sort(key=lambda pull: pull.updated_at)
    if direction == "desc" or (direction is None and sort == "created"):
        pulls.reverse()
    return call.page(pulls, call.show.pull)


def check_lender(call: Call, fork: Repo | None) -> None:
    if fork is None or not fork.grants(call.user, "write"):
        message = "fork_collab Fork collab can't be granted by someone without permission"
        raise invalid("PullRequest", "custom", field="fork_collab", message=message)


@route("POST", REPO + "/pulls")
def create_pull(
    call: Call,
    title: Title,
    head: str,
    base: str,
    body: Body | None = None,
    draft: bool = False,
    maintainer_can_modify: bool = True,
) -> Response:
    head_repo, branch = call.qualified(head)
    if head_repo is None:
        raise invalid("PullRequest", "invalid", field="head")
    if not (call.has("read") or head_repo.grants(call.user, "write")):
        raise lifecycle.refuse("must be a collaborator")
    lent = maintainer_can_modify and head_repo is not call.repo
    if lent:
        check_lender(call, head_repo)
    pull = lifecycle.open_pull(call.repo, call.user, head_repo, branch, base, title, body)
    pull.draft, pull.maintainer_can_modify = draft, lent
    return reply(in_full(call, pull), 201)


@route("GET", PULL)
def get_pull(call: Call, pull: Pull) -> Json:
    mergeable = merging.mergeable(pull)
    if mergeable:
        merging.refresh_test_merge(pull)
    return in_full(call, pull, mergeable)


@route("PATCH", PULL)
def update_pull(
    call: Call,
    pull: Pull,
    title: Title | None = None,
    body: Body | None = None,
    state: State | None = None,
    base: str | None = None,
    maintainer_can_modify: bool | None = None,
) -> Json:
    call.require("triage" if call.sent.keys() == {"state"} else "write", pull.user)
    if state == "open":
        call.require_to_reopen(pull)
    if maintainer_can_modify and not pull.from_fork:
        raise lifecycle.refuse("Fork collab can only be enabled on cross-repo pull requests")
    if maintainer_can_modify is not None and maintainer_can_modify != pull.maintainer_can_modify:
        check_lender(call, pull.head_repo)
        pull.maintainer_can_modify = maintainer_can_modify
    if base is not None:
        lifecycle.retarget(pull, call.user, base)
    edit(call, pull, state, title, body)
    return in_full(call, pull)


@route("GET", PULL + "/merge")
def check_merged(call: Call, pull: Pull) -> None:
    if not pull.merged_at:
        raise Refusal(404, "Not Found")


@route("PUT", PULL + "/merge")
def merge_pull(
    call: Call,
    pull: Pull,
    merge_method: Literal["merge", "squash", "rebase"] = "merge",
    sha: str | None = None,
    commit_title: str | None = None,
    commit_message: str | None = None,
) -> Json:
    call.require("write")
    if sha not in (None, pull.head_sha):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    merged = merging.merge(pull, call.user, merge_method, commit_title, commit_message)
    return {"sha": merged, "merged": True, "message": "Pull Request successfully merged"}


@route("PUT", PULL + "/update-branch")
def update_branch(call: Call, pull: Pull, expected_head_sha: str | None = None) -> Response:
    fork = pull.head_repo if pull.from_fork else None
    if fork is None:
        call.require("write")
    elif not (
        fork.grants(call.user, "write")
        or f"refs/heads/{pull.head}" in forks.lent_refs(fork, call.user)
    ):
        raise Refusal(403, "user doesn't have permission to update head repository")
    if expected_head_sha not in (None, pull.head_sha):
        raise Refusal(422, "expected head sha didn't match current head ref.")
    merging.update_branch(pull, call.user)
    url = call.request.origin + pull.page
    return reply({"message": "Updating pull request branch.", "url": url}, 202)


@route("GET", PULL + "/commits", paging=PAGING)
def list_commits(call: Call, pull: Pull) -> list[Json]:
    commits = lifecycle.commits(pull)[:MAX_COMMITS]
    return call.page(commits, lambda commit: call.show.commit(call.repo, commit))


@route("GET", PULL + "/files", paging=PAGING)
def list_files(call: Call, pull: Pull) -> list[Json]:
    fork_point = call.repo.git.fork_point(pull.base_tip, pull.head_sha)
    return call.page(call.show.files(call.repo, fork_point, pull.head_sha)[:MAX_FILES], dict)


@route("GET", REPO + "/commits/{commit_sha}/pulls", paging=PAGING)
def list_pulls_of_commit(call: Call, commit_sha: str) -> list[Json]:
    """On the default branch only the pull request that brought the commit; elsewhere, any."""
    sha, git = call.commit(commit_sha), call.repo.git
    pulls = [pull for pull in call.repo.pulls("closed") if sha in pull.landed]
    if git.is_ancestor(sha, call.commit("HEAD")):
        pulls = sorted(pulls, key=lambda pull: pull.merged_at or "")[:1]
    else:
        pulls += [
            pull
            for pull in call.repo.pulls()
            if (pull.merged_at or pull.state == "open")
            and pull not in pulls
            and any(commit.sha == sha for commit in lifecycle.commits(pull))
        ]
    return call.page(pulls, call.show.pull)
