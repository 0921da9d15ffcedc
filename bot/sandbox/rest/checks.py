"""Commit statuses and check runs. Neither moves a pull request's `updated_at`."""

from typing import Annotated, Literal

from pydantic import Field

from bot.sandbox import checks
from bot.sandbox.messages import Json, Refusal, Response, invalid, reply
from bot.sandbox.model import CheckRun, Status
from bot.sandbox.rest.call import Call, Narrow
from bot.sandbox.rest.routing import PAGING, REPO, route
from bot.sandbox.rest.shapes import ids

MAX_STATUSES = 1000
Progress = Literal["queued", "in_progress", "completed"]
Conclusion = Literal[
    "action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"
]


def brief_status(call: Call, status: Status) -> Json:
    """A status as the combined status gives it, without its creator."""
    return {
        **ids("SC", status.id),
        "url": call.show.url(call.repo, f"statuses/{status.sha}"),
        "avatar_url": None,
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": status.created_at,
        "updated_at": status.created_at,
    }


def show_status(call: Call, status: Status) -> Json:
    return {**brief_status(call, status), "creator": call.show.user(status.creator)}


@route("POST", REPO + "/statuses/{sha}", "write")
def create_status(
    call: Call,
    sha: Annotated[str, Field(pattern="^[0-9a-f]{40}$")],
    state: Literal["error", "failure", "pending", "success"],
    context: str = "default",
    description: Annotated[Narrow, Field(max_length=140)] | None = None,
    target_url: Annotated[str, Field(pattern="^(https?://|$)")] | None = None,
) -> Response:
    statuses = call.repo.statuses.setdefault(call.commit(sha), [])
    if sum(status.context.lower() == context.lower() for status in statuses) >= MAX_STATUSES:
        message = "This SHA and context has reached the maximum number of statuses."
        raise invalid("Status", "custom", message=message)
    number, now = call.hub.new_id("status"), call.hub.now()
    statuses.append(Status(number, sha, context, state, description, target_url, call.user, now))
    return reply(show_status(call, statuses[-1]), 201)


@route("GET", REPO + "/commits/{ref}/statuses", paging=PAGING)
@route("GET", REPO + "/statuses/{ref}", paging=PAGING)  # the older address, in `statuses_url`
def list_statuses(call: Call, ref: str) -> list[Json]:
    statuses = call.repo.statuses.get(call.commit(ref, 404), [])
    return call.page(statuses[::-1], lambda status: show_status(call, status))


@route("GET", REPO + "/commits/{ref}/status", paging=PAGING)
def get_combined_status(call: Call, ref: str) -> Json:
    sha = call.commit(ref, 404)
    statuses, url = checks.latest_statuses(call.repo, sha), call.show.url(call.repo, "commits")
    return {
        "state": checks.combine([status.state for status in statuses]),
        "sha": sha,
        "total_count": len(statuses),
        "statuses": call.page(statuses, lambda status: brief_status(call, status)),
        "repository": call.show.repo(call.repo),
        "commit_url": f"{url}/{sha}",
        "url": f"{url}/{sha}/status",
    }


def show_run(call: Call, run: CheckRun) -> Json:
    url = call.show.url(call.repo, f"check-runs/{run.id}")
    return {
        **ids("CR", run.id),
        "url": url,
        "html_url": call.show.html(call.repo, f"runs/{run.id}"),
        "details_url": run.details_url,
        "external_id": None,
        "head_sha": run.sha,
        "name": run.name,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": run.created_at,
        "completed_at": run.created_at if run.conclusion else None,
        "app": call.show.app(run.creator),
        "check_suite": {"id": run.suite.id},
        "pull_requests": [],
        "output": {
            **dict.fromkeys(("title", "summary", "text")),
            "annotations_count": 0,
            "annotations_url": f"{url}/annotations",
        },
    }


@route("POST", REPO + "/check-runs")
def create_run(
    call: Call,
    name: str,
    head_sha: str,
    status: Progress = "queued",
    conclusion: Conclusion | None = None,
    details_url: str | None = None,
) -> Response:
    if call.user.app is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    if status == "completed" and conclusion is None:
        raise invalid("CheckRun", "missing_field", field="conclusion")
    sha, number, now = call.commit(head_sha), call.hub.new_narrow_id("run"), call.hub.now()
    status = "completed" if conclusion else status
    details_url = details_url or call.show.app(call.user)["external_url"]
    suite = checks.suite_of_app(call.repo, sha, call.user)
    run = CheckRun(number, suite, sha, name, status, conclusion, details_url, call.user, now)
    call.repo.check_runs.setdefault(sha, []).append(run)
    return reply(show_run(call, run), 201)


@route("GET", REPO + "/commits/{ref}/check-runs", paging=PAGING)
def list_runs(
    call: Call,
    ref: str,
    check_name: str | None = None,
    status: Progress | None = None,
    filter: Literal["latest", "all"] = "latest",
) -> Json:
    repo, sha = call.repo, call.commit(ref)
    runs = repo.check_runs.get(sha, []) if filter == "all" else checks.latest_runs(repo, sha)
    runs = [r for r in runs[::-1] if check_name in (None, r.name) and status in (None, r.status)]
    return {"total_count": len(runs), "check_runs": call.page(runs, lambda r: show_run(call, r))}
