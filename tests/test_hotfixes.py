"""An extra release takes only the fixes named for it, and staging gets what bypassed it."""

import pytest

from tests.openings import opening
from tests.test_deadlines import at, promotions
from tests.test_interplay import revert
from tests.test_release import promote, reasons
from tests.test_shipping import SHIP, files
from tests.world import ANSWERS, STAGING_8, STAGING_9, cli, text

HOTFIX = "extra.oob = {code_complete = 2024-01-08, release_date = 2024-01-10}"
LATER = "extra.oob = {code_complete = 2024-01-22, release_date = 2024-01-24}"


@opening
def routine(world):
    """v8.0.1 has shipped. One backport has merged to staging since, and one is open."""
    world.rm.tag("v8.0.1", SHIP)
    merged, waiting = (world.backport(world.fix({name: "x\n"})) for name in ("merged", "waiting"))
    world.author.merge(merged)
    world.run()
    return merged, waiting


def name_for_hotfix(world, pr):
    world.clock.advance(seconds=5)
    world.rm.comment(pr, "/servicing exception OOB")
    world.run()


def urgent(world, merge=True):
    pr = world.backport(world.fix({"urgent": "x\n"}, "Stop the crash"))
    if merge:
        world.author.merge(pr)
    name_for_hotfix(world, pr)
    return pr


def reasons_against(world, release="oob"):
    return reasons(world, "--release", release)


def offers(world, state="open"):
    return [pull for pull in world.pulls(state=state) if "Merge release/8.0 into" in pull["title"]]


def test_a_hotfix_ships_alone(world, routine):
    world.configure(calendar=HOTFIX)
    pr = urgent(world)
    assert [world.row(n)["release"] for n in (*routine, pr)] == ["2024-02", "2024-02", "oob"]
    at(world, "2024-01-09T09:00")
    (promotion,) = promotions(world)
    assert files(world, promotion["head"]["ref"]) - files(world, SHIP) == {"urgent"}
    assert f"#{pr}" in promotion["body"] and f"#{routine[0]}" not in promotion["body"]
    assert world.gate(promotion["number"]) == "success" and not world.pulls("release/9.0")
    assert reasons_against(world) == ["not-promoted"]
    world.rm.merge(promotion["number"], "merge")
    world.run()
    assert not reasons_against(world)
    world.rm.tag("v8.0.2", SHIP)
    at(world, "2024-01-11T09:00")
    rows = [world.row(number) for number in (*routine, pr)]
    assert [(r["release"], r["tag"], r["missed"]) for r in rows] == [
        ("2024-02", None, []),
        ("2024-02", None, []),
        ("oob", "v8.0.2", []),
    ]
    assert not world.notices(routine[1], "oob") and not offers(world, "all")
    notes = cli(world, "notes", "--line", "8.0", "--tag", "v8.0.2").stdout
    assert notes.count("Stop the crash") == 1 and "topic" not in notes
    at(world, "2024-01-16T09:00")
    world.rm.merge(promotions(world, "open")[0]["number"], "merge")
    assert {"urgent", "merged"} <= files(world, SHIP)
    world.run()
    world.lose_database()
    world.assert_quiet()


def test_it_builds_on_the_last_tag_once_routine_work_is_promoted(world, routine):
    at(world, "2024-01-16T09:00")
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.configure(calendar=LATER)
    pr = urgent(world)
    at(world, "2024-01-23T09:00")
    (promotion,) = promotions(world, "open")
    head = promotion["head"]
    assert "urgent" in files(world, head["ref"]) and "merged" not in files(world, head["ref"])
    assert f"tag this PR's last commit, {head['sha'][:12]}" in promotion["body"]
    world.rm.tag("v8.0.2", head["sha"])
    at(world, "2024-01-25T09:00")
    assert (world.row(pr)["release"], world.row(pr)["tag"]) == ("oob", "v8.0.2")
    assert (world.row(routine[0])["release"], world.row(routine[0])["tag"]) == ("2024-02", None)
    assert reasons_against(world, "2024-02") == ["not-promoted"]  # it would lose the hotfix
    world.rm.merge(promotion["number"], "merge")
    world.run()
    assert not reasons_against(world, "2024-02") and not promotions(world, "open")


def test_it_keeps_the_shipping_branchs_branding(world, routine):
    world.configure(calendar=HOTFIX)
    world.rm.commit(SHIP, {"version": "8.0.2\n"}, "Update branding to 8.0.2")
    urgent(world)
    at(world, "2024-01-09T09:00")
    assert {"version", "urgent"} <= files(world, promotions(world)[0]["head"]["ref"])
    world.assert_quiet()


