"""Links each PR on a line to the fixes that it carries, and groups them into cases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.git import queries
from bot.git.mirror import Mirror
from bot.loop.observe.commits import best_guess, fixes_within, pulls_with
from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.pull import Pull
from bot.rules import mentions, recognise
from bot.rules.promotion import is_promotion
from bot.rules.scene import Scene

MAX_CHAIN = 4  # a backport may cite the backport to a newer line, instead of the fix


def is_housekeeping(scene: Scene, pull: Pull) -> bool:
    line = scene.line_of(pull)
    own_branch = pull.head_repo == scene.repo.name and line and pull.head_branch in line.branches
    return bool(own_branch) or is_promotion(scene, pull) or recognise.is_housekeeping(pull)


def unstacked(sources: Sources, scene: Scene, pull: Pull) -> Pull:
    """A merged stack's PRs may go on naming the branch below as their base, not the trunk."""
    if pull.merge_commit and not (scene.is_fix(pull) or scene.line_of(pull)):
        trunks = [scene.repo.default_branch, *(line.target for line in scene.lines)]
        for trunk in filter(scene.branches.__contains__, trunks):
            if sources.git(_landed_on)(pull.merge_commit, scene.branches[trunk]):
                pull = sources.tracked[pull.number].pull = replace(pull, base=trunk)
                break
    return pull


def _landed_on(mirror: Mirror, commit: str, tip: str) -> bool:
    """Directly, and not inside a branch that was merged there."""
    mirror.fetch([tip])
    if not (mirror.has(commit) and mirror.is_ancestor(commit, tip)):
        return False
    return commit in mirror.rev_list("--first-parent", tip, f"^{commit}~1")


def fixes_of(sources: Sources, scene: Scene, pull: Pull, depth: int = 0) -> tuple[int, ...]:
    pull = unstacked(sources, scene, pull)
    if not scene.line_of(pull) or is_housekeeping(scene, pull) or depth > MAX_CHAIN:
        return ()
    citation = recognise.cited(pull, scene.repo.name)
    found: list[int] = []
    for cited in sources.pulls(citation.numbers or _by_commit(sources, scene, pull, citation)):
        if scene.is_fix(unstacked(sources, scene, cited)):
            found.append(cited.number)
        elif cited.base != pull.base:
            found += fixes_of(sources, scene, cited, depth + 1)
    if found and scene.is_me(pull.author):
        found += _carried_along(sources, scene, pull, found[0])
    return tuple(dict.fromkeys(found))


def awaits_fix(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """Whether a closed PR names a commit that belongs to no fix, until that fix merges."""
    if pull.state != "closed" or not scene.line_of(pull) or is_housekeeping(scene, pull):
        return False
    citation = recognise.cited(pull, scene.repo.name)
    commits = () if citation.numbers else _named(sources, scene, pull, citation)
    return not all(pulls_with(sources, commit) for commit in commits)


def old_carriers(sources: Sources, scene: Scene, pull: Pull) -> set[int]:
    """The PRs that the bot's comment on an old fix lists. A rebuild does not read back that far."""
    summary = markers.summary_of(pull, scene.me)
    if not (summary and scene.is_fix(pull) and pull.created_at < scene.since - HISTORY):
        return set()
    listed = mentions.references(summary.text, scene.repo.name)
    found = sources.pulls(other.number for other in listed if other.is_in(scene.repo.name))
    return {other.number for other in found if scene.line_of(other)}


def reach(sources: Sources, numbers: Iterable[int]) -> set[int]:
    """These PRs and all that are linked to them."""
    reached, fresh = set(), set(numbers)
    while fresh:
        reached |= fresh
        sources.recall(fresh)
        named = (sources.tracked[n].sources for n in fresh if n in sources.tracked)
        fresh = sources.store.linked(sources.state.info.id, fresh).union(*named) - reached
    return reached & sources.tracked.keys()


def groups(sources: Sources, numbers: Iterable[int]) -> list[list[int]]:
    """PRs, with all that they reach, in connected groups."""
    group_of = {number: {number} for number in numbers}
    for number in list(group_of):
        joined = group_of[number].union(*(group_of[n] for n in sources.tracked[number].sources))
        group_of |= dict.fromkeys(joined, joined)
    return sorted({min(group): sorted(group) for group in group_of.values()}.values())


def _by_commit(
    sources: Sources, scene: Scene, pull: Pull, citation: recognise.Citation
) -> list[int]:
    """With no PR named, `cherry picked from` lines may still name commits."""
    commits = _named(sources, scene, pull, citation)
    found = (n for commit in commits for n in pulls_with(sources, commit))
    return [number for number in dict.fromkeys(found) if number != pull.number]


def _named(
    sources: Sources, scene: Scene, pull: Pull, citation: recognise.Citation
) -> Sequence[str]:
    return citation.commits or (() if recognise.is_revert(pull) else _picked(sources, scene, pull))


def _carried_along(sources: Sources, scene: Scene, pull: Pull, fix: int) -> tuple[int, ...]:
    """By its commits, because people rewrite a description, and a push can fail."""
    picked, lead = _picked(sources, scene, pull), sources.tracked[fix].pull
    if set(picked) <= {lead.merge_commit}:
        return ()
    own = best_guess(sources, scene, lead)
    return fixes_within(sources, scene, [c for c in picked if c not in own])


def _picked(sources: Sources, scene: Scene, pull: Pull) -> tuple[str, ...]:
    base = pull.merge_commit or scene.branches.get(pull.base)
    return sources.git(_trailers)(pull.head, base, bool(pull.merge_commit)) if base else ()


def _trailers(mirror: Mirror, head: str, base: str, merged: bool) -> tuple[str, ...]:
    mirror.fetch([head, base])
    before = mirror.workshop.commit(base).parents[0] if merged else base
    texts = queries.messages(mirror, head, before, recognise.MAX_SOURCES)
    return tuple(recognise.trailers("\n".join(texts))[: recognise.MAX_SOURCES])
