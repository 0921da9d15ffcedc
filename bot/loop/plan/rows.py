"""Puts a backport's position into a row: its release, its blockers and a note on why."""

from dataclasses import dataclass, replace

from bot.config.releases import Release
from bot.config.schema import Line
from bot.loop.plan.details import with_details
from bot.loop.plan.result import Voice
from bot.model.backport import Moment, Row
from bot.model.blockers import Obstacle
from bot.model.case import Carrier, Case, Fix
from bot.model.landing import Landing
from bot.model.markers import Request
from bot.model.pull import Pull
from bot.model.reasons import Doubt, Reason
from bot.rules import history, merging, promotion, readiness, requests, schedule
from bot.rules.approval import Verdict
from bot.rules.findings import landed_on_target
from bot.rules.reading import Reading
from bot.rules.scene import Scene
from bot.rules.schedule import Placement
from bot.rules.state import Findings, Position

DECIDED = ("approved", "rejected", "questioned", "deferred", "excepted")


@dataclass(frozen=True)
class Rows:
    voice: Voice
    case: Case
    reading: Reading
    verdicts: dict[int, Verdict]
    stranded: dict[int, Release]  # the exceptions that the bot cannot promote

    @property
    def scene(self) -> Scene:
        return self.voice.scene

    def requests_for(self, carrier: Carrier) -> list[Request]:
        ledgers = (self.reading.ledgers[fix] for fix in carrier.sources)
        return [
            request for ledger in ledgers if (request := ledger.requests.get(carrier.line.branch))
        ]

    def owner_of(self, carrier: Carrier) -> str:
        fixes = [self.case.fixes[number].pull for number in carrier.sources]
        return requests.owner(self.scene, carrier.pull, self.requests_for(carrier), fixes)

    def intent_of(self, carrier: Carrier) -> merging.Intent:
        number, asked = carrier.pull.number, self.requests_for(carrier)
        cancelled = any(r.cancelled and r.at >= carrier.pull.created_at for r in asked)
        landed = landed_on_target(self.case, self.reading, carrier.sources, carrier.line)
        directives, verdict = self.reading.directives[number], self.verdicts.get(number)
        merged = all(self.case.fixes[fix].pull.merged_at for fix in carrier.sources)
        fix: merging.FixStanding = "merged" if merged else "unmerged"
        fix = "unwanted" if cancelled or landed else fix
        return merging.intent(self.scene, carrier, directives, verdict, fix)

    def placement_of(self, carrier: Carrier, sources: tuple[int, ...]) -> Placement:
        pull = carrier.pull
        asked = (request.at for request in self.requests_for(carrier) if not request.cancelled)
        return schedule.place(
            self.scene,
            carrier.line,
            started=min([pull.created_at, *asked]),
            merged_at=pull.closed_at if pull.state == "closed" else pull.merged_at,
            pin=self.reading.directives[pull.number].pin,
            landing=carrier.landings.get(next(iter(sources or carrier.sources), pull.number)),
        )

    def of_carrier(
        self,
        carrier: Carrier,
        sources: tuple[int, ...],
        position: Position,
        obstacles: list[Obstacle],
    ) -> Row:
        pull, verdict = carrier.pull, self.verdicts.get(carrier.pull.number)
        record = verdict.record if verdict else carrier.record
        # A PR that ended straight after a push was never judged with that head.
        stands = record and record.state == "valid" and (verdict or record.head == pull.head)
        approved_by = record.by if record and stands else None
        row = replace(
            _row(pull, carrier.line, position, self.placement_of(carrier, sources)),
            sources=sources,
            branch=pull.base,
            pr=pull.number,
            owner=self.owner_of(carrier),
            approval=verdict.standing if verdict else "approved" if approved_by else None,
            approved_by=approved_by,
            merged_at=pull.merged_at,
        )
        if sources and sources != carrier.sources:  # its other fixes fared differently
            row = replace(row, title="; ".join(self.case.fixes[n].pull.title for n in sources))
        if position.ending:
            row = replace(row, note=self._why_it_ended(carrier, sources, position))
        elif carrier.inspection:
            diff = carrier.inspection.diff
            comparison = self.voice.say(
                "comparison.md",
                sources=sources,
                together=[name for r in self.requests_for(carrier) for name in r.together],
                differences=carrier.comparison,
            )
            row = replace(
                row,
                blockers=tuple(self.voice.blocker(obstacle, row.owner) for obstacle in obstacles),
                answers=self.scene.form.answers(pull.body),
                size=(len(diff.paths), diff.additions, diff.deletions),
                differences=carrier.comparison or (),
                comparison=comparison or None,
                head=pull.head,
                decisions=self._decisions(carrier),
                queued=pull.queued,
                note=self._about_merging(carrier) if position.state == "ready" else "",
            )
        row = with_details(self.voice, self.case, self.reading, row, position.landing, carrier)
        if release := self.stranded.get(pull.number):
            values = {"backport": row, "line": carrier.line, "release": release}
            warning = self.voice.say("warning.md", kind="stranded", **values)
            doubts = (Doubt(Reason.NAMED, warning),) if release.is_hotfix and not row.staged else ()
            row = replace(row, warnings=(*row.warnings, warning), doubts=row.doubts + doubts)
        return row

    def without_carrier(self, number: int, line: Line, found: Findings, position: Position) -> Row:
        thread = self.case.fixes.get(number) or self.case.carriers[number]
        pull, request, landing = thread.pull, found.request, position.landing
        asked = request if request and not request.cancelled else None
        if landing and landing.inherited and not landing.tag:
            placement = Placement(None)  # git does not say when the line was cut
        elif landing:
            started = min(landing.at, asked.at) if asked else landing.at
            pin = promotion.exception_of(self.case, self.reading, number, line, landing)
            placement = schedule.place(self.scene, line, started, landing.at, pin, landing)
        else:
            placement = schedule.place(self.scene, line, asked.at if asked else self.scene.now)
        row = replace(
            _row(pull, line, position, placement),
            owner=requests.asker(pull, request) if request else pull.author,
            since=request.at if request else pull.merged_at or pull.created_at,
        )
        if landing:
            is_news = not landing.inherited and landing.at > row.since
            note = self._note("landed" if is_news else "present", evidence=landing.evidence)
            note = self._why_reverted(line, landing) or note
            row = replace(
                row, note=note, evidence=landing.evidence, since=max(row.since, landing.at)
            )
        elif position.ending and request:
            kind = "gone" if position.ending == "reverted" else position.ending
            row = replace(
                row, note=self._note(kind, by=request.by, reason=request.reason, base=pull.base)
            )
        elif isinstance(thread, Fix):
            row = self._unopened(row, thread, line, found)
        return with_details(self.voice, self.case, self.reading, row, landing)

    def unasked(self, fix: Fix, line: Line) -> Row:
        """For a line that lacks a security fix."""
        row = _row(fix.pull, line, Position("suggested"), Placement(None))
        row = replace(row, note=self._note("unasked", line=line))
        return with_details(self.voice, self.case, self.reading, row)

    def _unopened(self, row: Row, fix: Fix, line: Line, found: Findings) -> Row:
        pull, attempt = fix.pull, fix.attempts[line.branch]
        if row.state == "suggested":
            nomination = fix.nominations[line.branch]
            return replace(
                row, note=self._note("suggested", nomination=nomination, attempt=attempt)
            )
        refusal = self.voice.refused.get(("backport", pull.number, line.target))
        obstacle = readiness.before_opening(self.scene, fix, line, found, refusal)
        if not (pull.merged_at or attempt.error):
            row = replace(row, note=self._note("preview", attempt=attempt))
        elif attempt.yields and not obstacle:
            row = replace(row, note=self._note("yields", attempt=attempt))
        who = row.owner if pull.merged_at else pull.author
        return replace(row, blockers=(self.voice.blocker(obstacle, who),) if obstacle else ())

    def _decisions(self, carrier: Carrier) -> tuple[Moment, ...]:
        others = (c for fix in carrier.sources for c in self.case.carriers_of(fix, carrier.line))
        moments = (
            moment
            for n, each in {c.pull.number: c for c in (carrier, *others)}.items()
            for moment in history.of_carrier(each, self.reading.directives[n], self.verdicts.get(n))
        )
        return tuple(sorted((m for m in moments if m.kind in DECIDED), key=lambda m: m.order))

    def _about_merging(self, carrier: Carrier) -> str:
        intent, active = self.intent_of(carrier), self.scene.config.mode == "active"
        if carrier.pull.queued:
            return self._note("queued", place=carrier.pull.queued)
        return self._note("merging", restraint=intent.restraint) if intent.method and active else ""

    def _why_it_ended(self, carrier: Carrier, sources: tuple[int, ...], position: Position) -> str:
        pull, landing = carrier.pull, position.landing
        directives = self.reading.directives[pull.number]
        if landing:
            return self._why_reverted(carrier.line, landing)
        if position.ending == "rejected" and directives.decision:
            return self._note("rejected", by=directives.decision.by, reason=directives.reason)
        if position.ending == "cancelled":
            request = self.reading.ledgers[sources[0]].requests[carrier.line.branch]
            return self._note("cancelled", by=request.by, reason=request.reason)
        return self._note(
            "closed",
            by=next((event.actor for event in pull.events("closed")[-1:]), None),
            deleted=_deleted(self.scene, pull),
            base=pull.base,
            landed=landed_on_target(self.case, self.reading, sources, carrier.line),
        )

    def _why_reverted(self, line: Line, landing: Landing) -> str:
        if not landing.revert:
            return ""
        kind = "gone" if not landing.revert.is_commit else "undone" if landing.tag else "reverted"
        ships_from = line.branch if landing.still_ships else None
        return self._note(kind, commit=landing.revert.commit, ships_from=ships_from)

    def _note(self, kind: str, **values: object) -> str:
        return self.voice.say("note.md", kind=kind, **values)


