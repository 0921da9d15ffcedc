"""Whether a pull request can merge, and GitHub's three ways of merging it."""

from bot.sandbox import checks, lifecycle, protection, rules
from bot.sandbox.messages import Refusal
from bot.sandbox.model import Pull, User
from bot.sandbox.signing import commit_as_github, github

MAX_REBASED_COMMITS = 100


def mergeable(pull: Pull) -> bool | None:
    """GitHub starts working this out when first asked, so the first answer is None."""
    tips = (pull.base_tip, pull.head_sha)
    asked, pull.asked_mergeable = pull.asked_mergeable, tips
    if asked != tips or pull.state == "closed":
        return None
    return pull.repo.git.merge_tree(*tips) is not None


def mergeable_state(pull: Pull, can_merge: bool | None) -> str:
    if not can_merge:
        return "unknown" if can_merge is None else "dirty"
    if reasons := [reason for _, reason in protection.of_merge(pull)]:
        return "behind" if protection.BEHIND in reasons else "blocked"
    return "clean" if checks.rollup(pull.repo, pull.head_sha) in (None, "success") else "unstable"


def refresh_test_merge(pull: Pull) -> None:
    """Make the throwaway commit that `merge_commit_sha` names before the real merge."""
    git, tips = pull.repo.git, [pull.base_tip, pull.head_sha]
    tree = git.merge_tree(*tips)
    if tree and (pull.test_merge is None or git.commit(pull.test_merge).parents != tips):
        pull.repo.hub.rendered.clear()
        by = github(pull.repo.hub.now())
        pull.test_merge = git.write_commit(tree, tips, f"Merge {tips[1]} into {tips[0]}", by, by)


def merge(pull: Pull, actor: User, method: str, title: str | None, message: str | None) -> str:
    repo = pull.repo
    if pull.state != "open" or repo.git.merge_tree(pull.base_tip, pull.head_sha) is None:
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if pull.queue_entry:
        raise Refusal(405, "Pull Request is in the merge queue")
    if not repo.merge_methods[method]:
        raise Refusal(405, protection.not_allowed(method))
    sha = build(pull, pull.base_tip, actor, method, title, message)
    if sha is None:
        raise Refusal(405, "This branch can't be rebased")
    violations = protection.of_merge(pull) + protection.of_method(pull, actor, method, sha)
    protection.refuse(405, protection.binding(violations, repo, pull.base, actor, merging=True))
    land(pull, actor, sha, "pr_merge")
    return sha


def build(
    pull: Pull,
    onto: str,
    actor: User,
    method: str,
    title: str | None = None,
    message: str | None = None,
) -> str | None:
    """The commit that merging would put on `onto`, or None if there is a conflict."""
    git, now = pull.repo.git, pull.repo.hub.now()
    if (tree := git.merge_tree(onto, pull.head_sha)) is None:
        return None
    if method == "rebase":
        return rebase(pull, onto)
    if method == "squash":
        parents, author = [onto], pull.user
        subject, body = f"{pull.title} (#{pull.number})", squash_body(pull)
    else:
        parents, author = [onto, pull.head_sha], actor
        subject = f"Merge pull request #{pull.number} from {pull.head_owner.login}/{pull.head}"
        body = pull.title
    text = f"{title or subject}\n\n{body if message is None else message}"
    return commit_as_github(pull.repo, tree, parents, f"{text.strip()}\n", author.signature(now))


def land(pull: Pull, actor: User, sha: str, kind: str) -> None:
    repo, git = pull.repo, pull.repo.git
    lifecycle.mark_merged(pull, actor, sha, git.between(pull.base_tip, sha))
    lifecycle.move_ref(repo, actor, f"refs/heads/{pull.base}", sha, kind)
    kept = {git.default_branch, *repo.protections, *(other.head for other in repo.outgoing())}
    is_kept = pull.from_fork or pull.head in kept or rules.on(repo, pull.head, "deletion")
    if repo.delete_branch_on_merge and not is_kept:
        lifecycle.retire_head(pull, actor, sha)


def squash_body(pull: Pull) -> str:
    commits = [commit for commit in lifecycle.commits(pull) if len(commit.parents) == 1]
    if len(commits) == 1:
        parts = [commits[0].message.partition("\n")[2].strip()]
    else:
        parts = [f"* {commit.message}" for commit in commits]
    others = dict.fromkeys(
        f"Co-authored-by: {commit.author.name} <{commit.author.email}>"
        for commit in commits
        if commit.author.name != pull.user.login
    )
    return "\n\n".join([*parts, "\n".join(others)]).strip()


def rebase(pull: Pull, onto: str) -> str | None:
    git, by = pull.repo.git, github(pull.repo.hub.now())
    commits = lifecycle.commits(pull)
    if len(commits) > MAX_REBASED_COMMITS:
        return None
    tip, tree = onto, git.commit(onto).tree
    for commit in commits:
        if len(commit.parents) != 1 or commit.tree == git.commit(commit.parents[0]).tree:
            continue
        # With the commit's own parent under our tree, merging the two is a cherry-pick.
        picked = git.merge_tree(git.write_commit(tree, commit.parents, "ours", by, by), commit.sha)
        if picked is None:
            return None
        tip, tree = git.write_commit(picked, [tip], commit.message, commit.author, by), picked
    return tip


def update_branch(pull: Pull, actor: User) -> None:
    git, now, repo = pull.repo.git, pull.repo.hub.now(), pull.head_repo
    if repo is None or pull.state == "closed" or git.is_ancestor(pull.base_tip, pull.head_sha):
        raise Refusal(422, "There are no new commits on the base branch.")
    tree = git.merge_tree(pull.head_sha, pull.base_tip)
    if tree is None:
        raise Refusal(422, "merge conflict between base and head")
    message = f"Merge branch '{pull.base}' into {pull.head}\n"
    parents = [pull.head_sha, pull.base_tip]
    sha = commit_as_github(repo, tree, parents, message, actor.signature(now))
    protection.vet_write(repo, actor, f"refs/heads/{pull.head}", sha)
    lifecycle.move_ref(repo, actor, f"refs/heads/{pull.head}", sha)
