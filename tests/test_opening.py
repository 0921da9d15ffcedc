"""The PR that the bot opens: what is in it, and what happens when the fix does not apply."""

import re

import pytest

from tests.world import STAGING_8, STAGING_9, text


def changed(world, pr):
    return sorted(file["filename"] for file in world.author.get(f"pulls/{pr}/files"))


def conflicting(world, branch=STAGING_8):
    world.dev.commit(branch, {"src/pdb.cs": text("pdb", {5: "release only"})}, "Diverge")
    return {"src/pdb.cs": text("pdb", {5: "fixed"})}


def test_the_pr_has_the_agreed_shape(world):
    fix = world.fix({"src/pdb.cs": text("pdb", {5: "fixed"})}, "Fix PDB generation")
    world.dev.comment(fix, f"/backport to {STAGING_8}")
    world.run()
    (pull,) = world.pulls()
    assert pull["title"] == f"[{STAGING_8}] Fix PDB generation"
    assert pull["head"]["ref"] == f"backport/pr-{fix}-to-{STAGING_8}"
    assert pull["body"].startswith(f"Backport of #{fix} to {STAGING_8}\n\n/cc @author @dev\n")
    assert re.findall("(?m)^## (.*)", pull["body"]) == [
        "Customer Impact",
        "Regression",
        "Testing",
        "Risk",
    ]
    assert [user["login"] for user in pull["assignees"]] == ["dev"]
    (commit,) = [item["commit"] for item in world.author.get(f"pulls/{pull['number']}/commits")]
    assert commit["author"]["name"] == "author"
    assert f"(cherry picked from commit {world.tip('main')})" in commit["message"]
    assert f"| 8.0 | `{STAGING_8}` | open | #{pull['number']} | 2024-02 |" in world.summary(fix)
    assert not list(world.config.data_dir.rglob("pdb.cs"))
    world.assert_quiet()


@pytest.mark.parametrize(("method", "commits"), [("squash", 1), ("merge", 1), ("rebase", 2)])
def test_the_whole_fix_and_nothing_else_arrives(world, method, commits):
    fix = world.propose(files={"one.txt": "1\n"})
    world.push(fix, {"two.txt": "2\n"})
    world.fix({"unrelated.txt": "x\n"})
    world.author.merge(fix, method)
    world.fix({"later.txt": "x\n"})
    pr = world.backport(fix)
    assert changed(world, pr) == ["one.txt", "two.txt"]
    assert world.pull(pr)["commits"] == commits
    assert f"same change as #{fix}" in world.summary(pr)


def test_the_merged_result_applies_where_an_intermediate_commit_would_not(world):
    fix = world.propose(files=conflicting(world))
    world.push(fix, {"src/pdb.cs": text("pdb", {15: "the real fix"})})
    world.author.merge(fix)
    head = world.pull(world.backport(fix))["head"]["ref"]
    assert world.file(head, "src/pdb.cs") == text("pdb", {5: "release only", 15: "the real fix"})


def test_a_conflict_is_reported_and_the_other_line_goes_ahead(world):
    fix = world.fix(conflicting(world) | {"src/gc.cs": text("gc", {1: "fine"})})
    world.author.comment(fix, "/backport to 8.0 9.0")
    world.run()
    assert (world.pulls(), len(world.pulls(STAGING_9))) == ([], 1)
    assert world.row(fix)["state"] == "conflict"
    assert world.blockers(fix)["conflict"]["who"] == "author"
    (report,) = world.said(fix)
    assert f"@author, #{fix} conflicts with `{STAGING_8}` in `src/pdb.cs`." in report
    world.assert_quiet()


def test_the_reported_commands_lead_to_a_tracked_backport(world):
    fix = world.fix(conflicting(world))
    world.backport(fix)
    steps = [
        line.split()[1:] for line in world.summary(fix).splitlines() if line.startswith("git ")
    ]
    fetch, switch, pick, resume, push = steps
    world.rm.git(*fetch)
    world.rm.git(*switch)
    with pytest.raises(Exception, match="could not apply"):
        world.rm.git(*pick)
    world.rm.git("checkout", "--theirs", "src/pdb.cs")
    world.rm.git("add", "src/pdb.cs")
    world.rm.git(*resume)
    world.rm.git(*push)
    steps = world.summary(fix)
    world.run()
    assert world.summary(fix) == steps
    pr = world.rm.open_pr(push[-1], STAGING_8, "By hand")
    world.run()
    assert (world.row(fix)["pr"], world.row(fix)["state"]) == (pr, "open")


