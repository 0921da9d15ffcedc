"""The blockers on an open backport. `rules/` has the tables."""

import pytest

from tests.world import ANSWERS, STAGING_8, STAGING_9, text


@pytest.fixture
def ready(world):
    pr = world.backport(world.fix({"src/pdb.cs": text("pdb", {5: "fixed"})}), STAGING_9)
    assert list(world.blockers(pr)) == ["template", "review", "approval"]
    world.make_ready(pr)
    assert world.row(pr)["state"] == "ready"
    return pr


def protect(world, **rules):
    nothing = (
        "required_status_checks",
        "enforce_admins",
        "required_pull_request_reviews",
        "restrictions",
    )
    path = f"branches/{STAGING_9}/protection"
    assert world.admin.request("PUT", path, dict.fromkeys(nothing) | rules).ok


def test_one_comment_is_edited_until_the_merge(world, ready):
    assert "merge it" in world.summary(ready)
    world.author.merge(ready)
    world.run()
    (comment,) = [
        body for body in world.said(ready) if body not in world.notices(ready, "is ready")
    ]
    assert comment.startswith("### Merged")
    kinds = [moment.kind for moment in world.history(*world.row(ready)["sources"], ready)]
    assert kinds == ["asked", "opened", "approved", "labeled", "merged"]


def test_a_hold_shuts_the_gate_until_it_is_lifted_or_waived(world, ready):
    world.dev.label(ready, "no-merge", "Branch Lockdown")
    world.rm.comment(ready, "/servicing waive LOCKED agreed by mail")
    world.run()
    assert (world.gate(ready), list(world.blockers(ready))) == ("pending", ["no-merge"])
    world.dev.unlabel(ready, "no-merge")
    world.lose_database()
    world.run()
    assert (world.gate(ready), world.row(ready)["state"]) == ("success", "ready")
    assert "agreed by mail" in world.summary(ready)


def test_checks_reviews_protection_and_conflicts_are_noticed(world, ready):
    def acts():
        world.run()
        return {kind: blocker["who"] for kind, blocker in world.blockers(ready).items()}

    head = world.pull(ready)["head"]["sha"]
    for state, expected in [("pending", {"checks": "CI"}), ("error", {"checks": "author"})]:
        world.dev.set_status(head, "flaky", state)  # which moves the PR in no list
        assert acts() == expected
    required = {"strict": False, "contexts": ["build", "servicing/approval"]}
    protect(world, required_status_checks=required)
    assert acts() == {"checks": "CI"}
    world.dev.set_status(head, "flaky", "success")
    protect(world)
    world.dev.commit(STAGING_9, {"src/pdb.cs": text("pdb", {5: "other"})}, "Diverge")
    world.box.add_user("bot", "admin")  # only administrators see a lock
    protect(world, lock_branch=True)
    world.dev.review(ready, "REQUEST_CHANGES")
    world.author.edit_pr(ready, assignees=["reviewer"])
    assert acts() == {"merge-conflict": "reviewer", "review": "reviewer", "locked": "approvers"}


def test_the_branding_pr_passes_a_lockdown_and_ends_it(world):
    world.configure('lines = [{version = "9.0", branch = "release/9.0", locks = true}]')
    world.clock.set("2024-01-16T12:00-08:00")
    pr = world.propose("release/9.0")
    branding = world.propose("release/9.0", title="[release/9.0] Bump branding to 9.0.2")
    world.clock.advance(seconds=2)
    for number in (pr, branding):
        world.rm.comment(number, "/servicing approve")
    world.run()
    assert (world.gate(pr), world.gate(branding)) == ("pending", "success")
    world.author.merge(branding)
    world.run()
    assert (world.gate(pr), "locked" in world.blockers(pr)) == ("success", False)


def test_a_pr_to_the_shipping_branch_is_retargeted_only_if_asked_and_safe(world):
    safe = world.propose("release/8.0")
    world.dev.commit("release/9.0", {"hotfix.txt": "x\n"}, "Only on the shipping branch")
    unsafe = world.propose("release/9.0")
    world.run()
    assert STAGING_8 in world.blockers(safe)["staging"]["text"]
    world.configure("retarget = true")
    world.run()
    assert [world.pull(n)["base"]["ref"] for n in (safe, unsafe)] == [STAGING_8, "release/9.0"]
    world.author.edit_pr(safe, base="release/8.0")
    world.run()
    assert world.pull(safe)["base"]["ref"] == "release/8.0"


def test_a_newer_line_must_have_the_fix_or_a_pr_for_it(world):
    pr = world.backport()
    assert "/backport to 9.0" in world.blockers(pr)["newer-line"]["text"]
    world.author.comment(pr, "/backport to 9.0")
    world.run()
    assert "newer-line" not in world.blockers(pr)
    (fix,) = world.row(pr)["sources"]
    assert world.pulls(STAGING_9)[0]["body"].startswith(f"Backport of #{fix} to {STAGING_9}")


def test_a_newer_line_that_was_branched_after_the_fix_has_it(world):
    fix = world.fix()
    world.admin.branch("release/10.0-staging", "main")
    world.author.comment(fix, "/backport 8 9")
    world.run()
    assert "newer-line" not in world.blockers(fix)


def test_a_justification_is_offered_to_the_other_backports(world):
    fix = world.fix()
    world.author.comment(fix, "/backport all")
    world.run()
    eight, nine = world.row(fix)["pr"], world.row(fix, STAGING_9)["pr"]
    world.author.edit_pr(nine, body=ANSWERS)
    own = world.pull(eight)["body"].replace("## Risk", "## Risk\nHigher on 8.0.")
    world.author.edit_pr(eight, body=own)
    world.run()
    assert "Debuggers show the wrong line." in world.summary(eight)
    assert world.pull(eight)["body"] == own
    world.author.comment(eight, "/servicing reuse")
    world.run()
    body = world.pull(eight)["body"]
    assert "template" not in world.blockers(eight)
    assert ("Higher on 8.0." in body, "Low." in body) == (True, False)
    world.author.edit_pr(eight, body=own)
    world.run()
    assert world.pull(eight)["body"] == own
