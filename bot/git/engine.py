"""Applies a fix to a branch, or says why not."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bot.change import Evidence, Trial
from bot.git.fix import Fix, each_of
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.messages import with_trailers
from bot.git.objects import format_commit, shown
from bot.git.presence import hearsay, proof
from bot.git.repository import Identity, Repository, full_sha

DEFAULT_COMMITTER = Identity("servicing-bot", "servicing-bot@localhost")


def attempt(
    repo: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    pr: int | None = None,
    title: str | None = None,
    adapt: bool = True,
    insist: bool = False,
    committer: Identity = DEFAULT_COMMITTER,
    when: datetime | None = None,
) -> Trial:
    evidence = find_present(repo, commits, onto, pr=pr, title=title)
    if evidence and (evidence.conclusive or not insist):
        return Trial("present", evidence=evidence)
    signature = b"%s %d +0000" % (committer.spelled(), (when or datetime.now(UTC)).timestamp())
    tip = onto
    for fix in each_of(repo, commits):
        tree = repo.tree_of(tip)
        merge = replay(repo, fix.before, fix.after, tree)
        if not merge.clean:
            return Trial("conflict", files=tuple(map(shown, merge.paths)))
        if merge.tree != tree:
            source = repo.workshop.commit(fix.commits[0])
            message = with_trailers(source.message, list(fix.commits))
            data = format_commit(
                merge.tree, (tip,), source.author, signature, message, source.encoding
            )
            tip = repo.workshop.write("commit", data)
            repo.workshop.keep(tip)
    return Trial("clean", tip)


def find_present(
    repo: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    pr: int | None = None,
    title: str | None = None,
) -> Evidence | None:
    fixes = each_of(repo, commits, pr, title)
    index = BranchIndex(repo, onto, commits)
    tree = repo.tree_of(onto)

    def evidence(fix: Fix) -> Evidence | None:
        if found := proof(repo, index, fix):
            return found
        merge = replay(repo, fix.before, fix.after, tree)
        if merge.clean and merge.tree == tree:
            return Evidence("empty-pick")
        return hearsay(repo, index, fix)

    found = [evidence(fix) for fix in fixes]
    return min(filter(None, found), key=lambda e: e.conclusive) if all(found) else None


def reverted_by(repo: Repository, commits: Sequence[str], tip: str) -> str | None:
    """The commit up to `tip` that reverts any of these, unless it was reverted in turn."""
    index = BranchIndex(repo, tip, commits)
    return next(filter(None, map(index.revert_of, commits)), None)


def only_committed_by(repo: Repository, head: str, base_tip: str, committer: Identity) -> bool:
    """Whether nobody else has added, amended or merged anything on this branch."""
    return all(
        repo.workshop.commit(commit).committer.startswith(committer.spelled())
        for commit in repo.rev_list(full_sha(head), f"^{full_sha(base_tip)}")
    )
