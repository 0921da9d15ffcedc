"""What people say about a fix as a whole: it blocks a release, it needs another, it works."""

from dataclasses import dataclass, replace
from typing import Literal, assert_never

from bot.model.case import Carrier, Case, Fix, Thread
from bot.model.pull import same_name
from bot.rules import arguments, mentions
from bot.rules.commands import Verb, words_of
from bot.rules.mentions import Reference
from bot.rules.orders import Order, Refusal, rights_for
from bot.rules.scene import Scene

Remark = Literal[Verb.BLOCKER, Verb.FOLLOW_UP, Verb.NEEDS, Verb.VERIFIED]
_UNDO = ("off", "no", "none", "nothing", "cancel")


@dataclass(frozen=True)
class Remarks:
    blocker: bool | None = None  # None leaves it to the label
    follow_up: Reference | None = None
    needs: tuple[Reference, ...] = ()
    verified: Order | None = None


def described(scene: Scene, thread: Thread) -> Remarks:
    """What the description says, before any command."""
    body, repo = thread.pull.body, scene.repo.name
    itself = Reference(repo, thread.pull.number)
    return Remarks(
        follow_up=next(iter(mentions.follow_ups(body, repo)), None),
        needs=tuple(other for other in mentions.companions(body, repo) if other != itself),
    )


def obey(
    scene: Scene, case: Case, thread: Thread, verb: Remark, order: Order, so_far: Remarks
) -> Remarks:
    argument = order.command.argument
    if not isinstance(thread, Fix | Carrier):
        raise Refusal("not-a-fix", base=thread.pull.base)
    fixes = [thread] if isinstance(thread, Fix) else [case.fixes[n] for n in thread.sources]
    reporters = (issue.author for fix in [thread, *fixes] for issue in fix.pull.issues)
    reporter = verb is Verb.VERIFIED and any(same_name(name, order.by) for name in reporters)
    if not (reporter or rights_for(order, thread).writer):
        raise Refusal("not-a-writer")
    words, repo = words_of(argument.casefold()), scene.repo.name
    undo = words[:1] == ["off"] or " ".join(words) in _UNDO
    named = mentions.references(argument, repo)
    if verb in (Verb.FOLLOW_UP, Verb.NEEDS):
        if not (named or undo):
            raise Refusal("needs-a-reference")
        if named and (undo or words[0] in _UNDO or (verb is Verb.FOLLOW_UP and named[1:])):
            arguments.refuse(order, f"#{named[-1].number}")
        words = [word for word in words if not mentions.references(word, repo)]
    if verb is Verb.BLOCKER and words and not undo:
        # "no longer", or a lone word, is more likely meant as "off" than as a reason.
        lone = len(words) == 1 and words[0] not in ("on", "yes")
        if lone or words[0] in _UNDO:
            arguments.refuse(order, words[0])
    if verb is Verb.VERIFIED and undo:
        arguments.refuse(order, words[0])
    arguments.check_reason(scene, thread, order, " ".join(words[1:] if undo else words))
    match verb:
        case Verb.VERIFIED:
            return replace(so_far, verified=order)
        case Verb.BLOCKER:
            return replace(so_far, blocker=not undo)
        case Verb.FOLLOW_UP:
            return replace(so_far, follow_up=None if undo else named[0])
        case Verb.NEEDS:
            needs = () if undo else tuple(dict.fromkeys([*so_far.needs, *named]))
            return replace(so_far, needs=needs[-mentions.MAX_MENTIONS :])
        case _:
            assert_never(verb)


def is_blocker(scene: Scene, thread: Thread, remarks: Remarks) -> bool:
    labelled = thread.pull.has_label(scene.config.labels.blocker)
    return labelled if remarks.blocker is None else remarks.blocker
