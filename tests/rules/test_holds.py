"""NO-MERGE, a deferral and a lockdown shut the gate until they are lifted or waived."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.loop.facts import Cut
from tests.rules import builders as a
from tests.world import STAGING_8, STAGING_9

APPROVE = "rm: /servicing approve"
NO_MERGE, LOCKDOWN, DEFER = "dev: +no-merge", "dev: +Branch Lockdown", "rm: /servicing defer"
AFTER_CODE_COMPLETE = datetime(2024, 1, 17, tzinfo=UTC)
LOCKS = f"""
lines = [{{version = "8.0", branch = "release/8.0", staging = "{STAGING_8}", locks = true}}]
housekeeping = [{{authors = ["dev"]}}]
"""
HOLDS = [
    (NO_MERGE, "no-merge", "On hold: it has the NO-MERGE label"),
    (LOCKDOWN, "locked", f"On hold: {STAGING_8} is locked"),
    (DEFER, "deferred", "On hold: deferred to 2024-03"),
]


@pytest.mark.parametrize(("hold", "kind", "description"), HOLDS)
def test_a_hold_shuts_the_gate_and_leaves_the_approval(hold, kind, description):
    held = a.backport_after(APPROVE, hold)
    assert (held.gate(), held.status().description) == ("pending", description)
    assert (held.verdicts[2].standing, held.verdicts[2].record.state) == ("approved", "valid")
    assert (list(held.blockers()), held.labels() >= {"servicing-approved"}) == ([kind], True)
    waived = a.backport_after(APPROVE, hold, f"rm: /servicing waive {kind} agreed")
    assert (waived.gate(), waived.blockers()) == ("success", {})


@pytest.mark.parametrize(
    ("steps", "fields", "gate"),
    [
        ([NO_MERGE, "dev: -NO-MERGE"], {}, "success"),
        ([LOCKDOWN, "dev: -Branch Lockdown"], {}, "success"),
        ([DEFER], {"now": AFTER_CODE_COMPLETE}, "success"),
        ([NO_MERGE, "dev: /servicing waive no-merge I am sure"], {}, "pending"),
        ([NO_MERGE, LOCKDOWN, "rm: /servicing waive no-merge agreed"], {}, "pending"),
        ([DEFER, "rm: /servicing waive deferred agreed", DEFER], {}, "pending"),
        (["rm: /servicing waive locked agreed"], {"base_locked": True}, "pending"),
        ([NO_MERGE, "rm: /servicing reject too risky"], {}, "failure"),
        ([], {"settings": LOCKS, "now": AFTER_CODE_COMPLETE}, "pending"),
    ],
)
def test_what_lifts_a_hold(steps, fields, gate):
    assert a.backport_after(APPROVE, *steps, **fields).gate() == gate


@pytest.mark.parametrize(
    ("fields", "steps", "gate"),
    [
        ({"title": "Update branding to 8.0.2"}, [], "success"),
        ({"title": "Update branding to 8.0.2", "author": "author"}, [], "pending"),
        ({"title": "Update branding to 8.0.2", "author": "author"}, [APPROVE], "success"),
        ({"git": a.inspection(branch_merge=True)}, [], "success"),
        ({"author": "bot", "head_branch": "promote/release/8.0/2024-02"}, [APPROVE], "success"),
        ({"title": "Update dependencies from acme/sdk"}, [], "pending"),
    ],
)
def test_a_lockdown_spares_only_what_it_waits_for_and_no_merge_spares_nothing(fields, steps, gate):
    fields = {"author": "dev", "housekeeping": True, "now": AFTER_CODE_COMPLETE} | fields
    assert a.backport_after(LOCKDOWN, *steps, settings=LOCKS, **fields).gate() == gate
    assert a.backport_after(NO_MERGE, *steps, settings=LOCKS, **fields).gate() == "pending"


@pytest.mark.parametrize(
    ("base", "head", "gate"),
    [
        ("release/8.0", "cut", "success"),
        ("release/8.0", "more", "pending"),
        (STAGING_8, "cut", "pending"),
    ],
)
def test_a_promotion_is_exempt_by_the_head_of_its_cut(base, head, gate):
    within = a.scene(LOCKS, now=AFTER_CODE_COMPLETE)
    promotion = a.carrier(base=base, head=head, head_branch="promote/x", housekeeping=True)
    line = within.lines[0]
    cut = (line, within.releases(line)[0], Cut("cut", frozenset(), (), True))
    assert a.decided(replace(promotion, line=line), within=within, cuts=(cut,)).gate() == gate


def test_a_hold_on_one_pr_shuts_the_head_that_it_shares():
    free = a.carrier(*a.events(APPROVE), head="same")
    held = a.carrier(*a.events(APPROVE, NO_MERGE), number=3, base=STAGING_9, head="same")
    status = a.decided(free, held).status()
    assert (status.result, status.description) == ("pending", f"#3: {HOLDS[0][2]}")
