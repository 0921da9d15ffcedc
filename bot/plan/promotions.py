"""The PR that takes a release from its staging branch to the branch that ships."""

from dataclasses import replace

from bot import markers
from bot.actions import Action, EditPull, OpenPull, PushBranch
from bot.config.schema import Line
from bot.facts import Cut, Facts
from bot.hashing import short_hash
from bot.model import Promotion, Release
from bot.plan.result import Plan, Voice, signed
from bot.rules import promotion


def plan_promotion(
    plan: Plan, voice: Voice, facts: Facts, line: Line, release: Release, cut: Cut
) -> None:
    scene = voice.scene
    branch = promotion.branch_for(line, release)
    last = next(iter(promotion.pulls_for(scene, line, release, facts.pulls)), None)
    # A closed one was declined. After a merged one, only a new exception calls for another.
    done = last and (last.state == "closed" or (last.state == "merged" and last.head == cut.head))
    _tell_stranded(plan, voice, facts, line, release, cut)
    if done or not cut.brings or not cut.only_bot:
        return
    merges = {pull.number: pull.merge_commit for pull in facts.pulls}
    reverts = {n: p.landing.reverted_by for case, _ in facts.cases for n, p in case.ports.items()}
    on_line = sorted((b for b in plan.backports if b.branch == line.target), key=lambda b: b.number)
    values = {
        "line": line,
        "release": release,
        "included": [
            b for b in on_line if b.state == "merged" and b.pr and merges[b.number] in cut.brings
        ],
        "reverted": [
            b
            for b in on_line
            if b.state == "dropped"
            and b.pr
            and merges[b.number] in cut.brings
            and reverts.get(b.number) not in cut.brings
        ],
        "missed": [b for b in on_line if release.id in b.missed and b.state != "dropped"],
        "stranded": [b for b in on_line if b.number in cut.stranded],
    }
    text = voice.say("promotion_body.md", **values)
    # The marker changes only with the bot's own text, so people's edits last until then.
    marker = markers.notice_marker((f"promotion:{short_hash(text)}",))
    push = PushBranch(branch, cut.head, scene.branches.get(branch))
    actions: list[Action] = []
    if last and last.state == "open":
        if push.expect != cut.head:
            actions.append(push)
        if marker not in last.body:
            actions.append(EditPull(last.number, {"body": signed(text, marker)}))
    else:
        title = voice.say("promotion_title.txt", **values)
        actions.append(OpenPull(push, line.branch, title, signed(text, marker)))
    plan.do(f"promote {release.id}", last.number if last else None, *actions, branch=line.branch)


def _tell_stranded(
    plan: Plan, voice: Voice, facts: Facts, line: Line, release: Release, cut: Cut
) -> None:
    for case, _ in facts.cases:
        for port in (port for number, port in case.ports.items() if number in cut.stranded):
            for index, backport in enumerate(plan.backports):
                if backport.pr != port.pull.number:
                    continue
                values = {"backport": backport, "line": line, "release": release}
                warning = voice.say("warning.md", kind="stranded", **values)
                plan.backports[index] = replace(backport, warnings=(*backport.warnings, warning))
                if (key := f"stranded:{release.id}") not in port.said:
                    notice = voice.notice(backport.number, [key], "stranded.md", **values)
                    plan.do("stranded", backport.number, notice)


def list_promotions(plan: Plan, facts: Facts) -> None:
    scene = facts.scene
    own = [pull for pull in facts.pulls if promotion.is_promotion(scene, pull)]
    for line in scene.lines if own else ():
        for release in scene.releases(line):
            for pull in promotion.pulls_for(scene, line, release, own):
                found = Promotion(line.branch, release.id, pull.number, pull.url, pull.state)
                plan.promotions[pull.number] = found
