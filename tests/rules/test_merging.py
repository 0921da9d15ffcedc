"""When the bot merges, and what it says when it does not."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.loop.plan.repository import plan
from bot.model.protection import Protection, RequiredCheck, Rules
from bot.model.pull import Check, Push
from tests.rules import builders as a
from tests.world import STAGING_8

AUTO = 'auto_merge = "squash"'
UNATTENDED = f"{AUTO}\napproval = false\nrequired_reviews = 0"
APPROVE, MERGE = "rm: /servicing approve", "dev: /servicing merge"
OPEN_GATE = (Check("servicing/approval", "success", "bot"),)
SIGNED, LINEAR = "required_signatures", "required_linear_history"
AFTER_CODE_COMPLETE = datetime(2024, 1, 16, 12, tzinfo=UTC)
UNSTAGED = {"base": "release/8.0", "now": AFTER_CODE_COMPLETE}
QUEUED_BY_BOT = {"has_queue": True, "queued": 1, "queued_by": "bot"}


def just_seen(carrier):
    return replace(carrier, sighting=replace(carrier.sighting, at=a.NOW))


def of_no_fix(carrier):
    return replace(carrier, sources=())


def outcome(*steps, settings=AUTO, rules=None, now=a.NOW, timeline=(), change=None, **fields):
    """What the bot does about merging #2, and its row."""
    scene = a.scene(settings, now=now, rules={STAGING_8: Rules(rules or Protection())})
    fix = fields.pop("fix", a.fix())
    fields = {"checks": OPEN_GATE, "signed": True} | fields
    label = "Servicing-approved" if APPROVE in steps else "Servicing-consider"
    steps = [f"bot: +{label}", *steps]
    carrier = a.carrier(*timeline, *a.events(*steps), within=scene, **fields)
    planned = plan(
        a.decided(fix, change(carrier) if change else carrier, within=scene).facts, a.WORDING, {}
    )
    assert planned.failures == []
    actions = [action for task in planned.tasks for action in task.actions]
    names = {"Enqueue": "enqueue", "Dequeue": "dequeue", "UpdateBranch": "update"}
    done = [getattr(x, "method", None) or names.get(type(x).__name__) for x in actions]
    return next(filter(None, done), None), planned.backports[0].row


@pytest.mark.parametrize(
    ("steps", "given", "done"),
    [
        ([APPROVE], {}, "squash"),
        ([APPROVE], {"settings": ""}, None),
        ([APPROVE], {"settings": "auto_merge = false"}, None),
        ([APPROVE], {"settings": 'auto_merge = " Rebase"'}, "rebase"),
        ([], {}, None),
        ([APPROVE], {"checks": ()}, None),  # until GitHub shows the gate open
        ([APPROVE, "dev: +NO-MERGE"], {}, None),
        ([APPROVE, "rm: +Branch Lockdown"], {}, None),
        ([APPROVE, "rm: /servicing defer"], {}, None),
        ([APPROVE], {"now": AFTER_CODE_COMPLETE}, "squash"),  # into the next release
        ([APPROVE, MERGE], {"settings": ""}, "squash"),
        ([APPROVE, "dev: /servicing merge --Rebase please"], {}, "rebase"),
        ([APPROVE, "dev: /servicing merge when ready"], {"settings": ""}, "squash"),
        ([APPROVE, "dev: /servicing merge after #12"], {"settings": ""}, None),
        ([APPROVE, "dev: /servicing merge tomorrow"], {"settings": ""}, None),
        ([APPROVE, "triager: /servicing merge"], {"settings": ""}, None),
        ([APPROVE, MERGE], {"settings": "", "rules": Protection(methods=("merge",))}, "merge"),
        ([APPROVE], {"has_queue": True}, "enqueue"),
        ([APPROVE], {"has_queue": True, "queued": 1}, None),
        ([], {"has_queue": True, "queued": 1}, "dequeue"),
        ([], {"has_queue": True, "queued": 1, "settings": ""}, None),
        ([APPROVE], QUEUED_BY_BOT | {"settings": ""}, "dequeue"),  # its order was deleted
        ([APPROVE, "rm: /servicing waive staging agreed"], QUEUED_BY_BOT | UNSTAGED, "dequeue"),
        ([APPROVE], {"git": a.inspection(branch_merge=True), "change": of_no_fix}, None),
        ([APPROVE], {"change": lambda c: replace(just_seen(c), reported=("build",))}, None),
        ([APPROVE], {"change": lambda c: replace(c, reported=("build",))}, "squash"),
        ([APPROVE], {"merge_state": "behind"}, "update"),
        ([], {"merge_state": "behind"}, None),
        ([APPROVE], {"merge_state": "behind", "settings": ""}, None),
        ([APPROVE], {"merge_state": "behind", "git": a.inspection(only_bot=False)}, None),
    ],
)
def test_what_the_bot_does(steps, given, done):
    assert outcome(*steps, **given)[0] == done


