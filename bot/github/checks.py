"""The check runs and statuses on a PR's head, as GraphQL gives them."""

from typing import Any

from bot.github.nodes import WHO, login_of, nodes_of
from bot.model.pull import Check

UNREADABLE = Check("checks that the bot cannot read", "pending")
STATUS = f"context state description targetUrl creator {WHO}"
CHECKS = """
headRefOid
commits(last: 1) {
  totalCount
  nodes { commit { oid signature { isValid } statusCheckRollup {
    contexts(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        __typename
        ... on CheckRun {
          name status conclusion
          checkSuite {
            databaseId app { databaseId } workflowRun { event workflow { databaseId } }
          }
        }
        ... on StatusContext { STATUS }
      }
    }
  } } }
}""".replace("STATUS", STATUS)


def contexts_of(node: Any) -> Any:
    for last in nodes_of(node["commits"]):
        if last["commit"]["oid"] != node["headRefOid"]:  # the list of commits can lag behind a push
            return {"nodes": [None], "pageInfo": {"hasNextPage": False}}
        return (last["commit"]["statusCheckRollup"] or {}).get("contexts")
    return None


def current(contexts: list[Any]) -> list[Any]:
    """GitHub goes on listing the runs that a later one has superseded."""
    runs = [node for node in contexts if node and node["__typename"] == "CheckRun"]
    newest: dict[object, int] = {}
    for run in runs:
        newest |= {key: max(_suite(run), newest.get(key, 0)) for key in _series(run)}
    kept = [run for run in runs if all(_suite(run) == newest[key] for key in _series(run))]
    live = {run["name"] for run in kept if run["conclusion"] != "CANCELLED"}
    kept = [run for run in kept if run["conclusion"] != "CANCELLED" or run["name"] not in live]
    return kept + [node for node in contexts if not node or node["__typename"] != "CheckRun"]


def _suite(run: Any) -> int:
    return int(run["checkSuite"]["databaseId"] or 0)


def _series(run: Any) -> list[object]:
    """A run gives way to its workflow's next run for that event, or with a job of that name."""
    started = run["checkSuite"]["workflowRun"]
    if not started:
        return []
    workflow = started["workflow"]["databaseId"]
    return [(workflow, started["event"]), (workflow, _is_manual(run), run["name"])]


def _is_manual(run: Any) -> bool:
    return bool((run["checkSuite"]["workflowRun"] or {}).get("event") == "workflow_dispatch")


def check_of(node: Any) -> Check:
    if not node:
        return UNREADABLE
    if node["__typename"] == "CheckRun":
        running = node["status"] != "COMPLETED"
        passed = node["conclusion"] in ("SUCCESS", "NEUTRAL", "SKIPPED")
        return Check(
            node["name"],
            "pending" if running else "success" if passed else "failure",
            app=(node["checkSuite"]["app"] or {}).get("databaseId"),
            manual=_is_manual(node),
        )
    waiting = node["state"] in ("PENDING", "EXPECTED")
    return Check(
        node["context"],
        "success" if node["state"] == "SUCCESS" else "pending" if waiting else "failure",
        creator=login_of(node["creator"]),
        description=node["description"] or "",
        url=node["targetUrl"] or "",
    )
