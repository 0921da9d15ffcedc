"""Plans for a PR to a line: its comment, its labels and its reminders."""

from collections.abc import Iterator

from bot.loop.plan import deadlines, details
from bot.loop.plan.backports import Backports
from bot.loop.plan.result import Plan, Voice
from bot.loop.plan.rows import Rows
from bot.model import markers
from bot.model.actions import Action, Assign, EditPull, Task
from bot.model.backport import Row
from bot.model.case import Carrier, Case
from bot.model.landing import Landing
from bot.model.pull import GHOST, is_app
from bot.rules import history, labels, readiness, sections
from bot.rules.approval import Verdict
from bot.rules.findings import landed_on_target


def plan_carrier(plan: Plan, backports: Backports, carrier: Carrier) -> None:
    rows, pull, number = backports.rows, carrier.pull, carrier.pull.number
    voice, scene, case, reading = rows.voice, rows.scene, rows.case, rows.reading
    directives = reading.directives[number]
    verdict, owner = plan.verdicts.get(number), rows.owner_of(carrier)
    talk: list[Action] = [
        *voice.replies(carrier, reading),
        *_withdrawal(voice, carrier, verdict, owner),
    ]
    is_open = pull.state == "open"
    if carrier.housekeeping:
        plan.attention[number] = "always" if is_open else "on-change"
        plan.do("comment", number, *talk)
        return

    backport, *others = backports.by_carrier[number]
    placement = rows.placement_of(carrier, backport.sources)
    fixes = [case.fixes[fix] for fix in carrier.sources]
    # A PR that has lain still since before the bot arrived is not woken up.
    lively = pull.updated_at >= scene.quiet_before
    if lively:
        talk += _reverts(voice, case, carrier, [backport, *others])
    if landing := landed_on_target(case, reading, carrier.sources, carrier.line):
        plan.do("give way", number, *_give_way(voice, carrier, backport, landing))
    plan.moments += history.of_carrier(carrier, directives, verdict)
    plan.moments += details.verifications(reading, backport)
    plan.moments += history.of_deadlines(carrier, carrier.line.branch, placement)
    # A promotion needs its exceptions, even after a tag.
    again = case.landings.get((number, carrier.line.branch), ())  # if it is its own fix
    settled = all(landing.is_settled for landing in (*carrier.landings.values(), *again))
    unshipped = pull.state == "merged" and (not settled or directives.pin is not None)
    # Nothing in this repository moves when a change elsewhere does, so those are polled.
    elsewhere = [*backport.companions, *filter(None, [backport.follow_up])]
    polled = is_open or (not carrier.finished and any(link.state == "open" for link in elsewhere))
    plan.attention[number] = "always" if polled else "on-change" if unshipped else "settled"

    offer = _offer(voice, case, carrier)
    text = voice.say(
        "backport_summary.md",
        backport=backport,
        others=others,
        landed=landing is not None and pull.state == "closed",
        record=verdict.record if verdict else None,
        directives=directives,
        offer=offer,
        intent=rows.intent_of(carrier) if is_open else None,
    )
    if directives.reuse and offer:
        talk.insert(0, EditPull(number, {"body": sections.fill(pull.body, offer[1])}))
    first = len(plan.tasks)  # a notice comes before the change of label that it explains
    plan.do("label", number, *labels.for_new_backport(scene, pull))
    if verdict and lively:
        plan.do("label", number, *labels.for_approval(scene, pull, verdict, directives))
    # A label changes what is missing, so a summary or a reminder waits for the round after it.
    labelling = ("label", number, None) in {t.key for t in plan.tasks} - voice.refused.keys()
    if not labelling:
        talk += _assignment(rows, carrier, owner)
        talk += voice.summary(carrier, reading, text, create=is_open and lively)
    plan.tasks[first:first] = [Task("comment", tuple(talk), number)] if talk else []
    if is_open and lively and _may_retarget(voice, carrier):
        plan.do("retarget", number, EditPull(number, {"base": carrier.line.target}))
    if (is_open and lively) or pull.milestone or markers.summary_of(pull, scene.me):
        plan.do("milestone", number, *labels.milestone(scene, carrier))
    parked = pull.draft and not readiness.is_adapted_draft(scene, pull)
    closing = any(task.key == ("give way", number, None) for task in plan.tasks)
    if backport.state != "dropped" and not (parked or labelling or closing):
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


def _reverts(voice: Voice, case: Case, carrier: Carrier, rows: list[Row]) -> Iterator[Action]:
    """Tells once of each revert that leaves something to do."""
    due: dict[str, tuple[str, dict[str, object]]] = {}
    for row in rows:
        for fix in row.sources or (row.number,):
            landing = carrier.landings.get(fix)
            if landing and landing.revert and landing.still_ships:
                commit = landing.revert.commit
                due[f"ships:{commit[:12]}"] = "still_ships.md", {"backport": row, "commit": commit}
            is_live = row.state in ("open", "ready", "merged") and fix in case.fixes
            if is_live and (on_mainline := case.fixes[fix].reverted_by):
                values = {"backport": row, "fix": fix, "commit": on_mainline}
                due[f"reverted:{on_mainline[:12]}"] = "reverted.md", values
    for key, (template, values) in due.items():
        if key not in carrier.said:
            yield voice.notice(carrier.pull.number, [key], template, **values)


def _give_way(voice: Voice, carrier: Carrier, row: Row, landing: Landing) -> Iterator[Action]:
    """Closes the bot's own PR when its fixes have landed without it, unless a person reopened it.

    It says why only once it sees the PR closed, in case the landing was this very PR merging.
    """
    pull, key = carrier.pull, f"landed:{landing.commit[:12]}"
    since = [event for event in pull.events("closed", "reopened") if event.at >= landing.at]
    if carrier.untouched and pull.base == carrier.line.target and not since:
        yield EditPull(pull.number, {"state": "closed"})
    closed_by_bot = pull.state == "closed" and since and voice.scene.is_me(since[-1].actor)
    if closed_by_bot and carrier.by_bot and key not in carrier.said:
        yield voice.notice(pull.number, [key], "landed.md", backport=row, commit=landing.commit)


def _assignment(rows: Rows, carrier: Carrier, owner: str) -> Iterator[Action]:
    """Only before the bot's first comment, so that nobody is assigned again after stepping down."""
    pull, asked = carrier.pull, rows.requests_for(carrier)
    is_new = carrier.by_bot and pull.state == "open" and not markers.summary_of(pull, rows.scene.me)
    if is_new and asked and not (pull.assignees or carrier.muted):
        by = asked[0].by
        yield Assign(pull.number, owner if by == GHOST or is_app(by) else by)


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
