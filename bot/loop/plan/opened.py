"""The state of a backport that has a PR: open, ready, merged, shipped or dropped."""

from dataclasses import replace

from bot.loop.plan.result import Voice
from bot.model.backport import Row, State
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier, Case
from bot.model.markers import Request
from bot.model.pull import GHOST, Pull, is_app
from bot.rules import readiness, requests, schedule, sections
from bot.rules.approval import Verdict
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def state_of(
    voice: Voice,
    case: Case,
    reading: Reading,
    carrier: Carrier,
    verdict: Verdict | None,
    placement: schedule.Placement,
    held_by: list[int],
) -> Row:
    scene, pull = voice.scene, carrier.pull
    directives = reading.directives[pull.number]
    record = verdict.record if verdict else carrier.record
    approved = record is not None and record.state == "valid"
    backport = Row(
        sources=carrier.sources,
        version=carrier.line.version,
        line=carrier.line.branch,
        branch=pull.base,
        state="open",
        title=pull.title,
        url=pull.url,
        owner=owner_of(voice, case, reading, carrier),
        since=pull.created_at,
        pr=pull.number,
        release=placement.release,
        missed=tuple(release.id for release in placement.missed),
        approval=verdict.standing if verdict else "approved" if approved else None,
        approved_by=record.by if record and approved else None,
        merged_at=pull.merged_at,
        tag=carrier.landing.tag,
    )

    def dropped(why: str, **values: object) -> Row:
        note = voice.say("note.md", kind=why, **values)
        return replace(backport, state="dropped", release=None, note=note)

    if pull.state == "closed":
        if cancelled := next((r for r in requests_for(reading, carrier) if r.cancelled), None):
            return dropped("cancelled", by=cancelled.by, reason=cancelled.reason)
        closer = next((event.actor for event in pull.events("closed")[-1:]), None)
        return dropped("closed", by=closer, deleted=_deleted(scene, pull), base=pull.base)
    if carrier.landing.reverted_by:
        return dropped("reverted", commit=carrier.landing.reverted_by)
    if pull.state == "merged":
        return replace(backport, state="shipped" if carrier.landing.tag else "merged")
    if verdict and verdict.standing == "rejected" and directives.decision:
        return dropped("rejected", by=directives.decision.by, reason=directives.reason)
    found = readiness.obstacles(scene, case, carrier, verdict, directives, reading.ledgers)
    if held_by and verdict and verdict.passes:
        values = {"standing": "shared", "others": held_by}
        found.append(Obstacle(Kind.APPROVAL, values))
    state: State = "open" if found else "ready"
    assert carrier.inspection
    diff = carrier.inspection.diff
    return replace(
        backport,
        state=state,
        blockers=tuple(voice.blocker(obstacle, backport.owner) for obstacle in found),
        answers=sections.answers(pull.body, scene.config.sections),
        size=(len(diff.paths), diff.additions, diff.deletions),
        differences=carrier.comparison or (),
        comparison=voice.say(
            "comparison.md",
            sources=carrier.sources,
            together=[name for r in requests_for(reading, carrier) for name in r.together],
            differences=carrier.comparison,
        )
        or None,
    )


def requests_for(reading: Reading, carrier: Carrier) -> list[Request]:
    asked = (reading.ledgers[fix].requests.get(carrier.line.branch) for fix in carrier.sources)
    return list(filter(None, asked))


def owner_of(voice: Voice, case: Case, reading: Reading, carrier: Carrier) -> str:
    """The assignee, else the author. For a PR that an App opened, that is whoever asked."""
    pull = carrier.pull
    askers = (request.by for request in requests_for(reading, carrier) if not request.rule)
    fixes = [case.fixes[number].pull for number in carrier.sources]
    candidates = (
        *(*pull.assignees, pull.author, *askers),
        *(who for fix in fixes for who in (fix.author, fix.merged_by) if who),
    )
    people = (w for w in candidates if not (w == GHOST or voice.scene.is_me(w) or is_app(w)))
    return next(people, pull.author)


def is_superseded(voice: Voice, case: Case, reading: Reading, carrier: Carrier) -> bool:
    """A PR that ended gives way to a later PR, or a later request, for the same backport."""

    def has_successor(fix: int) -> bool:
        request = reading.ledgers[fix].requests.get(carrier.line.branch)
        asked_again = request is not None and (
            carrier.pull.number in request.replaces
            or requests.needs_new_pr(voice.scene, case, fix, carrier.line, request)
        )
        return asked_again or case.carriers_of(fix, carrier.line)[0] is not carrier

    return carrier.finished and bool(carrier.sources) and all(map(has_successor, carrier.sources))


def _deleted(scene: Scene, pull: Pull) -> str | None:
    """GitHub closes a PR that loses any of these, and does not say that it was the reason."""
    if pull.base not in scene.branches:
        return "base"
    if pull.head_repo is None:
        return "fork"
    own = pull.head_repo == scene.repo.name
    return "head" if own and pull.head_branch not in scene.branches else None
