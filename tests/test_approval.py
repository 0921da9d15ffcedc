"""Who can approve, and what an approval is an approval of."""

import pytest

from tests.world import STAGING_8, STAGING_9, text

FIXED = {"src/pdb.cs": text("pdb", {10: "fixed"})}


@pytest.fixture
def pr(world):
    return world.backport(world.fix(FIXED))


@pytest.fixture
def approved(world, pr):
    world.rm.label(pr, "servicing-APPROVED")
    world.run()
    assert world.gate(pr) == "success"
    return pr


def test_an_approvers_label_opens_the_gate_and_replaces_the_bots_own(world, pr):
    assert (world.gate(pr), world.labels(pr)) == ("pending", {"Servicing-consider"})
    assert world.blockers(pr)["approval"]["who"] == "approvers"
    world.rm.label(pr, "Servicing-approved")
    world.run()
    assert (world.gate(pr), world.labels(pr)) == ("success", {"Servicing-approved"})
    assert "approval" not in world.blockers(pr)
    world.rm.unlabel(pr, "Servicing-approved")
    world.run()
    assert world.gate(pr) == "pending"


@pytest.mark.parametrize("who", ["author", "triager"])
def test_anybody_elses_label_gets_one_explanation(world, pr, who):
    getattr(world, who).label(pr, "Servicing-approved")
    world.run()
    world.lose_database()
    world.run()
    assert world.gate(pr) == "pending"
    assert "Servicing-approved" in world.labels(pr)
    assert len(world.notices(pr, "not a servicing approver")) == 1
    world.rm.comment(pr, "/servicing approve")
    world.run()
    assert world.gate(pr) == "success"


def test_named_people_and_teams_replace_the_roles(world, pr):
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


def test_a_team_that_the_bot_cannot_see_is_a_failure_and_no_refusal(world, pr):
    world.configure('approvers = ["@acme/typo"]')
    world.rm.comment(pr, "/servicing approve")
    assert "acme/teams/typo" in world.run(failing=True)[0].message
    assert world.notices(pr) == []


def test_commands_take_a_pr_through_every_decision(world, pr):
    for who, comment, label, state, acts in [
        (world.rm, "/servicing more info who hits it?", "Servicing-more-info", "open", "author"),
        (world.author, "/servicing consider", "Servicing-consider", "open", "approvers"),
        (world.rm, "/servicing reject no customer", "Servicing-rejected", "dropped", None),
        (world.author, "/servicing consider", "Servicing-consider", "open", "approvers"),
        (world.rm, "/Servicing Approved", "Servicing-approved", "open", None),
        (world.author, "/servicing consider", "Servicing-approved", "open", None),
    ]:
        who.comment(pr, comment)
        world.run()
        assert (world.labels(pr), world.row(pr)["state"]) == ({label}, state)
        assert world.blockers(pr).get("approval", {}).get("who") == acts
    assert world.notices(pr) == []


def test_the_latest_label_wins_and_peoples_labels_stay_unless_tidying_is_on(world, approved):
    world.admin.label(approved, "Servicing-rejected")
    world.run()
    assert world.gate(approved) == "failure"
    assert len(world.labels(approved)) == 2
    world.author.unlabel(approved, "Servicing-rejected")
    world.run()
    assert world.gate(approved) == "pending"
    world.configure("tidy_labels = true\nauto_consider = false")
    world.run()
    assert "Servicing-approved" not in {label.capitalize() for label in world.labels(approved)}


def test_a_merged_prs_labels_are_left_alone(world, pr):
    world.configure("tidy_labels = true")
    world.rm.label(pr, "Servicing-approved")
    world.rm.merge(pr)
    world.run()
    assert world.labels(pr) == {"Servicing-consider", "Servicing-approved"}


def test_on_the_fix_it_approves_the_backports_as_they_stand(world):
    fix = world.fix()
    eight = world.backport(fix)
    world.rm.comment(fix, "/servicing approve 8.0 9.0")
    nine = world.backport(fix, STAGING_9)
    assert (world.gate(eight), world.gate(nine)) == ("pending", "pending")
    assert len(world.notices(fix, "no open backport PR")) == 1
    world.rm.comment(fix, "/servicing approve 8.0 9.0")
    world.run()
    assert (world.gate(eight), world.gate(nine)) == ("success", "success")


def test_tell_mode_lets_a_writer_approve_tests_only(world, pr):
    world.configure('tell_mode_paths = ["tests/"]')
    tests = world.backport(world.fix({"tests/pdb_test.cs": "fixed\n"}))
    world.triager.comment(tests, "/servicing approve")
    world.run()
    assert world.gate(tests) == "pending"
    for number in (pr, tests):
        world.author.label(number, "Servicing-approved")
    world.run()
    assert (world.gate(pr), world.gate(tests)) == ("pending", "success")
    assert "in tell mode" in world.summary(tests)


@pytest.mark.parametrize("how", ["rebase", "merge"])
@pytest.mark.parametrize("rebuilt", [False, True])
def test_it_survives_catching_up_with_the_base(world, approved, how, rebuilt):
    world.dev.commit(STAGING_8, {"src/pdb.cs": text("pdb", {8: "near", 1: "a\nb"})}, "Nearby")
    world.author.git("switch", world.pull(approved)["head"]["ref"])
    world.author.git(how, f"origin/{STAGING_8}")
    world.author.git("push", "--force")
    if rebuilt:
        world.lose_database()
    world.run()
    assert (world.gate(approved), world.notices(approved)) == ("success", [])


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({10: "    fixed"}, "+    fixed"),
        ({10: "fixed", 18: "more"}, "+more"),
        ({3: "fixed"}, "-pdb line 3"),
    ],
)
def test_any_other_push_withdraws_it_and_says_what_changed(world, approved, changes, shown):
    world.push(approved, {"src/pdb.cs": text("pdb", changes)})
    world.run()
    world.assert_quiet()
    assert world.gate(approved) == "pending"
    (notice,) = world.notices(approved, "withdrawn")
    assert shown in notice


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


