"""Opens, refreshes or closes the PR that a request calls for."""

import re
from dataclasses import replace

from bot.config.schema import Line
from bot.loop.plan.result import Plan, Voice
from bot.model import skips
from bot.model.actions import Action, EditPull, OpenPull, PushBranch
from bot.model.case import Attempt, Case, Fix
from bot.model.change import Trial
from bot.model.markers import Request
from bot.model.pull import Pull
from bot.rules import notes, placeholders, readiness, requests, signing
from bot.rules.lines import head_for
from bot.wording.templates import MAX_BODY, MAX_TITLE, shortened

_NOTES = re.compile(r"^<!-- notes -->$.*?^<!-- /notes -->$", re.M | re.S)


def tend(plan: Plan, voice: Voice, case: Case, fix: Fix, line: Line, request: Request) -> None:
    """Opens, refreshes or closes the line's PR."""
    number, attempt = fix.pull.number, fix.attempts.get(line.branch)
    own = case.own_carrier(number, line)
    commit = attempt.trial.commit if attempt and attempt.trial and fix.pull.merged_at else None
    actions: list[Action] = []
    if own and request.cancelled:
        if not any(event.at >= request.at for event in own.pull.events("reopened")):
            actions.append(EditPull(own.pull.number, {"state": "closed"}))
    elif attempt and attempt.trial and commit and not (attempt.yields or attempt.waits):
        if not own:
            actions.append(_opening(voice, fix, line, request, attempt, commit))
        elif _may_replace(voice, attempt.trial, own.pull) and own.pull.base == line.target:
            if not attempt.up_to_date:
                actions.append(_push(voice, line, own.pull.head_branch, commit, own.pull.head))
            actions += _new_notes(voice, fix, line, own.pull, attempt)
    if own and not actions and signing.is_overdue(voice.scene, own):
        actions.append(_push(voice, line, own.pull.head_branch, own.pull.head, own.pull.head))
    plan.do("backport", number, *actions, branch=line.target)


def _may_replace(voice: Voice, trial: Trial, pull: Pull) -> bool:
    """Adapted lines go only into a draft, which has yet to be checked."""
    follows = trial.like is not None and readiness.is_adapted_draft(voice.scene, pull)
    return follows or trial.outcome == "clean"


def _push(voice: Voice, line: Line, branch: str, commit: str, expect: str | None) -> PushBranch:
    scene = voice.scene
    finish = signing.finish_for(scene, line, line.target, head_for(line, scene.branches))
    return PushBranch(branch, commit, expect, finish)


def _new_notes(voice: Voice, fix: Fix, line: Line, pull: Pull, attempt: Attempt) -> list[Action]:
    """After a refresh, the description tells of the new commits and no longer of the old."""
    new = skips.disarmed(voice.say("pr_notes.md", **_values(fix.pull, line, attempt)))
    body = "\n".join(pull.body.splitlines())
    old = next(iter(_NOTES.findall(body)), "")
    if old == new or (not old and new in body):
        return []
    # At the top, since further down they would answer a section.
    body = body.replace(old, new, 1) if old else f"{new}\n\n{body}"
    return [EditPull(pull.number, {"body": shortened(body.strip(), MAX_BODY)})]


def _values(fix: Pull, line: Line, attempt: Attempt) -> dict[str, object]:
    return {
        "fix": _untagged(fix),
        "line": line,
        "branch": line.target,
        "trial": attempt.trial,
        "also": attempt.also,
        "earlier": attempt.earlier,
    }


def _untagged(fix: Pull) -> Pull:
    """A fix that began on a line may start its title with that line."""
    tag = re.match(r"\[([^\]]*\d[^\]]*)\]:? +(?=\S)", fix.title)
    is_base = tag and tag[1].removeprefix("v").removesuffix(".x") in fix.base
    return replace(fix, title=fix.title[tag.end() :]) if tag and is_base else fix


def _opening(
    voice: Voice, fix: Fix, line: Line, request: Request, attempt: Attempt, commit: str
) -> OpenPull:
    assert attempt.trial
    requester = requests.asker(fix.pull, request)
    title, body = description(voice, fix.pull, line, attempt, requester, request.rule)
    push = _push(voice, line, attempt.free_branch, commit, attempt.leftover)
    return OpenPull(push, line.target, title, body, draft=attempt.trial.outcome == "adapted")


def description(
    voice: Voice, fix: Pull, line: Line, attempt: Attempt, requester: str, rule: str, **more: object
) -> tuple[str, str]:
    """A backport PR's title and body."""
    values = _values(fix, line, attempt) | {"requester": requester, "rule": rule, **more}
    config, words = (
        voice.scene.config,
        placeholders.values_for(_untagged(fix), line.target, requester),
    )
    if line not in voice.scene.lines:  # servicing's questions are not for the default branch
        config = values["config"] = config.model_copy(update={"sections": (), "pr_body": None})
    template, values["release_note"] = "pr_body.md", notes.note_block(fix.body)
    if config.pr_body:
        template, values["own"] = "adopt/pr_body.md", placeholders.fill(config.pr_body, words)
    body = voice.say(template, **values)
    if (excess := len(body) - MAX_BODY) > 0:
        # A template that copies the description loses the end of that, not its own sections.
        copied = shortened(fix.body, max(len(fix.body) - excess, 0))
        body = voice.say(template, **values | {"fix": replace(_untagged(fix), body=copied)})
    own_title = placeholders.fill(config.pr_title or "", words)
    title = " ".join((own_title or voice.say("pr_title.txt", **values)).splitlines())
    title, body = skips.disarmed(title), skips.disarmed(body)  # a squash makes them its message
    title = title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…"
    return title, shortened(body, MAX_BODY)
