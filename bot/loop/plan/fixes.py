"""Plans for a fix: a backport for each line, and the comment with a row for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.base.containment import Failure
from bot.config.schema import Line
from bot.loop.plan import deadlines, details, opening, unopened
from bot.loop.plan.result import Plan, Voice
from bot.model import markers
from bot.model.actions import Action
from bot.model.backport import Row
from bot.model.case import Attempt, Case, Fix
from bot.model.markers import Request
from bot.rules import history, labels, requests, schedule
from bot.rules.reading import Reading


@dataclass(frozen=True)
class Summary:
    """One line in the fix's comment."""

    line: Line
    backport: Row
    request: Request | None
    attempt: Attempt | None
    by_bot: bool = False  # its PR is the bot's own

    @property
    def stuck(self) -> bool:
        """Only the person who asked can take it further."""
        return self.backport.pr is None and any(
            b.kind in ("conflict", "evidence") for b in self.backport.blockers
        )


def plan_fix(plan: Plan, voice: Voice, case: Case, reading: Reading, fix: Fix) -> None:
    """Runs after the fix's PRs have been planned, since their states go into its rows."""
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    rows: list[Summary] = []
    chased: list[deadlines.Chased] = []
    for line in scene.lines:
        request, attempt = ledger.requests.get(line.branch), fix.attempts.get(line.branch)
        carriers = case.carriers_of(number, line)
        if attempt and attempt.error:
            plan.failures.append(Failure(attempt.error, number, line.target))
        if request:
            opening.tend(plan, voice, case, fix, line, request)
        if request and (not carriers or requests.needs_new_pr(scene, case, number, line, request)):
            placement = schedule.place(scene, line, request.at)
            backport = unopened.requested(voice, fix, line, request, placement)
            backport = details.with_details(voice, reading, backport, [fix])
            plan.backports.append(backport)
            if backport.blockers and not fix.pull.draft:
                chased.append((backport, line, placement, request.at))
                plan.moments += history.of_deadlines(fix, line.branch, placement)
            rows.append(Summary(line, backport, request, attempt))
        elif carriers:
            own = (b for b in plan.backports if b.pr == carriers[0].pull.number)
            rows += [
                Summary(line, backport, request, attempt, carriers[0].by_bot) for backport in own
            ]
        elif line.branch in fix.nominations:
            backport = details.with_details(
                voice, reading, unopened.suggested(voice, fix, line), [fix]
            )
            plan.backports.append(backport)
            rows.append(Summary(line, backport, None, attempt))
    plan.moments += history.of_requests(number, ledger)
    states = {row.backport.state for row in rows if row.backport.pr is None}
    unfinished = bool(states & {"waiting", "conflict"})
    refreshing = any(request.refresh for request in ledger.requests.values())
    watched = refreshing or bool(fix.reverted_by) or bool(states & {"merged", "suggested"})
    held_back = any(nomination.automatic for nomination in fix.nominations.values())
    urgent = unfinished or held_back
    plan.attention[number] = "always" if urgent else "on-change" if watched else "settled"
    if held_back and not ledger.requests and not reading.replies:
        return  # the cap holds back a rule's comments along with its PRs

    pushing = [t for t in plan.tasks if t.number == number and t.key not in voice.refused]
    if not pushing:  # otherwise the comment waits for the next round, which knows the outcome
        plan.do("comment", number, *_talk(plan, voice, case, reading, fix, rows))
        plan.do("label", number, *labels.for_pending(scene, fix.pull, unfinished))
        deadlines.chase(plan, voice, fix, chased)


def _talk(
    plan: Plan, voice: Voice, case: Case, reading: Reading, fix: Fix, rows: list[Summary]
) -> list[Action]:
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    actions: list[Action] = list(voice.replies(fix, reading))
    actions += _tell_stuck(voice, case, fix, rows)
    updated = {
        row.line.branch: requests.settled(row.request, _is_refreshed(row), told=row.stuck)
        for row in rows
        if row.request
    }
    ledger = replace(ledger, requests=ledger.requests | updated)
    if fix.muted:
        plan.unposted[number] = ledger
    rows = [replace(row, request=updated.get(row.line.branch)) for row in rows]
    lively = any(
        p.inspection and p.pull.updated_at >= scene.quiet_before for p in case.carriers.values()
    )
    # These facts are the same on every line, so a backport to any of them shows them.
    about = details.with_details(
        voice, reading, unopened.blank(fix, scene.lines[0], "waiting", "", scene.now), [fix]
    )
    asked = {branch for branch, request in ledger.requests.items() if not request.cancelled}
    former = sorted(asked - {line.branch for line in scene.lines})
    text = voice.say(
        "fix_summary.md", fix=fix.pull, rows=rows, blame=fix.blame, about=about, former=former
    )
    reading = replace(reading, ledgers=reading.ledgers | {number: ledger})
    create = bool(ledger.requests or ledger.handled or fix.nominations) or (lively and bool(rows))
    return [*actions, *voice.summary(fix, reading, text, create)]


def _tell_stuck(voice: Voice, case: Case, fix: Fix, rows: list[Summary]) -> Iterator[Action]:
    """On the fix or, if the bot cannot speak there, on its first backport."""
    places = [
        fix,
        *(carrier for carrier in case.carriers.values() if fix.pull.number in carrier.subjects),
    ]
    place = next((thread for thread in places if not thread.muted), fix)
    untold = {
        key: row
        for row in rows
        if row.stuck and row.request and (fix.muted or not row.request.told)
        if (key := f"stuck:{row.line.branch}:{row.request.key}") not in place.said
    }
    # A first comment notifies by itself; an edit does not.
    if untold and (fix.muted or markers.summary_of(fix.pull, voice.scene.me)):
        stuck = list(untold.values())
        yield voice.notice(place.pull.number, list(untold), "stuck.md", fix=fix.pull, rows=stuck)


def _is_refreshed(row: Summary) -> bool:
    still_open = row.backport.state in ("open", "ready")
    return not still_open or (row.attempt is not None and row.attempt.up_to_date)
