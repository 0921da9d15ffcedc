"""The commit status that branch protection requires."""

import re
from collections import defaultdict
from typing import Literal

from bot.loop.facts import Facts
from bot.loop.plan.result import Plan, Voice
from bot.model.actions import SetStatus
from bot.model.pull import Check, Pull, QueueEntry, same_name
from bot.rules import approval, records
from bot.rules.approval import Verdict
from bot.rules.commands import Verb
from bot.rules.directives import is_recorded

MAX_DESCRIPTION = 140


def judge_all(facts: Facts) -> dict[int, Verdict]:
    """Before anything is put into words, so that no template can leave a gate open."""
    cuts = {(line.branch, cut.head) for line, _, cut in facts.cuts}
    return {
        number: approval.judge(facts.scene, carrier, reading.directives[number], cuts)
        for case, reading in facts.cases
        for number, carrier in case.carriers.items()
        if carrier.inspection and facts.scene.needs_approval(carrier.pull)
    }


def open_by_head(facts: Facts) -> dict[str, list[Pull]]:
    scene, found = facts.scene, defaultdict(list)
    for pull in sorted([*facts.pulls, *facts.unknown], key=lambda pull: pull.number):
        if pull.state == "open" and scene.line_of(pull) and scene.config.approval:
            found[pull.head].append(pull)
    return found


def plan_gates(plan: Plan, voice: Voice, facts: Facts) -> None:
    """A status belongs to a commit, so it passes only if every open PR with that head does."""
    heads = open_by_head(facts)
    for head, pulls in heads.items():
        judged = all(pull.number in plan.verdicts for pull in pulls)
        wanted = _status(plan.verdicts, voice, pulls) if judged else _in_doubt(voice, pulls)
        if wanted and not all(any(_same(check, wanted) for check in p.checks) for p in pulls):
            numbers = tuple(pull.number for pull in pulls)
            plan.do("gate", numbers[0], SetStatus(head, wanted, numbers))
    for branch, entries in facts.queues.items():
        _plan_groups(plan, voice, facts, branch, entries)
    # A PR that was rejected and closed between two passes can be reopened, so it needs the record.
    for case, reading in facts.cases:
        for number, carrier in case.carriers.items():
            pull, order = carrier.pull, reading.directives[number].decision
            if pull.state != "closed" or pull.head in heads or not order:
                continue
            if order.command.verb is Verb.REJECT and not is_recorded(carrier, order):
                verdict = Verdict("rejected", approval.rejection(carrier, order))
                status = _status({number: verdict}, voice, [pull])
                plan.do("gate", number, SetStatus(pull.head, status, (number,)))


def _plan_groups(
    plan: Plan, voice: Voice, facts: Facts, branch: str, entries: list[QueueEntry]
) -> None:
    """A merge group holds the PRs ahead of it too, so it passes only if all of them do."""
    scene, judged = facts.scene, {(pull.number, pull.head, pull.base) for pull in facts.pulls}
    passes, parents = True, {None, scene.branches.get(branch)}
    for place, entry in enumerate(entries, 1):
        verdict = plan.verdicts.get(entry.number)
        # On any other parent it still holds a PR that has left the queue.
        is_known = (entry.number, entry.head, branch) in judged and entry.parent in parents
        passes = passes and is_known and verdict is not None and verdict.opens_gate
        parents.add(entry.commit)
        shown = next((s for s in entry.statuses if same_name(s.name, scene.config.gate)), None)
        if entry.commit and passes != (shown is not None and shown.result == "success"):
            status = Check(
                scene.config.gate,
                "success" if passes else "pending",
                scene.me,
                _plain(voice.say("group_gate.txt", passes=passes)),
                f"{scene.repo.url}/pull/{entry.number}",
            )
            numbers = tuple(ahead.number for ahead in entries[:place])
            plan.do("gate", entry.number, SetStatus(entry.commit, status, numbers), branch=branch)


def _status(judged: dict[int, Verdict], voice: Voice, pulls: list[Pull]) -> Check:
    verdicts, head = {pull.number: judged[pull.number] for pull in pulls}, pulls[0].head
    shown = next((pull for pull in pulls if not verdicts[pull.number].opens_gate), pulls[0])
    verdict = verdicts[shown.number]
    shut: Literal["failure", "pending"] = "failure" if verdict.standing == "rejected" else "pending"
    return Check(
        voice.scene.config.gate,
        "success" if verdict.opens_gate else shut,
        creator=voice.scene.me,
        description=_described(voice, verdict, shown, shared=len(pulls) > 1),
        url=records.link(shown.url, {n: v.record for n, v in verdicts.items() if v.record}, head),
    )


def _in_doubt(voice: Voice, pulls: list[Pull]) -> Check | None:
    """While a PR cannot be observed its gate is shut, and keeps the record that it had."""
    scene = voice.scene
    for check in pulls[0].checks:
        if same_name(check.name, scene.config.gate) and check.result == "success":
            url = check.url if scene.is_me(check.creator) else pulls[0].url
            return Check(check.name, "pending", scene.me, _described(voice, None, pulls[0]), url)
    return None


def _described(voice: Voice, verdict: Verdict | None, pull: Pull, shared: bool = False) -> str:
    return _plain(voice.say("gate.txt", verdict=verdict, pull=pull, shared=shared))


def _plain(text: str) -> str:
    plain = re.sub("[\U00010000-\U0010ffff]", "", text)  # GitHub refuses most emoji here
    return " ".join(plain.split())[:MAX_DESCRIPTION]


def _same(one: Check, other: Check) -> bool:
    return (
        same_name(one.name, other.name)
        and same_name(one.creator or "", other.creator or "")
        and (one.result, one.description, one.url) == (other.result, other.description, other.url)
    )
