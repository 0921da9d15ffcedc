"""Plans for a PR to a line: its comment, its labels and its reminders."""

from collections.abc import Iterator

from bot.loop.plan import details, news, turns
from bot.loop.plan.backports import Backports
from bot.loop.plan.fixes import Table, plan_fix
from bot.loop.plan.result import Plan, Voice
from bot.model import markers
from bot.model.actions import Action, Comment, EditPull
from bot.model.backport import Row
from bot.model.case import URGENCY, Attention, Carrier, Case
from bot.model.landing import Landing
from bot.rules import history, labels, people, promotion, readiness
from bot.rules.approval import Verdict
from bot.rules.findings import landed_on_target


def plan_carrier(
    plan: Plan, backports: Backports, carrier: Carrier, queue: dict[int, turns.Waiting]
) -> None:
    rows, pull, number = backports.rows, carrier.pull, carrier.pull.number
    voice, scene, case, reading = rows.voice, rows.scene, rows.case, rows.reading
    directives = reading.directives[number]
    verdict, owner = plan.verdicts.get(number), rows.owner_of(carrier)
    replies = list(voice.replies(carrier, reading))
    notices = list(_withdrawal(voice, carrier, verdict, owner))
    is_open = pull.state == "open"
    if carrier.housekeeping:
        plan.attention[number] = "always" if is_open else "on-change"
        plan.do("comment", number, *replies, *notices)
        return

    backport, *others = backports.by_carrier[number]
    placement = rows.placement_of(carrier, backport.sources)
    subjects = [case.fixes[fix].pull for fix in carrier.subjects]
    # A PR that has lain still since before the bot arrived is not woken up.
    lively = pull.updated_at >= scene.quiet_before
    if lively:
        notices += _reverts(voice, case, carrier, [backport, *others])
    if landing := landed_on_target(case, reading, carrier.sources, carrier.line):
        plan.do("give way", number, *_give_way(voice, carrier, backport, landing))
    plan.moments += history.of_carrier(carrier, directives, verdict)
    plan.moments += history.of_labels(scene, carrier)
    plan.moments += details.verifications(reading, backport)
    plan.moments += history.of_deadlines(carrier, carrier.line.branch, placement)
    # A promotion needs its exceptions, even after a tag.
    again = case.landings.get((number, carrier.line.branch), ())  # if it is its own fix
    settled = all(landing.is_settled for landing in (*carrier.landings.values(), *again))
    unshipped = pull.state == "merged" and (not settled or directives.pin is not None)
    unshipped |= promotion.bypassed(case, reading, carrier) is not None
    # Nothing in this repository moves when a change elsewhere does, so those are polled.
    follow_up = backport.follow_up
    # Until this ships, even a merged companion can be reverted.
    in_doubt = bool(backport.companions) or (follow_up and follow_up.state == "open")
    polled = is_open or (not carrier.finished and in_doubt)
    own = case.fixes.get(number)
    table = plan_fix(plan, backports, own) if own else Table("", reading)
    attention: Attention = "always" if polled else "on-change" if unshipped else "settled"
    plan.attention[number] = min(
        attention, plan.attention.get(number, "settled"), key=URGENCY.index
    )

    offer = _offer(voice, case, carrier)
    text = voice.say(
        "backport_summary.md",
        backport=backport,
        others=others,
        landed=landing is not None and pull.state == "closed",
        record=verdict.record if verdict else None,
        directives=directives,
        offer=offer,
        maybe=carrier.maybe,
        intent=rows.intent_of(carrier) if is_open else None,
    )
    talk: list[Action] = []
    if directives.reuse and offer:
        talk.append(EditPull(number, {"body": scene.form.fill(pull.body, offer[1])}))
    plan.do("label", number, *labels.for_new_backport(scene, pull, subjects))
    if verdict and lively:
        plan.do("label", number, *labels.for_approval(scene, pull, verdict, directives))
    # A label changes what is missing, so all that is due waits for the round after it.
    labelling = ("label", number, None) in {t.key for t in plan.tasks} - voice.refused.keys()
    if not table:
        talk += [*replies, *notices]
    elif not labelling:
        closing = any(task.key == ("give way", number, None) for task in plan.tasks)
        due = [] if closing else turns.news_of(backports, carrier, queue)
        create = table.is_wanted or (is_open and (lively or bool(due)))
        notices = [*replies[-1:], *notices, *table.notices]
        text, due = f"{text}\n\n{table.text}".strip(), [*due, *table.due]
        told = news.tell(voice, carrier, table.reading, notices, due, text, create)
        talk += people.assignments(scene, carrier, owner, rows.requests_for(carrier), subjects)
        talk += people.review_requests(scene, carrier, subjects) if told else ()
        talk += [*replies[:-1], *told]
    plan.do("comment", number, *talk)
    if is_open and lively and _may_retarget(voice, carrier):
        plan.do("retarget", number, EditPull(number, {"base": carrier.line.target}))
    if (is_open and lively) or pull.milestone or markers.summary_of(pull, scene.me):
        plan.do("milestone", number, *labels.milestone(scene, carrier))


def _withdrawal(
    voice: Voice, carrier: Carrier, verdict: Verdict | None, owner: str
) -> Iterator[Comment]:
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


def _reverts(voice: Voice, case: Case, carrier: Carrier, rows: list[Row]) -> Iterator[Comment]:
    """Tells once of each revert that leaves something to do."""
    due: dict[str, tuple[str, dict[str, object]]] = {}
    for row in rows:
        for fix in row.sources or (row.number,):
            landing = carrier.landings.get(fix)
            if landing and landing.revert and landing.still_ships:
                commit = landing.revert.commit
                due[f"ships:{commit[:12]}"] = "still_ships.md", {"backport": row, "commit": commit}
            is_live = row.state in ("open", "ready", "merged") and fix in case.fixes
            if is_live and (at_source := case.fixes[fix].reverted_by):
                values = {"backport": row, "fix": fix, "commit": at_source}
                values["base"] = case.fixes[fix].pull.base
                due[f"reverted:{at_source[:12]}"] = "reverted.md", values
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


def _may_retarget(voice: Voice, carrier: Carrier) -> bool:
    """Once only: if a person moves it back, that stands."""
    fits = carrier.inspection is not None and carrier.inspection.fits_staging
    return voice.scene.config.retarget and fits and not carrier.pull.events("retargeted")


def _offer(voice: Voice, case: Case, carrier: Carrier) -> tuple[int, dict[str, str]] | None:
    """Answers from another backport of the same fix, for the sections that are empty here."""
    empty = readiness.unanswered(voice.scene, carrier.pull) if carrier.inspection else []
    for other in case.carriers.values():
        if empty and other is not carrier and set(other.sources) & set(carrier.sources):
            written = voice.scene.form.answers(other.pull.body)
            if usable := {name: written[name] for name in empty if written[name]}:
                return other.pull.number, usable
    return None
