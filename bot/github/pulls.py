"""Reads PRs through GraphQL, many at a time, each with its timeline, reviews and checks.

A timeline that was read before can be checked instead, in one request however long it is. Its
stamp shows whether anything was written or deleted. The entries that were kept of it are read
again by their ids, because no date or count moves when an author's account is deleted.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from operator import itemgetter
from typing import Any

from bot.github import partial
from bot.github.batches import in_batches
from bot.github.checks import CHECKS, check_of, contexts_of, current
from bot.github.nodes import WHO, instant_of, login_of, nodes_of
from bot.github.protection import CLASSIC, classic
from bot.github.transport import GitHubError, Transport
from bot.model.pull import (
    Batching,
    Event,
    EventKind,
    Issue,
    MergeState,
    Pull,
    Stamp,
    is_app,
)

PAGE = 100  # also the most ids that one `nodes` field takes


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
    "RenamedTitleEvent": "renamed",
}
_MERGE_STATES: dict[str, MergeState] = {
    "CLEAN": "mergeable",
    "HAS_HOOKS": "mergeable",
    "UNSTABLE": "mergeable",  # a check that is not required has not passed
    "BLOCKED": "blocked",
    "BEHIND": "behind",
    "DIRTY": "dirty",
}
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
    "renamed": f"{_EVENT} previousTitle",
}
_ENTRY = "__typename " + " ".join(
    f"... on {name} {{ {_FIELDS.get(kind, _EVENT)} }}" for name, kind in _EVENTS.items()
)
_TIMELINE = f"""
comments {{ totalCount }}
timelineItems(first: 100, after: $after, itemTypes: [{_TYPES}]) {{
  totalCount pageInfo {{ hasNextPage endCursor }} nodes {{ {_ENTRY} }}
}}"""
_LAST_COMMENT = """
comments(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }) {
  totalCount nodes { updatedAt }
}"""
_STAMP = f"{_LAST_COMMENT} timelineItems(itemTypes: [{_TYPES}]) {{ totalCount }}"
_MORE = "pageInfo { hasNextPage endCursor }"
# Any of these may hold an approval, a hold or a request, so they are read to the end.
_LISTS = {
    "labels": f"labels(first: 100, after: $after) {{ {_MORE} nodes {{ name }} }}",
    "reviews": f"""reviews(first: 100, after: $after) {{
      {_MORE} nodes {{ id body submittedAt lastEditedAt author WHO editor WHO }}
    }}""",
    "latestOpinionatedReviews": f"""
    latestOpinionatedReviews(first: 100, after: $after, writersOnly: true) {{
      {_MORE} nodes {{ state author WHO commit {{ oid }} }}
    }}""",
}
_PULL = f"""
id number title body url state isDraft locked createdAt updatedAt mergedAt closedAt
lastEditedAt editor WHO author WHO mergedBy WHO mergeCommit {{ oid }} milestone {{ title }}
baseRefName headRefName headRepository {{ nameWithOwner }}
{" ".join(_LISTS.values())}
assignees(first: 10) {{ nodes {{ login }} }}
reviewDecision
baseRef {{ {CLASSIC} branchProtectionRule {{ lockBranch }} }}
mergeStateStatus isMergeQueueEnabled mergeQueueEntry {{ position enqueuer WHO }}
closingIssuesReferences(first: 5) {{ nodes {{
  number title body author WHO repository {{ nameWithOwner }}
  comments(last: 100) {{ nodes {{ __typename {_COMMENT} }} }}
}} }}
{CHECKS}"""
_FRAGMENTS = {"Pull": _PULL, "Timeline": _TIMELINE, "Stamp": _STAMP, "Checks": CHECKS} | _LISTS
# An issue's comments stand in for a timeline, so that it is paged and checked like a PR.
_ISSUE_FRAGMENTS = {
    "Issue": "number title url locked createdAt updatedAt author WHO",
    "IssueTimeline": f"""comments {{ totalCount }}
    timelineItems: comments(first: 100, after: $after) {{
      totalCount {_MORE} nodes {{ __typename {_COMMENT} }}
    }}""",
    "IssueStamp": f"{_LAST_COMMENT} timelineItems: comments {{ totalCount }}",
}
_PROBE = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { id } }"


def document(picks: Mapping[int, Sequence[str]], id_lists: Sequence[str] = ()) -> str:
    """A query for the named fragments of each PR, and for the entries in each list of ids."""
    pulls = " ".join(
        f"pr{number}: {'issue' if names[0] in _ISSUE_FRAGMENTS else 'pullRequest'}"
        f"(number: {number}) {{ ...{' ...'.join(names)} }}"
        for number, names in picks.items()
    )
    fragments = " ".join(
        f"fragment {name} on {kind} {{ {fields} }}"
        for kind, known in (("PullRequest", _FRAGMENTS), ("Issue", _ISSUE_FRAGMENTS))
        for name, fields in known.items()
        if any(name in names for names in picks.values())
    )
    variables = ", $after: String" if "$after" in fragments else ""  # an unused one is an error
    variables += "".join(f", ${name}: [ID!]!" for name in id_lists)
    entries = " ".join(f"{name}: nodes(ids: ${name}) {{ {_ENTRY} }}" for name in id_lists)
    return f"""query($owner: String!, $name: String!{variables}) {{
      repository(owner: $owner, name: $name) {{ {pulls} }} {entries}
    }} {fragments}""".replace("WHO", WHO)


def read_pulls(
    transport: Transport,
    repo: str,
    numbers: Sequence[int],
    known: Mapping[int, Pull],
    batching: Batching,
    issues: Collection[int] = (),
) -> Iterator[tuple[int, Pull | GitHubError | None]]:
    """Each number with its PR, why that cannot be read, or None if it is an issue's or nobody's.

    The timelines of the `known` PRs are checked, and read in full only if they have changed.
    Those among `issues` are read as issues.
    """
    reader = _Reader(transport, repo, issues)
    return in_batches(
        numbers, batching, lambda batch: reader.read(batch, known), lambda: reader.query(_PROBE)
    )


@dataclass
class _Reader:
    transport: Transport
    repo: str
    issues: Collection[int]

    def read(
        self, numbers: Sequence[int], known: Mapping[int, Pull], again: bool = True
    ) -> dict[int, Pull | GitHubError]:
        kept = {n: [e.node for e in known[n].timeline if e.node] for n in numbers if n in known}
        picks = {n: ("Pull", "Stamp" if n in kept else "Timeline") for n in numbers}
        for number in picks.keys() & self.issues:
            picks[number] = ("Issue", "IssueStamp" if number in kept else "IssueTimeline")
        nodes, entries = self._ask(picks, [each for ids in kept.values() for each in ids])
        found: dict[int, Pull | GitHubError] = {}
        changed = []
        for number, node in nodes.items():
            if isinstance(node, GitHubError):
                found[number] = node
                continue
            timeline = [entries.get(each) for each in kept[number]] if number in kept else None
            if timeline is not None and not (all(timeline) and _is_as_known(node, known[number])):
                changed.append(number)
                continue
            try:
                found[number] = self._whole(node, timeline)
            except GitHubError as error:
                found[number] = error
            except (KeyError, TypeError):  # a null where the schema forbids one
                found[number] = GitHubError("GitHub's answer about it is malformed")
        # A hiccup should not shut a gate, so what came with gaps is asked for once more.
        changed += [n for n, one in found.items() if again and isinstance(one, GitHubError)]
        found = {number: one for number, one in found.items() if number not in changed}
        return found | self.read(changed, {}, again=False) if changed else found

    def query(self, text: str, retry: bool = False, **variables: Any) -> tuple[Any, list[Any]]:
        """The data, and the errors that concern only one PR or entry."""
        owner, name = self.repo.split("/")
        data, errors = self.transport.query(text, retry=retry, owner=owner, name=name, **variables)
        general = [error for error in errors if len(error.get("path") or ()) < 2]
        if general or not data or not data["repository"]:
            raise partial.failure("list PRs", general or errors)
        return data, errors

    def _whole(self, node: Any, timeline: list[Any] | None) -> Pull:
        is_issue = node["number"] in self.issues
        if timeline is None:
            fragment = "IssueTimeline" if is_issue else "Timeline"
            timeline = self._pages(node, fragment, itemgetter("timelineItems"))
            stamp = _stamp(node, timeline)
        else:
            stamp = _stamp(node, nodes_of(node["comments"]))
        if is_issue:
            return _conversation(node, timeline, stamp)
        for name in _LISTS:
            node[name]["nodes"] = self._pages(node, name, itemgetter(name))
        contexts = self._pages(node, "Checks", contexts_of) if node["state"] == "OPEN" else []
        return _pull(node, timeline, stamp, contexts)

    def _ask(
        self, picks: Mapping[int, Sequence[str]], ids: Sequence[str] = (), after: str | None = None
    ) -> tuple[dict[int, Any], dict[str, Any]]:
        """The PRs that exist, each whole or as an error, and the whole entries by their ids."""
        id_lists = {f"kept{at}": ids[at : at + PAGE] for at in range(0, len(ids), PAGE)}
        text = document(picks, list(id_lists))
        data, errors = self.query(text, len(picks) == 1, after=after, **id_lists)

        def at(*path: object) -> list[Any]:
            return [error for error in errors if tuple(error["path"][:2]) == path]

        entries = {
            asked: entry
            for alias, chunk in id_lists.items()
            for index, (asked, entry) in enumerate(zip(chunk, data[alias] or (), strict=False))
            if not partial.flaw(entry, at(alias, index))
        }
        answers = {number: data["repository"].get(f"pr{number}") for number in picks}
        nodes = {n: partial.flaw(v, at("repository", f"pr{n}")) or v for n, v in answers.items()}
        return {number: node for number, node in nodes.items() if node}, entries

    def _pages(self, node: Any, fragment: str, connection: Callable[[Any], Any]) -> list[Any]:
        """The nodes on a connection's first page, which `node` holds, and on all later ones."""
        number, page = node["number"], connection(node)
        nodes = list(page["nodes"]) if page else []
        while page and page["pageInfo"]["hasNextPage"]:
            pulls, _ = self._ask({number: [fragment]}, after=page["pageInfo"]["endCursor"])
            if isinstance(more := pulls.get(number), GitHubError):
                raise more
            if not (page := more and connection(more)):
                raise GitHubError("GitHub's answer about it is incomplete (a later page)")
            nodes += page["nodes"]
        return nodes


