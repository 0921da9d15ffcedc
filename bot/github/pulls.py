"""Reads PRs through GraphQL, many at a time, each with its timeline, reviews and checks."""

from collections.abc import Sequence
from datetime import datetime
from heapq import merge
from typing import Any

from bot.github.transport import GitHubError, Transport
from bot.pull import GHOST, Check, Event, EventKind, Issue, Pull

BATCH = 25

_EVENTS: dict[str, EventKind] = {
    "IssueComment": "comment",
    "LabeledEvent": "labeled",
    "UnlabeledEvent": "unlabeled",
    "BaseRefChangedEvent": "retargeted",
    "ReadyForReviewEvent": "ready",
    "ConvertToDraftEvent": "drafted",
    "ClosedEvent": "closed",
    "ReopenedEvent": "reopened",
    "MilestonedEvent": "milestoned",
    "DemilestonedEvent": "milestoned",
}
_WHO = "{ __typename login }"
_TIMELINE = """
timelineItems(first: 100, after: $after, itemTypes: [
  ISSUE_COMMENT, LABELED_EVENT, UNLABELED_EVENT, BASE_REF_CHANGED_EVENT, READY_FOR_REVIEW_EVENT,
  CONVERT_TO_DRAFT_EVENT, CLOSED_EVENT, REOPENED_EVENT, MILESTONED_EVENT, DEMILESTONED_EVENT
]) {
  pageInfo { hasNextPage endCursor }
  nodes {
    __typename
    ... on IssueComment { fullDatabaseId body createdAt lastEditedAt author WHO editor WHO }
    ... on LabeledEvent { id createdAt actor WHO label { name } }
    ... on UnlabeledEvent { id createdAt actor WHO label { name } }
    ... on BaseRefChangedEvent { id createdAt actor WHO }
    ... on ReadyForReviewEvent { id createdAt actor WHO }
    ... on ConvertToDraftEvent { id createdAt actor WHO }
    ... on ClosedEvent { id createdAt actor WHO }
    ... on ReopenedEvent { id createdAt actor WHO }
    ... on MilestonedEvent { id createdAt actor WHO }
    ... on DemilestonedEvent { id createdAt actor WHO }
  }
}"""
_CHECKS = """
commits(last: 1) {
  totalCount
  nodes { commit { statusCheckRollup { contexts(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes {
      __typename
      ... on CheckRun { name status conclusion }
      ... on StatusContext { context state description targetUrl creator WHO }
    }
  } } } }
}"""
_PULL = f"""
number title body url state isDraft createdAt updatedAt mergedAt closedAt
author WHO mergedBy WHO mergeCommit {{ oid }} milestone {{ title }}
baseRefName headRefName headRefOid headRepository {{ nameWithOwner }}
labels(first: 100) {{ nodes {{ name }} }}
assignees(first: 10) {{ nodes {{ login }} }}
reviewDecision
reviews(last: 100) {{ nodes {{ id body submittedAt lastEditedAt author WHO editor WHO }} }}
latestOpinionatedReviews(first: 100, writersOnly: true) {{ nodes {{ state author WHO }} }}
baseRef {{ refUpdateRule {{ requiredStatusCheckContexts }} branchProtectionRule {{ lockBranch }} }}
closingIssuesReferences(first: 5) {{ nodes {{
  number title body author WHO repository {{ nameWithOwner }}
  comments(last: 100) {{ nodes {{
    __typename fullDatabaseId body createdAt lastEditedAt author WHO editor WHO
  }} }}
}} }}
{_CHECKS} {_TIMELINE}"""


def document(numbers: Sequence[int], fields: str = _PULL) -> str:
    picks = " ".join(f"pr{n}: pullRequest(number: {n}) {{ ...Fields }}" for n in numbers)
    return f"""query($owner: String!, $name: String!, $after: String) {{
      repository(owner: $owner, name: $name) {{ {picks} }}
    }}
    fragment Fields on PullRequest {{ {fields.replace("WHO", _WHO)} }}"""


def read_pulls(transport: Transport, repo: str, numbers: Sequence[int]) -> dict[int, Pull]:
    """Up to BATCH PRs. A number that is an issue's, or nobody's, is left out."""

    def ask(wanted: Sequence[int], fields: str, after: str | None = None) -> list[Any]:
        owner, name = repo.split("/")
        data, errors = transport.query(
            document(wanted, fields), owner=owner, name=name, after=after
        )
        serious = [error for error in errors if not _expected(error)]
        if serious or not data or not data["repository"]:
            reasons = dict.fromkeys(error["message"] for error in serious or errors)
            raise GitHubError(f"GitHub could not list PRs: {'; '.join(reasons)}")
        return [node for node in data["repository"].values() if node]

    def rest(node: Any, fields: str, connection: Any) -> list[Any]:
        page = connection(node)
        nodes = list(page["nodes"]) if page else []
        while page and page["pageInfo"]["hasNextPage"]:
            page = connection(ask([node["number"]], fields, page["pageInfo"]["endCursor"])[0])
            nodes += page["nodes"] if page else []
        return [item for item in nodes if item]

    return {
        node["number"]: _pull(
            node,
            rest(node, _TIMELINE, lambda pull: pull["timelineItems"]),
            rest(node, _CHECKS, _contexts) if node["state"] == "OPEN" else [],
        )
        for node in ask(numbers, _PULL)
    }


