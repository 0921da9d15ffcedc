"""The plan for one repository."""

from collections.abc import Mapping
from dataclasses import replace

from bot.base.containment import contained
from bot.loop.facts import Facts
from bot.loop.plan import merges, turns, whereabouts
from bot.loop.plan.answers import plan_answers
from bot.loop.plan.backports import Backports
from bot.loop.plan.carriers import plan_carrier
from bot.loop.plan.fixes import plan_fix
from bot.loop.plan.gate import judge_all, open_by_head, plan_gates
from bot.loop.plan.merging_back import plan_merge_back
from bot.loop.plan.promotions import list_promotions, plan_promotion
from bot.loop.plan.result import Plan, Voice
from bot.loop.plan.rows import Rows
from bot.model import markers
from bot.model.actions import Action, React, RecordImport, Talk, Task, TaskKey
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier
from bot.model.pull import Pull
from bot.rules import merging, protection, readiness
from bot.wording.templates import Wording

_URGENT = ("dequeue", "merge", "enqueue")


def plan(facts: Facts, wording: Wording, refused: Mapping[TaskKey, str]) -> Plan:
    scene = facts.scene
    voice, result = Voice(scene, wording, refused), Plan(failures=list(facts.failures))
    result.verdicts = judge_all(facts)
    heads = open_by_head(facts)
    stranded = {number: release for _, release, cut in facts.cuts for number in cut.stranded}
    cases: list[Backports] = []
    for case, reading in facts.cases:
        with contained(result.failures, case.threads[0].pull.number):
            rows = Rows(voice, case, reading, result.verdicts, stranded)
            judged = {
                n: _obstacles(rows, c, heads) for n, c in case.carriers.items() if c.inspection
            }
            cases.append(Backports(rows, judged))
    queue = turns.approvers_queue(cases)
    for backports in cases:
        with contained(result.failures, backports.rows.case.threads[0].pull.number):
            result.extend(_plan_case(backports, queue))
    plan_answers(result, voice, facts)
    for line, release, cut in facts.cuts:
        with contained(result.failures):
            plan_promotion(result, voice, facts, line, release, cut)
    for line, parting in facts.partings:
        with contained(result.failures):
            plan_merge_back(result, voice, facts, line, parting)
    list_promotions(result, facts)
    with contained(result.failures):
        plan_gates(result, voice, facts)
    muted = {t.pull.number for case, _ in facts.cases for t in case.threads if t.muted}
    result.tasks = [task for task in (_silenced(t, muted) for t in result.tasks) if task.actions]
    result.tasks = merges.in_turn(result, refused)
    # A gate that should be shut comes before any talk, and so does a merge, while its facts hold.
    result.tasks.sort(key=lambda task: (task.purpose != "gate", task.purpose not in _URGENT))
    if result.tasks and not scene.recorded:
        dates = markers.since_record(scene.since, scene.issues_since or scene.since)
        record = RecordImport(scene.config.labels.pending, dates)
        result.tasks.insert(0, Task("record the first import", (record,)))
    return result


def _plan_case(backports: Backports, queue: dict[int, turns.Waiting]) -> Plan:
    rows, obstacles = backports.rows, backports.obstacles
    voice, case, reading = rows.voice, rows.case, rows.reading
    result = Plan(verdicts=rows.verdicts, backports=list(backports.by_fix.values()))
    for carrier in case.carriers.values():
        plan_carrier(result, backports, carrier, queue)
    for number, fix in case.fixes.items():
        if number not in case.carriers:
            plan_fix(result, backports, fix)
    for number, carrier in case.carriers.items():
        merges.plan_tidying(result, carrier)
        if number in obstacles:
            merges.plan_merge(result, voice, carrier, rows.intent_of(carrier), obstacles[number])
    for backport in result.backports:
        if backport.fix not in case.fixes:  # a PR whose claims were all set aside
            result.whereabouts[backport.fix] = [backport.row]
    for number, stray in case.strays.items():
        result.do("comment", number, *voice.replies(stray, reading))
        result.attention[number] = "settled"
    for number, fix in case.fixes.items():
        result.whereabouts[number] = whereabouts.holdings(voice, backports, fix)
        if (
            whereabouts.tell_issues(result, voice, case, fix)
            and result.attention[number] != "always"
        ):
            result.attention[number] = "on-change"
    whereabouts.answer(result, voice, case, reading)
    return result


def _obstacles(rows: Rows, carrier: Carrier, heads: dict[str, list[Pull]]) -> list[Obstacle]:
    scene, pull, reading, verdicts = rows.scene, carrier.pull, rows.reading, rows.verdicts
    verdict, directives = verdicts.get(pull.number), reading.directives[pull.number]
    found = readiness.obstacles(scene, rows.case, carrier, verdict, directives, reading.ledgers)
    sharing = (other.number for other in heads.get(pull.head, ()) if other is not pull)
    shut = [n for n in sharing if not (n in verdicts and verdicts[n].opens_gate)]
    if shut and verdict and verdict.passes:
        found.append(Obstacle(Kind.APPROVAL, {"standing": "shared", "others": shut}))
    intent = rows.intent_of(carrier)
    if intent.acts and carrier.untouched:
        left_to_bot = Obstacle(Kind.BEHIND, {"branch": pull.base, "by_bot": True}, enforced=True)
        found = [left_to_bot if obstacle.kind is Kind.BEHIND else obstacle for obstacle in found]
    found += merging.obstacles(scene, carrier, intent)
    # GitHub's verdict means nothing until it has seen the gate open.
    may_post = (
        scene.config.mode == "active" and ("gate", pull.number, None) not in rows.voice.refused
    )
    is_opening = may_post and not (found or protection.shows_open_gate(scene, pull))
    unexplained = None if is_opening else protection.unexplained(scene, pull, found)
    return [*found, unexplained] if unexplained else found


def _silenced(task: Task, muted: set[int]) -> Task:
    def is_heard(action: Action) -> bool:
        if isinstance(action, React):
            return task.number not in muted
        return not (isinstance(action, Talk) and action.number in muted)

    return replace(task, actions=tuple(filter(is_heard, task.actions)))
