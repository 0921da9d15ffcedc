"""Plans for a fix: the PRs to open, refresh or close, and the comment with a row per line."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot import markers
from bot.actions import Action, EditPull, OpenPull, PushBranch
from bot.config.schema import Line
from bot.facts import Attempt, Case, Fix
from bot.markers import Request
from bot.model import Backport, Failure, State
from bot.plan import deadlines, details
from bot.plan.result import Plan, Voice, signed
from bot.rules import history, labels, requests, schedule
from bot.rules.readiness import OPERATOR, Obstacle
from bot.rules.reading import Reading
from bot.wording import MAX_BODY, MAX_TITLE, shortened


@dataclass(frozen=True)
class Row:
    """One line in the fix's comment."""

    line: Line
    backport: Backport
    request: Request | None
    attempt: Attempt | None

    @property
    def stuck(self) -> bool:
        """Only the person who asked can take it further."""
        return self.backport.pr is None and any(b.person for b in self.backport.blockers)


def plan_fix(plan: Plan, voice: Voice, case: Case, reading: Reading, fix: Fix) -> None:
    """Runs after the fix's PRs have been planned, since their states go into its rows."""
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    rows: list[Row] = []
    chased: list[deadlines.Chased] = []
    for line in scene.lines:
        request, attempt = ledger.requests.get(line.branch), fix.attempts.get(line.branch)
        ports = case.ports_of(number, line)
        if attempt and attempt.error:
            plan.failures.append(Failure(attempt.error, number, line.target))
        if request:
            _tend(plan, voice, case, fix, line, request)
        if request and (not ports or requests.wants_a_port(case, number, line, request)):
            started = max(request.at, fix.pull.merged_at or scene.now)
            placement = schedule.place(scene, line, started)
            backport = _without_port(voice, fix, line, request, placement)
            backport = details.with_details(voice, reading, backport, [fix])
            plan.backports.append(backport)
            if backport.blockers:
                chased.append((backport, line, placement, started))
                plan.moments += history.of_deadlines(fix, line.branch, placement)
            rows.append(Row(line, backport, request, attempt))
        elif ports:
            own = (b for b in plan.backports if b.pr == ports[0].pull.number)
            rows += [Row(line, backport, request, attempt) for backport in own]
        elif line.branch in fix.nominations:
            backport = details.with_details(voice, reading, _suggestion(voice, fix, line), [fix])
            plan.backports.append(backport)
            rows.append(Row(line, backport, None, attempt))
    plan.moments += history.of_requests(number, ledger)
    states = {row.backport.state for row in rows if row.backport.pr is None}
    unfinished = bool(states & {"waiting", "conflict"})
    refreshing = any(request.refresh for request in ledger.requests.values())
    watched = refreshing or bool(states & {"merged", "suggested"})
    held_back = any(nomination.automatic for nomination in fix.nominations.values())
    urgent = unfinished or held_back
    plan.attention[number] = "always" if urgent else "on-change" if watched else "settled"
    if held_back and not ledger.requests and not reading.replies:
        return  # the cap holds back a rule's comments along with its PRs

    pushing = [t for t in plan.tasks if t.number == number and t.key not in voice.refused]
    if not pushing:  # otherwise the comment waits for the next round, which knows the outcome
        plan.do("comment", number, *_talk(voice, case, reading, fix, rows))
        plan.do("label", number, *labels.for_pending(scene, fix.pull, unfinished))
        deadlines.chase(plan, voice, fix, chased)


def _tend(plan: Plan, voice: Voice, case: Case, fix: Fix, line: Line, request: Request) -> None:
    """Opens, refreshes or closes the line's PR."""
    number, attempt = fix.pull.number, fix.attempts.get(line.branch)
    port = case.live_port(number, line)
    commit = attempt.trial.commit if attempt and attempt.trial and fix.pull.merged_at else None
    action: Action | None = None
    if port and request.cancelled:
        reopened = any(event.at >= request.at for event in port.pull.events("reopened"))
        mine = requests.is_untouched(voice.scene, port) and port.sources[0] == number
        if mine and not reopened:
            action = EditPull(port.pull.number, {"state": "closed"})
    elif attempt and attempt.trial and commit:
        if not port:
            action = _opening(voice, fix, line, request, attempt, commit)
        elif (
            attempt.trial.outcome == "clean"
            and not attempt.up_to_date
            and port.pull.base == line.target
        ):
            action = PushBranch(port.pull.head_branch, commit, port.pull.head)
    plan.do("backport", number, *filter(None, [action]), branch=line.target)


