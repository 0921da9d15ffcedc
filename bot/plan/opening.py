"""Opens, refreshes or closes the PR that a request calls for."""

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


def tend(plan: Plan, voice: Voice, case: Case, fix: Fix, line: Line, request: Request) -> None:
    """Opens, refreshes or closes the line's PR."""
    number, attempt = fix.pull.number, fix.attempts.get(line.branch)
    port = case.live_port(number, line)
    commit = attempt.trial.commit if attempt and attempt.trial and fix.pull.merged_at else None
    actions: list[Action] = []
    if port and request.cancelled:
        reopened = any(event.at >= request.at for event in port.pull.events("reopened"))
        mine = requests.is_untouched(voice.scene, port) and port.sources[0] == number
        if mine and not reopened:
            actions.append(EditPull(port.pull.number, {"state": "closed"}))
    elif attempt and attempt.trial and commit and not attempt.yields:
        if not port:
            actions.append(_opening(voice, fix, line, request, attempt, commit))
        elif (
            attempt.trial.outcome == "clean"
            and not attempt.up_to_date
            and port.pull.base == line.target
        ):
            actions += _disclosure(voice, fix, port.pull, attempt)
            actions.append(PushBranch(port.pull.head_branch, commit, port.pull.head))
    plan.do("backport", number, *actions, branch=line.target)


def _disclosure(voice: Voice, fix: Fix, pull: Pull, attempt: Attempt) -> list[Action]:
    """A refresh that changes what a PR carries says so in its description."""
    fixes = (fix.pull.number, *attempt.also)
    text = voice.say("carried.md", also=attempt.also, earlier=attempt.earlier)
    if text in pull.body and markers.carried_fixes(pull.body) in (fixes, ()):
        return []
    lines = (line for line in pull.body.splitlines() if not markers.has_marker(line))
    first, _, rest = "\n".join(lines).partition("\n")
    body = signed(f"{first}\n\n{text}\n{rest}".strip(), markers.fixes_marker(fixes))
    return [EditPull(pull.number, {"body": body})]


def _opening(
    voice: Voice, fix: Fix, line: Line, request: Request, attempt: Attempt, commit: str
) -> OpenPull:
    assert attempt.trial
    requester = requests.asker(fix.pull, request)
    values = {
        "line": line,
        "branch": line.target,
        "requester": requester,
        "rule": request.rule,
        "trial": attempt.trial,
        "also": attempt.also,
        "earlier": attempt.earlier,
    }
    marker = markers.fixes_marker((fix.pull.number, *attempt.also))
    config, words = voice.scene.config, placeholders.values_for(fix.pull, line.target, requester)
    template = "pr_body.md"
    if config.pr_body:
        template, values["own"] = "adopt/pr_body.md", placeholders.fill(config.pr_body, words)
    body = voice.say(template, fix=fix.pull, **values)
    if (excess := len(body) + len(marker) + 2 - MAX_BODY) > 0:
        # A template that copies the description loses the end of that, not its own sections.
        copied = shortened(fix.pull.body, max(len(fix.pull.body) - excess, 0))
        body = voice.say(template, fix=replace(fix.pull, body=copied), **values)
    own_title = placeholders.fill(config.pr_title or "", words)
    title = " ".join((own_title or voice.say("pr_title.txt", fix=fix.pull, **values)).splitlines())
    return OpenPull(
        PushBranch(attempt.free_branch, commit, attempt.leftover),
        line.target,
        title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…",
        signed(body, marker),
        draft=attempt.trial.outcome == "adapted",
    )
