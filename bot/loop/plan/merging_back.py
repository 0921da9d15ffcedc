"""The PR that gives a staging branch what went straight to the branch that ships."""

from bot.base.hashing import short_hash
from bot.config.schema import Line
from bot.loop.facts import Facts
from bot.loop.plan.result import Plan, Voice, signed
from bot.model import markers
from bot.model.actions import Action, EditPull, OpenPull, PushBranch
from bot.model.change import Parting
from bot.rules import promotion

_EMPTIED = markers.notice_marker(("merge-back:emptied",))


def plan_merge_back(
    plan: Plan, voice: Voice, facts: Facts, line: Line, parting: Parting | None
) -> None:
    scene, last = voice.scene, promotion.last_merge_back(voice.scene, line, facts.pulls)
    is_open, actions = last is not None and last.state == "open", list[Action]()
    if not parting:
        if last and is_open:
            body = signed(voice.say("merge_back_body.md", line=line, parting=None), _EMPTIED)
            closing = EditPull(last.number, {"state": "closed", "body": body})
            plan.do("merge back", last.number, closing, branch=line.target)
        return
    # One that has ended is not offered again until the shipping branch moves on.
    is_answered = last and not is_open and _EMPTIED not in last.body and parting.is_offered
    carriers = (carrier for case, _ in facts.cases for carrier in case.carriers.values())
    by_others = any(
        carrier.inspection and carrier.inspection.branch_merge
        for carrier in carriers
        if carrier.pull.base == line.target and carrier.pull is not last
    )
    if is_answered or (parting.is_taken_over and is_open):
        return
    branch = last.head_branch if last else promotion.branch_back(line)
    if parting.is_taken_over:
        branch = f"{promotion.branch_back(line)}-{last.number if last else 0}"
    tip, pushed = scene.branches[line.branch], scene.branches.get(branch)
    text = voice.say("merge_back_body.md", line=line, parting=parting)
    # The marker changes only with the bot's own text, so people's edits last until then.
    marker = markers.notice_marker((f"merge-back:{short_hash(text)}",))
    push = PushBranch(branch, tip, pushed)
    if last and is_open:
        actions += [push] if pushed != tip else []
        if marker not in last.body:
            actions.append(EditPull(last.number, {"body": signed(text, marker)}))
    elif not by_others:
        title = voice.say("merge_back_title.txt", line=line)
        actions.append(OpenPull(push, line.target, title, signed(text, marker)))
    plan.do("merge back", last.number if last and is_open else None, *actions, branch=line.target)