def test_a_named_fix_that_needs_routine_work_is_left_to_a_person(world, routine):
    world.configure(calendar=HOTFIX)
    pr = world.backport(world.fix({"merged": "y\n"}))
    world.author.merge(pr)
    name_for_hotfix(world, pr)
    at(world, "2024-01-09T09:00")
    assert world.notices(pr, "cannot promote") and not promotions(world)
    assert reasons_against(world) == ["not-promoted"]


def test_a_named_fix_holds_the_hotfix_up_and_can_miss_it(world, routine):
    world.configure(calendar=HOTFIX)
    world.rm.label(routine[1], "release-blocker")
    pr = urgent(world, merge=False)
    at(world, "2024-01-09T09:00")
    assert reasons_against(world) == ["named"]
    at(world, "2024-01-11T09:00")
    assert (world.row(pr)["release"], world.row(pr)["missed"]) == ("2024-02", ["oob"])


def test_a_pr_to_the_shipping_branch_may_be_the_hotfix_and_staging_gets_it_too(world, routine):
    world.configure(calendar=HOTFIX)
    pr = world.propose(SHIP, {"urgent": "x\n"}, body=ANSWERS)
    world.run()
    assert "/servicing exception oob" in world.blockers(pr)["staging"]["text"]
    name_for_hotfix(world, pr)
    assert "staging" not in world.blockers(pr)
    world.rm.merge(pr)
    at(world, "2024-01-09T09:00")
    (offer,) = offers(world)
    assert len(world.pulls(SHIP)) == 1 and world.gate(offer["number"]) == "success"
    world.rm.merge(offer["number"], "merge")
    world.rm.tag("v8.0.2", SHIP)
    world.run()
    assert "urgent" in files(world, STAGING_8) and world.row(pr)["release"] == "oob"
    assert not offers(world) and not world.pulls(STAGING_9)


@pytest.mark.parametrize("words", ["exception it matters", "exception obb now", "defer oob"])
def test_nothing_else_puts_a_fix_in_a_hotfix(world, pr, words):
    world.configure(calendar=HOTFIX)
    world.rm.comment(pr, f"/servicing {words}")
    world.run()
    assert world.row(pr)["release"] != "oob"
    assert bool(world.notices(pr, "does not name a release")) == ("matters" not in words)


@pytest.mark.parametrize(
    ("calendar", "release"),
    [
        (f'{HOTFIX}\nskip = ["2024-01"]', "2024-02"),
        (f'{HOTFIX}\nskip = ["2024-01", "2024-02"]', "oob"),
        (HOTFIX.replace("}", ", hotfix = false}"), "oob"),
    ],
)
def test_an_extra_release_can_be_a_routine_one(world, pr, calendar, release):
    world.configure(calendar=calendar)
    world.run()
    assert world.row(pr)["release"] == release


def test_the_merge_back_follows_the_branch_and_takes_no_for_an_answer(world):
    world.rm.commit(SHIP, {"version": "8.0.2\n"}, "Update branding to 8.0.2")
    world.run()
    tip = world.rm.commit(SHIP, {"version": "8.0.3\n"}, "Update branding to 8.0.3")
    world.run()
    (offer,) = offers(world)
    assert offer["head"]["sha"] == tip and "8.0.3" in offer["body"] and not world.status()
    world.rm.close(offer["number"])
    world.run()
    world.lose_database()
    world.assert_quiet()
    world.rm.commit(SHIP, {"version": "8.0.4\n"}, "Update branding to 8.0.4")
    world.run()
    assert len(offers(world)) == 1
    world.rm.commit(STAGING_8, {"version": "8.0.4\n"}, "The same by hand")
    world.run()
    assert not offers(world)


def test_somebody_elses_merge_is_enough(world):
    world.rm.commit(SHIP, {"version": "8.0.2\n"}, "Update branding to 8.0.2")
    world.rm.open_pr(SHIP, STAGING_8, "[automated] Merge branch 'release/8.0' => 'release/8.0-s'")
    world.run()
    assert not offers(world)


def test_a_squashed_promotion_is_not_offered_back_and_cannot_undo_a_revert_unseen(world):
    pr = world.backport(world.fix({"src/gc.cs": text("gc", {3: "harmful"})}))
    commit = world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    world.rm.merge(promotions(world)[0]["number"], "squash")
    revert(world, commit)
    world.run()
    assert not offers(world, "all")
    world.rm.commit(SHIP, {"version": "8.0.2\n"}, "Update branding to 8.0.2")
    world.run()
    assert f"brings back what {world.tip(STAGING_8)[:12]} reverted" in offers(world)[0]["body"]


