"""Keeps labels and milestones in step with a backport, without undoing what people chose."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from bot.model import markers
from bot.model.actions import Action, AddLabel, RemoveLabel, SetMilestone
from bot.model.case import Carrier
from bot.model.pull import Pull, same_name
from bot.rules.approval import Verdict
from bot.rules.commands import Verb
from bot.rules.directives import Directives
from bot.rules.lines import request_labels
from bot.rules.scene import Scene

_SHOWN_AS = {"approved": Verb.APPROVE, "rejected": Verb.REJECT, "more-info": Verb.MORE_INFO}


def for_approval(
    scene: Scene, pull: Pull, verdict: Verdict, directives: Directives
) -> Iterator[Action]:
    config, order = scene.config, directives.decision
    shown = _SHOWN_AS.get(verdict.standing, Verb.CONSIDER)
    for verb, label in config.labels.decisions.items():
        last = pull.last_label_event(label)
        if verb != shown and pull.has_label(label):
            if config.tidy_labels or (last and scene.is_me(last.actor)):
                yield RemoveLabel(pull.number, label)
        elif verb == shown and not pull.has_label(label) and verdict.standing != "exempt":
            commanded = order and directives.verb == verb and not order.by_label
            automatic = verb == Verb.CONSIDER and config.auto_consider and scene.is_me(pull.author)
            removed = last and not scene.is_me(last.actor)
            if commanded or (automatic and not removed):
                yield AddLabel(pull.number, label)


def for_new_backport(scene: Scene, pull: Pull, fixes: Sequence[Pull]) -> Iterator[Action]:
    """Each once, so that a label that somebody removed stays off."""
    if scene.is_me(pull.author) and pull.state == "open":
        is_new = not markers.summary_of(pull, scene.me)
        copied = (label for fix in fixes for label in fix.labels if _is_copied(scene, label))
        for label in dict.fromkeys([*scene.config.pr_labels, *(copied if is_new else ())]):
            if not pull.has_label(label) and not pull.last_label_event(label):
                yield AddLabel(pull.number, label)


def _is_copied(scene: Scene, label: str) -> bool:
    """Never one that asks for or decides something, whatever the patterns say."""
    config = scene.config
    asking = (name for line in scene.targets for name in request_labels(line, config))
    own = (*config.labels.decisions.values(), config.labels.pending, config.labels.locked, *asking)
    wanted = any(
        same_name(label, pattern) or fnmatchcase(label.casefold(), pattern.casefold())
        for pattern in config.copy_labels
    )
    return wanted and not any(same_name(label, name) for name in own)


def for_pending(scene: Scene, fix: Pull, unfinished: bool) -> Iterator[Action]:
    """This label is how a bot with no database finds requests of any age."""
    label = scene.config.labels.pending
    last = fix.last_label_event(label)
    if last and not scene.is_me(last.actor):
        return
    if unfinished != fix.has_label(label):
        yield (AddLabel if unfinished else RemoveLabel)(fix.number, label)


def milestone(scene: Scene, carrier: Carrier) -> Iterator[Action]:
    pull, tag = carrier.pull, carrier.tag
    changes = pull.events("milestoned")
    chosen = not scene.is_me(changes[-1].actor) if changes else bool(pull.milestone)
    placeholder = f"{carrier.line.version.removesuffix('.x')}.x"
    # A placeholder is nobody's choice of release, whoever put it there.
    if (
        not scene.config.milestones
        or carrier.finished
        or scene.is_on_mainline(pull)
        or (chosen and pull.milestone != placeholder)
    ):
        return
    title = tag.removeprefix("v") if tag else placeholder
    if (pull.milestone or "").casefold() != title.casefold():
        yield SetMilestone(pull.number, title)
