"""What git says about a PR to a line."""

from bot.config.schema import Line
from bot.git import compare, engine, queries
from bot.git.landed import UnsureSelection
from bot.loop.observe import attempts, landings
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case, Inspection, Landing
from bot.model.change import Difference, Span
from bot.model.markers import Ledger
from bot.model.pull import Pull
from bot.rules.scene import Scene


def inspect(sources: Sources, scene: Scene, carrier: Carrier) -> None:
    pull, line = carrier.pull, carrier.line
    answers, merge = sources.tracked[pull.number].answers, pull.merge_commit
    if pull.state == "open":
        inputs = (pull.head, pull.base, [scene.branches.get(branch) for branch in line.branches])
        carrier.inspection = answers.get(
            "inspection", inputs, Inspection, lambda: _inspect_open(sources, scene, pull, line)
        )
    elif merge and not carrier.housekeeping:
        carrier.landing = answers.get(
            "landing",
            (merge, landings.line_state(scene, line)),
            Landing,
            lambda: landings.landing(
                sources, scene, line, [merge], parts=landings.parts_of(sources, scene, pull)
            ),
        )


def compare_with_original(
    sources: Sources, scene: Scene, case: Case, carrier: Carrier, ledgers: dict[int, Ledger]
) -> None:
    if not (carrier.inspection and carrier.sources):
        return
    mirror, span = sources.mirror, Span(carrier.inspection.base, carrier.pull.head)
    fixes = [case.fixes[number].pull for number in carrier.sources]
    fixes.sort(key=lambda fix: (fix.merged_at or scene.now, fix.number))
    requests = (ledgers[fix.number].requests.get(carrier.line.branch) for fix in fixes)
    together = [request.together if request else () for request in requests]

    def find() -> tuple[Difference, ...] | None:
        try:
            runs = [
                attempts.picks(sources, scene, *pair) for pair in zip(fixes, together, strict=True)
            ]
        except UnsureSelection:
            return None
        commits = list(dict.fromkeys(commit for run in runs for commit in run))
        mirror.fetch([span.head])
        if len(fixes) == 1 and not together[0]:
            original = Span(mirror.resolve(f"{commits[0]}^"), commits[-1])
        elif tip := engine.attempt(mirror, commits, span.base, adapt=False, insist=True).commit:
            original = Span(span.base, tip)
        else:
            return None  # scattered commits make one change only where they apply together
        return compare.differences(mirror, original, span)

    inputs = (span, [fix.merge_commit or fix.head for fix in fixes], together)
    answers = sources.tracked[carrier.pull.number].answers
    carrier.comparison = answers.get("comparison", inputs, tuple[Difference, ...] | None, find)


def _inspect_open(sources: Sources, scene: Scene, pull: Pull, line: Line) -> Inspection:
    mirror, tip = sources.mirror, landings.tip_of(scene, pull.base)
    other = next((scene.branches.get(b) for b in line.branches if b != pull.base), None)
    mirror.fetch([pull.head, tip, *filter(None, [other])])
    span = compare.span_of(mirror, pull.head, tip)
    brought = other and mirror.merge_base(pull.head, other)
    return Inspection(
        diff=compare.summarise(mirror, span),
        base=span.base,
        merges=queries.merges_cleanly(mirror, span.base, pull.head, tip),
        only_bot=engine.only_committed_by(mirror, pull.head, tip, sources.committer),
        branch_merge=bool(
            brought
            and not mirror.is_ancestor(brought, tip)
            and not compare.differences(mirror, compare.span_of(mirror, brought, tip), span)
        ),
        fits_staging=pull.base != line.target and brought == span.base,
    )