def test_a_hotfix_is_no_go_on_a_branch_with_routine_work(world):
    world.configure(calendar=LATER)
    world.rm.tag("v8.0.1", SHIP)
    pr = urgent(world)
    world.author.merge(world.backport(world.fix({"routine": "x\n"})))
    at(world, "2024-01-16T09:00")
    promote(world)
    at(world, "2024-01-23T09:00")
    assert world.row(pr)["release"] == "oob" and "routine" in files(world, SHIP)
    assert promotions(world, "open") or reasons(world, "--release", "oob")


def test_a_hotfix_on_a_line_without_staging_leaves_routine_work_out(world):
    line = f"[[repos.lines]]\nversion = '8.0'\nbranch = '{SHIP}'"
    world.configure(line, calendar=HOTFIX)
    world.rm.tag("v8.0.1", SHIP)
    pr = world.backport(world.fix({"urgent": "x\n"}), SHIP)
    world.author.merge(pr)
    name_for_hotfix(world, pr)
    world.author.merge(world.backport(world.fix({"routine": "x\n"}), SHIP))
    at(world, "2024-01-09T09:00")
    assert promotions(world, "open") or reasons(world, "--release", "oob")


def test_a_hotfix_that_slips_keeps_its_fix_and_asks_for_a_new_date(world, routine):
    world.configure(calendar=HOTFIX)
    pr = urgent(world)
    at(world, "2024-01-09T09:00")
    at(world, "2024-01-11T09:00")
    warning, _, contents = promotions(world, "open")[0]["body"].partition("## In this release")
    assert "move that date" in warning and f"- #{pr} " in contents
    world.configure(calendar=HOTFIX.replace("01-10", "01-12"))
    world.run()
    assert (world.row(pr)["release"], reasons_against(world)) == ("oob", ["not-promoted"])


def test_a_stranded_hotfix_is_no_go(world):
    world.configure(calendar=LATER)
    world.rm.tag("v8.0.1", SHIP)
    world.author.merge(world.backport(world.fix({"routine": "x\n"})))
    pr = world.backport(world.fix({"routine": "y\n"}))
    world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    promote(world)
    name_for_hotfix(world, pr)
    at(world, "2024-01-23T09:00")
    assert world.notices(pr, "cannot promote")
    assert reasons(world, "--release", "oob")


def test_a_release_that_would_lose_a_shipped_hotfix_is_no_go(world):
    world.rm.tag("v8.0.1", SHIP)
    world.author.merge(world.backport(world.fix({"routine": "x\n"})))
    at(world, "2024-01-16T09:00")
    promote(world)
    world.configure(calendar=LATER)
    urgent(world)
    at(world, "2024-01-23T09:00")
    (promotion,) = promotions(world, "open")
    world.rm.tag("v8.0.2", promotion["head"]["sha"])
    world.run()
    world.rm.close(promotion["number"])
    at(world, "2024-02-12T09:00")
    assert "urgent" not in files(world, SHIP)
    assert reasons(world, "--release", "2024-02")


def test_a_merge_back_that_was_pushed_to_and_closed_does_not_end_all_offers(world):
    world.rm.commit(SHIP, {"version": "8.0.2\n"}, "Update branding to 8.0.2")
    world.run()
    (offer,) = offers(world)
    world.push(offer["number"], {"version": "8.0.3\n"}, world.rm)
    world.rm.close(offer["number"])
    world.run()
    world.rm.commit(SHIP, {"urgent": "x\n"}, "Stop the crash")
    world.run()
    assert offers(world)


def test_a_hotfix_straight_to_a_promoted_branch_is_no_go_before_its_pr(world):
    world.rm.tag("v8.0.1", SHIP)
    world.author.merge(world.backport(world.fix({"routine": "x\n"})))
    at(world, "2024-01-16T09:00")
    promote(world)
    world.configure(calendar=LATER)
    pr = world.propose(SHIP, {"urgent": "x\n"}, body=ANSWERS)
    name_for_hotfix(world, pr)
    world.rm.merge(pr)
    world.run()
    assert reasons(world, "--release", "oob")


def test_a_hotfix_leaves_out_promoted_dependency_updates(world):
    world.rm.tag("v8.0.1", SHIP)
    world.author.merge(
        world.propose(STAGING_8, {"routine": "x\n"}, "Update dependencies from acme/sdk")
    )
    at(world, "2024-01-16T09:00")
    promote(world)
    world.configure(calendar=LATER)
    urgent(world)
    at(world, "2024-01-23T09:00")
    assert "routine" not in files(world, promotions(world, "open")[0]["head"]["ref"])


