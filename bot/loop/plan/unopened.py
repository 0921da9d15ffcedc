"""The state of a backport that has no PR: suggested, waiting, in conflict or there already."""

from dataclasses import replace
from datetime import datetime

from bot.config.schema import Line
from bot.loop.plan.result import Voice
from bot.model.backport import Row, State
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Fix
from bot.model.markers import Request
from bot.rules import requests, schedule


def blank(fix: Fix, line: Line, state: State, owner: str, since: datetime) -> Row:
    pull = fix.pull
    return Row(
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


def suggested(voice: Voice, fix: Fix, line: Line) -> Row:
    pull, scene = fix.pull, voice.scene
    values = {"nomination": fix.nominations[line.branch], "attempt": fix.attempts[line.branch]}
    return replace(
        blank(fix, line, "suggested", pull.author, pull.merged_at or pull.created_at),
        release=schedule.place(scene, line, scene.now).release,
        note=voice.say("note.md", kind="suggested", **values),
    )


def requested(
    voice: Voice, fix: Fix, line: Line, request: Request, placement: schedule.Placement
) -> Row:
    pull, attempt = fix.pull, fix.attempts.get(line.branch)
    backport = replace(
        blank(fix, line, "waiting", requests.asker(pull, request), request.at),
        release=placement.release,
        missed=tuple(release.id for release in placement.missed),
    )

    def blocked(kind: Kind, **values: object) -> Row:
        obstacle = Obstacle(kind, {"line": line, **values})
        return replace(backport, blockers=(voice.blocker(obstacle, backport.owner),))

    if request.cancelled or not attempt:
        kind = (
            "cancelled"
            if request.cancelled
            else "fix-reverted"
            if fix.reverted_by
            else "fix-closed"
        )
        note = voice.say("note.md", kind=kind, by=request.by, reason=request.reason)
        return replace(backport, state="dropped", release=None, missed=(), note=note)
    trial = attempt.trial
    if error := attempt.error or voice.refused.get(("backport", pull.number, line.target)):
        return blocked(Kind.ERROR, message=error)
    if not pull.merged_at:
        merge_it = voice.blocker(Obstacle(Kind.FIX_UNMERGED, {"fix": pull.number}), pull.author)
        return replace(
            backport,
            blockers=(merge_it,),
            note=voice.say("note.md", kind="preview", attempt=attempt),
        )
    if not trial or trial.outcome == "conflict":
        return replace(blocked(Kind.CONFLICT, attempt=attempt), state="conflict")
    if trial.evidence and not trial.evidence.conclusive:
        return blocked(Kind.EVIDENCE, evidence=trial.evidence)
    if trial.evidence:
        return replace(
            backport,
            state="shipped" if attempt.landing.tag else "merged",
            tag=attempt.landing.tag,
            release=None,  # git does not say when it arrived
            missed=(),
            note=voice.say("note.md", kind="present", evidence=trial.evidence),
        )
    if voice.scene.config.mode == "observe":
        return blocked(Kind.OBSERVING)
    if attempt.yields:
        return replace(backport, note=voice.say("note.md", kind="yields", attempt=attempt))
    return backport
