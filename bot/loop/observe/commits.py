"""Which commits a PR stands for, and which PR a commit came from."""

from contextlib import suppress
from itertools import pairwise

from bot.git.landed import UnsureSelection, landed_commits, squashed
from bot.git.process import GitError
from bot.github.client import Client
from bot.loop.observe.sources import Sources
from bot.model.pull import Pull
from bot.rules.scene import Scene


def commits_of(sources: Sources, scene: Scene, pull: Pull) -> tuple[str, ...]:
    """The PR as it is on its base branch or, until it merges, as one commit."""
    mirror, merge = sources.mirror, pull.merge_commit
    if not merge:
        mirror.fetch([pull.head, scene.tip(pull.base)])
        return (squashed(mirror, pull.head, scene.tip(pull.base), pull.title),)
    mirror.fetch([merge])
    if pull.pushed:
        if any(mirror.workshop.commit(b).parents[0] != a for a, b in pairwise(pull.pushed)):
            raise UnsureSelection("its commits were pushed with other work between them")
        return pull.pushed
    return sources.cache.of(_landed, sources)(pull.number, merge, pull.head, pull.commit_count)


def best_guess(sources: Sources, scene: Scene, pull: Pull) -> tuple[str, ...]:
    """Good enough to look for a fix or to describe it, though not to pick it."""
    try:
        return commits_of(sources, scene, pull)
    except UnsureSelection:
        return (pull.merge_commit or pull.head,)


def picks(sources: Sources, scene: Scene, fix: Pull, together: tuple[str, ...]) -> tuple[str, ...]:
    """The fix's commits, after the earlier ones that were asked for with it, in their order."""
    own = commits_of(sources, scene, fix)
    earlier = {
        commit for name in together for commit in _earlier(sources, scene, name, fix, own[0])
    }
    depth = {c: sum(sources.is_ancestor(other, c) for other in earlier) for c in earlier}
    return (*sorted(earlier - set(own), key=lambda commit: (depth[commit], commit)), *own)


def pulls_with(sources: Sources, commit: str) -> list[int]:
    """The merged PRs that brought a commit. "None" holds only until a merged PR changes."""
    return sources.cache.of(_pulls_as_of, sources)(commit, sources.state.merges_seen)


def _landed(sources: Sources, number: int, merge: str, head: str, count: int) -> tuple[str, ...]:
    sources.mirror.fetch([head])
    return landed_commits(
        sources.mirror, merge, head, lambda commit: number in pulls_with(sources, commit), count
    )


def _pulls_as_of(sources: Sources, commit: str, _: int) -> list[int]:
    return sources.cache.of(Client.merged_pulls_with, sources.github, keep=bool)(commit)


def _earlier(sources: Sources, scene: Scene, name: str, fix: Pull, first: str) -> tuple[str, ...]:
    """Only what is on the fix's branch before it can come along with it."""
    commits: tuple[str, ...] = ()
    if name.startswith("#"):
        for pull in sources.pulls([int(name[1:])]):
            if pull.base == fix.base and pull.merge_commit:
                commits = commits_of(sources, scene, pull)
    else:
        with suppress(GitError):
            commits = (sources.mirror.resolve(name),)
    if not commits or not sources.is_ancestor(commits[-1], first):
        raise UnsureSelection(
            f"{name} is not on {fix.base} before this fix; name others, or cancel and ask again"
        )
    return commits
