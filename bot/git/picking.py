"""Applies fixes one after another, to trees. Commits are made only once all of them apply."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from bot.git.adapt import Adaptation, adapted
from bot.git.changeset import Changeset
from bot.git.merge import Merge, replay
from bot.git.patch import edits_between, shifted
from bot.git.repository import Repository

# A way to settle a fix's conflicted merge into a tree.
Settle = Callable[[Changeset, Merge, str], Iterable[Adaptation | None]]


@dataclass(frozen=True)
class Step:
    fix: Changeset
    onto: str  # trees
    tree: str
    merge: Merge
    adaptation: Adaptation | None


@dataclass
class Run:
    steps: list[Step] = field(default_factory=list)
    skipped: list[Changeset] = field(default_factory=list)  # they left nothing to commit
    stuck: tuple[Changeset, Merge] | None = None

    @property
    def skipped_commits(self) -> tuple[str, ...]:
        return tuple(commit for fix in self.skipped for commit in fix.commits)


def pick(
    repo: Repository,
    fixes: Sequence[Changeset],
    onto: str,
    present: Collection[Changeset] = (),
    adapt: bool = False,
    settle: Settle | None = None,
) -> Run:
    """A conflict is settled by the first that `settle` offers, or with `adapt` by its own lines."""

    def own_lines(fix: Changeset, merge: Merge, _: str) -> list[Adaptation | None]:
        return [adapted(repo, fix, merge, onto)] if adapt else []

    shop = repo.workshop
    run = Run()
    start = tree = repo.tree_of(onto)
    for fix in fixes:
        # What was present may have been undone by an earlier step; then the merge must decide.
        if fix in present and _paths(repo, start, tree).isdisjoint(
            _paths(repo, fix.before, fix.after)
        ):
            run.skipped.append(fix)
            continue
        merge = replay(repo, fix.before, fix.after, tree)
        offers = () if merge.clean else (settle or own_lines)(fix, merge, tree)
        adaptation = next((a for a in offers if a and shop.changes(tree, a.tree)), None)
        result = adaptation.tree if adaptation else merge.tree
        if not (merge.clean or adaptation):
            run.stuck = fix, merge
            break
        if result == tree:
            run.skipped.append(fix)
        else:
            run.steps.append(Step(fix, tree, result, merge, adaptation))
            tree = result
    return run


def final_places(repo: Repository, run: Run) -> list[tuple[bytes, int]]:
    """Every adapted place, by its line in the last step's result."""
    shop = repo.workshop
    places = set()
    for step in run.steps:
        for path, line in step.adaptation.places if step.adaptation else ():
            then, now = shop.entry(step.tree, path), shop.entry(run.steps[-1].tree, path)
            later = edits_between(repo, then, now) if then != now else None
            places.add((path, shifted(line - 1, later or ()) + 1))
    return sorted(places)


def _paths(repo: Repository, old_tree: str, new_tree: str) -> set[bytes]:
    return {change.path for change in repo.workshop.changes(old_tree, new_tree)}
