"""A fix's backports to other lines, whose resolution of a conflict the bot may use."""

from collections.abc import Iterator

from bot.config.schema import Line
from bot.git import engine
from bot.git.landed import UnsureSelection
from bot.git.mirror import Mirror
from bot.git.siblings import is_derived, sibling_at
from bot.loop.observe.approvals import pushes_to, rights_of
from bot.loop.observe.commits import best_guess, commits_of
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case
from bot.model.change import Sibling, Span
from bot.model.markers import Request
from bot.model.pull import GHOST, Pull, is_app
from bot.rules import readiness
from bot.rules.lines import nearest_first
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def siblings_of(
    sources: Sources, scene: Scene, case: Case, reading: Reading, fix: Pull, line: Line
) -> Iterator[Sibling]:
    """Those that people made or merged, nearest line first, and then the bot's open ones.

    Nothing is looked up until they are read, which only a conflict does.
    """
    if reading.ledgers[fix.number].requests[line.branch].together:
        return  # a sibling holds the fix alone, and would pass for the earlier work too
    unchecked = []
    for other in nearest_first(scene.targets_for(fix), line):
        if case.began_on(fix.number, other):
            continue
        for landing in case.landings.get((fix.number, other.branch), ()):
            is_copy = landing.evidence and landing.evidence.kind != "ancestry"
            if landing.stands and landing.pr in case.carriers:
                yield _of(sources, scene, case, fix, case.carriers[landing.pr])
            elif landing.stands and is_copy and not landing.inherited:
                sources.mirror.fetch([landing.commit])
                yield sibling_at(sources.mirror, landing.commit, other.target)
        for carrier in case.carriers_of(fix.number, other):
            if carrier.untouched:
                unchecked += [carrier] if _is_usable(reading, carrier) else []
            elif _is_usable(reading, carrier) and _writer_pushed(sources, scene, carrier.pull):
                yield _of(sources, scene, case, fix, carrier)
    # Two of the bot's open PRs would follow each other for ever.
    for carrier in () if case.own_carrier(fix.number, line) else unchecked:
        sibling = _of(sources, scene, case, fix, carrier)
        if not is_derived(sources.mirror, sibling):
            yield sibling


def is_behind(
    sources: Sources,
    scene: Scene,
    fix: Pull,
    request: Request,
    own: Carrier,
    siblings: Iterator[Sibling],
) -> bool:
    """Whether a sibling would give the bot's adapted draft other contents, on the same base."""
    if request.cancelled or not (own.inspection and readiness.is_adapted_draft(scene, own.pull)):
        return False
    if not (fix.merge_commit and scene.config.adapt and (known := list(siblings))):
        return False
    try:
        commits = commits_of(sources, scene, fix)
    except UnsureSelection:
        return False
    return sources.git(_would_change)(commits, Span(own.inspection.base, own.pull.head), known)


def _would_change(
    mirror: Mirror, commits: tuple[str, ...], draft: Span, siblings: list[Sibling]
) -> bool:
    mirror.fetch([draft.head])
    trial = engine.attempt(
        mirror, commits, draft.base, insist=True, lacking=commits, siblings=siblings
    )
    result = trial.like and trial.commit
    return bool(result and mirror.tree_of(result) != mirror.tree_of(draft.head))


def _is_usable(reading: Reading, carrier: Carrier) -> bool:
    is_rejected = reading.directives[carrier.pull.number].verb == "reject"
    return bool(
        carrier.inspection and not (carrier.inspection.diff.conflict_markers or is_rejected)
    )


def _writer_pushed(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """Its lines go to a branch of the repository, whose workflows run them with its secrets."""
    if pull.head_repo == scene.repo.name:
        return True
    ask = sources.cache.of(_fork_pusher, (sources, scene), keep=lambda known: known is not None)
    return bool(ask(pull.number, pull.head, scene.now.date()))


def _fork_pusher(tools: tuple[Sources, Scene], number: int, head: str, _: object) -> bool | None:
    """None while GitHub's list of pushes is behind."""
    sources, scene = tools
    if not (pushes := pushes_to(sources, sources.tracked[number].pull)):
        return False
    return rights_of(sources, scene, pushes[0].by).writer if pushes[0].after == head else None


def _of(sources: Sources, scene: Scene, case: Case, fix: Pull, carrier: Carrier) -> Sibling:
    pull, mirror = carrier.pull, sources.mirror
    if carrier.inspection:
        mirror.fetch([pull.head])
        base, head = carrier.inspection.base, pull.head
    else:
        commits = best_guess(sources, scene, pull)
        base, head = mirror.workshop.commit(commits[0]).parents[0], commits[-1]
    others = (case.fixes[number].pull for number in carrier.sources if number != fix.number)
    in_order = sorted(others, key=lambda other: (other.merged_at or scene.now, other.number))
    is_person = not (carrier.by_bot or is_app(pull.author) or pull.author == GHOST)
    return Sibling(
        base,
        head,
        pull.base,
        pull.number,
        pull.author if is_person else "",
        tuple(commit for other in in_order for commit in best_guess(sources, scene, other)),
    )
