"""Opens, refreshes or closes the PR that a request calls for."""

from dataclasses import replace

from bot import markers
from bot.actions import Action, EditPull, OpenPull, PushBranch
from bot.config.schema import Line
from bot.facts import Attempt, Case, Fix
from bot.markers import Request
from bot.plan.result import Plan, Voice, signed
from bot.rules import requests
from bot.wording import MAX_BODY, MAX_TITLE, shortened


def tend(plan: Plan, voice: Voice, case: Case, fix: Fix, line: Line, request: Request) -> None:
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
