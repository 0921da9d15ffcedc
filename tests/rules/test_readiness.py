"""Which blockers an open backport has, and who acts on each."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.model.change import Evidence
from bot.model.pull import Check
from tests.rules import builders as a
from tests.world import STAGING_8

APPROVE = "rm: /servicing approve"
PROTECTED = {"protected": ("build", "servicing/approval")}
NUGET = """
[[path_rules]]
name = "Package authoring"
within = "libraries/*"
touching = ["src/**/*.cs"]
needs = ["src/*.csproj"]
lines = ["8.0"]
"""


def checks(**results):
    return {"checks": tuple(Check(name, result) for name, result in results.items())}


@pytest.mark.parametrize(
    ("fields", "acts", "waivable"),
    [
        ({}, {}, True),
        ({"body": ""}, {"template": "author"}, True),
        ({"draft": True}, {"adapted": "author"}, False),
        ({"draft": True, "author": "dev"}, {"draft": "author"}, False),
        ({"git": a.inspection(merges=False)}, {"merge-conflict": "author"}, False),
        ({"approving_reviewers": ()}, {"review": "reviewers"}, True),
        ({"objecting_reviewers": ("dev",)}, {"review": "author"}, True),
        ({"review_required": True}, {"review": "reviewers"}, False),
        (checks(build="pending"), {"checks": "CI"}, True),
        (checks(build="failure"), {"checks": "author"}, True),
        (checks(build="success"), {}, True),
        (checks(flaky="failure") | PROTECTED, {"checks": "CI"}, False),
        (checks(flaky="failure", build="success") | PROTECTED, {}, True),
        ({"labels": ("no-merge",)}, {"no-merge": "author"}, True),
        ({"labels": ("Branch Lockdown",)}, {"locked": "approvers"}, True),
        ({"base_locked": True}, {"locked": "approvers"}, False),
        ({"base": "release/8.0"}, {"staging": "author"}, True),
    ],
)
def test_who_acts_on_a_blocker_and_whether_a_waiver_clears_it(fields, acts, waivable):
    blockers = a.backport_after(APPROVE, **fields).blockers()
    assert {kind: blocker.who for kind, blocker in blockers.items()} == acts
    waivers = [f"rm: /servicing waive {kind.upper()} agreed" for kind in acts]
    assert (a.backport_after(APPROVE, *waivers, **fields).blockers() == {}) == waivable


def test_the_gate_is_never_one_of_the_checks():
    blockers = a.backport_after(**checks(flaky="failure"), **PROTECTED).blockers()
    assert blockers["checks"].text == "Checks are pending: `build`."


@pytest.mark.parametrize("kind", ["no-merge", "locked"])
def test_a_waiver_takes_an_approver_and_a_reason(kind):
    steps = [f"author: /servicing waive {kind} I am sure", f"rm: /servicing waive {kind}"]
    decided = a.backport_after(APPROVE, *steps, labels=("NO-MERGE", "Branch Lockdown"))
    assert (kind in decided.blockers(), len(decided.replies())) == (True, 2)
    assert decided.refusals == ["not-an-approver", "needs-a-reason"]


@pytest.mark.parametrize(
    ("today", "branded_on", "locked"), [(10, 3, False), (17, 3, True), (17, 17, False)]
)
def test_a_locking_line_is_closed_from_code_complete_until_branding(today, branded_on, locked):
    within = a.scene(
        f'lines = [{{version = "8.0", branch = "{STAGING_8}", locks = true}}]',
        now=datetime(2024, 1, today, 12, tzinfo=UTC),
        branded={STAGING_8: datetime(2024, 1, branded_on, tzinfo=UTC)},
    )
    assert ("locked" in a.decided(a.carrier(within=within), within=within).blockers()) == locked


@pytest.mark.parametrize(
    ("evidence", "steps", "blocks"),
    [
        (None, [], True),
        (None, ["author: /backport cancel 9.0 not affected"], False),
        (Evidence("ancestry"), [], False),
    ],
)
def test_a_newer_line_must_have_the_fix_or_be_declined(evidence, steps, blocks):
    fix = replace(a.fix(), presence={"release/9.0": evidence})
    blocker = a.decided(fix, a.carrier(*a.events(*steps))).blockers().get("newer-line")
    assert bool(blocker and "/backport to 9.0" in blocker.text) == blocks


UNAUTHORED = ("libraries/Http/src/Client.cs", "libraries/Xml/src/Xml.csproj")


@pytest.mark.parametrize(
    ("paths", "fields", "steps", "blocks"),
    [
        (("libraries/Json/src/a/Reader.cs", "libraries/Json/src/Json.csproj"), {}, [], False),
        (UNAUTHORED, {}, [], True),
        (UNAUTHORED, {"base": "release/9.0-staging"}, [], False),
        (UNAUTHORED, {}, ["dev: /servicing sign-off package authoring, it is in the box"], False),
        (UNAUTHORED, {}, ["triager: /servicing sign-off package authoring"], True),
    ],
)
def test_a_path_rule_holds_for_each_library_until_signed_off(paths, fields, steps, blocks):
    decided = a.backport_after(*steps, settings=NUGET, git=a.inspection(paths), **fields)
    blocker = decided.blockers().get("path-rule")
    assert bool(blocker) == blocks
    assert not blocker or "`libraries/Http/src/Client.cs`" in blocker.text