def test_losing_the_database_and_the_approver_keeps_it(world, approved):
    world.box.add_user("rm", "read")
    world.lose_database()
    world.assert_quiet()
    assert world.row(approved)["approval"] == "approved"


@pytest.mark.parametrize(
    ("gap", "push_first", "gate"),
    [(5, True, "success"), (0, True, "pending"), (5, False, "pending")],
)
def test_for_an_unseen_head_only_githubs_date_of_the_push_counts(world, pr, gap, push_first, gate):
    def push():
        # The commit claims to be old, which must not matter.
        world.author.git("switch", world.pull(pr)["head"]["ref"])
        world.author.git("rm", "src/gc.cs")
        world.author.git("commit", "-m", "Old", "--date", "2020-01-01T00:00:00Z")
        world.author.git("push")

    def approve():
        world.rm.label(pr, "Servicing-approved")

    first, second = (push, approve) if push_first else (approve, push)
    first()
    world.clock.advance(seconds=gap)
    second()
    world.run()
    assert world.gate(pr) == gate
    assert len(world.notices(pr, "An approver can approve it")) == (gate == "pending")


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


def test_an_edited_comment_or_a_forged_status_approves_nothing(world, pr, approved):
    other = world.backport()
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


def test_the_labels_and_the_gate_can_be_renamed(world):
    world.configure('gate = "ship-it"\n[repos.labels]\napproved = "ok/ship"')
    pr = world.backport()
    world.rm.comment(pr, "/servicing approve")
    world.run()
    assert (world.labels(pr), world.gate(pr, "ship-it"), world.gate(pr)) == (
        {"ok/ship"},
        "success",
        None,
    )
    world.rm.comment(pr, "/servicing reject no")
    world.run()
    assert world.labels(pr) == {"Servicing-rejected"}


@pytest.fixture
def pair(world):
    fix = world.fix()
    world.author.comment(fix, "/backport all")
    world.run()
    return fix, world.row(fix)["pr"], world.row(fix, STAGING_9)["pr"]


@pytest.mark.parametrize(
    ("on", "comment", "gates", "replies"),
    [
        (1, "/servicing approve all good, thanks", ["success", "pending"], 0),
        (1, "/servicing approve 9.0", ["pending", "success"], 0),
        (1, "/servicing reject 9.0 is enough", ["pending", "pending"], 1),
        (0, "/servicing approve all except 8.0", ["pending", "pending"], 1),
        (0, "/servicing approve all good", ["pending", "pending"], 1),
        (0, "/servicing reject 8.0 not needed", ["failure", "pending"], 0),
        (0, "/backport cancel all but 9.0", ["pending", "pending"], 1),
    ],
)
def test_ordinary_words_are_never_taken_for_lines(world, pair, on, comment, gates, replies):
    world.rm.comment(pair[on], comment)
    world.run()
    assert [world.gate(pr) for pr in pair[1:]] == gates
    assert len(world.notices(pair[on])) == replies
    assert len(world.author.get("pulls")) == 2


def test_an_approval_on_the_fix_reaches_no_pr_that_joins_later(world, pair):
    fix, eight, nine = pair
    unrelated, abandoned = (
        world.propose(STAGING_8),
        world.propose(STAGING_9, body=f"Backport of #{fix}"),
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


def test_within_one_second_the_later_comment_wins_on_whichever_pr(world, pair):
    world.rm.comment(pair[1], "/servicing approve")
    world.rm.comment(pair[0], "/servicing reject 8.0 on reflection")
    world.run()
    assert world.gate(pair[1]) == "failure"


def test_a_command_in_a_review_counts(world, pr):
    review = {"event": "APPROVE", "body": "Fine.\n/servicing approve"}
    assert world.rm.request("POST", f"pulls/{pr}/reviews", review).ok
    world.run()
    assert world.gate(pr) == "success"


def test_it_outlasts_the_approvers_own_edit_but_not_anybody_elses(world, pr):
    path = f"issues/comments/{world.rm.comment(pr, '/servicing approve')}"
    for who, gate, notices in [(world.rm, "success", 0), (world.author, "pending", 1)]:
        world.run()
        who.request("PATCH", path, {"body": f"/servicing approve\n\nEdited by {who.login}."})
        world.run()
        assert (world.gate(pr), len(world.notices(pr))) == (gate, notices)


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
    pr = world.backport()
    world.make_ready(pr)
    world.admin.git("push", "--force", "origin", f"{good}:refs/heads/{STAGING_8}")
    world.run()
    assert world.gate(pr) == "pending"


def test_tell_mode_cannot_overturn_a_rejection(world):
    world.configure('tell_mode_paths = ["tests/"]')
    pr = world.backport(world.fix({"tests/pdb_test.cs": "fixed\n"}))
    world.rm.comment(pr, "/servicing reject not now")
    world.author.comment(pr, "/servicing consider\n/servicing approve")
    world.run()
    assert world.gate(pr) == "pending"


def test_conflict_markers_shut_the_gate_until_waived(world):
    pr = world.propose(STAGING_8, {"a.txt": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> fix\n"})
    for comment, gate in [("approve", "pending"), ("waive markers it is test data", "success")]:
        world.run()
        world.rm.comment(pr, f"/servicing {comment}")
        world.run()
        assert world.gate(pr) == gate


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
