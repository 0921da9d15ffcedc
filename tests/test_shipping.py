"""After code complete, when plans change: reverts, exceptions, edited calendars and moved tags."""

import pytest

from tests.test_deadlines import at, carried, month, promotions  # noqa: F401
from tests.test_interplay import carrier, revert, say
from tests.world import STAGING_8, STAGING_9

# ruff: noqa: F811

SHIP = "release/8.0"


def excuse(world, pr):
    world.clock.advance(seconds=5)
    world.rm.comment(pr, "/servicing exception it matters")


def revert_pr(world, commit):
    world.rm.git("switch", "-C", "undo", f"origin/{STAGING_8}")
    world.rm.git("revert", "--no-edit", commit)
    world.rm.git("push", "origin", "undo:undo")
    return world.rm.open_pr("undo", STAGING_8, 'Revert "it"', "")


def files(world, ref):
    return set(world.author.git("ls-tree", "--name-only", f"origin/{ref}").split())


def test_the_revert_of_a_promoted_exception_is_promoted(world, month):
    excuse(world, month[1])
    world.run()
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.run()
    assert "late" in files(world, SHIP)
    undo = revert_pr(world, world.pull(month[1])["merge_commit_sha"])
    excuse(world, undo)
    world.rm.merge(undo)
    world.run()
    world.rm.merge(promotions(world, "open")[0]["number"], "merge")
    world.run()
    assert ("late" in files(world, SHIP), promotions(world, "open")) == (False, [])


def test_a_promotion_whose_only_exception_is_reverted_drops_it(world):
    pr = world.backport(world.fix({"bad": "x\n"}))
    at(world, "2024-01-16T09:00")
    excuse(world, pr)
    merged = world.author.merge(pr)
    world.run()
    assert len(promotions(world, "open")) == 1
    revert(world, merged)
    world.run()
    assert world.row(pr)["state"] == "dropped"
    assert promotions(world, "open") == []
    other = world.backport(world.fix({"good": "x\n"}))
    excuse(world, other)
    world.author.merge(other)
    world.run()
    assert carried(world, promotions(world, "open")[0]) == {"good"}


def test_a_revert_after_the_promotion_merged_warns(world, month):
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.run()
    revert(world, world.pull(month[0])["merge_commit_sha"])
    world.run()
    (b,) = [e.backport for e in world.board().entries if e.backport.pr == month[0]]
    assert "in" in files(world, SHIP)
    assert "will ship all the same" in b.warnings[0]
    assert len(world.notices(month[0], "had been promoted already")) == 1


def test_an_exception_after_a_merged_promotion_that_was_pushed_to(world, month):
    number = promotions(world)[0]["number"]
    world.push(number, {"branding.txt": "8.0.2\n"})
    world.rm.merge(number, "merge")
    world.run()
    excuse(world, month[1])
    world.run()
    assert promotions(world, "open"), (world.row(month[1])["release"], world.notices(month[1]))


def test_a_tagged_exception_stays_in_the_open_promotion(world, month):
    excuse(world, month[1])
    world.run()
    assert carried(world, promotions(world)[0]) == {"in", "late"}
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    world.run()
    assert carried(world, promotions(world)[0]) == {"in", "late"}


def test_a_squashed_promotion_with_an_exception_is_not_repeated_after_the_tag(world, month):
    excuse(world, month[1])
    world.run()
    world.rm.merge(promotions(world)[0]["number"], "squash")
    at(world, "2024-02-13T09:00")
    world.rm.tag("v8.0.2", SHIP)
    world.run()
    world.author.merge(month[2])
    world.run()
    assert [p["title"] for p in promotions(world, "open") if "2024-02" in p["title"]] == []


@pytest.mark.parametrize("how", ["deleted", "moved"])
def test_a_tag_that_is_taken_back(world, pr, how):
    world.author.merge(pr)
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    assert world.row(pr)["state"] == "shipped"
    assert world.rm.request("DELETE", "git/refs/tags/v8.0.2").ok
    if how == "moved":
        world.rm.tag("v8.0.2", SHIP)
    world.run()
    assert world.row(pr)["state"] == "merged"


def test_a_pre_release_tag_is_not_the_release(world, pr):
    merged = world.author.merge(pr)
    world.rm.tag("v8.0.2-rc1", STAGING_8)
    world.run()
    revert(world, merged)
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["tag"]) == ("dropped", None)


def test_a_picked_exception_keeps_its_release_on_a_line_tagged_elsewhere(world, month):
    excuse(world, month[2])
    world.author.merge(month[2])
    world.run()
    world.rm.merge(promotions(world)[0]["number"], "merge")
    at(world, "2024-02-14T09:00")
    assert world.row(month[2])["release"] == "2024-02"
    world.rm.merge(promotions(world, "open")[0]["number"], "merge")
    world.run()
    assert (world.row(month[2])["release"], world.row(month[2])["missed"]) == ("2024-02", [])


