"""Plans for a fix: its PRs, and the comment with a row for each line."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.loop.plan import deadlines, details, news, opening
from bot.loop.plan.backports import Backports
from bot.loop.plan.result import Plan, Voice
from bot.loop.plan.rows import row_on_mainline
from bot.model import markers
from bot.model.actions import Comment
from bot.model.backport import UNFINISHED, Row
from bot.model.case import Attempt, Attention, Case, Fix
from bot.model.landing import Landing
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
    refusal: str | None = None  # of the write that its PR needs

    @property
    def stuck(self) -> bool:
        """Only the person who asked can take it further."""
        return self.backport.pr is None and any(
            b.kind in ("conflict", "evidence", "lookalike") for b in self.backport.blockers
        )


@dataclass(frozen=True)
class Table:
    """What the bot's comment says of a fix, and the reading whose ledger that comment records."""

    text: str
    reading: Reading
    is_wanted: bool = False  # worth a comment where there is none yet
    notices: tuple[Comment, ...] = ()
    due: tuple[news.News, ...] = ()


def plan_fix(plan: Plan, backports: Backports, fix: Fix) -> Table | None:
    """A fix that began on a line has its carrier's comment, which takes the table that this gives.

    There is no table while the comment has to wait.
    """
    voice, case, reading = backports.rows.voice, backports.rows.case, backports.rows.reading
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    rows: list[Summary] = []
    chased: list[deadlines.Chased] = []
    direct: list[Landing] = []
    for line in scene.targets_for(fix.pull):
        if case.began_on(number, line):
            continue
        request, attempt = ledger.requests.get(line.branch), fix.attempts.get(line.branch)
        if attempt and attempt.error:
            plan.failures.append(Failure(attempt.error, number, line.target))
        if request:
            opening.tend(plan, voice, case, fix, line, request)
        backport = backports.by_fix.get((number, line.branch))
        if not (backport and fix.followed):
            continue
        row, landings = backport.row, backports.findings(number, line).landings
        for landing in (landing for landing in landings if not landing.pr):
            plan.moments += history.of_landing(number, line.branch, landing)
            direct.append(landing)
        if request and row.pr is None and row.blockers and not fix.pull.draft:
            placement = schedule.place(scene, line, request.at)
            holders = {b.kind: (b.who,) for b in row.blockers if b.person and b.who != row.owner}
            chased.append(deadlines.Chased(row, line, placement, request.at, holders))
            plan.moments += history.of_deadlines(fix, line.branch, placement)
        if backport.listed or request:
            by_bot = row.pr is not None and case.carriers[row.pr].by_bot
            refusal = voice.refused.get(("backport", number, line.target))
            rows.append(Summary(line, row, request, attempt, by_bot, refusal))
    plan.moments += history.of_requests(number, ledger)
    plan.moments += history.of_source(scene, fix)
    unfinished = any(row.backport.state in ("waiting", "conflict") for row in rows)
    # A rebuild lists no PRs to the default branch, and finds such a one through its fix.
    is_ported = any(r.line not in scene.lines and r.backport.state in UNFINISHED for r in rows)
    held_back = any(nomination.automatic for nomination in fix.nominations.values())
    plan.attention[number] = "always" if unfinished or held_back else _attention(fix, rows, direct)
    exposed = any(b.exposed for b in backports.by_fix.values() if b.fix == number)
    if exposed and plan.attention[number] != "always":
        plan.attention[number] = "on-change"  # a merge from an internal branch names nothing
    if held_back and not ledger.requests and not reading.replies:
        return None  # the cap holds back a rule's comments along with its PRs
    if any(
        task.key[:2] == ("backport", number) and task.key not in voice.refused
        for task in plan.tasks
    ):
        return None  # the comment waits for the next round, which knows the outcome

    table = replace(
        _table(plan, voice, case, reading, fix, rows),
        notices=tuple(_tell_stuck(voice, case, fix, rows)),
        due=tuple(deadlines.chase(voice, fix, chased)),
    )
    if number not in case.carriers:
        replies = list(voice.replies(fix, reading))
        notices, due = [*replies[-1:], *table.notices], list(table.due)
        told = news.tell(voice, fix, table.reading, notices, due, table.text, table.is_wanted)
        plan.do("comment", number, *replies[:-1], *told)
    plan.do("label", number, *labels.for_pending(scene, fix.pull, unfinished or is_ported))
    return table


def _attention(fix: Fix, rows: list[Summary], direct: list[Landing]) -> Attention:
    """For a fix that waits for nobody. `direct` are its landings that have no PR to watch."""
    refreshing = any(row.request and row.request.refresh for row in rows)
    # A fix that changes nothing on a line will, once the work that it corrects arrives there.
    idle = any(row.request and row.backport.changes_nothing for row in rows)
    unshipped = [landing for landing in direct if not landing.is_settled]
    backported = any(not landing.inherited for landing in unshipped)
    if refreshing or idle or backported or (fix.reverted_by and fix.followed) or fix.nominations:
        return "on-change"
    return "on-tag" if unshipped else "settled"


def _table(
    plan: Plan, voice: Voice, case: Case, reading: Reading, fix: Fix, rows: list[Summary]
) -> Table:
    scene, number = voice.scene, fix.pull.number
    ledger = reading.ledgers[number]
    updated = {
        row.line.branch: requests.settled(row.request, row.backport, _is_refreshed(row), row.stuck)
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
    about = details.with_details(voice, case, reading, row_on_mainline(scene, fix, None))
    # A line that was cut with the fix has no row, even once it has reverted it.
    landings = [one for x in scene.lines for one in case.landings.get((number, x.branch), ())]
    is_gone = bool(landings) and not any(landing.stands for landing in landings)
    lapsed = is_gone or any(not row.backport.verified_by for row in rows)
    if lapsed and not any(row.backport.holds and row.backport.verified_by for row in rows):
        about = replace(about, verified_by=None)
    asked = {branch for branch, request in ledger.requests.items() if not request.cancelled}
    former = sorted(asked - {line.branch for line in scene.targets})
    reading = replace(reading, ledgers=reading.ledgers | {number: ledger})
    is_carrier = number in case.carriers
    if is_carrier and not (rows or former):
        return Table("", reading, bool(ledger.requests))
    values = {"fix": fix.pull, "rows": rows, "blame": fix.blame, "about": about, "former": former}
    text = _able_to_help(voice, fix, rows).say("fix_summary.md", **values, is_carrier=is_carrier)
    is_new = bool(ledger.requests or fix.nominations or (ledger.handled and not is_carrier))
    return Table(text, reading, is_new or (lively and bool(rows)))


def _tell_stuck(voice: Voice, case: Case, fix: Fix, rows: list[Summary]) -> Iterator[Comment]:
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
        voice = _able_to_help(voice, fix, stuck)
        yield voice.notice(place.pull.number, list(untold), "stuck.md", fix=fix.pull, rows=stuck)


def _able_to_help(voice: Voice, fix: Fix, rows: list[Summary]) -> Voice:
    """Templates from release 0.1.0 take a lookalike for evidence, and fail to find any."""
    if doubted := [row for row in rows if row.stuck and row.attempt and row.attempt.lookalike]:
        try:
            voice.say("stuck.md", fix=fix.pull, rows=doubted)
        except ServicingError:
            return voice.built_in
    return voice


def _is_refreshed(row: Summary) -> bool:
    still_open = row.backport.state in ("open", "ready")
    return not still_open or (row.attempt is not None and row.attempt.up_to_date)
