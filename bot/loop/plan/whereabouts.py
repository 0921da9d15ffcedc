"""Answers "where is my fix?", and tells a linked issue when it ships."""

from bot.loop.plan.result import Plan, Voice
from bot.model.backport import LANDED, Holding, Row, State
from bot.model.case import Case, Fix
from bot.rules.nominations import is_confidential
from bot.rules.reading import Reading


def holdings(plan: Plan, voice: Voice, fix: Fix) -> list[Holding]:
    """The default branch, then each line that has the fix or is going to."""
    pull = fix.pull
    state: State = "shipped" if fix.released.tag else "merged" if pull.merged_at else "open"
    gone = pull.state == "closed" or fix.released.reverted_by
    found = [Holding(pull.base, "dropped" if gone else state, pull.number, fix.released.tag)]
    for line in voice.scene.lines:
        own = (b for b in plan.backports if pull.number in b.sources and b.line == line.branch)
        backport = min(
            own, key=lambda b: (b.state not in LANDED, b.state == "dropped"), default=None
        )
        there = fix.located.get(line.branch)
        if there and not (backport and backport.state in LANDED):
            evidence, landing = there
            state = "shipped" if landing.tag else "merged"
            found.append(Holding(line.target, state, None, landing.tag, evidence=evidence))
        elif backport and backport.state != "suggested":
            found.append(holding_of(backport))
    return found


def answer(plan: Plan, voice: Voice, case: Case, reading: Reading) -> None:
    """Replies to `/backport status`, once whatever else the comment asked for has been done."""
    if any(task.purpose == "backport" and task.key not in voice.refused for task in plan.tasks):
        return
    for reply in (reply for reply in reading.replies if reply.reason == "status"):
        number = reply.order.number
        fixes = case.carriers[number].sources if number in case.carriers else (number,)
        found = {fix: plan.whereabouts[fix] for fix in fixes if fix in plan.whereabouts}
        for own in (b for b in plan.backports if b.pr == number and not b.sources):
            found[number] = [holding_of(own)]
        notice = voice.notice(
            number, [reply.key], "whereabouts.md", who=reply.order.by, found=found
        )
        plan.do(reply.key, number, notice)


def holding_of(backport: Row) -> Holding:
    return Holding(backport.branch, backport.state, backport.pr, backport.tag, backport.release)


def tell_issues(plan: Plan, voice: Voice, case: Case, fix: Fix) -> bool:
    """Says whether an issue is still waiting to be told."""
    scene, pull = voice.scene, fix.pull
    if not scene.config.tell_issues or not pull.merged_at or is_confidential(scene, pull):
        return False
    shipped = [holding for holding in plan.whereabouts[pull.number] if holding.tag]
    untold = {
        key: issue
        for issue in pull.issues
        if issue.repo == scene.repo.name
        if (key := f"shipped:{pull.number}:{issue.number}") not in fix.said
    }
    if not shipped:
        return bool(untold)
    # What had shipped before the bot arrived is old news.
    landings = [
        fix.released,
        *(p.landing for p in case.carriers.values() if pull.number in p.sources),
    ]
    if not any(
        landing.tagged_at and landing.tagged_at < scene.quiet_before for landing in landings
    ):
        for key, issue in untold.items():
            notice = voice.notice(
                issue.number, [key], "shipped.md", fix=pull, issue=issue, holdings=shipped
            )
            plan.do(f"tell #{issue.number}", pull.number, notice)
    return False