def _opening(
    voice: Voice, fix: Fix, line: Line, request: Request, attempt: Attempt, commit: str
) -> OpenPull:
    assert attempt.trial
    values = {
        "line": line,
        "branch": line.target,
        "requester": request.by,
        "rule": request.rule,
        "trial": attempt.trial,
        "also": attempt.also,
    }
    marker = markers.fixes_marker((fix.pull.number, *attempt.also))
    body = voice.say("pr_body.md", fix=fix.pull, **values)
    if (excess := len(body) + len(marker) + 2 - MAX_BODY) > 0:
        # A template that copies the description loses the end of that, not its own sections.
        copied = shortened(fix.pull.body, max(len(fix.pull.body) - excess, 0))
        body = voice.say("pr_body.md", fix=replace(fix.pull, body=copied), **values)
    title = " ".join(voice.say("pr_title.txt", fix=fix.pull, **values).splitlines())
    return OpenPull(
        PushBranch(attempt.free_branch, commit, attempt.leftover),
        line.target,
        title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…",
        signed(body, marker),
        draft=attempt.trial.outcome == "adapted",
    )


def _blank(fix: Fix, line: Line, state: State, owner: str, since: datetime) -> Backport:
    pull = fix.pull
    return Backport(
        (pull.number,),
        line.version,
        line.branch,
        line.target,
        state,
        pull.title,
        pull.url,
        owner,
        since,
    )


def _suggestion(voice: Voice, fix: Fix, line: Line) -> Backport:
    pull, scene = fix.pull, voice.scene
    values = {"nomination": fix.nominations[line.branch], "attempt": fix.attempts[line.branch]}
    return replace(
        _blank(fix, line, "suggested", pull.author, pull.merged_at or pull.created_at),
        release=schedule.place(scene, line, scene.now).release,
        note=voice.say("note.md", kind="suggested", **values),
    )


def _without_port(
    voice: Voice, fix: Fix, line: Line, request: Request, placement: schedule.Placement
) -> Backport:
    pull, attempt = fix.pull, fix.attempts.get(line.branch)
    backport = replace(
        _blank(fix, line, "waiting", request.by, request.at),
        release=placement.release,
        missed=tuple(release.id for release in placement.missed),
    )

    def blocked(kind: str, group: str | None = None, **values: object) -> Backport:
        obstacle = Obstacle(kind, {"line": line, **values}, group)
        return replace(backport, blockers=(voice.blocker(obstacle, request.by),))

    if request.cancelled or not attempt:
        kind = "cancelled" if request.cancelled else "fix-closed"
        note = voice.say("note.md", kind=kind, by=request.by, reason=request.reason)
        return replace(backport, state="dropped", release=None, missed=(), note=note)
    trial = attempt.trial
    if error := attempt.error or voice.refused.get(("backport", pull.number, line.target)):
        return blocked("error", OPERATOR, message=error)
    if not pull.merged_at:
        return replace(backport, note=voice.say("note.md", kind="preview", attempt=attempt))
    if not trial or trial.outcome == "conflict":
        return replace(blocked("conflict", attempt=attempt), state="conflict")
    if trial.evidence and not trial.evidence.conclusive:
        return blocked("evidence", evidence=trial.evidence)
    if trial.evidence:
        return replace(
            backport,
            state="shipped" if attempt.landing.tag else "merged",
            tag=attempt.landing.tag,
            release=None,  # git does not say when it arrived
            missed=(),
            note=voice.say("note.md", kind="present", evidence=trial.evidence),
        )
    return backport


def _talk(voice: Voice, case: Case, reading: Reading, fix: Fix, rows: list[Row]) -> list[Action]:
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    actions: list[Action] = list(voice.replies(fix, reading))
    untold = {
        key: row
        for row in rows
        if row.stuck and row.request and not row.request.told
        if (key := f"stuck:{row.line.branch}:{row.request.key}") not in fix.said
    }
    # A first comment notifies by itself; an edit does not.
    if untold and markers.summary_of(fix.pull, scene.me):
        stuck = list(untold.values())
        actions.append(voice.notice(number, list(untold), "stuck.md", fix=fix.pull, rows=stuck))
    updated = {
        row.line.branch: requests.settled(row.request, _is_refreshed(row), told=row.stuck)
        for row in rows
        if row.request
    }
    ledger = replace(ledger, requests=ledger.requests | updated)
    rows = [replace(row, request=updated.get(row.line.branch)) for row in rows]
    lively = any(
        p.inspection and p.pull.updated_at >= scene.quiet_before for p in case.ports.values()
    )
    # These facts are the same on every line, so a backport to any of them shows them.
    about = details.with_details(
        voice, reading, _blank(fix, scene.lines[0], "waiting", "", scene.now), [fix]
    )
    text = voice.say("fix_summary.md", fix=fix.pull, rows=rows, blame=fix.blame, about=about)
    reading = replace(reading, ledgers=reading.ledgers | {number: ledger})
    create = bool(ledger.requests or ledger.handled or fix.nominations) or (lively and bool(rows))
    return [*actions, *voice.summary(fix, reading, text, create)]


def _is_refreshed(row: Row) -> bool:
    still_open = row.backport.state in ("open", "ready")
    return not still_open or (row.attempt is not None and row.attempt.up_to_date)
