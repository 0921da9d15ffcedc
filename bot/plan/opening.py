"""Opens, refreshes or closes the PR that a request calls for."""

import re
from dataclasses import replace

from bot import markers
from bot.actions import Action, EditPull, OpenPull, PushBranch
from bot.case import Attempt, Case, Fix
from bot.config.schema import Line
from bot.markers import Request
from bot.plan.result import Plan, Voice, signed
from bot.pull import Pull
from bot.rules import placeholders, requests
from bot.wording import MAX_BODY, MAX_TITLE, shortened

_NOTES = re.compile(r"^<!-- notes -->$.*?^<!-- /notes -->$", re.M | re.S)


def tend(plan: Plan, voice: Voice, case: Case, fix: Fix, line: Line, request: Request) -> None:
    """Opens, refreshes or closes the line's PR."""
    number, attempt = fix.pull.number, fix.attempts.get(line.branch)
    port = case.live_port(number, line)
    commit = attempt.trial.commit if attempt and attempt.trial and fix.pull.merged_at else None
    actions: list[Action] = []
    if port and request.cancelled:
        reopened = any(event.at >= request.at for event in port.pull.events("reopened"))
        if requests.may_rewrite(voice.scene, fix, port) and not reopened:
            actions.append(EditPull(port.pull.number, {"state": "closed"}))
    elif attempt and attempt.trial and commit and not attempt.yields:
        if not port:
            actions.append(_opening(voice, fix, line, request, attempt, commit))
        elif (
            attempt.trial.outcome == "clean"
            and not attempt.up_to_date
            and port.pull.base == line.target
        ):
            actions += _disclosure(voice, fix, line, port.pull, attempt)
            actions.append(PushBranch(port.pull.head_branch, commit, port.pull.head))
    plan.do("backport", number, *actions, branch=line.target)


def _disclosure(voice: Voice, fix: Fix, line: Line, pull: Pull, attempt: Attempt) -> list[Action]:
    """After a refresh, the description tells of the new commits and no longer of the old."""
    fixes = (fix.pull.number, *attempt.also)
    notes = voice.say("pr_notes.md", **_values(fix, line, attempt))
    body = "\n".join(pull.body.splitlines())
    old = _NOTES.search(body)
    if (old[0] if old else "") == notes and markers.carried_fixes(body) in (fixes, ()):
        return []
    body = "\n".join(text for text in body.splitlines() if not markers.has_marker(text))
    if old:
        body = _NOTES.sub(lambda _: notes, body, count=1)
    else:
        first, _, rest = body.partition("\n")
        body = f"{first}\n\n{notes}\n{rest}"
    return [EditPull(pull.number, {"body": signed(body.strip(), markers.fixes_marker(fixes))})]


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
    marker = markers.fixes_marker((fix.pull.number, *attempt.also))
    config, words = voice.scene.config, placeholders.values_for(fix.pull, line.target, requester)
    template = "pr_body.md"
    if config.pr_body:
        template, values["own"] = "adopt/pr_body.md", placeholders.fill(config.pr_body, words)
    body = voice.say(template, **values)
    if (excess := len(body) + len(marker) + 2 - MAX_BODY) > 0:
        # A template that copies the description loses the end of that, not its own sections.
        copied = shortened(fix.pull.body, max(len(fix.pull.body) - excess, 0))
        body = voice.say(template, **values | {"fix": replace(fix.pull, body=copied)})
    own_title = placeholders.fill(config.pr_title or "", words)
    title = " ".join((own_title or voice.say("pr_title.txt", **values)).splitlines())
    return OpenPull(
        PushBranch(attempt.free_branch, commit, attempt.leftover),
        line.target,
        title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…",
        signed(body, marker),
        draft=attempt.trial.outcome == "adapted",
    )