def test_a_conflict_after_the_merge_notifies_once(world):
    fix = world.propose(files=conflicting(world))
    world.author.comment(fix, "/backport to 8.0")
    world.run()
    assert "It will conflict in `src/pdb.cs`" in world.summary(fix)
    world.author.merge(fix)
    world.run()
    world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move the branch")
    world.lose_database()
    world.run()
    assert len(world.notices(fix, "git cherry-pick -x")) == 1


def test_the_trial_before_the_merge_follows_each_push(world):
    fix = world.propose(files=conflicting(world))
    world.author.comment(fix, "/backport all")
    world.run()
    assert "will conflict" in world.row(fix)["note"]
    assert "applies cleanly" in world.row(fix, STAGING_9)["note"]
    world.push(fix, {"src/pdb.cs": text("pdb", {15: "elsewhere"})})
    world.run()
    assert "applies cleanly" in world.row(fix)["note"]


def test_a_prerequisite_is_named_and_its_command_works(world):
    first = world.fix({"src/pdb.cs": text("pdb", {5: "first"})}, "Prepare")
    second = world.fix({"src/pdb.cs": text("pdb", {5: "second"})})
    world.backport(second)
    assert f"(#{first}, +1 -1)" in world.summary(second)
    (command,) = re.findall(r"(?m)^/backport to .* with .*", world.summary(second))
    world.author.comment(second, command)
    world.run()
    row = world.row(second)
    assert (row["state"], row["sources"]) == ("open", [second, first])
    assert world.file(world.pull(row["pr"])["head"]["ref"], "src/pdb.cs") == text(
        "pdb", {5: "second"}
    )
    assert "same change as" in world.summary(row["pr"])


def test_only_earlier_mainline_work_can_come_along(world):
    unmerged, fix = world.propose(), world.fix()
    world.author.comment(fix, f"/backport 8.0 with #{unmerged}")
    world.run()
    assert world.pulls() == []
    assert "is not on main before this fix" in world.summary(fix)


def test_a_conflict_is_tried_again_when_the_target_moves(world):
    first = world.fix({"src/pdb.cs": text("pdb", {5: "first"})})
    second = world.fix({"src/pdb.cs": text("pdb", {5: "second"})})
    assert world.backport(second) is None
    world.author.merge(world.backport(first))
    world.run()
    assert world.row(second)["state"] == "open"


def adaptable(world):
    world.dev.commit(STAGING_8, {"src/pdb.cs": text("pdb", {4: "pdb line four"})}, "Diverge")
    world.fix({"tests/new_test.cs": text("new")})
    files = {
        "src/pdb.cs": text("pdb", {5: "pdb fixed"}),
        "tests/new_test.cs": text("new", {3: "x"}),
    }
    return world.fix(files)


def test_an_adapted_backport_is_a_draft_until_a_person_marks_it_ready(world):
    pr = world.backport(adaptable(world))
    pull = world.pull(pr)
    assert pull["draft"]
    assert "Adapted: `src/pdb.cs`, line 5" in pull["body"]
    assert "never had it: `tests/new_test.cs`" in pull["body"]
    assert changed(world, pr) == ["src/pdb.cs"]
    assert world.file(pull["head"]["ref"], "src/pdb.cs") == text(
        "pdb", {4: "pdb line four", 5: "pdb fixed"}
    )
    world.rm.comment(pr, "/servicing waive adapted looks fine")
    world.run()
    assert "adapted" in world.blockers(pr)
    world.author.mark_ready(pr)
    world.run()
    assert "adapted" not in world.blockers(pr)


def test_adapting_can_be_turned_off(world):
    world.configure("adapt = false")
    fix = adaptable(world)
    assert world.backport(fix) is None
    assert world.row(fix)["state"] == "conflict"


def test_a_fix_that_is_already_there_counts_as_done(world):
    files = {"src/pdb.cs": text("pdb", {5: "fixed"})}
    fix = world.fix(files)
    world.dev.commit(STAGING_8, files, "The same, by hand")
    assert world.backport(fix) is None
    assert world.row(fix)["state"] == "merged"
    assert f"Already there: {world.tip(STAGING_8)[:12]} makes the same change" in world.summary(fix)


