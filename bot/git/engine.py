"""Applies a fix to a branch, or says why not. Moves no ref."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from bot.git.authorship import is_own
from bot.git.cautions import about_history, about_result
from bot.git.changeset import each_of, whole_of
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.messages import with_trailers, without_skips
from bot.git.objects import format_commit, shown
from bot.git.picking import Run, final_places, pick
from bot.git.prerequisites import prerequisites
from bot.git.presence import presence
from bot.git.repository import Identity, Repository, full_sha
from bot.model.change import Caution, Evidence, Place, Trial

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
    lacking: Collection[str] = (),
    committer: Identity = DEFAULT_COMMITTER,
    when: datetime | None = None,
    index: BranchIndex | None = None,
) -> Trial:
    """Picks `commits` in order, skipping those that `onto` surely has.

    `pr` and `title` help to recognise the fix there; `insist` overrules what they suggest.
    `lacking` are commits that are known to be gone from `onto`, whatever its messages say.
    To try many fixes on one branch, pass an `index` of `onto` that was built for all of them.
    """
    fixes, whole = each_of(repo, commits, pr, title), whole_of(repo, commits, pr, title)
    index = index or BranchIndex(repo, onto, commits)
    evidence, present = presence(repo, index, fixes, whole)
    if evidence and lacking:
        evidence, present = None, [fix for fix in present if fix.commits[0] not in lacking]
    if evidence and evidence.conclusive:
        return Trial("present", evidence=evidence)
    if evidence and not insist:
        doubt = Caution("unproven", ((evidence.commit or "")[:12],))
        return Trial("present", evidence=evidence, cautions=(doubt,))

    cautions = about_history(repo, index, [fix for fix in fixes if fix not in present])
    run = pick(repo, fixes, onto, present)
    if run.stuck and whole and not present and not (at_once := pick(repo, [whole], onto)).stuck:
        run = at_once
        cautions.append(Caution("combined"))
    if not run.stuck:
        if not run.steps or run.steps[-1].tree == repo.tree_of(onto):
            return Trial("present", evidence=Evidence("empty-pick"))
        tip = _commit(repo, run, onto, committer, when)
        cautions += about_result(repo, run)
        return Trial("clean", tip, skipped=run.skipped_commits, cautions=(*cautions,))

    files = {*run.stuck[1].paths}
    chain = prerequisites(repo, index, fixes, present)
    if not adapt or (run := pick(repo, fixes, onto, present, adapt=True)).stuck:
        return Trial("conflict", None, _shown(files), prerequisites=chain, cautions=(*cautions,))
    return Trial(
        "adapted",
        _commit(repo, run, onto, committer, when),
        _shown(files.union(*(step.merge.paths for step in run.steps))),
        places=tuple(Place(shown(path), line) for path, line in final_places(repo, run)),
        left_out=_shown({p for s in run.steps if s.adaptation for p in s.adaptation.left_out}),
        skipped=run.skipped_commits,
        prerequisites=chain,
        cautions=(*cautions, *about_result(repo, run)),
    )


def find_present(
    repo: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    pr: int | None = None,
    title: str | None = None,
    index: BranchIndex | None = None,
) -> Evidence | None:
    fixes, whole = each_of(repo, commits, pr, title), whole_of(repo, commits, pr, title)
    return presence(repo, index or BranchIndex(repo, onto, commits), fixes, whole)[0]


def reverted_by(repo: Repository, commits: Sequence[str], tip: str) -> str | None:
    """The commit up to `tip` that reverts any of these, unless it was reverted in turn."""
    index = BranchIndex(repo, tip, commits)
    reverts = map(index.revert_of, commits)  # one that is among `commits` is part of the fix
    return next((revert for revert in reverts if revert and revert not in commits), None)


def only_committed_by(repo: Repository, head: str, base_tip: str, committer: Identity) -> bool:
    """Whether nobody else has added, amended or merged anything on this branch."""
    return all(
        is_own(repo.workshop.commit(commit), committer) or _is_update(repo, commit, base_tip)
        for commit in repo.rev_list(full_sha(head), f"^{full_sha(base_tip)}")
    )


def _is_update(repo: Repository, commit: str, base_tip: str) -> bool:
    """GitHub's "Update branch": a merge from the base, with nothing added to it."""
    made = repo.workshop.commit(commit)
    if len(made.parents) != 2 or not made.committer.startswith(b"GitHub"):
        return False
    ours, theirs = made.parents
    base = repo.merge_base(ours, theirs)
    if not (base and repo.is_ancestor(theirs, base_tip)):
        return False
    merge = replay(repo, repo.tree_of(base), repo.tree_of(ours), repo.tree_of(theirs))
    return merge.clean and merge.tree == made.tree


def _commit(
    repo: Repository, run: Run, onto: str, committer: Identity, when: datetime | None
) -> str:
    shop = repo.workshop
    signed = b"%s %d +0000" % (committer.spelled(), (when or datetime.now(UTC)).timestamp())
    tip = onto
    for step in run.steps:
        sources = [shop.commit(commit) for commit in step.fix.commits]
        message = b"\n\n".join(source.message.rstrip() for source in sources)
        message = with_trailers(without_skips(message), step.fix.commits)
        author, encoding = sources[0].author, sources[0].encoding
        tip = shop.write(
            "commit", format_commit(step.tree, (tip,), author, signed, message, encoding)
        )
        shop.keep(tip)
    return tip


def _shown(paths: set[bytes]) -> tuple[str, ...]:
    return tuple(map(shown, sorted(paths)))
