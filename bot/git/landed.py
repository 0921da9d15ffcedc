"""Finds the commits that a PR really put on its base branch."""

from collections.abc import Callable
from hashlib import sha256

from bot.git.compare import span_of
from bot.git.merge import replay
from bot.git.objects import format_commit
from bot.git.patch import changed_lines, within_limit
from bot.git.process import GitError
from bot.git.repository import Repository, full_sha

MAX_COMMITS = 250


class UnsureSelection(GitError):
    """No run of commits on the base branch is provably the whole PR and nothing else."""


def landed_commits(
    repo: Repository,
    merge_commit: str,
    pr_head: str,
    belongs: Callable[[str], bool],
    commit_count: int,
) -> tuple[str, ...]:
    """The squash commit, the merge commit or all of a rebase merge, oldest first.

    `belongs` asks GitHub whether the PR introduced a commit, so git is asked first.
    """
    parents = repo.workshop.commit(full_sha(merge_commit)).parents
    if repo.is_ancestor(pr_head, merge_commit):
        if pr_head in parents[1:] and len(parents) == 2:
            return _merged(repo, merge_commit, pr_head, commit_count)
        return _own_commits(repo, pr_head, commit_count)

    run = [merge_commit]
    while len(parents) == 1:
        mainline = parents[0]
        whole = _is_whole_pr(repo, mainline, merge_commit, pr_head) or (
            _is_top_of_stack(repo, mainline, merge_commit, pr_head, commit_count)
        )
        # The end of a rebase merge also passes for the whole PR: the replay finds the rest applied.
        maybe_more = len(run) < commit_count and not (whole and is_exact(repo, run, pr_head))
        if not (maybe_more and belongs(mainline)):
            if whole and not (maybe_more and _is_copy(repo, mainline, pr_head)):
                return tuple(reversed(run))
            break
        if len(run) == MAX_COMMITS:
            break
        run.append(mainline)
        parents = repo.workshop.commit(mainline).parents
    raise UnsureSelection(
        f"what landed as {merge_commit[:12]} does not match the PR's whole diff, "
        "so it is not clear which commits to backport"
    )


def squashed(repo: Repository, head: str, base_tip: str, title: str) -> str:
    """An open PR as one commit on its merge base. The same PR always gives the same commit."""
    tip = repo.workshop.commit(full_sha(head))
    base = span_of(repo, head, base_tip).base
    message = title.replace("\0", "").encode(errors="replace") + b"\n"
    commit = repo.workshop.write(
        "commit", format_commit(tip.tree, (base,), tip.author, tip.committer, message)
    )
    repo.workshop.keep(commit)
    return commit


def _merged(repo: Repository, merge: str, pr_head: str, commit_count: int) -> tuple[str, ...]:
    """A merge commit stands for the PR unless it brought in other work too."""
    mainline = repo.workshop.commit(merge).parents[0]
    brought = len(repo.rev_list(pr_head, f"^{mainline}"))
    if brought > commit_count:
        return _own_commits(repo, pr_head, commit_count)
    if not _is_whole_pr(repo, mainline, merge, pr_head):
        raise UnsureSelection(f"the merge commit {merge[:12]} differs from the PR's whole diff")
    return (merge,)


def _own_commits(repo: Repository, pr_head: str, commit_count: int) -> tuple[str, ...]:
    """The PR's commits reached the base unchanged, by a fast-forward or inside other work."""
    run = repo.rev_list("--first-parent", f"--max-count={commit_count}", pr_head)
    linear = all(len(repo.workshop.commit(commit).parents) == 1 for commit in run)
    if not (linear and 0 < len(run) == commit_count <= MAX_COMMITS):
        raise UnsureSelection(
            f"the PR was merged indirectly, and its {commit_count} commits up to {pr_head[:12]} "
            f"are not a straight run of at most {MAX_COMMITS}"
        )
    return tuple(reversed(run))


def is_exact(repo: Repository, run: list[str], pr_head: str) -> bool:
    """Whether these commits, newest first, add and remove every line that the PR does."""
    base = span_of(repo, pr_head, run[0]).base
    landed = _lines(repo, repo.tree_before(run[-1]), repo.tree_of(run[0]))
    return landed == _lines(repo, repo.tree_of(base), repo.tree_of(pr_head))


def _is_copy(repo: Repository, commit: str, pr_head: str) -> bool:
    """Whether a commit is a rebased one of the PR's, whatever GitHub says."""
    copy = repo.workshop.commit(commit)
    own = repo.rev_list(f"--max-count={MAX_COMMITS}", pr_head, f"^{commit}")
    return any(
        (original.author, original.message.strip()) == (copy.author, copy.message.strip())
        for original in map(repo.workshop.commit, own)
    )


def _is_whole_pr(repo: Repository, mainline: str, landed: str, pr_head: str) -> bool:
    """Whether the step from `mainline` to `landed` is what merging the PR there does."""
    base = repo.merge_base(mainline, pr_head)
    if base is None:
        return False
    before, after, onto, result = map(repo.tree_of, (base, pr_head, mainline, landed))
    merge = replay(repo, before, after, onto)
    if merge.clean and merge.tree == result:
        return True
    # GitHub may merge what git here would not, or differently; then the lines must be equal.
    return _lines(repo, before, after) == _lines(repo, onto, result)


def _is_top_of_stack(repo: Repository, mainline: str, landed: str, head: str, count: int) -> bool:
    """The same for a PR whose branch also holds those below it, which landed as other commits."""
    base = repo.merge_base(mainline, head)
    own = repo.rev_list(f"--max-count={count + 1}", head, f"^{base}") if base else []
    if len(own) <= count or any(len(repo.workshop.commit(c).parents) != 1 for c in own):
        return False
    before, after, onto, result = map(repo.tree_of, (own[-1], head, mainline, landed))
    merge = replay(repo, before, after, onto)
    return merge.clean and merge.tree == result


def _lines(repo: Repository, old_tree: str, new_tree: str) -> dict[bytes, bytes]:
    """For each file, a hash of the lines that it loses and gains, whatever their order."""
    changes = within_limit(repo.workshop.changes(old_tree, new_tree))
    repo.download_changes(changes)
    return {c.path: sha256(b"\0".join(sorted(changed_lines(repo, c)))).digest() for c in changes}
