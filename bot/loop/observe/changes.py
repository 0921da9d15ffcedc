"""Compares what two PRs change."""

from bot.git import content
from bot.git.compare import span_of
from bot.git.content import Edit
from bot.git.likeness import likeness
from bot.git.mirror import Mirror
from bot.loop.observe.commits import best_guess
from bot.loop.observe.sources import Sources
from bot.model.change import Likeness
from bot.model.pull import Pull
from bot.rules.scene import Scene

# What a PR landed; or else its head, and the tip of its base.
_Change = tuple[tuple[str, ...], str | None]


def compare(sources: Sources, scene: Scene, fix: Pull, pull: Pull) -> Likeness:
    if not all(each.merge_commit or each.base in scene.branches for each in (fix, pull)):
        return Likeness(shares_files=True)  # with its base deleted, nothing contradicts its word
    return sources.git(_compare)(_change(sources, scene, fix), _change(sources, scene, pull))


def edit_of(sources: Sources, scene: Scene, pull: Pull) -> Edit:
    return _edit(sources.mirror, _change(sources, scene, pull))


def file_names(sources: Sources, scene: Scene, pull: Pull) -> frozenset[str]:
    return sources.git(_file_names)(_change(sources, scene, pull))


def _change(sources: Sources, scene: Scene, pull: Pull) -> _Change:
    if pull.merge_commit:
        return best_guess(sources, scene, pull), None
    return (pull.head,), scene.tip(pull.base)


def _edit(mirror: Mirror, change: _Change) -> Edit:
    commits, tip = change
    mirror.fetch([commits[-1], *filter(None, [tip])])
    if not tip:
        return content.edit_of(mirror, commits[0], commits[-1])
    return Edit(mirror.tree_of(span_of(mirror, commits[0], tip).base), mirror.tree_of(commits[0]))


def _compare(mirror: Mirror, fix: _Change, other: _Change) -> Likeness:
    for commits, tip in (fix, other):
        mirror.fetch([commits[-1], *filter(None, [tip])])
        if tip and not mirror.merge_base(tip, commits[-1]):
            return Likeness(is_unrelated=True)
    return likeness(mirror, _edit(mirror, fix), _edit(mirror, other))


def _file_names(mirror: Mirror, change: _Change) -> frozenset[str]:
    paths = content.paths_of(mirror, _edit(mirror, change))
    return frozenset(path.rpartition(b"/")[2].decode(errors="replace") for path in paths)
