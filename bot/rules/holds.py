"""What keeps the gate shut even for an approved change, until it is lifted or waived."""

from collections.abc import Iterator

from bot.config.releases import Release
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
    awaits_branding = carrier.line.locks and closed_to(scene, carrier, directives) is not None
    locked = pull.base_locked or awaits_branding or pull.has_label(labels.locked)
    if locked and not _is_release_work(scene, carrier):
        values = {"branch": pull.base, "branding": awaits_branding}
        yield Obstacle(Kind.LOCKED, values, enforced=pull.base_locked)
    if pin and not pin.is_exception:
        before = calendar.last_closed(known, pin.release.code_complete)
        if before and scene.now <= before.code_complete:
            yield Obstacle(Kind.DEFERRED, {"release": pin.release, "after": before})


def closed_to(scene: Scene, carrier: Carrier, directives: Directives) -> Release | None:
    """The release that closed last, unless branding or an exception has reopened the PR's way."""
    closed = calendar.last_closed(scene.releases(carrier.line), scene.now)
    if not closed:
        return None
    pin, branded = directives.pin, scene.branded.get(carrier.pull.base)
    reopened = branded is not None and branded > closed.code_complete
    excepted = pin and pin.is_exception and (pin.release == closed or pin.is_pending(scene.now))
    return None if reopened or excepted else closed


def _is_release_work(scene: Scene, carrier: Carrier) -> bool:
    """A lockdown waits for these PRs, so it cannot hold them."""
    pull, inspection = carrier.pull, carrier.inspection
    merges_branches = carrier.housekeeping and inspection is not None and inspection.branch_merge
    return merges_branches or promotion.is_promotion(scene, pull) or recognise.is_branding(pull)
