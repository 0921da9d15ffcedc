"""The commit status that branch protection requires."""

from collections import defaultdict

from bot.actions import SetStatus
from bot.plan.result import Plan, Voice
from bot.pull import Check, Pull, same_name
from bot.rules import records
from bot.rules.approval import Verdict
from bot.rules.reading import Facts

MAX_DESCRIPTION = 140


def plan_gates(plan: Plan, voice: Voice, facts: Facts) -> None:
    """A status belongs to a commit, so it passes only if every open PR with that head does."""
    scene = voice.scene
    by_head: dict[str, list[Pull]] = defaultdict(list)
    for pull in sorted([*facts.pulls, *facts.unknown], key=lambda pull: pull.number):
        if pull.state == "open" and scene.line_of(pull) and scene.config.approval:
            by_head[pull.head].append(pull)
    for head, pulls in by_head.items():
        if not any(pull.number in plan.verdicts for pull in pulls):
            continue
        verdicts = {p.number: plan.verdicts.get(p.number, Verdict("none")) for p in pulls}
        shown = next((p for p in pulls if not verdicts[p.number].passes), pulls[0])
        verdict = verdicts[shown.number]
        text = voice.say("gate.txt", verdict=verdict, pull=shown, shared=len(pulls) > 1)
        wanted = Check(
            scene.config.gate,
            "success"
            if verdict.passes
            else "failure"
            if verdict.standing == "rejected"
            else "pending",
            creator=scene.me,
            description=" ".join(text.split())[:MAX_DESCRIPTION],
            url=records.link(
                shown.url, {n: v.record for n, v in verdicts.items() if v.record}, head
            ),
        )
        if not all(any(_same(check, wanted) for check in pull.checks) for pull in pulls):
            plan.do("gate", pulls[0].number, SetStatus(head, wanted, tuple(verdicts)))


def _same(one: Check, other: Check) -> bool:
    return (
        same_name(one.name, other.name)
        and same_name(one.creator or "", other.creator or "")
        and (one.result, one.description, one.url) == (other.result, other.description, other.url)
    )
