"""Finds the PRs that fix an issue, which only GraphQL can list."""

from bot.github import partial
from bot.github.nodes import nodes_of
from bot.github.transport import Transport

_CLOSERS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    closedByPullRequestsReferences(first: 20, includeClosedPrs: true) {
      nodes { number repository { nameWithOwner } }
    }
  } }
}"""


def read_closers(transport: Transport, repo: str, issue: int) -> list[int]:
    """In any state, in this repository. None, if the number is not an issue's."""
    owner, name = repo.split("/")
    data, errors = transport.query(_CLOSERS, retry=True, owner=owner, name=name, number=issue)
    if serious := [error for error in errors if error["type"] not in partial.REFUSALS]:
        raise partial.failure(f"list the fixes of #{issue}", serious)
    found = ((data or {}).get("repository") or {}).get("issue") or {}
    return [
        node["number"]
        for node in nodes_of(found.get("closedByPullRequestsReferences"))
        if node["repository"]["nameWithOwner"] == repo
    ]
