"""What git says about an open PR to a line."""

from collections.abc import Sequence

from bot.git import compare, engine, queries
from bot.git.authorship import is_raw
from bot.git.landed import UnsureSelection
from bot.git.mirror import Mirror
from bot.git.repository import Identity
from bot.loop.observe.commits import picks
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case, Inspection
from bot.model.change import Difference, Span
from bot.model.markers import Ledger
from bot.rules.scene import Scene


def inspect(sources: Sources, scene: Scene, carrier: Carrier) -> Inspection:
    pull, line = carrier.pull, carrier.line
    other = next((scene.branches.get(b) for b in line.branches if b != pull.base), None)
    past_staging = pull.base != line.target
    return sources.git(_inspect)(
        pull.head, scene.tip(pull.base), other, past_staging, sources.committer
    )


def compare_with_original(
    sources: Sources, scene: Scene, case: Case, carrier: Carrier, ledgers: dict[int, Ledger]
) -> tuple[Difference, ...] | None:
    if not (carrier.inspection and carrier.sources):
        return None
    fixes = [case.fixes[number].pull for number in carrier.sources]
    commits: list[str] = []
    scattered = len(fixes) > 1
    for fix in sorted(fixes, key=lambda fix: (fix.merged_at or scene.now, fix.number)):
        request = ledgers[fix.number].requests.get(carrier.line.branch)
        scattered |= bool(request and request.together)
        try:
            commits += picks(sources, scene, fix, request.together if request else ())
        except UnsureSelection:
            return None
    span = Span(carrier.inspection.base, carrier.pull.head)
    return sources.git(_compare)(list(dict.fromkeys(commits)), scattered, span)


def _compare(
    mirror: Mirror, commits: Sequence[str], scattered: bool, span: Span
) -> tuple[Difference, ...] | None:
    mirror.fetch([span.head])
    if not scattered:
        original = Span(mirror.workshop.commit(commits[0]).parents[0], commits[-1])
    elif tip := engine.attempt(mirror, commits, span.base, adapt=False, insist=True).commit:
        original = Span(span.base, tip)
    else:
        return None  # scattered commits make one change only where they apply together
    return compare.differences(mirror, original, span)


def _inspect(
    mirror: Mirror, head: str, tip: str, other: str | None, past_staging: bool, bot: Identity
) -> Inspection:
    """`other` is the tip of the line's other branch."""
    mirror.fetch([head, tip, *filter(None, [other])])
    span = compare.span_of(mirror, head, tip)
    brought = other and mirror.merge_base(head, other)
    return Inspection(
        diff=compare.summarise(mirror, span),
        base=span.base,
        merges=queries.merges_cleanly(mirror, span.base, head, tip),
        only_bot=engine.only_committed_by(mirror, head, tip, bot),
        branch_merge=bool(
            brought
            and not mirror.is_ancestor(brought, tip)
            and not compare.differences(mirror, compare.span_of(mirror, brought, tip), span)
        ),
        fits_staging=past_staging and brought == span.base,
        unsigned=is_raw(mirror.workshop.commit(head), bot),
    )
