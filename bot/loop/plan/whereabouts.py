"""Answers "where is my fix?", and tells a linked issue when it ships."""

from dataclasses import replace
from typing import Any

from bot.loop.plan.backports import Backports
from bot.loop.plan.result import Plan, Voice
from bot.loop.plan.rows import row_on_mainline
from bot.model.backport import Row
from bot.model.case import Carrier, Case, Fix
from bot.rules.nominations import is_confidential, is_security_fix
from bot.rules.reading import Reading
from bot.rules.state import Findings, position_of


def holdings(voice: Voice, backports: Backports, fix: Fix) -> list[Row]:
    """Where it began, then each branch that has the fix or has been asked to take it."""
    scene, number = voice.scene, fix.pull.number
    lines = sorted(scene.targets_for(fix.pull), key=lambda line: fix.pull.base not in line.branches)
    found = (backports.by_fix.get((number, line.branch)) for line in lines)
    rows = [backport.row for backport in found if backport and backport.row.state != "suggested"]
    if not scene.is_on_mainline(fix.pull):
        return rows
    first = row_on_mainline(scene, fix, position_of(Findings(fix.released)))
    if fix.pull.state == "closed":
        first = replace(first, note=voice.say("note.md", kind="fix-closed"))
    return [first, *rows]


def answer(plan: Plan, voice: Voice, case: Case, reading: Reading) -> None:
    """Replies to `/backport status`, once whatever else the comment asked for has been done."""
    if is_changing(plan, voice, case):
        return
    for reply in reading.replies:
        if reply.reason == "status" and not reply.order.host:
            number, who = reply.order.number, reply.order.by
            values = of_pull(plan, voice, case, number)
            notice = voice.notice(number, [reply.key], "whereabouts.md", who=who, **values)
            plan.do(reply.key, number, notice)


def is_changing(plan: Plan, voice: Voice, case: Case) -> bool:
    due = (task for task in plan.tasks if task.key not in voice.refused)
    numbers = {thread.pull.number for thread in case.threads}
    return any(task.purpose == "backport" and task.number in numbers for task in due)


def of_pull(plan: Plan, voice: Voice, case: Case, number: int) -> dict[str, Any]:
    """What anybody may be told about a PR's fixes: of a security fix, only where it is."""
    fixes = (*case.carriers[number].sources, number) if number in case.carriers else (number,)
    found = {fix: plan.whereabouts[fix] for fix in fixes if fix in plan.whereabouts}
    labelled = [thread for thread in case.threads if is_confidential(voice.scene, thread.pull)]
    confidential = {thread.pull.number for thread in labelled}.union(
        *(thread.sources for thread in labelled if isinstance(thread, Carrier))
    )
    for fix in confidential & found.keys():
        found[fix] = [row for row in found[fix] if row.holds]
    return {"asked": number, "found": found, "confidential": confidential}


def tell_issues(plan: Plan, voice: Voice, case: Case, fix: Fix) -> bool:
    """Says whether an issue is still waiting to be told."""
    scene, pull = voice.scene, fix.pull
    is_quiet = not scene.config.tell_issues or is_security_fix(scene, case, pull.number)
    if is_quiet or not pull.merged_at:
        return False
    shipped = [row for row in plan.whereabouts[pull.number] if row.tag and row.holds]
    untold = {
        key: issue
        for issue in pull.issues
        if issue.repo == scene.repo.name
        if (key := f"shipped:{pull.number}:{issue.number}") not in fix.said
    }
    if not shipped:
        return bool(untold)
    # What had shipped before the bot arrived is old news.
    on_lines = (case.landings.get((pull.number, line.branch), ()) for line in scene.lines)
    tags = [landing.tag for found in (fix.released, *on_lines) for landing in found if landing.tag]
    if all(tag.at >= scene.quiet_before for tag in tags):
        for key, issue in untold.items():
            notice = voice.notice(
                issue.number, [key], "shipped.md", fix=pull, issue=issue, holdings=shipped
            )
            plan.do(f"tell #{issue.number}", pull.number, notice)
    return False
