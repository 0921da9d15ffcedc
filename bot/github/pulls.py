"""Reads PRs through GraphQL, many at a time, each with its timeline, reviews and checks.

A timeline that was read before can be checked instead, in one request however long it is. Its
stamp shows whether anything was written or deleted. The entries that were kept of it are read
again by their ids, because no date or count moves when an author's account is deleted.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from typing import Any

from bot.github.protection import CLASSIC, classic
from bot.github.transport import GitHubError, Transport
from bot.model.pull import (
    GHOST,
    Check,
    Event,
    EventKind,
    Issue,
    MergeState,
    Pull,
    QueueEntry,
    Stamp,
)

# GitHub rounds a query's cost, so this many take one point, which is what Allowance counts.
BATCH = 11
PAGE = 100  # also the most ids that one `nodes` field takes
UNREADABLE = Check("checks that the bot cannot read", "pending")

_EVENTS: dict[str, EventKind] = {
    "IssueComment": "comment",
    "LabeledEvent": "labeled",
    "UnlabeledEvent": "unlabeled",
    "BaseRefChangedEvent": "retargeted",
    "AutomaticBaseChangeSucceededEvent": "retargeted",
    "ReadyForReviewEvent": "ready",
    "ConvertToDraftEvent": "drafted",
    "ClosedEvent": "closed",
    "ReopenedEvent": "reopened",
    "MilestonedEvent": "milestoned",
    "DemilestonedEvent": "milestoned",
    "RemovedFromMergeQueueEvent": "dequeued",
}
_MERGE_STATES: dict[str, MergeState] = {
    "CLEAN": "mergeable",
    "HAS_HOOKS": "mergeable",
    "UNSTABLE": "mergeable",  # a check that is not required has not passed
    "BLOCKED": "blocked",
    "BEHIND": "behind",
    "DIRTY": "dirty",
}
_REFUSALS = ("FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES")
_WHO = "{ __typename login }"
# The same names as an enum spells them: ISSUE_COMMENT, LABELED_EVENT.
_TYPES = ", ".join(re.sub(r"\B(?=[A-Z])", "_", name).upper() for name in _EVENTS)
_COMMENT = "id fullDatabaseId body createdAt updatedAt lastEditedAt author WHO editor WHO"
_EVENT = "id createdAt actor WHO"
_LABELLING = f"{_EVENT} label {{ name }}"
_FIELDS = {
    "comment": _COMMENT,
    "labeled": _LABELLING,
    "unlabeled": _LABELLING,
    "dequeued": f"{_EVENT} reason",
}
_ENTRY = "__typename " + " ".join(
    f"... on {name} {{ {_FIELDS.get(kind, _EVENT)} }}" for name, kind in _EVENTS.items()
)
_TIMELINE = f"""
comments {{ totalCount }}
timelineItems(first: 100, after: $after, itemTypes: [{_TYPES}]) {{
  totalCount pageInfo {{ hasNextPage endCursor }} nodes {{ {_ENTRY} }}
}}"""
_STAMP = f"""
comments(first: 1, orderBy: {{ field: UPDATED_AT, direction: DESC }}) {{
  totalCount nodes {{ updatedAt }}
}}
timelineItems(itemTypes: [{_TYPES}]) {{ totalCount }}"""
_CHECKS = """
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
          checkSuite { databaseId app { databaseId } workflowRun { event workflow { name } } }
        }
        ... on StatusContext { context state description targetUrl creator WHO }
      }
    }
  } } }
}"""
_PULL = f"""
id number title body url state isDraft locked createdAt updatedAt mergedAt closedAt
author WHO mergedBy WHO mergeCommit {{ oid }} milestone {{ title }}
baseRefName headRefName headRepository {{ nameWithOwner }}
labels(first: 100) {{ nodes {{ name }} }}
assignees(first: 10) {{ nodes {{ login }} }}
reviewDecision
reviews(last: 100) {{ nodes {{ id body submittedAt lastEditedAt author WHO editor WHO }} }}
latestOpinionatedReviews(first: 100, writersOnly: true) {{ nodes {{ state author WHO }} }}
baseRef {{ {CLASSIC} branchProtectionRule {{ lockBranch }} }}
mergeStateStatus isMergeQueueEnabled mergeQueueEntry {{ position headCommit {{ oid }} }}
closingIssuesReferences(first: 5) {{ nodes {{
  number title body author WHO repository {{ nameWithOwner }}
  comments(last: 100) {{ nodes {{ __typename {_COMMENT} }} }}
}} }}
{_CHECKS}"""
_FRAGMENTS = {"Pull": _PULL, "Timeline": _TIMELINE, "Stamp": _STAMP, "Checks": _CHECKS}


def document(picks: Mapping[int, Sequence[str]], id_lists: Sequence[str] = ()) -> str:
    """A query for the named fragments of each PR, and for the entries in each list of ids."""
    pulls = " ".join(
        f"pr{number}: pullRequest(number: {number}) {{ ...{' ...'.join(names)} }}"
        for number, names in picks.items()
    )
    fragments = " ".join(
        f"fragment {name} on PullRequest {{ {fields} }}"
        for name, fields in _FRAGMENTS.items()
        if any(name in names for names in picks.values())
    )
    variables = "".join(f", ${name}: [ID!]!" for name in id_lists)
    entries = " ".join(f"{name}: nodes(ids: ${name}) {{ {_ENTRY} }}" for name in id_lists)
    return f"""query($owner: String!, $name: String!, $after: String{variables}) {{
      repository(owner: $owner, name: $name) {{ {pulls} }} {entries}
    }} {fragments}""".replace("WHO", _WHO)


def read_pulls(
    transport: Transport, repo: str, numbers: Sequence[int], known: Mapping[int, Pull]
) -> Iterator[tuple[int, Pull | None]]:
    """Each number with its PR, or with None if it is an issue's or nobody's.

    The timelines of the `known` PRs are checked, and read in full only if they have changed.
    """
    reader, size = _Reader(transport, repo), BATCH
    while batch := numbers[:size]:
        try:
            found = reader.read(batch, known)
        except GitHubError as error:
            if len(batch) == 1 or not error.transient:
                raise
            # What took over ten seconds would do so again, and GitHub charges extra each time.
            size = len(batch) // 2
            continue
        yield from ((number, found.get(number)) for number in batch)
        numbers = numbers[size:]


@dataclass
class _Reader:
    transport: Transport
    repo: str

    def read(self, numbers: Sequence[int], known: Mapping[int, Pull]) -> dict[int, Pull]:
        kept = {n: [e.node for e in known[n].timeline if e.node] for n in numbers if n in known}
        picks = {n: ("Pull", "Stamp" if n in kept else "Timeline") for n in numbers}
        nodes, entries = self._ask(picks, [each for ids in kept.values() for each in ids])
        found, changed = {}, []
        for node in nodes:
            number = node["number"]
            if number in kept:
                timeline = [entries.get(each) for each in kept[number]]
                stamp = _stamp(node, _nodes(node["comments"]))
                same_date = _instant(node["updatedAt"]) == known[number].updated_at
                if not (same_date and stamp == known[number].stamp and all(timeline)):
                    changed.append(number)
                    continue
            else:
                timeline = self._pages(node, "Timeline", lambda pull: pull["timelineItems"])
                stamp = _stamp(node, timeline)
            contexts = self._pages(node, "Checks", _contexts) if node["state"] == "OPEN" else []
            found[number] = _pull(node, timeline, stamp, contexts)
        return found | self.read(changed, {}) if changed else found

    def _ask(
        self, picks: Mapping[int, Sequence[str]], ids: Sequence[str] = (), after: str | None = None
    ) -> tuple[list[Any], dict[str, Any]]:
        """The PRs that exist, and the entries that exist by their ids."""
        owner, name = self.repo.split("/")
        id_lists = {f"kept{at}": ids[at : at + PAGE] for at in range(0, len(ids), PAGE)}
        variables: dict[str, Any] = {"owner": owner, "name": name, "after": after, **id_lists}
        data, errors = self.transport.query(
            document(picks, list(id_lists)), retry=len(picks) == 1, **variables
        )
        serious = [error for error in errors if not _expected(error)]
        if serious or not data or not data["repository"]:
            reasons = dict.fromkeys(error["message"] for error in serious or errors)
            refused = any(error["type"] in _REFUSALS for error in serious)
            raise GitHubError(
                f"GitHub could not list PRs: {'; '.join(reasons)}", 403 if refused else None
            )
        entries = {
            asked: entry
            for alias, chunk in id_lists.items()
            for asked, entry in zip(chunk, data[alias], strict=True)
        }
        return [node for node in data["repository"].values() if node], entries

    def _pages(self, node: Any, fragment: str, connection: Callable[[Any], Any]) -> list[Any]:
        """The nodes on a connection's first page, which `node` holds, and on all later ones."""
        page = connection(node)
        nodes = list(page["nodes"]) if page else []
        while page and page["pageInfo"]["hasNextPage"]:
            pulls, _ = self._ask({node["number"]: [fragment]}, after=page["pageInfo"]["endCursor"])
            page = connection(pulls[0])
            nodes += page["nodes"] if page else []
        return nodes


