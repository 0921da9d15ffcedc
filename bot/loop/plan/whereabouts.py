"""Answers "where is my fix?", and tells a linked issue when it ships."""

from bot.loop.plan.backports import Backports
from bot.loop.plan.result import Plan, Voice
from bot.loop.plan.rows import row_on_mainline
from bot.model.backport import Row
from bot.model.case import Case, Fix
from bot.rules.nominations import is_confidential
from bot.rules.reading import Reading
from bot.rules.state import Findings, position_of


def holdings(voice: Voice, backports: Backports, fix: Fix) -> list[Row]:
    """The default branch, then each line that has the fix or has been asked to take it."""
    scene = voice.scene
    on_lines = (backports.by_fix.get((fix.pull.number, line.branch)) for line in scene.lines)
    return [
        row_on_mainline(scene, fix, position_of(Findings(fix.released))),
        *(backport.row for backport in on_lines if backport and backport.row.state != "suggested"),
    ]


def answer(plan: Plan, voice: Voice, case: Case, reading: Reading) -> None:
    """Replies to `/backport status`, once whatever else the comment asked for has been done."""
    if any(task.purpose == "backport" and task.key not in voice.refused for task in plan.tasks):
        return
    for reply in (reply for reply in reading.replies if reply.reason == "status"):
        number = reply.order.number
        fixes = (*case.carriers[number].sources, number) if number in case.carriers else (number,)
        found = {fix: plan.whereabouts[fix] for fix in fixes if fix in plan.whereabouts}
        notice = voice.notice(
            number, [reply.key], "whereabouts.md", who=reply.order.by, found=found
        )
        plan.do(reply.key, number, notice)


def tell_issues(plan: Plan, voice: Voice, case: Case, fix: Fix) -> bool:
    """Says whether an issue is still waiting to be told."""
    scene, pull = voice.scene, fix.pull
    if not scene.config.tell_issues or not pull.merged_at or is_confidential(scene, pull):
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