def _expected(error: dict[str, Any]) -> bool:
    """No such PR, or something that takes more permission than the bot needs."""
    path = error.get("path") or []
    return (error.get("type") == "NOT_FOUND" and len(path) == 2) or bool(
        {"baseRef", "closingIssuesReferences"} & set(path)
    )


def _contexts(node: Any) -> Any:
    commits = node["commits"]["nodes"]
    rollup = commits and commits[0]["commit"]["statusCheckRollup"]
    return rollup["contexts"] if rollup else None


def _pull(node: Any, timeline: list[Any], contexts: list[Any]) -> Pull:
    reviews = (node["latestOpinionatedReviews"] or {}).get("nodes", [])
    base = node["baseRef"] or {}
    merged = node["state"] == "MERGED"
    return Pull(
        number=node["number"],
        title=node["title"],
        body=node["body"],
        url=node["url"],
        author=_login(node["author"]),
        state=node["state"].lower(),
        base=node["baseRefName"],
        head=node["headRefOid"],
        head_branch=node["headRefName"],
        head_repo=(node["headRepository"] or {}).get("nameWithOwner"),
        created_at=datetime.fromisoformat(node["createdAt"]),
        updated_at=datetime.fromisoformat(node["updatedAt"]),
        closed_at=_instant(node["closedAt"]),
        merged_at=_instant(node["mergedAt"]),
        merged_by=_login(node["mergedBy"]) if merged else None,
        merge_commit=(node["mergeCommit"] or {}).get("oid") if merged else None,
        commit_count=node["commits"]["totalCount"],
        draft=node["isDraft"],
        labels=tuple(label["name"] for label in node["labels"]["nodes"]),
        assignees=tuple(user["login"] for user in node["assignees"]["nodes"]),
        milestone=(node["milestone"] or {}).get("title"),
        approving_reviewers=_reviewers(reviews, "APPROVED"),
        objecting_reviewers=_reviewers(reviews, "CHANGES_REQUESTED"),
        review_required=node["reviewDecision"] in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"),
        checks=tuple(map(_check, contexts)),
        required_checks=tuple(
            (base.get("refUpdateRule") or {}).get("requiredStatusCheckContexts") or ()
        ),
        base_locked=bool((base.get("branchProtectionRule") or {}).get("lockBranch")),
        timeline=tuple(merge(map(_event, timeline), _review_texts(node), key=lambda e: e.at)),
        issues=tuple(
            map(_issue, filter(None, (node["closingIssuesReferences"] or {}).get("nodes", [])))
        ),
    )


def _review_texts(node: Any) -> list[Event]:
    """People also type commands in the box of a review."""
    submitted = (r for r in (node["reviews"] or {}).get("nodes", []) if r["submittedAt"])
    as_comment = {"__typename": "IssueComment"}
    return [
        _event(r | as_comment | {"fullDatabaseId": r["id"], "createdAt": r["submittedAt"]})
        for r in submitted
        if r["body"]
    ]


def _issue(node: Any) -> Issue:
    return Issue(
        repo=node["repository"]["nameWithOwner"],
        number=node["number"],
        author=_login(node["author"]),
        text=f"{node['title']}\n\n{node['body']}",
        comments=tuple(map(_event, node["comments"]["nodes"])),
    )


def _reviewers(reviews: list[Any], state: str) -> tuple[str, ...]:
    return tuple(_login(review["author"]) for review in reviews if review["state"] == state)


def _check(node: Any) -> Check:
    if node["__typename"] == "CheckRun":
        if node["status"] != "COMPLETED":
            return Check(node["name"], "pending")
        passed = node["conclusion"] in ("SUCCESS", "NEUTRAL", "SKIPPED")
        return Check(node["name"], "success" if passed else "failure")
    waiting = node["state"] in ("PENDING", "EXPECTED")
    return Check(
        node["context"],
        "success" if node["state"] == "SUCCESS" else "pending" if waiting else "failure",
        creator=_login(node["creator"]),
        description=node["description"] or "",
        url=node["targetUrl"] or "",
    )


def _event(node: Any) -> Event:
    kind, at = _EVENTS[node["__typename"]], datetime.fromisoformat(node["createdAt"])
    if kind != "comment":
        return Event(
            node["id"], kind, _login(node["actor"]), at, node.get("label", {}).get("name", "")
        )
    edited_at = _instant(node["lastEditedAt"])
    editor = _login(node["editor"]) if edited_at else None
    author = _login(node["author"])
    return Event(str(node["fullDatabaseId"]), kind, author, at, node["body"], editor, edited_at)


def _login(actor: Any) -> str:
    """As REST spells it. GraphQL leaves `[bot]` off, so an App could pass for a user."""
    if not actor:
        return GHOST
    return str(actor["login"]) + ("[bot]" if actor["__typename"] == "Bot" else "")


def _instant(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
