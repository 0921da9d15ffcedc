"""The blockers on an open backport."""

import pytest

from tests.world import ANSWERS, STAGING_8, STAGING_9, text

NUGET = """
newer_lines_first = false
[[repos.path_rules]]
name = "Package authoring"
within = "libraries/*"
touching = ["src/**/*.cs"]
needs = ["src/*.csproj"]
lines = ["8.0"]
"""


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
    (comment,) = world.said(ready)
    assert comment.startswith("### Merged")
    kinds = [moment.kind for moment in world.history(*world.row(ready)["sources"], ready)]
    assert kinds == ["asked", "opened", "approved", "merged"]


def test_checks_are_noticed_although_they_move_nothing(world, ready):
    head = world.pull(ready)["head"]["sha"]
    for state, who in [("pending", "CI"), ("error", "author"), ("success", None)]:
        world.dev.set_status(head, "build", state)
        world.run()
        assert world.blockers(ready).get("checks", {}).get("who") == who


def test_only_required_checks_count_where_there_are_any_and_the_gate_is_not_one(world, ready):
    protect(
        world, required_status_checks={"strict": False, "contexts": ["build", "servicing/approval"]}
    )
    head = world.pull(ready)["head"]["sha"]
    world.dev.set_status(head, "flaky", "failure")
    world.rm.comment(ready, "/servicing waive checks GitHub would still refuse")
    world.run()
    assert world.blockers(ready)["checks"]["text"] == "Checks are pending: `build`."
    world.dev.set_status(head, "build", "success")
    world.run()
    assert world.row(ready)["state"] == "ready"


def test_requested_changes_are_the_owners_turn(world, ready):
    world.dev.review(ready, "REQUEST_CHANGES")
    world.author.edit_pr(ready, assignees=["reviewer"])
    world.run()
    assert world.blockers(ready)["review"]["who"] == "reviewer"


def test_a_merge_conflict_appears_when_the_base_moves(world, ready):
    world.dev.commit(STAGING_9, {"src/pdb.cs": text("pdb", {5: "other"})}, "Diverge")
    world.run()
    assert list(world.blockers(ready)) == ["merge-conflict"]


@pytest.mark.parametrize(
    ("label", "kind"), [("no-merge", "no-merge"), ("Branch Lockdown", "locked")]
)
def test_a_label_blocks_until_an_approver_waives_it(world, ready, label, kind):
    world.dev.label(ready, label)
    world.author.comment(ready, f"/servicing waive {kind} I am sure")
    world.rm.comment(ready, f"/servicing waive {kind}")
    world.run()
    assert list(world.blockers(ready)) == [kind]
    assert len(world.notices(ready)) == 2
    world.rm.comment(ready, f"/servicing waive {kind.upper()} agreed by mail")
    world.run()
    world.lose_database()
    world.run()
    assert world.row(ready)["state"] == "ready"
    assert "agreed by mail" in world.summary(ready)


def test_a_protected_lock_blocks_where_the_bot_may_see_it(world, ready):
    world.box.add_user("bot", "admin")
    protect(world, lock_branch=True)
    world.run()
    assert list(world.blockers(ready)) == ["locked"]


def test_a_locking_line_is_closed_from_code_complete_until_branding(world):
    world.configure('lines = [{version = "9.0", branch = "release/9.0", locks = true}]')
    world.author.merge(world.propose("release/9.0", title="Update branding to 9.0.1"))
    pr = world.backport(to="release/9.0")
    assert "locked" not in world.blockers(pr)
    world.clock.set("2024-01-16T12:00-08:00")
    world.run()
    assert "locked" in world.blockers(pr)
    world.author.merge(world.propose("release/9.0", title="[release/9.0] Bump branding to 9.0.2"))
    world.run()
    assert "locked" not in world.blockers(pr)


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


@pytest.mark.parametrize("command", ["/backport to 9.0", "/backport cancel 9.0 not affected"])
def test_a_newer_line_must_have_the_fix_or_be_declined(world, command):
    pr = world.backport()
    assert "/backport to 9.0" in world.blockers(pr)["newer-line"]["text"]
    world.author.comment(pr, command)
    world.run()
    assert "newer-line" not in world.blockers(pr)


def test_a_newer_line_that_was_branched_after_the_fix_has_it(world):
    fix = world.fix()
    world.admin.branch("release/10.0-staging", "main")
    world.author.comment(fix, "/backport 8 9")
    world.run()
    assert "newer-line" not in world.blockers(fix)


def test_a_path_rule_holds_for_each_library_until_signed_off(world):
    world.configure(NUGET)
    authored = {"libraries/Json/src/a/Reader.cs": "x\n", "libraries/Json/src/Json.csproj": "2\n"}
    assert "path-rule" not in world.blockers(world.backport(world.fix(authored)))
    fix = world.fix({"libraries/Http/src/Client.cs": "x\n", "libraries/Xml/src/Xml.csproj": "2\n"})
    assert "path-rule" not in world.blockers(world.backport(fix, STAGING_9))
    pr = world.backport(fix)
    assert "`libraries/Http/src/Client.cs`" in world.blockers(pr)["path-rule"]["text"]
    world.dev.comment(pr, "/servicing sign-off package authoring, it ships in the framework")
    world.run()
    assert "path-rule" not in world.blockers(pr)


def test_a_justification_is_offered_to_the_other_backports(world):
    fix = world.fix()
    eight, nine = world.backport(fix), world.backport(fix, STAGING_9)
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
