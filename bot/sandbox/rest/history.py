"""Commits, comparisons and the log of pushes."""

from typing import Literal
from urllib.parse import quote

from bot.sandbox.gitstore import EMPTY_TREE
from bot.sandbox.messages import Json, Refusal, Response, found
from bot.sandbox.model import Activity
from bot.sandbox.rest.call import Call, Direction
from bot.sandbox.rest.routing import PAGING, REPO, route
from bot.sandbox.rest.shapes import ids

MAX_COMMITS, MAX_FILES, MAX_PAGED_FILES = 250, 300, 3000
ActivityType = Literal[
    "push", "force_push", "branch_creation", "branch_deletion", "pr_merge", "merge_queue_merge"
]


@route("GET", REPO + "/commits", paging=PAGING)
def list_commits(call: Call, sha: str = "HEAD") -> list[Json]:
    git = call.repo.git
    history = git.run("rev-list", call.commit(sha, 404)).decode().split()
    return call.page(history, lambda each: call.show.commit(call.repo, git.commit(each)))


@route("GET", REPO + "/commits/{ref}", paging=PAGING)
def get_commit(call: Call, ref: str) -> Json | Response:
    sha = call.commit(ref)
    if call.request.headers.get("accept", "").endswith(".sha"):
        return Response(200, sha.encode(), {"Content-Type": "application/vnd.github.sha"})
    commit = call.repo.git.commit(sha)
    files = call.show.files(call.repo, commit.parents[0] if commit.parents else EMPTY_TREE, sha)
    stats = {key: sum(file[key] for file in files) for key in ("additions", "deletions")}
    return {
        **call.show.commit(call.repo, commit),
        "stats": {**stats, "total": sum(stats.values())},
        "files": call.page(files[:MAX_PAGED_FILES], dict, MAX_FILES),
    }


@route("GET", REPO + "/git/commits/{commit_sha}")
def get_git_commit(call: Call, commit_sha: str) -> Json:
    if call.commit(commit_sha, 404) != commit_sha:
        raise Refusal(404, "Not Found")
    return call.show.git_commit(call.repo, call.repo.git.commit(commit_sha))


def side(call: Call, name: str) -> str | None:
    repo, ref = call.qualified(name)
    return repo.git.resolve(ref) if repo else None


@route("GET", REPO + "/compare/{basehead}", paging=PAGING)
def compare(call: Call, basehead: str) -> Json:
    repo, git = call.repo, call.repo.git
    first, _, second = basehead.partition("...")
    base, head = (found(side(call, name)) for name in (first, second))
    fork_point = found(git.merge_base(base, head), f"No common ancestor between {basehead}.")
    ahead, behind = git.between(base, head), git.between(head, base)
    status = ("diverged" if behind else "ahead") if ahead else "behind" if behind else "identical"
    page = call.show.html(repo, f"compare/{quote(basehead)}")
    is_paged = not call.request.query.keys().isdisjoint(PAGING)
    listed = ahead if is_paged else ahead[-MAX_COMMITS:]
    data = {
        "url": call.show.url(repo, f"compare/{quote(basehead)}"),
        "html_url": page,
        "permalink_url": call.show.html(repo, f"compare/{base}...{head}"),
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "base_commit": call.show.commit(repo, git.commit(base)),
        "merge_base_commit": call.show.commit(repo, git.commit(fork_point)),
        "status": status,
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": call.page(listed, lambda commit: call.show.commit(repo, commit), MAX_COMMITS),
    }
    if call.count("page", 1) == 1:
        data["files"] = call.show.files(repo, fork_point, head)[:MAX_FILES]
    return data


@route("GET", REPO + "/activity", paging=("per_page",))
def list_activity(
    call: Call,
    ref: str | None = None,
    actor: str | None = None,
    activity_type: ActivityType | None = None,
    direction: Direction = "desc",
    after: int | None = None,
) -> list[Json]:
    """This list pages by cursor; it has no `page` parameter."""

    def show(each: Activity) -> Json:
        return {
            **ids("PSH", each.id),
            "ref": each.ref,
            "before": each.before,
            "after": each.after,
            "timestamp": each.timestamp,
            "activity_type": each.kind,
            "actor": call.show.user(each.actor),
        }

    sign = -1 if direction == "desc" else 1
    log = [
        each
        for each in call.repo.activity[::sign]
        if ref in (None, each.ref, each.ref.removeprefix("refs/heads/"))
        and (actor is None or each.actor is call.hub.user(actor))
        and activity_type in (None, each.kind)
        and (after is None or sign * each.id > sign * after)
    ]
    page = log[: call.page_size]
    if len(page) < len(log):
        call.link({"next": {**call.request.query, "after": page[-1].id}})
    return [show(each) for each in page]