def test_a_second_hotfix_keeps_the_first(world):
    world.rm.tag("v8.0.1", SHIP)
    world.configure(
        calendar=HOTFIX + "\nextra.two = {code_complete = 2024-01-11, release_date = 2024-01-12}"
    )
    urgent(world)
    at(world, "2024-01-09T09:00")
    (first,) = promotions(world)
    world.rm.tag("v8.0.2", first["head"]["sha"])
    pr = world.backport(world.fix({"second": "x\n"}))
    world.author.merge(pr)
    world.clock.advance(seconds=5)
    world.rm.comment(pr, "/servicing exception two")
    world.run()
    at(world, "2024-01-12T09:00")
    assert {"urgent", "second"} <= files(world, promotions(world, "open")[-1]["head"]["ref"])


def test_a_reverted_named_fix_is_no_go(world):
    world.configure(calendar=HOTFIX)
    world.rm.tag("v8.0.1", SHIP)
    pr = urgent(world)
    at(world, "2024-01-09T09:00")
    promote(world)
    revert(world, world.pull(pr)["merge_commit_sha"])
    world.run()
    assert reasons(world, "--release", "oob")


def push_instead(world, pr):
    """As a landing script does, with nothing that names the PR."""
    world.clock.advance(minutes=1)
    world.rm.git("switch", "-C", "landing", f"origin/{STAGING_8}")
    world.rm.git("cherry-pick", f"HEAD..{world.pull(pr)['head']['sha']}")
    world.rm.git("push", "origin", f"landing:{STAGING_8}")


@pytest.mark.parametrize("closer", ["rm", "bot"])
def test_a_named_fix_that_a_script_pushed_is_in_the_hotfix(world, routine, closer):
    world.configure(calendar=HOTFIX)
    pr = urgent(world, merge=False)
    (fix,) = world.row(pr)["sources"]
    push_instead(world, pr)
    if closer == "rm":
        world.rm.close(pr)
    at(world, "2024-01-09T09:00")
    (promotion,) = promotions(world)
    assert files(world, promotion["head"]["ref"]) - files(world, SHIP) == {"urgent"}
    assert f"#{fix} Stop the crash" in promotion["body"]
    assert reasons_against(world) == ["not-promoted"]
    world.lose_database()
    world.assert_quiet()
    promote(world)
    assert not reasons_against(world)
    world.rm.tag("v8.0.2", SHIP)
    world.run()
    assert (world.row(fix)["release"], world.row(fix)["tag"]) == ("oob", "v8.0.2")
    assert not promotions(world, "open")


def test_a_late_fix_that_a_script_pushed_keeps_its_exception(world, routine):
    at(world, "2024-01-16T09:00")
    (fix,) = world.row(routine[1])["sources"]
    world.author.merge(world.backport(world.fix({"late": "x\n"})))
    world.rm.comment(routine[1], "/servicing exception it matters")
    push_instead(world, routine[1])
    world.run()
    (promotion,) = promotions(world)
    assert files(world, promotion["head"]["ref"]) - files(world, SHIP) == {"merged", "waiting"}
    assert f"#{fix} " in promotion["body"].partition("## Missed")[0]
    assert (world.row(fix)["release"], world.row(fix)["missed"]) == ("2024-02", [])


def test_a_named_fix_that_was_pushed_in_parts_is_not_promoted_in_part(world, routine):
    world.configure(calendar=HOTFIX)
    fix = world.propose(files={"first": "x\n"})
    world.push(fix, {"second": "x\n"})
    world.author.merge(fix, "rebase")
    pr = world.backport(fix)
    name_for_hotfix(world, pr)
    push_instead(world, pr)
    at(world, "2024-01-09T09:00")
    assert world.notices(pr, "@author This has an exception") and not promotions(world)
    assert reasons_against(world) == ["not-promoted"]


def test_a_pr_that_replaces_a_named_one_is_told_to_get_named_too(world, routine):
    world.configure(calendar=HOTFIX)
    first = urgent(world, merge=False)
    (fix,) = world.row(first)["sources"]
    world.rm.close(first)
    second = world.port(fix)
    world.run()
    assert f"The exception for oob stays with #{first}" in world.summary(second)
    world.author.merge(second)
    world.run()
    assert reasons_against(world) == ["named"]
    assert "named" not in reasons_against(world, "2024-02")
    name_for_hotfix(world, second)
    assert "stays with" not in world.summary(second)
    assert reasons_against(world) == ["not-promoted"]
