"""Who can approve, and what an approval is an approval of. `rules/` has the tables."""

from itertools import product

import pytest

from tests.world import STAGING_8, STAGING_9, text

FIXED = {"src/pdb.cs": text("pdb", {10: "fixed"})}


@pytest.fixture
def pr(world):
    return world.backport(world.fix(FIXED))


@pytest.fixture
def approved(world):
    pr = world.propose(STAGING_8, FIXED)
    world.clock.advance(seconds=2)
    world.rm.label(pr, "servicing-APPROVED")
    world.run()
    assert world.gate(pr) == "success"
    return pr


def test_only_an_approvers_word_opens_the_gate_and_it_outlasts_their_role(world, pr):
    assert (world.gate(pr), world.labels(pr)) == ("pending", {"Servicing-consider"})
    assert world.blockers(pr)["approval"]["who"] == "author"  # until the sections are answered
    world.triager.label(pr, "Servicing-approved")
    world.rm.comment(pr, "/servicing approve #15 #16")
    world.run()
    assert (world.gate(pr), len(world.notices(pr))) == ("pending", 2)
    review = {"event": "COMMENT", "body": "Fine.\n/servicing approve"}
    assert world.rm.request("POST", f"pulls/{pr}/reviews", review).ok
    world.run()
    assert (world.gate(pr), world.labels(pr)) == ("success", {"Servicing-approved"})
    world.box.add_user("rm", "read")
    world.lose_database()
    world.assert_quiet()
    assert (world.row(pr)["approval"], "approval" in world.blockers(pr)) == ("approved", False)


def test_named_people_and_teams_replace_the_roles(world):
    pr = world.propose(STAGING_8)
    world.box.add_team("acme/tactics", ["triager"])
    world.configure('approvers = ["Dev", "@acme/tactics"]')
    for who, comment, gate in [
        (world.admin, "/servicing approve", "pending"),
        (world.triager, "/servicing approve", "success"),
        (world.dev, "/servicing reject too risky", "failure"),
    ]:
        who.comment(pr, comment)
        world.run()
        assert world.gate(pr) == gate


def test_a_team_that_the_bot_cannot_see_is_a_failure_and_no_refusal(world):
    pr = world.propose(STAGING_8)
    world.configure('approvers = ["@acme/typo"]')
    world.rm.comment(pr, "/servicing approve")
    assert "acme/teams/typo" in world.run(failing=True)[0].message
    assert world.notices(pr) == []


@pytest.mark.parametrize("closed", [False, True])
def test_a_rejection_outlasts_its_approver_the_database_and_a_push(world, pr, closed):
    world.rm.comment(pr, "/servicing reject no customer")
    if closed:
        world.rm.close(pr)
    world.run()
    assert (world.gate(pr), world.row(pr)["state"]) == ("failure", "dropped")
    world.box.add_user("rm", "read")
    world.lose_database()
    if closed:
        world.assert_quiet()
        world.author.edit_pr(pr, state="open")
    world.push(pr, {"more.txt": "x\n"})
    world.run()
    assert (world.gate(pr), world.labels(pr)) == ("failure", {"Servicing-rejected"})
    assert (world.row(pr)["note"], world.notices(pr)) == ("Rejected by `rm`: `no customer`", [])
    assert "approved" not in [moment.kind for moment in world.history(pr)]


def test_a_merged_prs_labels_are_left_alone(world, pr):
    world.configure("tidy_labels = true")
    world.rm.label(pr, "Servicing-approved")
    world.rm.merge(pr)
    world.run()
    assert world.labels(pr) == {"Servicing-consider", "Servicing-approved"}


def test_the_comment_says_that_an_approval_was_in_tell_mode(world):
    world.configure('tell_mode_paths = ["tests/"]')
    pr = world.propose(STAGING_8, {"tests/pdb_test.cs": "fixed\n"})
    world.author.label(pr, "Servicing-approved")
    world.run()
    assert (world.gate(pr), "in tell mode" in world.summary(pr)) == ("success", True)


def test_it_survives_catching_up_with_the_base_with_or_without_the_database(world, approved):
    for step, (how, rebuilt) in enumerate(product(["rebase", "merge"], [False, True])):
        nearby = text("pdb", {8: f"near {step}", 1: "a\n" * step + "a\nb"})
        world.dev.commit(STAGING_8, {"src/pdb.cs": nearby}, "Nearby")
        world.author.git("switch", world.pull(approved)["head"]["ref"])
        world.author.git(how, f"origin/{STAGING_8}")
        world.author.git("push", "--force")
        if rebuilt:
            world.lose_database()
        world.run()
        assert (world.gate(approved), world.notices(approved)) == ("success", []), (how, rebuilt)


