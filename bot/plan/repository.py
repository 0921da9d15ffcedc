"""The plan for one repository."""

from collections.abc import Mapping
from dataclasses import replace

from bot import markers
from bot.actions import Action, React, RecordImport, Talk, Task, TaskKey
from bot.case import Case
from bot.containment import contained
from bot.facts import Facts
from bot.plan import whereabouts
from bot.plan.fixes import plan_fix
from bot.plan.gate import judge_all, open_by_head, plan_gates
from bot.plan.ports import plan_port
from bot.plan.promotions import list_promotions, plan_promotion
from bot.plan.result import Plan, Voice
from bot.pull import Pull
from bot.rules.approval import Verdict
from bot.rules.reading import Reading
from bot.wording import Wording


def plan(facts: Facts, wording: Wording, refused: Mapping[TaskKey, str]) -> Plan:
    scene = facts.scene
    voice, result = Voice(scene, wording, refused), Plan(failures=list(facts.failures))
    result.verdicts = judge_all(facts)
    heads = open_by_head(facts)
    for case, reading in facts.cases:
        with contained(result.failures, case.threads[0].pull.number):
            result.extend(_plan_case(voice, case, reading, result.verdicts, heads))
    for line, release, cut in facts.cuts:
        with contained(result.failures):
            plan_promotion(result, voice, facts, line, release, cut)
    list_promotions(result, facts)
    with contained(result.failures):
        plan_gates(result, voice, facts)
    muted = {t.pull.number for case, _ in facts.cases for t in case.threads if t.muted}
    result.tasks = [task for task in (_silenced(t, muted) for t in result.tasks) if task.actions]
    # A gate that should be shut comes before any talk.
    result.tasks.sort(key=lambda task: task.purpose != "gate")
    if result.tasks and not scene.recorded:
        record = RecordImport(scene.config.labels.pending, markers.since_record(scene.since))
        result.tasks.insert(0, Task("record the first import", (record,)))
    return result


def _plan_case(
    voice: Voice,
    case: Case,
    reading: Reading,
    verdicts: dict[int, Verdict],
    heads: dict[str, list[Pull]],
) -> Plan:
    result = Plan(verdicts=verdicts)
    for port in case.ports.values():
        sharing = (pull.number for pull in heads.get(port.pull.head, ()) if pull is not port.pull)
        shut = [n for n in sharing if not (n in verdicts and verdicts[n].opens_gate)]
        plan_port(result, voice, case, reading, port, shut)
    for fix in case.fixes.values():
        plan_fix(result, voice, case, reading, fix)
    for number, stray in case.strays.items():
        result.do("comment", number, *voice.replies(stray, reading))
        result.attention[number] = "settled"
    for number, fix in case.fixes.items():
        result.whereabouts[number] = whereabouts.holdings(result, voice, fix)
        if (
            whereabouts.tell_issues(result, voice, case, fix)
            and result.attention[number] == "settled"
        ):
            result.attention[number] = "on-change"
    whereabouts.answer(result, voice, case, reading)
    return result


def _silenced(task: Task, muted: set[int]) -> Task:
    def is_heard(action: Action) -> bool:
        if isinstance(action, React):
            return task.number not in muted
        return not (isinstance(action, Talk) and action.number in muted)

    return replace(task, actions=tuple(filter(is_heard, task.actions)))
