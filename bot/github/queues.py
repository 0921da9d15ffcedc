"""Reads and changes a branch's merge queue, which only GraphQL offers."""

from typing import Any

from bot.github.checks import STATUS, check_of
from bot.github.transport import GitHubError, Transport
from bot.model.pull import QueueEntry

# A queue builds at most 100 groups at a time, and those further back have no commit to post on.
_ENTRIES = f"""query($owner: String!, $name: String!, $branch: String!) {{
  repository(owner: $owner, name: $name) {{ mergeQueue(branch: $branch) {{
    entries(first: 100) {{ nodes {{
      position pullRequest {{ number headRefOid }} baseCommit {{ oid }}
      headCommit {{ oid status {{ contexts {{ __typename {STATUS} }} }} }}
    }} }}
  }} }}
}}"""
_ENQUEUE = """mutation($pull: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $pull, expectedHeadOid: $head }) { clientMutationId }
}"""
_DEQUEUE = "mutation($pull: ID!) { dequeuePullRequest(input: { id: $pull }) { clientMutationId } }"


def read_queue(transport: Transport, repo: str, branch: str) -> list[QueueEntry]:
    """Front first. It is read in one request, so that the entries fit each other."""
    owner, name = repo.split("/")
    data, errors = transport.query(_ENTRIES, retry=True, owner=owner, name=name, branch=branch)
    queue = ((data or {}).get("repository") or {}).get("mergeQueue") or {}
    nodes = (queue.get("entries") or {}).get("nodes") or []
    if errors or not all(node and node["pullRequest"] for node in nodes):
        reasons = "; ".join(error["message"] for error in errors) or "an entry is missing"
        raise GitHubError(f"GitHub could not list the merge queue: {reasons}")
    return [_entry(node) for node in sorted(nodes, key=lambda node: node["position"])]


def enqueue(transport: Transport, pull: str, head: str) -> None:
    transport.mutate(_ENQUEUE, pull=pull, head=head)


def dequeue(transport: Transport, pull: str) -> None:
    transport.mutate(_DEQUEUE, pull=pull)


def _entry(node: Any) -> QueueEntry:
    group = node["headCommit"] or {}
    return QueueEntry(
        number=node["pullRequest"]["number"],
        head=node["pullRequest"]["headRefOid"],
        commit=group.get("oid"),
        parent=(node["baseCommit"] or {}).get("oid"),
        statuses=tuple(map(check_of, (group.get("status") or {}).get("contexts", ()))),
    )