def row_on_mainline(scene: Scene, fix: Fix, position: Position | None) -> Row:
    pull = fix.pull
    unmerged = Position("open" if pull.state == "open" else "dropped")
    position = position or (Position("merged") if pull.merged_at else unmerged)
    return replace(_row(pull, scene.mainline, position, Placement(None)), pr=pull.number)


def _row(pull: Pull, line: Line, position: Position, placement: Placement) -> Row:
    landing, dropped = position.landing, position.state == "dropped"
    revert = landing.revert if landing else None
    return Row(
        sources=(pull.number,),
        version=line.version,
        line=line.branch,
        branch=line.target if not landing or landing.on_target else line.branch,
        state=position.state,
        title=pull.title,
        url=pull.url,
        owner=pull.author,
        since=pull.created_at,
        release=None if dropped else placement.release,
        missed=() if dropped and not position.pr else tuple(r.id for r in placement.missed),
        tag=landing.tag.name if landing and landing.tag else None,
        reverted_by=revert.commit if revert and (revert.is_commit or not dropped) else None,
    )


def _deleted(scene: Scene, pull: Pull) -> str | None:
    """GitHub closes a PR that loses any of these, and does not say that it was the reason."""
    if pull.base not in scene.branches:
        return "base"
    if pull.head_repo is None:
        return "fork"
    own = pull.head_repo == scene.repo.name
    return "head" if own and pull.head_branch not in scene.branches else None
