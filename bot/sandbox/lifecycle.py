"""A pull request's life, and how it follows the branches that it joins."""

from bot.sandbox import closing, reviews, tracker
from bot.sandbox.gitstore import ZERO, Commit, FileChange
from bot.sandbox.messages import Refusal, invalid
from bot.sandbox.model import Activity, Issue, Pull, Repo, User


def commits(pull: Pull) -> list[Commit]:
    return pull.repo.git.between(pull.base_tip, pull.head_sha)


def files(pull: Pull) -> list[FileChange]:
    git = pull.repo.git
    return git.changes(git.fork_point(pull.base_tip, pull.head_sha), pull.head_sha)


def refuse(message: str) -> Refusal:
    return invalid("PullRequest", "custom", message=message)


def check_branches(repo: Repo, head_repo: Repo, head: str, base: str) -> tuple[str, str]:
    """The tips of two branches, if a pull request can be open between them."""
    head_sha, base_sha = head_repo.git.branch(head), repo.git.branch(base)
    if base_sha is None or head_sha is None:
        raise invalid("PullRequest", "invalid", field="head" if base_sha else "base")
    if any(pull.comes_from(head_repo, head) and pull.base == base for pull in repo.pulls("open")):
        raise refuse(f"A pull request already exists for {head_repo.owner.login}:{head}.")
    fork_point = repo.git.merge_base(base_sha, head_sha)
    if fork_point is None:
        raise refuse(f"The {head} branch has no history in common with {base}")
    if fork_point == head_sha:
        raise refuse(f"No commits between {base} and {head}")
    return head_sha, base_sha


def open_pull(
    repo: Repo, user: User, head_repo: Repo, head: str, base: str, title: str, body: str | None
) -> Pull:
    head_sha, base_sha = check_branches(repo, head_repo, head, base)
    pull = Pull(
        repo=repo,
        user=user,
        title=title,
        body=body or None,
        pull_id=repo.hub.new_id("pull"),
        head_repo=head_repo,
        head_owner=head_repo.owner,
        head=head,
        head_sha=head_sha,
        base=base,
        base_sha=base_sha,
        base_tip=base_sha,
    )
    set_tips(pull, head_sha, base_sha)
    repo.issues[pull.number] = pull
    return pull


def set_tips(pull: Pull, head_sha: str, base_sha: str) -> None:
    pull.head_sha, pull.base_sha, pull.base_tip = head_sha, base_sha, base_sha
    pull.repo.git.set_ref(f"refs/pull/{pull.number}/head", head_sha)


def retarget(pull: Pull, actor: User, base: str) -> None:
    if base == pull.base:
        return
    if pull.state == "closed" or pull.head_repo is None:
        raise refuse("Cannot change the base branch of a closed pull request.")
    set_tips(pull, *check_branches(pull.repo, pull.head_repo, pull.head, base))
    tracker.record(pull, "base_ref_changed", actor, previous=pull.base, current=base)
    pull.base = base


def set_state(issue: Issue, actor: User, state: str) -> None:
    if isinstance(issue, Pull) and (issue.state, state) == ("closed", "open"):
        set_tips(issue, *tips_to_reopen(issue))
    tracker.set_state(issue, actor, state)


def tips_to_reopen(pull: Pull) -> tuple[str, str]:
    if pull.merged_at:
        reason = "The pull request has been merged"
    elif pull.head_repo is None:
        reason = "The repository that submitted this pull request has been deleted"
    elif (tip := pull.head_repo.git.branch(pull.head)) is None:
        reason = f"The {pull.head} branch has been deleted"
    elif not pull.repo.git.is_ancestor(pull.head_sha, tip):
        reason = f"The {pull.head} branch was force-pushed or recreated"
    else:
        return check_branches(pull.repo, pull.head_repo, pull.head, pull.base)
    raise refuse(f"state cannot be changed. {reason}.")


def mark_merged(pull: Pull, actor: User, commit: str, landed: list[Commit]) -> None:
    tracker.record(pull, "merged", actor, commit_id=commit)
    tracker.set_state(pull, actor, "closed")
    pull.merged_at, pull.merged_by, pull.merge_commit = pull.closed_at, actor, commit
    pull.landed = [each.sha for each in landed]
    closing.close(closing.linked(pull, actor), actor)


def move_ref(repo: Repo, actor: User, ref: str, new: str, kind: str | None = None) -> None:
    old = repo.git.refs.get(ref, ZERO)
    repo.git.set_ref(ref, new)
    ref_moved(repo, actor, ref, old, new, kind)


def ref_moved(
    repo: Repo, actor: User, ref: str, old: str, new: str, kind: str | None = None
) -> None:
    """Log a branch's move, and bring the pull requests from and to it up to date."""
    repo.pushed_at = repo.hub.now()
    if not ref.startswith("refs/heads/"):
        return
    branch = ref.removeprefix("refs/heads/")
    kind = kind or kind_of_move(repo, old, new)
    hub = repo.hub
    repo.activity.append(Activity(hub.new_id("activity"), kind, ref, old, new, actor, hub.now()))
    if new == ZERO:
        branch_deleted(repo, actor, branch, old)
        return
    if repo.git.branch(repo.git.default_branch) is None:
        repo.git.set_head(branch)  # The first branch of an empty repository becomes its default.
    if branch == repo.git.default_branch and old != ZERO:
        closing.close_by_commits(repo, actor, old, new)
    for pull in repo.outgoing():
        if pull.head == branch:
            head_moved(pull, actor, new, forced=kind == "force_push")
    for pull in repo.pulls("open"):
        if pull.base == branch:
            if any(commit.sha == pull.head_sha for commit in repo.git.between(old, new)):
                mark_merged(pull, actor, new, commits(pull))
            else:
                pull.base_tip = new


def kind_of_move(repo: Repo, old: str, new: str) -> str:
    if ZERO in (old, new):
        return "branch_creation" if old == ZERO else "branch_deletion"
    return "push" if repo.git.is_ancestor(old, new) else "force_push"


def head_moved(pull: Pull, actor: User, sha: str, forced: bool) -> None:
    set_tips(pull, sha, pull.base_tip)
    tracker.touch(pull)
    if forced:
        tracker.record(pull, "head_ref_force_pushed", actor, commit_id=sha)
    reviews.dismiss_stale(pull)
    if pull.repo.git.is_ancestor(sha, pull.base_tip):
        tracker.set_state(pull, actor, "closed")


def branch_deleted(repo: Repo, actor: User, branch: str, tip: str) -> None:
    for pull in (pull for other in repo.network for pull in other.pulls()):
        if pull.comes_from(repo, branch) and pull.head_sha == tip:
            tracker.set_state(pull, actor, "closed")
            tracker.record(pull, "head_ref_deleted", actor)
    for pull in repo.pulls("open"):
        if pull.base == branch:
            tracker.set_state(pull, actor, "closed")
            tracker.record(pull, "base_ref_deleted", actor)


def retire_head(merged: Pull, actor: User, base_tip: str) -> None:
    """GitHub's own deletion of a merged branch. No other spares the pull requests to it."""
    for pull in merged.repo.pulls("open"):
        if pull.base == merged.head:
            pull.base, pull.base_sha, pull.base_tip = merged.base, base_tip, base_tip
            names = {"previous": merged.head, "current": merged.base}
            tracker.record(pull, "automatic_base_change_succeeded", actor, **names)
    move_ref(merged.repo, actor, f"refs/heads/{merged.head}", ZERO)