def test_any_other_push_withdraws_it_and_says_what_changed(world, approved):
    for changes, shown in [
        ({10: "    fixed"}, "+    fixed"),
        ({10: "    fixed", 18: "more"}, "+more"),
        ({3: "    fixed", 18: "more"}, "-pdb line 3"),
    ]:
        world.push(approved, {"src/pdb.cs": text("pdb", changes)})
        world.run()
        assert world.gate(approved) == "pending"
        assert shown in world.notices(approved, "withdrawn")[-1]
        world.rm.comment(approved, "/servicing approve")
        world.run()
        assert world.gate(approved) == "success"
    assert len(world.notices(approved)) == 3


def test_pushes_to_chosen_paths_may_keep_it(world, approved):
    world.configure('keep_approval_paths = "tests/**"')
    world.push(approved, {"tests/more.cs": "x\n"})
    world.run()
    assert world.gate(approved) == "success"
    world.push(approved, {"tests/more.cs": "y\n", "src/gc.cs": "y\n"})
    world.run()
    assert world.gate(approved) == "pending"


def test_a_new_base_withdraws_it_even_when_changed_back(world, approved):
    world.author.edit_pr(approved, base=STAGING_9)
    world.author.edit_pr(approved, base=STAGING_8)
    world.run()
    assert world.gate(approved) == "pending"
    assert len(world.notices(approved, "base changed")) == 1


@pytest.mark.parametrize("back_to_the_same_commit", [False, True])
def test_losing_the_database_does_not_revive_it(world, approved, back_to_the_same_commit):
    head = world.pull(approved)["head"]
    world.push(approved, {"src/pdb.cs": text("pdb", {10: "other"})})
    world.run()
    for comment in world.author.get(f"issues/{approved}/comments"):
        world.author.request("DELETE", f"issues/comments/{comment['id']}")
    if back_to_the_same_commit:
        world.author.git("push", "--force", "origin", f"{head['sha']}:{head['ref']}")
    else:
        world.push(approved, FIXED)
    world.lose_database()
    world.run()
    assert world.gate(approved) == "pending"


def test_for_an_unseen_head_only_githubs_date_of_the_push_counts(world):
    def push(pr):
        # The commit claims to be old, which must not matter.
        world.author.git("switch", world.pull(pr)["head"]["ref"])
        world.author.git("rm", "src/gc.cs")
        world.author.git("commit", "-m", "Old", "--date", "2020-01-01T00:00:00Z")
        world.author.git("push")

    def approve(pr):
        world.rm.label(pr, "Servicing-approved")

    prs = [world.propose(STAGING_8) for _ in range(3)]
    world.run()
    orders = [(push, 5, approve), (push, 0, approve), (approve, 5, push)]
    for pr, (first, gap, second) in zip(prs, orders, strict=True):
        first(pr)
        world.clock.advance(seconds=gap)
        second(pr)
    world.run()
    assert [world.gate(pr) for pr in prs] == ["success", "pending", "pending"]
    assert [len(world.notices(pr, "An approver can approve it")) for pr in prs] == [0, 1, 1]


def test_labels_found_on_the_first_import_are_accepted_and_marked(fresh):
    pr = fresh.propose(STAGING_8)
    fresh.rm.label(pr, "Servicing-approved")
    fresh.clock.advance(hours=1)
    fresh.push(pr, {"later.txt": "x\n"})
    fresh.run()
    assert fresh.gate(pr) == "success"
    assert "first import" in fresh.summary(pr)
    fresh.lose_database()
    fresh.assert_quiet()


def test_an_edited_comment_or_a_forged_status_approves_nothing(world, approved):
    pr, other = approved, world.propose(STAGING_8)
    remark = world.rm.comment(other, "Thinking about it.")
    world.author.request("PATCH", f"issues/comments/{remark}", {"body": "/servicing approve"})
    real = world.author.get(f"commits/{world.pull(pr)['head']['sha']}/statuses")[0]
    forged = {key: real[key] for key in ("context", "state", "description")}
    forged["target_url"] = real["target_url"].replace(f"={pr},", f"={other},")
    assert world.author.request("POST", f"statuses/{world.pull(other)['head']['sha']}", forged).ok
    world.lose_database()
    world.run()
    assert world.gate(other) == "pending"