def test_asking_again_after_the_merge_opens_nothing(world, ported):
    fix, pr = ported
    world.author.merge(pr)
    world.author.delete_branch(world.pull(pr)["head"]["ref"])
    assert world.backport(fix) == pr
    assert f"| merged | #{pr} |" in world.summary(fix)
    assert f"It is there already: #{pr} has merged." in world.summary(fix)


def test_a_title_alone_does_not_swallow_a_request(world):
    title = "Guard the ETW calls in the bag"
    fix = world.fix({"src/etw.cs": text("etw", {15: "guarded"})}, title)
    world.dev.commit(STAGING_8, {"src/etw.cs": text("etw", {2: "guarded"})}, title)
    assert world.backport(fix) is None
    assert world.row(fix)["state"] == "waiting"
    assert "has the same title" in world.summary(fix)
    world.author.comment(fix, f"/backport to {STAGING_8} anyway")
    world.run()
    assert world.row(fix)["state"] == "open"


def test_a_reverted_backport_is_dropped_and_can_be_asked_for_again(world, ported):
    fix, pr = ported
    merged = world.author.merge(pr)
    world.rm.git("switch", "-c", "undo", f"origin/{STAGING_8}")
    world.rm.git("revert", "--no-edit", merged)
    world.rm.git("push", "origin", f"undo:{STAGING_8}")
    world.run()
    assert world.row(pr)["state"] == "dropped"
    assert world.backport(fix) not in (None, pr)


def test_asking_twice_makes_one_pr_and_no_push(world, ported):
    fix, pr = ported
    head = world.pull(pr)["head"]["sha"]
    world.backport(fix)
    assert [(pull["number"], pull["head"]["sha"]) for pull in world.pulls()] == [(pr, head)]
    assert len(world.said(fix)) == 1


def test_asking_again_refreshes_an_untouched_pr_and_keeps_its_approval(world, ported):
    fix, pr = ported
    world.rm.label(pr, "Servicing-approved")
    tip = world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move the branch")
    world.run()
    assert world.backport(fix) == pr
    assert world.author.get(f"pulls/{pr}/commits")[0]["parents"][0]["sha"] == tip
    assert world.gate(pr) == "success"
    world.dev.commit(STAGING_8, {"other.txt": "y\n"}, "Move it again")
    world.assert_quiet()


def test_asking_again_never_overwrites_a_persons_commit(world, ported):
    fix, pr = ported
    head = world.push(pr, {"notes.txt": "mine\n"})
    world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move the branch")
    world.backport(fix)
    assert world.pull(pr)["head"]["sha"] == head
    assert "other people's commits" in world.summary(fix)


def test_a_closed_pr_stays_closed_until_somebody_asks_again(world, ported):
    fix, first = ported
    world.author.close(first)
    world.run()
    world.lose_database()
    world.run()
    assert [row["state"] for row in world.status()] == ["dropped"]
    second = world.backport(fix)
    assert world.pull(second)["head"]["ref"] == f"backport/pr-{fix}-to-{STAGING_8}-2"
    assert [row["pr"] for row in world.status()] == [second]


def test_somebodys_branch_of_the_same_name_is_left_alone(world):
    fix = world.fix()
    name = f"backport/pr-{fix}-to-{STAGING_8}"
    theirs = world.dev.commit(name, {"wip.txt": "x\n"}, "Work in progress", start=STAGING_8)
    assert world.pull(world.backport(fix))["head"]["ref"] == f"{name}-2"
    assert world.tip(name) == theirs


