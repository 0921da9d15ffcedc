"""The author of a PR can rewrite it at any time, so an outsider's words need somebody's merge."""

from dataclasses import replace

from bot.loop.observe.approvals import rights_of
from bot.loop.observe.sources import Sources
from bot.model.case import Thread
from bot.model.markers import Ledger
from bot.model.pull import GHOST, Pull, is_app
from bot.rules.commands import Verb
from bot.rules.orders import orders_on
from bot.rules.scene import Scene


def with_accepted_title(sources: Sources, scene: Scene, pull: Pull) -> Pull:
    """A title can name a fix, or pass a PR off as housekeeping or as a revert."""
    for event in reversed(pull.events("renamed")):
        is_late = pull.merged_at and event.at > pull.merged_at and event.actor == pull.author
        if not (is_late and _is_by_outsider(sources, scene, pull)):
            break
        pull = replace(pull, title=event.text)
    return pull


def is_rewritten(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """Its description is no longer the one that was merged."""
    is_late = pull.merged_at and pull.described_at and pull.described_at > pull.merged_at
    return bool(is_late) and pull.editor == pull.author and _is_by_outsider(sources, scene, pull)


def is_unvouched(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """It has ended, and nobody with a say has accepted or rejected what it claims."""
    is_discarded = pull.state == "closed" and not _is_rejected(sources, scene, pull)
    if is_discarded or (pull.pushed and pull.merged_by == pull.author):
        return _is_by_outsider(sources, scene, pull)
    return is_rewritten(sources, scene, pull)


def is_unmerged(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """It can come to name any fix, also after another PR has cited it and merged."""
    return not pull.merged_at and _is_by_outsider(sources, scene, pull)


def _is_rejected(sources: Sources, scene: Scene, pull: Pull) -> bool:
    """A PR that is closed at once never gets the label."""
    orders = orders_on(scene, Thread(pull, Ledger(), {}))
    rejecters = (order.by for order in orders if order.command.verb is Verb.REJECT)
    is_labelled = pull.has_label(scene.config.labels.rejected)
    return is_labelled or any(rights_of(sources, scene, by).approver for by in rejecters)


def _is_by_outsider(sources: Sources, scene: Scene, pull: Pull) -> bool:
    if pull.head_repo == scene.repo.name or pull.author == GHOST or is_app(pull.author):
        return False
    return not rights_of(sources, scene, pull.author).writer
