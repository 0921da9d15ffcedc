"""Plans for a PR to a line: its comment, its labels and its reminders."""

from collections.abc import Iterator

from bot.loop.plan import deadlines, details, opened
from bot.loop.plan.result import Plan, Voice
from bot.model import markers
from bot.model.actions import Action, Assign, EditPull
from bot.model.backport import Row
from bot.model.case import Carrier, Case, Fix
from bot.model.pull import GHOST
from bot.rules import history, labels, readiness, schedule, sections
from bot.rules.approval import Verdict
from bot.rules.reading import Reading


def plan_carrier(
    plan: Plan, voice: Voice, case: Case, reading: Reading, carrier: Carrier, held_by: list[int]
) -> None:
    """`held_by` are the other PRs with this head that keep its gate shut."""
    scene, pull, number = voice.scene, carrier.pull, carrier.pull.number
    directives = reading.directives[number]
    verdict, owner = plan.verdicts.get(number), opened.owner_of(voice, case, reading, carrier)
    talk: list[Action] = [
        *voice.replies(carrier, reading),
        *_withdrawal(voice, carrier, verdict, owner),
    ]
    is_open = pull.state == "open"
    if carrier.housekeeping:
        plan.attention[number] = "always" if is_open else "on-change"
        plan.do("comment", number, *talk)
        return

    ended = pull.closed_at if pull.state == "closed" else pull.merged_at
    started = min(
        [pull.created_at, *(r.at for r in opened.requests_for(reading, carrier) if not r.cancelled)]
    )
    placement = schedule.place(scene, carrier.line, started, ended, directives.pin, carrier.landing)
    backport = opened.state_of(voice, case, reading, carrier, verdict, placement, held_by)
    fixes = [case.fixes[fix] for fix in carrier.sources]
    backport = details.with_details(voice, reading, backport, fixes, carrier)
    talk += _reverts(voice, carrier, fixes, backport)
    if not opened.is_superseded(voice, case, reading, carrier):
        plan.backports.append(backport)
    plan.moments += history.of_carrier(carrier, directives, verdict)
    plan.moments += details.verifications(reading, backport)
    plan.moments += history.of_deadlines(carrier, carrier.line.branch, placement)
    # A promotion needs its exceptions, even after a tag.
    unshipped = pull.state == "merged" and (not carrier.landing.tag or directives.pin is not None)
    # Nothing in this repository moves when a change elsewhere does, so those are polled.
    elsewhere = [*backport.companions, *filter(None, [backport.follow_up])]
    polled = is_open or (not carrier.finished and any(link.state == "open" for link in elsewhere))
    plan.attention[number] = "always" if polled else "on-change" if unshipped else "settled"

    # A PR that has lain still since before the bot arrived is not woken up.
    lively = pull.updated_at >= scene.quiet_before
    offer = _offer(voice, case, carrier)
    text = voice.say(
        "backport_summary.md",
        backport=backport,
        record=verdict.record if verdict else None,
        directives=directives,
        offer=offer,
    )
    if directives.reuse and offer:
        talk.insert(0, EditPull(number, {"body": sections.fill(pull.body, offer[1])}))
    summary = voice.summary(carrier, reading, text, create=is_open and lively)
    plan.do("comment", number, *talk, *_assignment(voice, reading, carrier, owner), *summary)
    plan.do("label", number, *labels.for_new_backport(scene, pull))
    if verdict and lively:
        plan.do("label", number, *labels.for_approval(scene, pull, verdict, directives))
    if is_open and lively and _may_retarget(voice, carrier):
        plan.do("retarget", number, EditPull(number, {"base": carrier.line.target}))
    if (is_open and lively) or pull.milestone or markers.summary_of(pull, scene.me):
        plan.do("milestone", number, *labels.milestone(scene, carrier))
    parked = pull.draft and not readiness.is_adapted_draft(scene, pull)
    # A label changes what is missing, so a reminder waits for the round after it.
    labelling = ("label", number, None) in {t.key for t in plan.tasks} - voice.refused.keys()
    if backport.state != "dropped" and not (parked or labelling):
        not_before = None if lively else scene.since
        deadlines.chase(
            plan, voice, carrier, [(backport, carrier.line, placement, not_before)], fixes
        )


def _withdrawal(
    voice: Voice, carrier: Carrier, verdict: Verdict | None, owner: str
) -> Iterator[Action]:
    if not (verdict and verdict.record and verdict.standing in ("withdrawn", "unproven")):
        return
    record = verdict.record
    key = f"{verdict.standing}:{record.state}:{record.act}"
    news = verdict.standing == "withdrawn" or record.at >= voice.scene.quiet_before
    if news and key not in carrier.said and record.state not in ("overruled", "rejected"):
        yield voice.notice(
            carrier.pull.number,
            [key],
            "withdrawn.md",
            pull=carrier.pull,
            owner=owner,
            record=record,
            differences=carrier.drift,
        )


def _reverts(voice: Voice, carrier: Carrier, fixes: list[Fix], backport: Row) -> Iterator[Action]:
    commit, lively = (
        carrier.landing.reverted_by,
        carrier.pull.updated_at >= voice.scene.quiet_before,
    )
    if (
        commit
        and lively
        and carrier.landing.still_ships
        and (key := f"ships:{commit[:12]}") not in carrier.said
    ):
        yield voice.notice(
            carrier.pull.number, [key], "still_ships.md", backport=backport, commit=commit
        )
    live = backport.state in ("open", "ready", "merged")
    for fix in fixes if live and lively else ():
        if fix.reverted_by and (key := f"reverted:{fix.reverted_by[:12]}") not in carrier.said:
            values = {"backport": backport, "fix": fix.pull.number, "commit": fix.reverted_by}
            yield voice.notice(carrier.pull.number, [key], "reverted.md", **values)


def _assignment(voice: Voice, reading: Reading, carrier: Carrier, owner: str) -> Iterator[Action]:
    """Only before the bot's first comment, so that nobody is assigned again after stepping down."""
    scene, pull = voice.scene, carrier.pull
    if carrier.by_bot and not (
        pull.assignees or carrier.muted or markers.summary_of(pull, scene.me)
    ):
        for request in opened.requests_for(reading, carrier)[:1] if pull.state == "open" else ():
            yield Assign(pull.number, owner if request.by == GHOST else request.by)


def _may_retarget(voice: Voice, carrier: Carrier) -> bool:
    """Once only: if a person moves it back, that stands."""
    fits = carrier.inspection is not None and carrier.inspection.fits_staging
    return voice.scene.config.retarget and fits and not carrier.pull.events("retargeted")


def _offer(voice: Voice, case: Case, carrier: Carrier) -> tuple[int, dict[str, str]] | None:
    """Answers from another backport of the same fix, for the sections that are empty here."""
    empty = readiness.unanswered(voice.scene, carrier.pull) if carrier.inspection else []
    for other in case.carriers.values():
        if empty and other is not carrier and set(other.sources) & set(carrier.sources):
            written = sections.answers(other.pull.body, voice.scene.config.sections)
            if usable := {name: written[name] for name in empty if written[name]}:
                return other.pull.number, usable
    return None