def test_every_push_is_compared_with_the_original(world, ported):
    fix, pr = ported
    world.push(pr, {"extra.txt": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> fix\n"})
    world.run()
    assert f"It differs from #{fix} in `extra.txt`" in world.summary(pr)
    assert "`extra.txt`" in world.blockers(pr)["markers"]["text"]


def test_values_go_in_literally(world):
    title = "Keep $& and {{ 7 * 7 }} and %target_branch% <b>"
    assert world.pull(world.backport(world.fix(title=title)))["title"] == f"[{STAGING_8}] {title}"


def test_a_template_that_copies_a_long_description_still_fits(world):
    (world.dir / "wording").mkdir()
    template = "\ufeffBackport of #{{ fix.number }}\r\n{{ fix.body }}\r\n## Risk\r\n"
    (world.dir / "wording/pr_body.md").write_bytes(template.encode())
    world.configure(top='templates = "wording"')
    fix = world.fix(title="t" * 250, body="word " * 13_107)
    pull = world.pull(world.backport(fix))
    assert pull["body"].startswith(f"Backport of #{fix}\nword")
    assert "shortened to fit GitHub's limit)\n## Risk" in pull["body"]
    assert len(pull["body"]) <= 65_536
    assert len(pull["title"]) == 256


def test_a_broken_template_is_named_and_loses_no_request(world):
    (world.dir / "pr_title.txt").write_text("{{ fix.nope }}")
    world.configure(top='templates = "."')
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    (failure,) = world.run(failing=True)
    assert "pr_title.txt" in failure.message
    assert "nope" in failure.message
    world.configure()
    world.run()
    assert world.row(fix)["state"] == "open"


def test_earlier_work_is_disclosed_also_on_a_refresh(world):
    direct = world.dev.commit("main", {"helper.txt": "x\n"}, "Pushed without a PR")
    earlier, fix = world.fix(), world.fix()
    pr = world.backport(fix)
    world.author.comment(fix, f"/backport 8.0 with {direct[:8]} #{earlier}")
    world.run()
    assert len(changed(world, pr)) == 3
    assert direct[:12] in world.pull(pr)["body"]
    assert direct[:8] in world.summary(pr)
    assert world.row(pr)["sources"] == [fix, earlier]
    world.assert_quiet()


def test_a_merged_pr_that_only_claims_the_fix_does_not_swallow_a_request(world):
    fix = world.fix({"src/gc.cs": text("gc", {3: "fixed"})})
    other = {"src/gc.cs": text("gc", {15: "another change"})}
    claimant = world.propose(STAGING_8, other, body=f"Backport of #{fix}")
    world.author.merge(claimant)
    assert world.backport(fix) == claimant
    assert f"/backport to {STAGING_8} anyway" in world.summary(fix)
    world.author.comment(fix, "/backport to 8.0 anyway")
    world.run()
    assert [pull["state"] for pull in world.pulls()] == ["closed", "open"]
    world.assert_quiet()


def test_a_request_resumes_when_somebody_abandons_their_attempt(world):
    fix = world.fix(conflicting(world))
    world.backport(fix)
    world.dev.close(world.port(fix, by=world.dev))
    world.run()
    assert world.row(fix)["state"] == "conflict"


def test_a_backport_reverted_after_its_release_can_be_asked_for_again(world, ported):
    fix, pr = ported
    merged = world.author.merge(pr)
    world.rm.tag("v8.0.2", STAGING_8)
    world.rm.git("switch", STAGING_8)
    world.rm.git("revert", "--no-edit", merged)
    world.rm.git("push")
    world.author.comment(fix, "/backport 8.0")
    world.run()
    assert [row["state"] for row in world.status()] == ["shipped", "open"]


def test_a_fix_that_was_reverted_is_not_backported_or_chased(world):
    fix = world.fix()
    world.rm.git("switch", "main")
    world.rm.git("revert", "--no-edit", "HEAD")
    world.rm.git("push")
    assert world.backport(fix) is None
    assert "reverted on `main`" in world.row(fix)["note"]


def test_following_an_adapted_drafts_advice_takes_the_warning_away(world):
    earlier = world.fix({"src/pdb.cs": text("pdb", {4: "newer"})})
    pr = world.backport(world.fix({"src/pdb.cs": text("pdb", {4: "newer", 5: "fixed"})}))
    world.author.edit_pr(pr, body=f"Mine.\r\n{world.pull(pr)['body']}".replace("\n", "\r\n"))
    world.author.comment(pr, f"/backport 8.0 with #{earlier}")
    world.run()
    body = world.pull(pr)["body"]
    assert (body.startswith("Mine."), "## Risk" in body, "dapted" in body) == (True, True, False)
    assert body.count("It also carries earlier work") == 1
    world.author.comment(earlier, "/backport 8.0")  # which must not push that fix alone
    world.run()
    world.author.git("fetch", "origin")
    assert "fixed" in world.file(world.pull(pr)["head"]["ref"], "src/pdb.cs")
    assert ("draft" in world.blockers(pr), "adapted" in world.blockers(pr)) == (True, False)