def test_a_stranded_dependency_update_is_told(world, month):
    pr = world.propose(STAGING_8, {"late": "changed\n"}, "Update dependencies from acme/arcade")
    excuse(world, pr)
    world.author.merge(pr)
    world.run()
    assert world.notices(pr, "cannot promote")
    assert f"#{pr}" in promotions(world)[0]["body"]


def test_a_stranded_exception_added_by_hand_loses_its_warning(world, month):
    pr = world.propose(STAGING_8, {"late": "changed\n"})
    excuse(world, pr)
    sha = world.author.merge(pr)
    world.run()
    number = promotions(world)[0]["number"]
    world.rm.commit(
        world.pull(number)["head"]["ref"],
        {"late": "changed\n"},
        f"By hand\n\n(cherry picked from commit {sha})",
    )
    world.rm.merge(number, "merge")
    world.run()
    (b,) = [e.backport for e in world.board().entries if e.backport.pr == pr]
    assert not b.warnings


def test_a_squashed_carrier_with_an_exception_is_promoted(world, month):
    one = world.fix({"helper.txt": "a\nb\nc\n"})
    two = world.fix({"helper.txt": "a\nB\nc\n"})
    pr = carrier(world, one, two)
    excuse(world, pr)
    title = world.pull(pr)["title"]
    assert world.author.request(
        "PUT",
        f"pulls/{pr}/merge",
        {
            "merge_method": "squash",
            "commit_title": f"{title} (#{pr})",
            "commit_message": "Approved.",
        },
    ).ok
    world.run()
    assert "helper.txt" in carried(world, promotions(world)[0]), world.notices(pr)


def test_a_deferral_survives_an_extra_release(world, pr):
    say(world, pr, "/servicing defer", world.rm)
    assert world.row(pr)["release"] == "2024-03"
    dates = "code_complete = 2024-01-08, release_date = 2024-01-10"
    world.configure(calendar=f"extra.p1 = {{{dates}, hotfix = false}}")
    at(world, "2024-01-11T09:00")
    assert (world.row(pr)["release"], "deferred" in world.blockers(pr)) == ("2024-03", True)


def test_a_deferral_survives_its_month_being_skipped(world, pr):
    say(world, pr, "/servicing defer 2024-03", world.rm)
    world.configure(calendar='skip = ["2024-03"]')
    world.run()
    assert "deferred" in world.blockers(pr), (world.row(pr)["release"], world.notices(pr))


def test_an_extra_release_between_cut_and_release_day(world):
    dates = "code_complete = 2024-01-22, release_date = 2024-01-24"
    world.configure(calendar=f"extra.p1 = {{{dates}, hotfix = false}}")
    pr = world.backport()
    world.author.merge(pr)
    at(world, "2024-01-23T09:00")
    (p1,) = [p for p in promotions(world) if "p1" in p["title"]]
    world.rm.merge(p1["number"], "merge")
    world.rm.tag("v8.0.2", SHIP)
    at(world, "2024-01-25T09:00")
    assert (world.row(pr)["state"], world.row(pr)["release"]) == ("shipped", "p1")


def test_deferring_a_merged_backport_is_refused(world):
    pr = world.backport(world.fix({"held": "x\n"}))
    world.author.merge(pr)
    say(world, pr, "/servicing defer", world.rm)
    at(world, "2024-01-16T09:00")
    assert world.notices(pr, "too late to defer")


def test_a_rebuild_finds_the_annotated_tags_of_two_lines(world):
    fix = world.fix()
    a, b = world.backport(fix), world.backport(fix, STAGING_9)
    for pr in (a, b):
        world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    for v in ("8.0", "9.0"):
        world.rm.merge(world.pulls(f"release/{v}")[0]["number"], "merge")
        world.rm.git("tag", "-a", "-m", "x", f"v{v}.2", f"origin/release/{v}")
        world.rm.git("push", "origin", f"v{v}.2")
    at(world, "2024-02-14T09:00")
    world.lose_database()
    world.assert_quiet()
    assert [(world.row(p)["tag"], world.row(p)["release"]) for p in (a, b)] == [
        ("v8.0.2", "2024-02"),
        ("v9.0.2", "2024-02"),
    ]


def test_a_revert_with_an_exception_cancels_out_in_the_promotion(world):
    pr = world.backport(world.fix({"bad": "x\n"}))
    merged = world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    undo = revert_pr(world, merged)
    excuse(world, undo)
    world.rm.merge(undo)
    world.run()
    (p,) = promotions(world, "open")
    assert "bad" not in carried(world, p) and "although reverted" not in p["body"]


def test_a_rebuild_tells_no_old_miss(world, pr):
    world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.rm.tag("v8.0.2", SHIP)
    at(world, "2024-06-16T09:00")
    world.lose_database()
    world.assert_quiet()


def test_an_exception_behind_a_pushed_to_promotion_is_told(world, month):
    world.push(promotions(world)[0]["number"], {"branding.txt": "8.0.2\n"})
    excuse(world, month[2])
    world.author.merge(month[2])
    world.run()
    (b,) = [e.backport for e in world.board().entries if e.backport.pr == month[2]]
    assert "cannot be promoted" in b.warnings[0]