@pytest.mark.parametrize(
    ("given", "kind", "words"),
    [
        ({"merge_state": "blocked"}, "blocked", "cannot tell why"),
        ({"merge_state": "unknown"}, "undecided", "still working out"),
        ({"merge_state": "dirty"}, "merge-conflict", "Resolve"),
        ({"rules": Protection(reviews=2)}, "review", "an approving review"),
        ({"rules": Protection((SIGNED,)), "signed": False}, "unsigned", "Sign"),
        ({"rules": Protection((SIGNED,)), "settings": 'auto_merge = "rebase"'}, "method", "loses"),
        ({"rules": Protection((LINEAR,)), "settings": 'auto_merge = "merge"'}, "method", "squash"),
        ({"rules": Protection((SIGNED,)), "author": "dev"}, "method", "`/servicing merge merge`"),
        ({"rules": Protection((SIGNED, LINEAR)), "settings": ""}, "method", "only a PR's author"),
        ({"rules": Protection((LINEAR,), methods=("merge",)), "settings": ""}, "method", "no way"),
        (
            {
                "rules": Protection(checks=(RequiredCheck("servicing/approval"),)),
                "settings": 'mode = "observe"',
                "checks": (),
            },
            "checks",
            "`servicing/approval`",
        ),
    ],
)
def test_what_github_would_refuse_is_a_blocker(given, kind, words):
    done, row = outcome(APPROVE, "rm: /servicing waive review agreed", **given)
    assert (done, [blocker.kind for blocker in row.blockers]) == (None, [kind])
    assert words in row.blockers[0].text


ADAPTED = {"timeline": [a.event("ready", "dev")], "settings": f"{AUTO}\nrequired_reviews = 0"}
WAIVE_STAGING = "rm: /servicing waive staging agreed"
BY_HAND = {"settings": UNATTENDED, "git": a.inspection(only_bot=False)}


@pytest.mark.parametrize(
    ("steps", "given", "note"),
    [
        ([APPROVE, MERGE], ADAPTED | {"approving_reviewers": ()}, "adapted change"),
        ([APPROVE], ADAPTED | {"approving_reviewers": ("approver[bot]",)}, "adapted change"),
        ([APPROVE], ADAPTED, None),
        ([APPROVE, WAIVE_STAGING], UNSTAGED, "release that has closed"),
        ([APPROVE, WAIVE_STAGING, "rm: /servicing exception 2024-02 urgent"], UNSTAGED, None),
        ([APPROVE], {"updated_at": a.START - timedelta(days=200)}, "lain still"),
        ([APPROVE], {"fix": a.fix(state="open", merged_at=None)}, "fix has not merged"),
        ([APPROVE, MERGE], {"fix": a.fix(state="open", merged_at=None)}, None),
        ([], BY_HAND, "what a person pushed"),
        ([], BY_HAND | {"head_reviewed": True}, None),
        ([MERGE], BY_HAND, None),
        ([], {"settings": UNATTENDED, "change": just_seen}, "ten minutes"),
        ([], {"settings": UNATTENDED}, None),
    ],
)
def test_the_bot_leaves_some_ready_prs_alone_and_says_why(steps, given, note):
    done, row = outcome(*steps, **given)
    assert (row.state, done) == ("ready", None if note else "squash")
    assert (note or "The bot will merge it") in row.note


@pytest.mark.parametrize(
    ("seconds", "by", "kind", "stands"),
    [
        (-1, "dev", "push", True),
        (0, "dev", "push", False),
        (1, "dev", "push", False),
        (1, "bot", "push", True),
        (1, "bot", "force_push", False),
    ],
)
def test_an_order_lapses_with_any_push_but_the_bots_update(seconds, by, kind, stands):
    def pushed(carrier):
        at = carrier.pull.timeline[-1].at + timedelta(seconds=seconds)
        return replace(
            just_seen(carrier), pushes=(Push("1" * 40, carrier.pull.head, at, by, kind),)
        )

    done, _ = outcome(MERGE, settings="approval = false", change=pushed)
    assert (done == "squash") == stands