def _expected(error: dict[str, Any]) -> bool:
    """No such PR or entry, or a refusal of something that the bot can do without."""
    path = error.get("path") or []
    if error["type"] == "NOT_FOUND" and len(path) == 2:
        return True
    # Fine-grained tokens cannot have the Checks permission, and a fork may be behind SAML.
    return error["type"] in _REFUSALS and (
        path[-3:-1] == ["contexts", "nodes"]
        or bool({"baseRef", "closingIssuesReferences", "headRepository"} & set(path))
    )


def _nodes(connection: Any) -> list[Any]:
    """GitHub leaves a null in the place of whatever it withholds."""
    return [node for node in (connection or {}).get("nodes") or () if node]


def _contexts(node: Any) -> Any:
    for last in _nodes(node["commits"]):
        if last["commit"]["oid"] != node["headRefOid"]:  # the list of commits can lag behind a push
            return {"nodes": [None], "pageInfo": {"hasNextPage": False}}
        return (last["commit"]["statusCheckRollup"] or {}).get("contexts")
    return None


def _stamp(node: Any, entries: list[Any]) -> Stamp:
    """Of the entries only comments have `updatedAt`, and only the latest one is needed."""
    written = [entry["updatedAt"] for entry in entries if entry and "updatedAt" in entry]
    return Stamp(
        entries=node["timelineItems"]["totalCount"],  # may count types that were not asked for
        comments=node["comments"]["totalCount"],
        last_written=_instant(max(written, default=None)),
    )


