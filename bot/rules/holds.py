"""What keeps the gate shut even for an approved change, until it is lifted or waived."""

from collections.abc import Iterator

from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.rules import calendar, promotion, recognise
from bot.rules.directives import Directives
from bot.rules.scene import Scene


def holds(scene: Scene, carrier: Carrier, directives: Directives) -> Iterator[Obstacle]:
    pull, pin, labels = carrier.pull, directives.pin, scene.config.labels
    known = scene.releases(carrier.line)
    if pull.has_label(labels.no_merge):
        yield Obstacle(Kind.NO_MERGE, {"label": labels.no_merge})
    closed = calendar.last_closed(known, scene.now)
    branded = scene.branded.get(pull.base)
    awaits_branding = (
        carrier.line.locks
        and closed is not None
        and not (branded and branded > closed.code_complete)
        and not (pin and pin.is_exception and pin.release == closed)
    )
    locked = pull.base_locked or awaits_branding or pull.has_label(labels.locked)
    if locked and not _is_release_work(scene, carrier):
        values = {"branch": pull.base, "branding": awaits_branding}
        yield Obstacle(Kind.LOCKED, values, enforced=pull.base_locked)
    if pin and not pin.is_exception:
        before = calendar.last_closed(known, pin.release.code_complete)
        if before and scene.now <= before.code_complete:
            yield Obstacle(Kind.DEFERRED, {"release": pin.release, "after": before})


def _is_release_work(scene: Scene, carrier: Carrier) -> bool:
    """A lockdown waits for these PRs, so it cannot hold them."""
    pull, inspection = carrier.pull, carrier.inspection
    merges_branches = carrier.housekeeping and inspection is not None and inspection.branch_merge
    return merges_branches or promotion.is_promotion(scene, pull) or recognise.is_branding(pull)