def test_a_head_passes_only_if_all_its_prs_do(world, approved):
    second = world.author.open_pr(world.pull(approved)["head"]["ref"], STAGING_9, "The same head")
    world.run()
    assert world.gate(approved) == "pending"
    world.author.close(second)
    world.run()
    assert world.gate(approved) == "success"


def test_a_housekeeping_title_alone_does_not_pass(world):
    world.configure('[[repos.housekeeping]]\nauthors = ["dev"]\npaths = ["eng/"]')
    title, versions = (
        f"[{STAGING_8}] Update dependencies from acme/sdk",
        {"eng/Versions.props": "2\n"},
    )
    real = world.propose(STAGING_8, versions, title, by=world.dev)
    wrong_author = world.propose(STAGING_8, versions, title)
    wrong_paths = world.propose(STAGING_8, FIXED, title, by=world.dev)
    world.run()
    assert [world.gate(n) for n in (real, wrong_author, wrong_paths)] == [
        "success",
        "pending",
        "pending",
    ]
    assert world.status() == []
    world.rm.label(wrong_author, "Servicing-approved")
    world.run()
    assert world.gate(wrong_author) == "success"


def test_a_merge_between_a_lines_branches_passes_unless_it_brings_more(world):
    world.dev.commit("release/8.0", {"hotfix.txt": "x\n"}, "Hotfix")
    world.dev.branch("flow", "release/8.0")
    pr = world.dev.open_pr("flow", STAGING_8, f"[manual] Merge release/8.0 into {STAGING_8}")
    world.run()
    assert world.gate(pr) == "success"
    world.push(pr, FIXED)
    world.run()
    assert world.gate(pr) == "pending"


def test_without_approvals_there_are_no_labels_gate_or_sections(world):
    world.configure("approval = false")
    pr = world.backport(to=STAGING_9)
    assert (world.labels(pr), world.gate(pr), set(world.blockers(pr))) == (set(), None, {"review"})


@pytest.fixture
def pair(world):
    fix = world.fix()
    world.author.comment(fix, "/backport all")
    world.run()
    return fix, world.row(fix)["pr"], world.row(fix, STAGING_9)["pr"]


def test_an_approval_on_the_fix_reaches_no_pr_that_joins_later(world, pair):
    fix, eight, nine = pair
    unrelated, abandoned = (
        world.port(fix, body="No word of it"),
        world.port(fix, to=STAGING_9),
    )
    world.author.close(abandoned)
    world.author.close(eight)
    world.run()
    world.rm.comment(fix, "/servicing approve all")
    world.run()
    world.author.edit_pr(unrelated, body=f"Backport of #{fix}")
    world.author.edit_pr(abandoned, state="open")
    world.run()
    assert [world.gate(pr) for pr in (nine, unrelated, abandoned)] == [
        "success",
        "pending",
        "pending",
    ]


def test_it_survives_an_update_that_comes_before_the_bot_sees_it(world, pr):
    world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move the branch")
    world.rm.label(pr, "Servicing-approved")
    world.clock.advance(seconds=5)
    assert world.author.request("PUT", f"pulls/{pr}/update-branch", {}).ok
    world.run()
    assert (world.gate(pr), world.notices(pr)) == ("success", [])


def test_a_rewound_base_withdraws_it(world):
    good = world.tip(STAGING_8)
    world.dev.commit(STAGING_8, {"bad.txt": "x\n"}, "A mistake")
    pr = world.propose(STAGING_8)
    world.clock.advance(seconds=2)
    world.rm.label(pr, "Servicing-approved")
    world.run()
    assert world.gate(pr) == "success"
    world.admin.git("push", "--force", "origin", f"{good}:refs/heads/{STAGING_8}")
    world.run()
    assert world.gate(pr) == "pending"


def test_conflict_markers_shut_the_gate(world):
    pr = world.propose(STAGING_8, {"a.txt": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> fix\n"})
    world.rm.comment(pr, "/servicing approve")
    world.run()
    assert (world.row(pr)["approval"], world.gate(pr)) == ("approved", "pending")


def test_no_failure_leaves_a_gate_open(world, approved):
    world.rm.comment(approved, "/servicing reject too risky")
    world.fault("GET", "collaborators/rm/permission", "forbidden", times=9)
    world.run(failing=True)
    assert world.gate(approved) == "pending"
    world.sandbox("DELETE", "faults")
    (world.dir / "note.md").write_text("{{ nope }}")
    world.configure(top='templates = "."')
    world.run(failing=True)
    assert world.gate(approved) == "failure"
