"""Applies a fix to a branch, or says why not. Moves no ref."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot.git.adapt import Adaptation, adapted
from bot.git.authorship import is_own
from bot.git.cautions import about_history, about_result
from bot.git.changeset import Changeset, each_of, whole_of
from bot.git.compare import differences
from bot.git.credits import also_by, described
from bot.git.history import BranchIndex
from bot.git.merge import Merge, replay
from bot.git.messages import with_lines
from bot.git.objects import format_commit, shown
from bot.git.picking import Run, final_places, pick
from bot.git.prerequisites import prerequisites
from bot.git.presence import presence
from bot.git.repository import Identity, Repository, full_sha
from bot.git.resolver import Resolver, resolved
from bot.git.siblings import TRAILER, contributions, like
from bot.model.change import Caution, Difference, Evidence, Place, Sibling, Span, Trial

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
    squashed: Mapping[str, Sequence[str]] | None = None,
    tags: Collection[str] | None = None,
    committer: Identity = DEFAULT_COMMITTER,
    when: datetime | None = None,
    index: BranchIndex | None = None,
    siblings: Iterable[Sibling] = (),
    resolver: Resolver | None = None,
    is_rehearsal: bool = False,
) -> Trial:
    """Picks `commits` in order, skipping those that `onto` surely has.

    `pr` and `title` help to recognise the fix there; `insist` overrules what they suggest.
    `lacking` are commits that are known to be gone from `onto`, whatever its messages say.
    `squashed` has the commits that each squash was made of, whose authors and sign-offs it keeps.
    `tags` are the names that show which versions have shipped; by default the repository's own.
    To try many fixes on one branch, pass an `index` of `onto` that was built for all of them.
    On a conflict, `siblings` are read and tried in order; then comes `adapt`, then the `resolver`.
    A rehearsal looks for no prerequisites, and its commit lasts only until `repo` is closed.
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

    def commit(run: Run) -> str:
        subjects = {commits[-1]: " ".join(f"{title} (#{pr})".split())} if pr and title else {}
        made = list(_commits(repo, run, onto, committer, when, squashed or {}, subjects))
        for each in () if is_rehearsal else made:
            repo.workshop.keep(each)
        return made[-1]

    cautions = about_history(repo, index, [fix for fix in fixes if fix not in present])
    run = pick(repo, fixes, onto, present)
    if run.stuck and whole and not present and not (at_once := pick(repo, [whole], onto)).stuck:
        run = at_once
        cautions.append(Caution("combined"))
    if not run.stuck:
        if not run.steps or run.steps[-1].tree == repo.tree_of(onto):
            return Trial("present", evidence=Evidence("empty-pick"))
        cautions += about_result(repo, run, tags)
        return Trial("clean", commit(run), skipped=run.skipped_commits, cautions=(*cautions,))

    files = {*run.stuck[1].paths}
    chain = () if is_rehearsal else prerequisites(repo, index, fixes, present)
    known = list(siblings)

    def settle(fix: Changeset, merge: Merge, tree: str) -> Iterator[Adaptation | None]:
        yield from (like(repo, fix, merge, tree, sibling, None) for sibling in known)
        if adapt:
            yield adapted(repo, fix, merge, onto)
            yield from (like(repo, fix, merge, tree, sibling, onto) for sibling in known)

    def settle_or_ask(fix: Changeset, merge: Merge, tree: str) -> Iterator[Adaptation | None]:
        yield from settle(fix, merge, tree)
        answer = resolver and resolved(repo, fix, merge, tree, onto, resolver)
        if isinstance(answer, Caution):
            cautions.append(answer)
        else:
            yield answer

    # A sibling holds the whole of a fix, and so cannot stand in for one of its commits.
    run = pick(repo, [whole], onto, settle=settle) if known and whole and not present else run
    if any(step.adaptation and step.adaptation.like for step in run.steps):
        cautions += [Caution("joined")]
    else:
        known = [] if whole else known
        run = pick(repo, fixes, onto, present, settle=settle_or_ask)
    if run.stuck:
        return Trial("conflict", None, _shown(files), prerequisites=chain, cautions=(*cautions,))
    made, adaptations = commit(run), [step.adaptation for step in run.steps if step.adaptation]
    return Trial(
        "adapted",
        made,
        _shown(files.union(*(step.merge.paths for step in run.steps))),
        like=next((each.like for each in adaptations if each.like), None),
        resolved=any(each.resolved for each in adaptations),
        differences=_departures(repo, run, made),
        places=tuple(Place(shown(path), line) for path, line in final_places(repo, run)),
        left_out=_shown({path for each in adaptations for path in each.left_out}),
        skipped=run.skipped_commits,
        prerequisites=chain,
        cautions=(*cautions, *about_result(repo, run, tags)),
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


def only_committed_by(
    repo: Repository, head: str, base_tip: str, committer: Identity, beside: Sequence[str] = ()
) -> bool:
    """Whether nobody else has added, amended or merged anything on this branch.

    What the tips `beside` have is not the branch's own.
    """
    others = (f"^{full_sha(tip)}" for tip in (base_tip, *beside))
    return all(
        is_own(repo.workshop.commit(commit), committer) or _is_update(repo, commit, base_tip)
        for commit in repo.rev_list(full_sha(head), *others)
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


def _commits(
    repo: Repository,
    run: Run,
    onto: str,
    committer: Identity,
    when: datetime | None,
    squashed: Mapping[str, Sequence[str]],
    subjects: Mapping[str, str],
) -> Iterator[str]:
    shop = repo.workshop
    signed = b"%s %d +0000" % (committer.spelled(), (when or datetime.now(UTC)).timestamp())
    tip = onto
    for step in run.steps:
        said = described(repo, step.fix.commits, squashed, subjects)
        if sibling := step.adaptation and step.adaptation.like:
            said = replace(
                said, message=with_lines(said.message, [TRAILER + sibling.head.encode()])
            )
            theirs = contributions(repo, sibling, shop.changes(step.onto, step.tree))
            said = also_by(said, theirs, committer.spelled())
        data = format_commit(step.tree, (tip,), said.author, signed, said.message, said.encoding)
        tip = shop.write("commit", data)
        yield tip


def _departures(repo: Repository, run: Run, tip: str) -> tuple[Difference, ...]:
    """Where a sibling or the resolver wrote other lines than the fix's."""
    found: list[Difference] = []
    for step in reversed(run.steps):
        (parent,), first = repo.workshop.commit(tip).parents, step.fix.commits[0]
        if step.adaptation and (step.adaptation.like or step.adaptation.resolved):
            for before in repo.workshop.commit(first).parents[:1]:
                original = Span(before, step.fix.commits[-1])
                found[:0] = differences(repo, original, Span(parent, tip))
        tip = parent
    return tuple(found)


def _shown(paths: set[bytes]) -> tuple[str, ...]:
    return tuple(map(shown, sorted(paths)))