def _pull(node: Any, timeline: list[Any], stamp: Stamp, contexts: list[Any]) -> Pull:
    reviews = _nodes(node["latestOpinionatedReviews"])
    base = node["baseRef"] or {}
    merged = node["state"] == "MERGED"
    protection, entry = classic(base), node["mergeQueueEntry"]
    events = map(_event, filter(None, timeline))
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
        locked=node["locked"],
        labels=tuple(label["name"] for label in _nodes(node["labels"])),
        assignees=tuple(user["login"] for user in _nodes(node["assignees"])),
        milestone=(node["milestone"] or {}).get("title"),
        approving_reviewers=_reviewers(reviews, "APPROVED"),
        objecting_reviewers=_reviewers(reviews, "CHANGES_REQUESTED"),
        review_required=node["reviewDecision"] in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"),
        checks=tuple(map(_check, _current(contexts))),
        required_checks=tuple(check.name for check in protection.checks),
        classic=protection,
        merge_state=_MERGE_STATES.get(node["mergeStateStatus"], "unknown"),
        signed=any(_is_verified(last["commit"]) for last in _nodes(node["commits"])),
        has_queue=node["isMergeQueueEnabled"],
        queued=entry and QueueEntry(entry["position"], (entry["headCommit"] or {}).get("oid")),
        node=node["id"],
        base_locked=bool((base.get("branchProtectionRule") or {}).get("lockBranch")),
        timeline=tuple(merge(events, _review_texts(node), key=lambda e: e.at)),
        issues=tuple(map(_issue, _nodes(node["closingIssuesReferences"]))),
        stamp=stamp,
    )


