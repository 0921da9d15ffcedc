"""Opens, refreshes or closes the PR that a request calls for."""

import re
from dataclasses import replace

from bot.config.schema import Line
from bot.loop.plan.result import Plan, Voice
from bot.model import skips
from bot.model.actions import Action, EditPull, OpenPull, PushBranch
from bot.model.case import Attempt, Case, Fix
from bot.model.markers import Request
from bot.model.pull import Pull
from bot.rules import placeholders, requests, signing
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
    elif attempt and attempt.trial and commit and not attempt.yields:
        if not own:
            actions.append(_opening(voice, fix, line, request, attempt, commit))
        elif attempt.trial.outcome == "clean" and own.pull.base == line.target:
            if not attempt.up_to_date:
                actions.append(_push(voice, line, own.pull.head_branch, commit, own.pull.head))
            actions += _new_notes(voice, fix, line, own.pull, attempt)
    if own and not actions and signing.is_overdue(voice.scene, own):
        actions.append(_push(voice, line, own.pull.head_branch, own.pull.head, own.pull.head))
    plan.do("backport", number, *actions, branch=line.target)


def _push(voice: Voice, line: Line, branch: str, commit: str, expect: str | None) -> PushBranch:
    finish = signing.finish_for(voice.scene, line, line.target, head_for(line))
    return PushBranch(branch, commit, expect, finish)


def _new_notes(voice: Voice, fix: Fix, line: Line, pull: Pull, attempt: Attempt) -> list[Action]:
    """After a refresh, the description tells of the new commits and no longer of the old."""
    notes = skips.disarmed(voice.say("pr_notes.md", **_values(fix, line, attempt)))
    body = "\n".join(pull.body.splitlines())
    old = next(iter(_NOTES.findall(body)), "")
    if old == notes or (not old and notes in body):
        return []
    # At the top, since further down they would answer a section.
    body = body.replace(old, notes, 1) if old else f"{notes}\n\n{body}"
    return [EditPull(pull.number, {"body": shortened(body.strip(), MAX_BODY)})]


def _values(fix: Fix, line: Line, attempt: Attempt) -> dict[str, object]:
    return {
        "fix": fix.pull,
        "line": line,
        "branch": line.target,
        "trial": attempt.trial,
        "also": attempt.also,
        "earlier": attempt.earlier,
    }


def _opening(
    voice: Voice, fix: Fix, line: Line, request: Request, attempt: Attempt, commit: str
) -> OpenPull:
    assert attempt.trial
    requester = requests.asker(fix.pull, request)
    values = _values(fix, line, attempt) | {"requester": requester, "rule": request.rule}
    config, words = voice.scene.config, placeholders.values_for(fix.pull, line.target, requester)
    template = "pr_body.md"
    if config.pr_body:
        template, values["own"] = "adopt/pr_body.md", placeholders.fill(config.pr_body, words)
    body = voice.say(template, **values)
    if (excess := len(body) - MAX_BODY) > 0:
        # A template that copies the description loses the end of that, not its own sections.
        copied = shortened(fix.pull.body, max(len(fix.pull.body) - excess, 0))
        body = voice.say(template, **values | {"fix": replace(fix.pull, body=copied)})
    own_title = placeholders.fill(config.pr_title or "", words)
    title = " ".join((own_title or voice.say("pr_title.txt", **values)).splitlines())
    title, body = skips.disarmed(title), skips.disarmed(body)  # a squash makes them its message
    return OpenPull(
        _push(voice, line, attempt.free_branch, commit, attempt.leftover),
        line.target,
        title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…",
        shortened(body, MAX_BODY),
        draft=attempt.trial.outcome == "adapted",
    )
