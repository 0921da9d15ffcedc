"""The objects of the schema, as dictionaries. A function in one runs only if it is selected."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from bot.sandbox import (
    checks,
    closing,
    lifecycle,
    mergequeue,
    merging,
    reviews,
    rules,
    signing,
    tracker,
)
from bot.sandbox.graph.connections import MAX_PAGE, connection, failure
from bot.sandbox.messages import APP_REFUSED, Json, Refusal
from bot.sandbox.model import (
    CheckRun,
    Comment,
    Event,
    Hub,
    Issue,
    Pull,
    QueueEntry,
    Repo,
    Review,
    Status,
    User,
    node_id,
)

MERGEABLE = {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}
ENTRY_STATES = {"unbuilt": "QUEUED", "pending": "AWAITING_CHECKS", "passed": "MERGEABLE"}
EVENT_TYPES = {
    "added_to_merge_queue": "AddedToMergeQueueEvent",
    "automatic_base_change_succeeded": "AutomaticBaseChangeSucceededEvent",
    "base_ref_changed": "BaseRefChangedEvent",
    "closed": "ClosedEvent",
    "convert_to_draft": "ConvertToDraftEvent",
    "demilestoned": "DemilestonedEvent",
    "head_ref_force_pushed": "HeadRefForcePushedEvent",
    "labeled": "LabeledEvent",
    "merged": "MergedEvent",
    "milestoned": "MilestonedEvent",
    "ready_for_review": "ReadyForReviewEvent",
    "removed_from_merge_queue": "RemovedFromMergeQueueEvent",
    "renamed": "RenamedTitleEvent",
    "reopened": "ReopenedEvent",
    "unlabeled": "UnlabeledEvent",
}


def actor(user: User | None) -> Json | None:
    if user is None or user.deleted:
        return None
    return {"__typename": user.kind, "login": user.login.removesuffix("[bot]")}


def timeline(pull: Pull, wanted: list[str] | None) -> list[Comment | Event]:
    def item_type(item: Comment | Event) -> str:
        if isinstance(item, Comment):
            return "ISSUE_COMMENT"
        return "RENAMED_TITLE_EVENT" if item.kind == "renamed" else f"{item.kind.upper()}_EVENT"

    return [
        item
        for item in pull.timeline
        if (isinstance(item, Comment) or item.kind in EVENT_TYPES)
        and (not wanted or item_type(item) in wanted)
    ]


def comments(issue: Issue, order: Json | None) -> list[Comment]:
    if not order:
        return issue.comments
    newest_first = order["direction"] == "DESC"
    return sorted(issue.comments, key=lambda comment: comment.updated_at, reverse=newest_first)


def signature(repo: Repo, sha: str) -> Json | None:
    result = signing.verify(repo, sha)
    if result.signature is None:
        return None
    kind = "SshSignature" if "BEGIN SSH" in result.signature else "GpgSignature"
    return {"__typename": kind, "isValid": result.verified}


@dataclass
class Nodes:
    hub: Hub
    viewer: User
    origin: str

    def root(self) -> Json:
        return {
            "viewer": {"login": self.viewer.login},
            "repository": self.find_repository,
            "nodes": self.find_timeline_items,
            "markPullRequestReadyForReview": lambda _, input: self.set_draft(input, False),
            "convertPullRequestToDraft": lambda _, input: self.set_draft(input, True),
            "enqueuePullRequest": lambda _, input: self.enqueue(input),
            "dequeuePullRequest": lambda _, input: self.dequeue(input),
        }

    def find_repository(self, _: object, owner: str, name: str) -> Json:
        repo = self.hub.repo(f"{owner}/{name}", self.viewer)
        if repo is None:
            message = f"Could not resolve to a Repository with the name '{owner}/{name}'."
            raise failure("NOT_FOUND", message)
        return self.repository(repo)

    def find_timeline_items(self, _: object, ids: list[str]) -> list[object]:
        """GitHub finds any node by its id; the sandbox finds comments and events."""
        if len(ids) > MAX_PAGE:
            raise failure("ARGUMENT_LIMIT", f"You may not provide more than {MAX_PAGE} node ids.")
        items: dict[str, Comment | Event] = {}
        for repo in (each for each in self.hub.repos.values() if each.visible_to(self.viewer)):
            items |= {node_id("IC", each.id): each for each in repo.comments.values()}
            items |= {node_id("E", e.id): e for e in repo.events if e.kind in EVENT_TYPES}
        missing = "Could not resolve to a node with the global id of '{}'"
        return [
            self.timeline_item(items[i]) if i in items else failure("NOT_FOUND", missing.format(i))
            for i in ids
        ]

    def pull_to_change(self, wanted: str, author_may: bool) -> Pull:
        repos = (repo for repo in self.hub.repos.values() if repo.visible_to(self.viewer))
        pull = next((p for repo in repos for p in repo.pulls() if p.node_id == wanted), None)
        if pull is None:
            message = f"Could not resolve to a node with the global id of '{wanted}'"
            raise failure("NOT_FOUND", message)
        may_change = pull.repo.grants(self.viewer, "write") or (
            author_may and self.viewer is pull.user
        )
        if pull.repo.archived or not may_change:
            raise failure("FORBIDDEN", f"{self.viewer.login} may not change this pull request.")
        return pull

    def enqueue(self, arguments: Json) -> Json:
        pull = self.pull_to_change(arguments["pullRequestId"], author_may=False)
        try:
            entry = mergequeue.enqueue(pull, self.viewer, arguments.get("expectedHeadOid"))
        except Refusal as refusal:
            raise failure("UNPROCESSABLE", refusal.message) from None
        return {**arguments, "mergeQueueEntry": self.entry(entry)}

    def dequeue(self, arguments: Json) -> Json:
        pull = self.pull_to_change(arguments["id"], author_may=True)
        if (entry := pull.queue_entry) is None:
            raise failure("UNPROCESSABLE", "Pull request is not in the merge queue")
        shown = self.entry(entry)
        mergequeue.remove(pull.repo.queues[pull.base], entry, "manual", self.viewer)
        return {**arguments, "mergeQueueEntry": shown}

    def queue(self, repo: Repo, branch: str | None) -> Json | None:
        branch = branch or repo.git.default_branch
        if mergequeue.settings(repo, branch) is None:
            return None
        return {"entries": connection(lambda: repo.queues.get(branch, []), self.entry)}

    def entry(self, entry: QueueEntry) -> Json:
        repo, group = entry.pull.repo, entry.group
        return {
            "id": node_id("MQE", entry.pull.id),
            "position": repo.queues[entry.pull.base].index(entry) + 1,
            "enqueuer": actor(entry.enqueuer),
            "state": ENTRY_STATES.get(mergequeue.outcome(entry), "UNMERGEABLE"),
            "headCommit": group and self.commit(repo, group.sha),
            "baseCommit": group and self.commit(repo, group.parent),
            "pullRequest": lambda _: self.pull(entry.pull),
        }

    def set_draft(self, arguments: Json, draft: bool) -> Json:
        pull = self.pull_to_change(arguments["pullRequestId"], author_may=True)
        if pull.state == "closed":
            raise failure("UNPROCESSABLE", "The pull request is closed.")
        if pull.draft != draft:
            pull.draft = draft
            tracker.record(pull, "convert_to_draft" if draft else "ready_for_review", self.viewer)
        return {**arguments, "pullRequest": self.pull(pull)}

    def repository(self, repo: Repo) -> Json:
        def finder(what: str, *kinds: type) -> Callable[[object, int], Json]:
            def find(_: object, number: int) -> Json:
                issue = repo.issues.get(number)
                if issue is None or type(issue) not in kinds:
                    message = f"Could not resolve to {what} with the number of {number}."
                    raise failure("NOT_FOUND", message)
                return self.pull(issue) if isinstance(issue, Pull) else self.issue(issue)

            return find

        return {
            "id": node_id("R", repo.id),
            "name": repo.name,
            "nameWithOwner": repo.full_name,
            "url": f"{self.origin}/{repo.full_name}",
            "isArchived": repo.archived,
            "isFork": repo.parent is not None,
            "isPrivate": repo.private,
            "defaultBranchRef": lambda _: self.ref(repo, repo.git.default_branch),
            "ref": lambda _, qualifiedName: self.ref(
                repo, qualifiedName.removeprefix("refs/heads/")
            ),
            "mergeQueue": lambda _, branch=None: self.queue(repo, branch),
            "issue": finder("an Issue", Issue),
            "pullRequest": finder("a PullRequest", Pull),
            "issueOrPullRequest": finder("an issue or pull request", Issue, Pull),
        }

    def issue(self, issue: Issue) -> Json:
        return {
            "__typename": "Issue",
            "id": issue.node_id,
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or "",
            "url": self.origin + issue.page,
            "state": issue.state.upper(),
            "locked": issue.locked,
            "createdAt": issue.created_at,
            "updatedAt": issue.updated_at,
            "closedAt": issue.closed_at,
            "author": actor(issue.user),
            "milestone": issue.milestone,
            "repository": lambda _: self.repository(issue.repo),
            "assignees": connection(lambda: [u for u in issue.assignees if not u.deleted], actor),
            "comments": connection(
                lambda orderBy=None: comments(issue, orderBy), self.timeline_item
            ),
            "labels": connection(lambda: sorted(issue.labels, key=lambda each: each.id), vars),
            "closedByPullRequestsReferences": connection(
                lambda includeClosedPrs: self.closers(issue, includeClosedPrs), self.pull
            ),
        }

    def closers(self, issue: Issue, closed_too: bool) -> list[Pull]:
        repos = (repo for repo in self.hub.repos.values() if repo.visible_to(self.viewer))
        pulls = (p for repo in repos for p in repo.pulls() if closed_too or p.state == "open")
        return [pull for pull in pulls if issue in closing.linked(pull, self.viewer)]

    def pull(self, pull: Pull) -> Json:
        repo, merge = pull.repo, pull.merge_commit
        mergeable = cache(lambda: merging.mergeable(pull))  # Two fields are one asking.
        return self.issue(pull) | {
            "__typename": "PullRequest",
            "state": "MERGED" if pull.merged_at else pull.state.upper(),
            "lastEditedAt": pull.edited_at,
            "editor": actor(pull.editor),
            "isDraft": pull.draft,
            "merged": pull.merged_at is not None,
            "mergedAt": pull.merged_at,
            "mergedBy": actor(pull.merged_by),
            "mergeCommit": self.commit(repo, merge) if merge else None,
            "mergeable": lambda _: MERGEABLE[mergeable()],
            "mergeStateStatus": lambda _: merging.mergeable_state(pull, mergeable()).upper(),
            "reviewDecision": lambda _: reviews.decision(pull),
            "isInMergeQueue": pull.queue_entry is not None,
            "isMergeQueueEnabled": lambda _: mergequeue.settings(repo, pull.base) is not None,
            "mergeQueueEntry": lambda _: pull.queue_entry and self.entry(pull.queue_entry),
            "baseRef": self.ref(repo, pull.base),
            "baseRefName": pull.base,
            "baseRefOid": pull.base_sha,
            "headRefName": pull.head,
            "headRefOid": pull.head_sha,
            "headRepository": lambda _: pull.head_repo and self.repository(pull.head_repo),
            "headRepositoryOwner": actor(pull.head_owner),
            "isCrossRepository": pull.from_fork,
            "maintainerCanModify": pull.open_to_maintainers,
            "additions": lambda _: sum(file.additions for file in lifecycle.files(pull)),
            "deletions": lambda _: sum(file.deletions for file in lifecycle.files(pull)),
            "changedFiles": lambda _: len(lifecycle.files(pull)),
            "files": connection(lambda: lifecycle.files(pull), vars),
            "commits": connection(
                lambda: lifecycle.commits(pull), lambda c: {"commit": self.commit(repo, c.sha)}
            ),
            "closingIssuesReferences": connection(
                lambda: [i for i in closing.linked(pull, self.viewer) if not isinstance(i, Pull)],
                self.issue,
            ),
            "reviews": connection(lambda: pull.reviews, lambda review: self.review(repo, review)),
            "latestOpinionatedReviews": connection(
                lambda writersOnly: reviews.opinions(pull, writersOnly),
                lambda review: self.review(repo, review),
            ),
            "timelineItems": connection(
                lambda itemTypes=None: timeline(pull, itemTypes), self.timeline_item
            ),
        }

    def review(self, repo: Repo, review: Review) -> Json:
        return {
            "id": node_id("PRR", review.id),
            "body": review.body,
            "state": review.state,
            "author": actor(review.user),
            "submittedAt": review.submitted_at,
            "commit": self.commit(repo, review.commit),
        }

    def timeline_item(self, item: Comment | Event) -> Json:
        if isinstance(item, Comment):
            return {
                "__typename": "IssueComment",
                "id": node_id("IC", item.id),
                "fullDatabaseId": str(item.id),  # A BigInt travels as a string.
                "body": item.body,
                "url": self.origin + item.page,
                "createdAt": item.created_at,
                "updatedAt": item.updated_at,
                "lastEditedAt": item.edited_at,
                "author": actor(item.user),
                "editor": actor(item.editor),
            }
        return {
            "__typename": EVENT_TYPES[item.kind],
            "id": node_id("E", item.id),
            "createdAt": item.created_at,
            "actor": actor(item.actor),
            "label": item.details.get("label"),
            "reason": item.details.get("reason"),
            "previousTitle": item.details.get("rename", {}).get("from"),
            "milestoneTitle": item.details.get("milestone", {}).get("title"),
            **dict.fromkeys(("previousRefName", "oldBase"), item.details.get("previous")),
            **dict.fromkeys(("currentRefName", "newBase"), item.details.get("current")),
        }

    def ref(self, repo: Repo, branch: str) -> Json | None:
        if repo.git.branch(branch) is None:
            return None
        data: Json = {"name": branch}
        # Classic protection only, as it binds the viewer: an exempt administrator gets null.
        if rule := rules.classic_binding(repo, branch, self.viewer):
            data["refUpdateRule"] = {
                "requiredStatusCheckContexts": list(rule.checks or {}),
                "requiredApprovingReviewCount": rule.approvals,
                "requiresSignatures": rule.required_signatures,
                "requiresLinearHistory": rule.required_linear_history,
            }
        if rule := repo.protections.get(branch):
            if repo.shows_protection_to(self.viewer):
                data["branchProtectionRule"] = {"lockBranch": rule.lock_branch}
            elif self.viewer.app:
                data["branchProtectionRule"] = failure("FORBIDDEN", APP_REFUSED)
        return data

    def commit(self, repo: Repo, sha: str) -> Json:
        return {
            "oid": sha,
            "message": lambda _: repo.git.commit(sha).message,
            "signature": lambda _: signature(repo, sha),
            "status": lambda _: self.status(repo, sha),
            "statusCheckRollup": lambda _: self.rollup(repo, sha),
        }

    def status(self, repo: Repo, sha: str) -> Json | None:
        contexts = [self.check(repo, status) for status in checks.latest_statuses(repo, sha)]
        return {"contexts": contexts} if contexts else None

    def rollup(self, repo: Repo, sha: str) -> Json | None:
        listed: list[CheckRun | Status] = [
            *checks.latest_runs(repo, sha),
            *checks.latest_statuses(repo, sha),
        ]
        if (state := checks.rollup(repo, sha)) is None:
            return None
        return {
            "state": state.upper(),
            "contexts": connection(lambda: listed, lambda check: self.check(repo, check)),
        }

    def check(self, repo: Repo, check: CheckRun | Status) -> Json:
        name = check.name if isinstance(check, CheckRun) else check.context

        def is_required(_: object, pullRequestNumber: int = 0) -> bool:
            if not (pull := repo.pull(pullRequestNumber)):
                raise failure("UNPROCESSABLE", "A pull request number is required.")
            required = rules.required_checks(rules.on(repo, pull.base))
            return any(checks.answers(name, check.creator, *each) for each in required)

        if isinstance(check, CheckRun):
            suite, app = check.suite, check.creator.app
            number = zlib.crc32(f"{suite.workflow}".encode()) // 2  # names are unique here
            workflow = {"databaseId": number, "name": suite.workflow}
            workflow_run = {"event": suite.event, "workflow": workflow}
            return {
                "__typename": "CheckRun",
                "databaseId": check.id,
                "startedAt": check.created_at,
                "checkSuite": {
                    "databaseId": suite.id,
                    "app": app and {"databaseId": app.id, "slug": app.slug},
                    "workflowRun": workflow_run if suite.workflow else None,
                },
                "name": name,
                "status": check.status.upper(),
                "conclusion": check.conclusion and check.conclusion.upper(),
                "detailsUrl": check.details_url,
                "isRequired": is_required,
            }
        return {
            "__typename": "StatusContext",
            "context": name,
            "state": check.state.upper(),
            "description": check.description,
            "targetUrl": check.target_url,
            "createdAt": check.created_at,
            "creator": actor(check.creator),
            "isRequired": is_required,
        }
