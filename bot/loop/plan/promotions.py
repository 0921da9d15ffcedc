"""The PR that takes a release from its staging branch to the branch that ships."""

from itertools import chain

from bot.base.hashing import short_hash
from bot.config.releases import Release
from bot.config.schema import Line
from bot.loop.facts import Facts
from bot.loop.plan.result import Plan, Voice, signed
from bot.model import markers
from bot.model.actions import Action, EditPull, OpenPull, PushBranch
from bot.model.backport import Promotion, Row, reverts_of
from bot.model.change import Cut
from bot.model.reasons import Reason
from bot.rules import promotion, signing
from bot.rules.release import Objection, objections

_EMPTIED = markers.notice_marker(("promotion:emptied",))


def plan_promotion(
    plan: Plan, voice: Voice, facts: Facts, line: Line, release: Release, cut: Cut
) -> None:
    scene = voice.scene
    branch = promotion.branch_for(line, release, scene.branches)
    last = next(iter(promotion.pulls_for(scene, line, release, facts.pulls)), None)
    # One that a person closed was declined. After a merged one, only new work calls for another.
    declined = last and last.state == "closed" and _EMPTIED not in last.body
    done = declined or (last and last.state == "merged" and last.head == cut.head)
    stranded = _tell_stranded(plan, voice, facts, line, release, cut)
    if done or not cut.only_bot:
        return
    purpose = f"promote {release.id}"
    if not cut.brings:
        if last and last.state == "open":
            body = signed(voice.say("promotion_emptied.md", line=line, release=release), _EMPTIED)
            closing = EditPull(last.number, {"state": "closed", "body": body})
            plan.do(purpose, last.number, closing, branch=line.branch)
        return
    on_line = sorted(
        (row for row in plan.rows if row.branch == line.target), key=lambda r: r.number
    )
    merges = {pull.number: pull.merge_commit for pull in facts.pulls}
    brought = [
        row
        for row in on_line
        if (merges[row.pr] if row.pr else row.evidence and row.evidence.commit) in cut.brings
    ]
    if release.is_hotfix:
        slipped = [row for row in brought if release.id in row.missed]  # and still in this PR
        own = (row for row in plan.rows if row.line == line.branch)
        named = (row for row in own if row.release == release or row in slipped)
        on_line = sorted(named, key=lambda row: row.number)
        brought = [row for row in on_line if row.pr not in cut.stranded and row not in stranded]
    secret = [row for row in on_line if row.security and not row.holds]
    secret += reverts_of(secret, on_line)  # either would tell that the line lacks the fix
    brought = [row for row in brought if row not in secret]
    missed = (row for row in on_line if release.id in row.missed)
    values = {
        "line": line,
        "release": release,
        "cut": cut,
        "included": [row for row in brought if row.state == "merged"],
        "reverted": [
            r for r in brought if r.state == "dropped" and r.reverted_by not in cut.brings
        ],
        "missed": [b for b in missed if b.state != "dropped" and not b.security],
        "stranded": [row for row in stranded if not row.security],
        "objections": _objections(plan, facts, line, release, cut),
    }
    text = voice.say("promotion_body.md", **values)
    # The marker changes only with the bot's own text, so people's edits last until then.
    marker = markers.notice_marker((f"promotion:{short_hash(text)}",))
    finish = signing.finish_for(scene, line, line.branch, branch)
    push = PushBranch(branch, cut.head, scene.branches.get(branch), finish)
    actions: list[Action] = []
    if last and last.state == "open":
        if push.expect != cut.head:
            actions.append(push)
        if marker not in last.body:
            actions.append(EditPull(last.number, {"body": signed(text, marker)}))
    else:
        title = voice.say("promotion_title.txt", **values)
        actions.append(OpenPull(push, line.branch, title, signed(text, marker)))
    plan.do(purpose, last.number if last else None, *actions, branch=line.branch)


def _objections(
    plan: Plan, facts: Facts, line: Line, release: Release, cut: Cut
) -> list[Objection]:
    """Those of `release-check` that may be public, and that merging this PR does not settle."""
    mainline, now = facts.scene.repo.default_branch, facts.scene.now
    asleep = (backport for backport in facts.stored if backport.fix not in plan.attention)
    backports = [*asleep, *plan.backports]
    return [
        each
        for each in objections(line, release, backports, (), mainline, now, facts.scene.follow_ups)
        if each.reason is not Reason.NOT_PROMOTED and not each.is_private
        if not (
            each.reason is Reason.STILL_SHIPS and each.row and each.row.reverted_by in cut.brings
        )
    ]


def _tell_stranded(
    plan: Plan, voice: Voice, facts: Facts, line: Line, release: Release, cut: Cut
) -> list[Row]:
    found, values = [], {"line": line, "release": release}
    carriers = (p for case, _ in facts.cases for n, p in case.carriers.items() if n in cut.stranded)
    for carrier in carriers:
        pull = carrier.pull
        # Housekeeping has no row, and can have an exception all the same.
        bare = Row(
            (), line.version, line.branch, pull.base, "merged", pull.title, pull.url,
            pull.merged_by or pull.author, pull.created_at, pull.number,
        )  # fmt: skip
        own = (row for row in plan.rows if row.pr == pull.number)
        pushed = (r for r in plan.rows if not r.pr and r.sources == carrier.subjects)
        backport = next(chain(own, (row for row in pushed if row.line == line.branch)), bare)
        if (key := f"stranded:{release.id}") not in carrier.said:
            notice = voice.notice(pull.number, [key], "stranded.md", backport=backport, **values)
            plan.do("stranded", pull.number, notice)
        found.append(backport)
    return found


def list_promotions(plan: Plan, facts: Facts) -> None:
    scene = facts.scene
    own = [pull for pull in facts.pulls if promotion.is_promotion(scene, pull)]
    for line in scene.lines if own else ():
        for release in scene.releases(line):
            for pull in promotion.pulls_for(scene, line, release, own):
                found = Promotion(line.branch, release.id, pull.number, pull.url, pull.state)
                plan.promotions[pull.number] = found