def _review_texts(node: Any) -> list[Event]:
    """People also type commands in the box of a review."""
    submitted = (r for r in _nodes(node["reviews"]) if r["submittedAt"])
    as_comment = {"__typename": "IssueComment", "id": ""}
    return [
        _event(r | as_comment | {"fullDatabaseId": r["id"], "createdAt": r["submittedAt"]})
        for r in sorted(submitted, key=lambda r: r["submittedAt"])  # not by when each was begun
        if r["body"]
    ]


def _issue(node: Any) -> Issue:
    return Issue(
        repo=node["repository"]["nameWithOwner"],
        number=node["number"],
        author=_login(node["author"]),
        text=f"{node['title']}\n\n{node['body']}",
        comments=tuple(map(_event, _nodes(node["comments"]))),
    )


def _reviewers(reviews: list[Any], state: str) -> tuple[str, ...]:
    return tuple(_login(review["author"]) for review in reviews if review["state"] == state)


def _is_verified(commit: Any) -> bool:
    return bool(commit["signature"] and commit["signature"]["isValid"])


def _current(contexts: list[Any]) -> list[Any]:
    """GitHub goes on listing the runs that a later one has superseded."""
    runs = [node for node in contexts if node and node["__typename"] == "CheckRun"]
    newest: dict[object, int] = {}
    for run in runs:
        newest[_workflow(run)] = max(_suite(run), newest.get(_workflow(run), 0))
    kept = [run for run in runs if _suite(run) == newest[_workflow(run)]]
    live = {run["name"] for run in kept if run["conclusion"] != "CANCELLED"}
    kept = [run for run in kept if run["conclusion"] != "CANCELLED" or run["name"] not in live]
    return kept + [node for node in contexts if not node or node["__typename"] != "CheckRun"]


def _suite(run: Any) -> int:
    return int(run["checkSuite"]["databaseId"] or 0)


def _workflow(run: Any) -> object:
    """What the suites that supersede each other have in common."""
    started = run["checkSuite"]["workflowRun"]
    return (started["workflow"]["name"], _is_manual(run)) if started else _suite(run)


def _is_manual(run: Any) -> bool:
    return bool((run["checkSuite"]["workflowRun"] or {}).get("event") == "workflow_dispatch")


def _check(node: Any) -> Check:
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
        creator=_login(node["creator"]),
        description=node["description"] or "",
        url=node["targetUrl"] or "",
    )


def _event(node: Any) -> Event:
    kind, at = _EVENTS[node["__typename"]], datetime.fromisoformat(node["createdAt"])
    if kind != "comment":
        text = node.get("label", {}).get("name") or node.get("reason") or ""
        return Event(node["id"], kind, _login(node["actor"]), at, text, node=node["id"])
    edited_at = _instant(node["lastEditedAt"])
    editor = _login(node["editor"]) if edited_at else None
    number, author = str(node["fullDatabaseId"]), _login(node["author"])
    return Event(number, kind, author, at, node["body"], editor, edited_at, node["id"])


def _login(actor: Any) -> str:
    """As REST spells it. GraphQL leaves `[bot]` off, so an App could pass for a user."""
    if not actor:
        return GHOST
    return str(actor["login"]) + ("[bot]" if actor["__typename"] == "Bot" else "")


def _instant(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