def _is_as_known(node: Any, known: Pull) -> bool:
    stamp = _stamp(node, nodes_of(node["comments"]))
    return (instant_of(node["updatedAt"]), stamp) == (known.updated_at, known.stamp)


def _stamp(node: Any, entries: list[Any]) -> Stamp:
    """Of the entries only comments have `updatedAt`, and only the latest one is needed."""
    written = [entry["updatedAt"] for entry in entries if entry and "updatedAt" in entry]
    return Stamp(
        entries=node["timelineItems"]["totalCount"],  # may count types that were not asked for
        comments=node["comments"]["totalCount"],
        last_written=instant_of(max(written, default=None)),
    )


def _pull(node: Any, timeline: list[Any], stamp: Stamp, contexts: list[Any]) -> Pull:
    reviews = nodes_of(node["latestOpinionatedReviews"])
    of_head = [r for r in reviews if (r["commit"] or {}).get("oid") == node["headRefOid"]]
    base = node["baseRef"] or {}
    merged = node["state"] == "MERGED"
    protection, entry = classic(base), node["mergeQueueEntry"]
    events = map(_event, filter(None, timeline))
    return Pull(
        number=node["number"],
        title=node["title"],
        body=node["body"],
        url=node["url"],
        author=login_of(node["author"]),
        state=node["state"].lower(),
        base=node["baseRefName"],
        head=node["headRefOid"],
        head_branch=node["headRefName"],
        head_repo=(node["headRepository"] or {}).get("nameWithOwner"),
        created_at=datetime.fromisoformat(node["createdAt"]),
        updated_at=datetime.fromisoformat(node["updatedAt"]),
        closed_at=instant_of(node["closedAt"]),
        merged_at=instant_of(node["mergedAt"]),
        merged_by=login_of(node["mergedBy"]) if merged else None,
        merge_commit=(node["mergeCommit"] or {}).get("oid") if merged else None,
        described_at=instant_of(node["lastEditedAt"] or node["createdAt"]),
        editor=login_of(node["editor"]) if node["lastEditedAt"] else None,
        commit_count=node["commits"]["totalCount"],
        draft=node["isDraft"],
        locked=node["locked"],
        labels=tuple(label["name"] for label in nodes_of(node["labels"])),
        assignees=tuple(user["login"] for user in nodes_of(node["assignees"])),
        milestone=(node["milestone"] or {}).get("title"),
        approving_reviewers=_reviewers(reviews, "APPROVED"),
        head_reviewed=not all(map(is_app, _reviewers(of_head, "APPROVED"))),
        objecting_reviewers=_reviewers(reviews, "CHANGES_REQUESTED"),
        review_required=node["reviewDecision"] in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"),
        checks=tuple(map(check_of, current(contexts))),
        required_checks=tuple(check.name for check in protection.checks),
        classic=protection,
        merge_state=_MERGE_STATES.get(node["mergeStateStatus"], "unknown"),
        signed=any(_is_verified(last["commit"]) for last in nodes_of(node["commits"])),
        has_queue=node["isMergeQueueEnabled"],
        queued=max(entry["position"], 1) if entry else None,
        queued_by=login_of(entry["enqueuer"]) if entry else None,
        node=node["id"],
        base_locked=bool((base.get("branchProtectionRule") or {}).get("lockBranch")),
        timeline=tuple(merge(events, _review_texts(node), key=lambda e: e.at)),
        issues=tuple(map(_issue, nodes_of(node["closingIssuesReferences"]))),
        stamp=stamp,
    )


