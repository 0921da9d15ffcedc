"""Merge queues. Each entry is built on the one ahead, and lands once its checks have passed."""

from datetime import timedelta

from bot.sandbox import checks, lifecycle, merging, protection, rules, tracker
from bot.sandbox.gitstore import ZERO
from bot.sandbox.messages import Json, Refusal
from bot.sandbox.model import Hub, MergeGroup, Pull, QueueEntry, Repo, User

BOT = User(118344674, "github-merge-queue[bot]", "Bot", "2022-11-16T00:00:00Z")
FAILURES = ("failed_checks", "checks_timed_out")


def settings(repo: Repo, branch: str) -> Json | None:
    return next((rule.parameters for rule in rules.on(repo, branch, "merge_queue")), None)


def enqueue(pull: Pull, actor: User, expected_head: str | None) -> QueueEntry:
    repo = pull.repo
    problems = [
        (not settings(repo, pull.base), f"No merge queue found for branch '{pull.base}'"),
        (pull.state != "open", "Pull request is closed"),
        (pull.draft, "Pull request is in draft"),
        (pull.queue_entry, "Pull request is already in the queue"),
        (expected_head not in (None, pull.head_sha), "Head branch was modified"),
        (not repo.git.merge_tree(pull.base_tip, pull.head_sha), "Pull request has merge conflicts"),
        *((True, f"Pull request {reason}") for _, reason in protection.of_merge(pull)),
    ]
    for applies, message in problems:
        if applies:
            raise Refusal(422, message)
    entry = QueueEntry(pull, actor, repo.hub.clock(), pull.head_sha)
    repo.queues.setdefault(pull.base, []).append(entry)
    tracker.record(pull, "added_to_merge_queue", actor)
    return entry


def remove(queue: list[QueueEntry], entry: QueueEntry, reason: str, actor: User = BOT) -> None:
    queue.remove(entry)
    discard_group(entry)
    tracker.record(entry.pull, "removed_from_merge_queue", actor, reason=reason)


def discard_group(entry: QueueEntry) -> None:
    if entry.group:
        lifecycle.move_ref(entry.pull.repo, BOT, entry.group.ref, ZERO)
        entry.group = None


def outcome(entry: QueueEntry) -> str:
    """One of `FAILURES`, or unbuilt, pending or passed."""
    repo, base, group = entry.pull.repo, entry.pull.base, entry.group
    if group is None or (config := settings(repo, base)) is None:
        return "unbuilt"
    required = rules.required_checks(rules.on(repo, base))
    words = {checks.verdict(repo, group.sha, *check) for check in required}
    if words <= {"success"}:
        return "passed"
    if "failing" in words:
        return "failed_checks"
    limit = timedelta(minutes=config["check_response_timeout_minutes"])
    return "checks_timed_out" if repo.hub.clock() - group.built_at >= limit else "pending"


def advance(hub: Hub) -> None:
    """Do all that GitHub would have done in the background by now."""
    for repo in hub.repos.values():
        for branch, queue in repo.queues.items():
            while queue and step(repo, branch, queue):
                hub.rendered.clear()


def step(repo: Repo, branch: str, queue: list[QueueEntry]) -> bool:
    """Make one change, if one is due."""
    config = settings(repo, branch)
    if config is None:
        remove(queue, queue[0], "branch_protections")
        return True
    # Nothing else is asked of a pull request again, not even its reviews or its own checks.
    for entry in queue:
        pull = entry.pull
        if (pull.state, pull.draft, pull.base, pull.head_sha) != (
            "open",
            False,
            branch,
            entry.head_sha,
        ):
            remove(queue, entry, "manual")
            return True
    return build_next(repo, branch, queue, config) or settle(repo, queue, config)


def build_next(repo: Repo, branch: str, queue: list[QueueEntry], config: Json) -> bool:
    parent = repo.git.refs[f"refs/heads/{branch}"]
    for entry in queue[: config["max_entries_to_build"] or None]:
        if entry.group and entry.group.parent == parent:
            parent = entry.group.sha
            continue
        discard_group(entry)
        sha = merging.build(entry.pull, parent, entry.enqueuer, config["merge_method"].lower())
        if sha is None:
            remove(queue, entry, "merge_conflict")
        else:
            ref = f"{protection.QUEUE_REFS}{branch}/pr-{entry.pull.number}-{parent}"
            entry.group = MergeGroup(ref, parent, sha, repo.hub.clock())
            lifecycle.move_ref(repo, BOT, ref, sha)
        return True
    return False


def settle(repo: Repo, queue: list[QueueEntry], config: Json) -> bool:
    """Merge the entries at the front that may go, or else eject one that has failed."""
    results = [outcome(entry) for entry in queue]
    is_lenient = config["grouping_strategy"] == "HEADGREEN"
    count = 0
    for position, result in enumerate(results[: config["max_entries_to_merge"] or None], 1):
        if result == "passed":
            count = position
        elif not is_lenient:
            break
    wait = timedelta(minutes=config["min_entries_to_merge_wait_minutes"])
    has_waited = repo.hub.clock() - queue[0].enqueued_at >= wait
    if count and (count >= config["min_entries_to_merge"] or has_waited):
        for entry in queue[:count]:
            assert entry.group
            sha = entry.group.sha
            remove(queue, entry, "merged")
            merging.land(entry.pull, entry.enqueuer, sha, "merge_queue_merge")
        return True
    for index, result in enumerate(results):
        may_be_carried = is_lenient and (index < count or "pending" in results[index:])
        if result in FAILURES and not may_be_carried:
            remove(queue, queue[index], result)
            return True
    return False
