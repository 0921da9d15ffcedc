"""Who is asked to review a PR, and who may approve it. GitHub is asked only for a reminder."""

from collections.abc import Callable
from functools import partial

from bot.github.client import Client
from bot.github.transport import GitHubError
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.case import Carrier
from bot.rules import schedule
from bot.rules.directives import Directives
from bot.rules.people import MAX_PEOPLE, persons
from bot.rules.scene import Scene


def gather(sources: Sources, scene: Scene, carrier: Carrier, directives: Directives) -> None:
    pull = carrier.pull
    if not carrier.inspection or carrier.housekeeping or scene.config.mode != "active":
        return
    release = schedule.place(scene, carrier.line, pull.created_at, pin=directives.pin).release
    if not release:
        return
    due = partial(schedule.reminder_due, carrier.line, release, scene.now, None, carrier.said)
    is_just_opened = carrier.by_bot and not markers.summary_of(pull, scene.me)
    if due() and not is_just_opened:
        ask = sources.cache.of(_reviewers, sources.github)
        carrier.reviewers = persons(scene, ask(pull.number, pull.updated_at.isoformat()))
    if key := due(f"queue:{pull.number}"):
        by_role = partial(sources.cache.of(_maintainers, sources.github), key.rpartition(":")[2])
        named = persons(scene, scene.config.approvers)
        carrier.approvers = (
            named if scene.config.approvers else persons(scene, by_role())[:MAX_PEOPLE]
        )


def _reviewers(github: Client, number: int, _as_of: str) -> list[str]:
    return _if_allowed(partial(github.requested_reviewers, number))


def _maintainers(github: Client, _reminder: str) -> list[str]:
    return _if_allowed(github.maintainers)


def _if_allowed(ask: Callable[[], list[str]]) -> list[str]:
    """A token that may not know still reminds the owner."""
    try:
        return ask()
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
        return []
