"""`ready` is held to what the sandbox does when a writer presses Merge."""

import random

import pytest

from bot.sandbox.people import rule
from tests.world import REPO, STAGING_8

ACTIONS = 15368
METHODS = ["squash", "merge", "rebase"]
# Without the bot's own blockers, only GitHub's rules decide.
BARE = """
approval = false
required_reviews = 0
required_checks = []
newer_lines_first = false
"""
REPORTS = {
    "silent": [],
    "passed": [("pull_request", "success")],
    "skipped": [("pull_request", "skipped")],
    "running": [("pull_request", None)],
    "failed": [("pull_request", "failure")],
    "mended": [("pull_request", "failure"), ("pull_request", "success")],
    "broken": [("pull_request", "success"), ("pull_request", "failure")],
    "by hand": [("workflow_dispatch", "success")],
    "failed by hand": [("pull_request", "success"), ("workflow_dispatch", "failure")],
    "a person's status": [("status", "success")],
    "contradicted": [("pull_request", "success"), ("status", "failure")],
}


def draw_rules(rng):
    check = {"context": "build"} | rng.choice([{}, {"integration_id": ACTIONS}])
    chances = [
        (0.7, rule("required_status_checks", required_status_checks=[check],
                   strict_required_status_checks_policy=rng.random() < 0.4)),
        (0.5, rule("pull_request", required_approving_review_count=rng.choice([0, 1, 1, 2]),
                   require_last_push_approval=rng.random() < 0.2,
                   allowed_merge_methods=rng.sample(METHODS, rng.randint(1, 3)))),
        (0.3, rule("required_linear_history")),
        (0.06, rule("required_signatures")),
        (0.06, rule("update")),
        (0.06, rule("required_deployments", required_deployment_environments=["canary"])),
    ]  # fmt: skip
    return [each for chance, each in chances if rng.random() < chance]


def draw_classic(rng):
    checks = {"strict": rng.random() < 0.4, "contexts": [rng.choice(["build", "lint"])]}
    reviews = {"required_approving_review_count": rng.randint(0, 2)}
    return {
        "required_status_checks": rng.choice([None, checks]),
        "required_pull_request_reviews": rng.choice([None, reviews]),
        "required_linear_history": rng.random() < 0.2,
        "enforce_admins": False,
        "restrictions": None,
    }


def play(world, rng):
    """Whether the bot called a PR ready, whether GitHub then merged it, and the circumstances."""
    admin, pr = world.admin, world.propose(STAGING_8)
    head = world.pull(pr)["head"]["sha"]
    if behind := rng.random() < 0.3:
        world.author.commit(STAGING_8, {f"src/other-{pr}.cs": "other\n"}, "Other work")
    rules, classic = draw_rules(rng), draw_classic(rng) if rng.random() < 0.4 else None
    ruleset = admin.add_ruleset(*rules, include="release/*")
    if classic:
        assert admin.request("PUT", f"branches/{STAGING_8}/protection", classic).ok
    reports = {name: rng.choice(["passed"] * 6 + list(REPORTS)) for name in ("build", "lint")}
    for name, report in reports.items():
        for event, conclusion in REPORTS[report]:
            if event == "status":
                world.dev.set_status(head, name, conclusion)
            else:
                world.box.run_workflow(REPO, head, name, {name: conclusion}, event)
    reviewers = [world.reviewer, world.dev, world.visitor]
    for reviewer in (reviewers := [person for person in reviewers if rng.random() < 0.7]):
        reviewer.review(pr)
    # Elsewhere an objection is the bot's own blocker.
    if objection := any(r["type"] == "pull_request" for r in rules) and rng.random() < 0.15:
        world.rm.review(pr, "REQUEST_CHANGES")

    world.run()
    row = world.row(pr)
    merged = any(
        world.author.request("PUT", f"pulls/{pr}/merge", {"merge_method": method}).ok
        for method in METHODS
    )

    admin.request("DELETE", f"rulesets/{ruleset}")
    admin.request("DELETE", f"branches/{STAGING_8}/protection")
    if not merged:
        world.author.close(pr)
    reviews = [person.login for person in reviewers]
    story = (rules, classic, reports, reviews, objection, behind, row["blockers"])
    return row["state"] == "ready", merged, story


@pytest.mark.parametrize("seed_number", range(2))
def test_ready_means_that_a_writer_can_merge(world, seed_number):
    world.configure(BARE)
    rng, outcomes = random.Random(seed_number), set()
    for _ in range(12):
        ready, merged, story = play(world, rng)
        assert ready == merged, repr(story)
        outcomes.add(merged)
    assert outcomes == {True, False}


def test_a_label_check_that_passes_in_a_later_run_has_passed(world, pr):
    world.configure("newer_lines_first = false")
    head = world.pull(pr)["head"]["sha"]
    for conclusion in ("failure", "success"):
        world.box.run_workflow(REPO, head, "Labels", {"check-labels": conclusion})
    world.make_ready(pr)
    assert world.row(pr)["state"] == "ready"
    world.box.run_workflow(REPO, head, "Other", {"check-labels": "failure"})
    world.box.run_workflow(REPO, head, "Other", {"lint": "success"}, event="push")
    world.run()
    assert list(world.blockers(pr)) == ["checks"]


def test_a_ready_pr_stays_ready_when_its_base_moves(world, pr):
    world.configure("newer_lines_first = false")
    world.make_ready(pr)
    world.author.commit(STAGING_8, {"src/other.cs": "other\n"}, "Other work")
    world.assert_quiet()
    assert world.row(pr)["state"] == "ready"


def test_a_plan_without_rulesets_is_no_failure(world, pr):
    world.configure("newer_lines_first = false")
    world.fault("GET", f"rules/branches/{STAGING_8}", "forbidden", times=9)
    world.make_ready(pr)
    assert world.row(pr)["state"] == "ready"
