"""Plans for a PR to a line: its comment, its labels and its reminders."""

from collections.abc import Iterator

from bot import markers
from bot.actions import Action, Assign, EditPull
from bot.case import Case, Fix, Port
from bot.model import Backport
from bot.plan import deadlines, details, opened
from bot.plan.result import Plan, Voice
from bot.pull import GHOST
from bot.rules import history, labels, readiness, schedule, sections
from bot.rules.approval import Verdict
from bot.rules.reading import Reading


def plan_port(
    plan: Plan, voice: Voice, case: Case, reading: Reading, port: Port, held_by: list[int]
) -> None:
    """`held_by` are the other PRs with this head that keep its gate shut."""
    scene, pull, number = voice.scene, port.pull, port.pull.number
    directives = reading.directives[number]
    verdict, owner = plan.verdicts.get(number), opened.owner_of(voice, case, reading, port)
    talk: list[Action] = [*voice.replies(port, reading), *_withdrawal(voice, port, verdict, owner)]
    is_open = pull.state == "open"
    if port.housekeeping:
        plan.attention[number] = "always" if is_open else "on-change"
        plan.do("comment", number, *talk)
        return

    ended = pull.closed_at if pull.state == "closed" else pull.merged_at
    started = min(
        [pull.created_at, *(r.at for r in opened.requests_for(reading, port) if not r.cancelled)]
    )
    placement = schedule.place(scene, port.line, started, ended, directives.pin, port.landing)
    backport = opened.state_of(voice, case, reading, port, verdict, placement, held_by)
    fixes = [case.fixes[fix] for fix in port.sources]
    backport = details.with_details(voice, reading, backport, fixes, port)
    talk += _reverts(voice, port, fixes, backport)
    if not opened.is_superseded(voice, case, reading, port):
        plan.backports.append(backport)
    plan.moments += history.of_port(port, directives, verdict)
    plan.moments += details.verifications(reading, backport)
    plan.moments += history.of_deadlines(port, port.line.branch, placement)
    # A promotion needs its exceptions, even after a tag.
    unshipped = pull.state == "merged" and (not port.landing.tag or directives.pin is not None)
    # Nothing in this repository moves when a change elsewhere does, so those are polled.
    elsewhere = [*backport.companions, *filter(None, [backport.follow_up])]
    polled = is_open or (not port.finished and any(link.state == "open" for link in elsewhere))
    plan.attention[number] = "always" if polled else "on-change" if unshipped else "settled"

    # A PR that has lain still since before the bot arrived is not woken up.
    lively = pull.updated_at >= scene.quiet_before
    offer = _offer(voice, case, port)
    text = voice.say(
        "backport_summary.md",
        backport=backport,
        record=verdict.record if verdict else None,
        directives=directives,
        offer=offer,
    )
    if directives.reuse and offer:
        talk.insert(0, EditPull(number, {"body": sections.fill(pull.body, offer[1])}))
    summary = voice.summary(port, reading, text, create=is_open and lively)
    plan.do("comment", number, *talk, *_assignment(voice, reading, port, owner), *summary)
    plan.do("label", number, *labels.for_new_backport(scene, pull))
    if verdict and lively:
        plan.do("label", number, *labels.for_approval(scene, pull, verdict, directives))
    if is_open and lively and _may_retarget(voice, port):
        plan.do("retarget", number, EditPull(number, {"base": port.line.target}))
    if (is_open and lively) or pull.milestone or markers.summary_of(pull, scene.me):
        plan.do("milestone", number, *labels.milestone(scene, port))
    parked = pull.draft and not readiness.is_adapted_draft(scene, pull)
    # A label changes what is missing, so a reminder waits for the round after it.
    labelling = ("label", number, None) in {t.key for t in plan.tasks} - voice.refused.keys()
    if backport.state != "dropped" and not (parked or labelling):
        not_before = None if lively else scene.since
        deadlines.chase(plan, voice, port, [(backport, port.line, placement, not_before)], fixes)


def _withdrawal(voice: Voice, port: Port, verdict: Verdict | None, owner: str) -> Iterator[Action]:
    if not (verdict and verdict.record and verdict.standing in ("withdrawn", "unproven")):
        return
    record = verdict.record
    key = f"{verdict.standing}:{record.state}:{record.act}"
    news = verdict.standing == "withdrawn" or record.at >= voice.scene.quiet_before
    if news and key not in port.said and record.state != "overruled":
        yield voice.notice(
            port.pull.number,
            [key],
            "withdrawn.md",
            pull=port.pull,
            owner=owner,
            record=record,
            differences=port.drift,
        )


def _reverts(voice: Voice, port: Port, fixes: list[Fix], backport: Backport) -> Iterator[Action]:
    commit, lively = port.landing.reverted_by, port.pull.updated_at >= voice.scene.quiet_before
    if (
        commit
        and lively
        and port.landing.still_ships
        and (key := f"ships:{commit[:12]}") not in port.said
    ):
        yield voice.notice(
            port.pull.number, [key], "still_ships.md", backport=backport, commit=commit
        )
    live = backport.state in ("open", "ready", "merged")
    for fix in fixes if live and lively else ():
        if fix.reverted_by and (key := f"reverted:{fix.reverted_by[:12]}") not in port.said:
            values = {"backport": backport, "fix": fix.pull.number, "commit": fix.reverted_by}
            yield voice.notice(port.pull.number, [key], "reverted.md", **values)


def _assignment(voice: Voice, reading: Reading, port: Port, owner: str) -> Iterator[Action]:
    """Only before the bot's first comment, so that nobody is assigned again after stepping down."""
    scene, pull = voice.scene, port.pull
    if port.by_bot and not (pull.assignees or port.muted or markers.summary_of(pull, scene.me)):
        for request in opened.requests_for(reading, port)[:1] if pull.state == "open" else ():
            yield Assign(pull.number, owner if request.by == GHOST else request.by)


def _may_retarget(voice: Voice, port: Port) -> bool:
    """Once only: if a person moves it back, that stands."""
    fits = port.inspection is not None and port.inspection.fits_staging
    return voice.scene.config.retarget and fits and not port.pull.events("retargeted")


def _offer(voice: Voice, case: Case, port: Port) -> tuple[int, dict[str, str]] | None:
    """Answers from another backport of the same fix, for the sections that are empty here."""
    empty = readiness.unanswered(voice.scene, port.pull) if port.inspection else []
    for other in case.ports.values():
        if empty and other is not port and set(other.sources) & set(port.sources):
            written = sections.answers(other.pull.body, voice.scene.config.sections)
            if usable := {name: written[name] for name in empty if written[name]}:
                return other.pull.number, usable
    return None