def _conversation(issue: Any, comments: list[Any], stamp: Stamp) -> Pull:
    return Pull(
        issue["number"], issue["title"], "", issue["url"], login_of(issue["author"]), "closed",
        base="", head="", head_branch="", head_repo=None, locked=issue["locked"],
        created_at=datetime.fromisoformat(issue["createdAt"]),
        updated_at=datetime.fromisoformat(issue["updatedAt"]),
        timeline=tuple(map(_event, comments)), stamp=stamp,
    )  # fmt: skip


def _review_texts(node: Any) -> list[Event]:
    """People also type commands in the box of a review."""
    submitted = (r for r in nodes_of(node["reviews"]) if r["submittedAt"])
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
        author=login_of(node["author"]),
        text=f"{node['title']}\n\n{node['body']}",
        comments=tuple(map(_event, nodes_of(node["comments"]))),
    )


def _reviewers(reviews: list[Any], state: str) -> tuple[str, ...]:
    return tuple(login_of(review["author"]) for review in reviews if review["state"] == state)


def _is_verified(commit: Any) -> bool:
    return bool(commit["signature"] and commit["signature"]["isValid"])


def _event(node: Any) -> Event:
    kind, at = _EVENTS[node["__typename"]], datetime.fromisoformat(node["createdAt"])
    if kind != "comment":
        text = node.get("label", {}).get("name") or node.get("reason") or node.get("previousTitle")
        return Event(node["id"], kind, login_of(node["actor"]), at, text or "", node=node["id"])
    edited_at = instant_of(node["lastEditedAt"])
    editor = login_of(node["editor"]) if edited_at else None
    number, author = str(node["fullDatabaseId"]), login_of(node["author"])
    return Event(number, kind, author, at, node["body"], editor, edited_at, node["id"])
