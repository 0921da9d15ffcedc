"""Reminders, misses, promotion and shipping. 2024-02 closes on Monday 15 January at 16:00."""

import pytest

from tests.openings import opening
from tests.world import STAGING_8, STAGING_9

MOVED = 'overrides."2024-02" = { code_complete = 2024-01-17T16:00:00 }'


def at(world, instant):
    world.clock.set(f"{instant}-08:00")
    world.run()


def promotions(world, state="all"):
    return world.pulls("release/8.0", state)


def carried(world, pull):
    return {file["filename"] for file in world.author.get(f"pulls/{pull['number']}/files")}


def test_the_reminder_comes_once_two_working_days_before(world, pr):
    world.author.edit_pr(pr, assignees=["dev"])
    at(world, "2024-01-11T15:59")
    assert world.notices(pr) == []
    at(world, "2024-01-11T16:00")
    world.lose_database()
    at(world, "2024-01-15T09:00")
    (reminder,) = world.notices(pr)
    assert reminder.startswith("@dev ")
    assert reminder.count("@") == 1
    for words in (
        "2024-02",
        "Monday 15 January 2024, 16:00 PST (in 4 days), and it ships on Tuesday 13 February 2024",
        "approving review",
    ):
        assert words in reminder


def test_a_ready_pr_is_told_to_merge_and_parked_or_rejected_ones_nothing(world):
    ready, rejected = world.backport(to=STAGING_9), world.backport()
    parked = world.propose(STAGING_8, draft=True)
    world.make_ready(ready)
    world.rm.comment(rejected, "/servicing reject no")
    at(world, "2024-01-12T09:00")
    assert "merge it before then" in world.notices(ready)[-1]
    at(world, "2024-01-16T09:00")
    assert world.notices(rejected) == world.notices(parked) == []


def test_after_downtime_only_the_most_urgent_reminder_is_sent(world):
    world.configure(calendar='reminders = ["7 days", "2 working days", "4 hours"]')
    pr = world.backport()
    at(world, "2024-01-12T09:00")
    at(world, "2024-01-15T09:00")
    assert len(world.notices(pr)) == 1
    at(world, "2024-01-15T12:30")
    assert "(today)" in world.notices(pr)[1]


def test_a_deleted_reminder_is_not_sent_again(world, pr):
    at(world, "2024-01-12T09:00")
    reminder = world.author.get(f"issues/{pr}/comments")[-1]
    world.author.request("DELETE", f"issues/comments/{reminder['id']}")
    world.run()
    assert world.notices(pr) == []


def test_a_merged_backport_is_placed_by_its_merge_time(world, pr):
    on_time, late = pr, world.backport()
    world.clock.set("2024-01-15T16:00-08:00")
    world.author.merge(on_time)
    world.clock.advance(seconds=1)
    world.author.merge(late)
    at(world, "2024-02-13T09:00")
    assert [world.row(pr)["release"] for pr in (on_time, late)] == ["2024-02", "2024-03"]
    assert world.row(on_time)["code_complete"] == "2024-01-15T16:00:00-08:00"
    assert (len(world.notices(on_time)), len(world.notices(late, "missed"))) == (0, 1)


def test_a_late_pr_rolls_is_told_once_and_keeps_its_misses(world, pr):
    at(world, "2024-01-16T09:00")
    at(world, "2024-01-17T09:00")
    assert world.row(pr)["release"] == "2024-03"
    assert len(world.notices(pr, "rolls to **2024-03**")) == 1
    at(world, "2024-03-20T09:00")
    assert world.row(pr)["missed"] == ["2024-02", "2024-03", "2024-04"]
    assert len(world.notices(pr, "missed code complete")) == 2


def test_without_a_calendar_there_are_no_deadlines(world):
    world.configure(calendar=None)
    pr = world.backport()
    at(world, "2024-01-16T09:00")
    assert (world.row(pr)["release"], world.row(pr)["code_complete"]) == (None, None)
    assert (world.notices(pr), promotions(world)) == ([], [])


def test_a_deferred_pr_is_held_and_misses_nothing(world, pr):
    next_month, named = pr, world.backport()
    world.rm.comment(next_month, "/servicing defer")
    world.rm.comment(named, "/servicing defer to April 2024")
    world.rm.comment(named, "/servicing defer 2023-01")
    at(world, "2024-01-12T09:00")
    assert [world.row(pr)["release"] for pr in (next_month, named)] == ["2024-03", "2024-04"]
    assert "deferred" in world.blockers(next_month)
    assert "Valid releases: `2024-03`" in world.notices(named)[0]
    at(world, "2024-01-16T09:00")
    assert "deferred" not in world.blockers(next_month)
    assert (world.row(next_month)["missed"], world.notices(next_month)) == ([], [])


@opening
def month(world):
    """Three backports: one made the cut, one merged late, and one is still open."""
    prs = [world.backport(world.fix({name: "x\n"})) for name in ("in", "late", "open")]
    world.author.merge(prs[0])
    world.clock.set("2024-01-15T17:00-08:00")
    world.author.merge(prs[1])
    at(world, "2024-01-16T09:00")
    return prs


def test_the_promotion_holds_what_made_the_cut(world, month):
    (promotion,) = promotions(world)
    assert promotion["head"]["sha"] == world.pull(month[0])["merge_commit_sha"]
    included, missed = promotion["body"].split("## Missed")
    assert [f"#{pr} " in included for pr in month] == [True, False, False]
    assert [f"#{pr} " in missed for pr in month] == [False, True, True]
    assert "merge commit" in included
    assert (promotion["state"], world.gate(promotion["number"])) == ("open", "success")
    assert world.pulls("release/9.0") == []
    assert [(p.release, p.pr) for p in world.board().repos[0].promotions] == [
        ("2024-02", promotion["number"])
    ]
    world.lose_database()
    world.assert_quiet()


def test_moving_the_date_restores_what_had_rolled(world, month):
    world.configure(calendar=MOVED)
    world.run()
    assert [(world.row(pr)["release"], world.row(pr)["missed"]) for pr in month] == [
        ("2024-02", [])
    ] * 3
    assert "Wednesday 17 January" in world.summary(month[2])
    assert "missed" not in [moment.kind for moment in world.history(month[2])]
    world.author.merge(month[2])
    at(world, "2024-01-18T09:00")
    (promotion,) = promotions(world)
    assert carried(world, promotion) == {"in", "late", "open"}


def test_an_exception_joins_the_promotion_without_the_late_work_before_it(world, month):
    world.author.comment(month[2], "/servicing exception please")
    world.run()
    assert world.row(month[2])["release"] == "2024-03"
    world.rm.comment(month[2], "/servicing exception the build restarts anyway")
    world.author.merge(month[2])
    world.run()
    assert [world.row(pr)["release"] for pr in month] == ["2024-02", "2024-03", "2024-02"]
    (promotion,) = promotions(world)
    assert carried(world, promotion) == {"in", "open"}
    assert f"#{month[2]} " in promotion["body"].split("## Missed")[0]
    assert world.gate(promotion["number"]) == "success"

    world.rm.merge(promotion["number"], "merge")
    world.rm.tag("v8.0.2", "release/8.0")
    world.lose_database()
    world.run()
    assert [world.row(pr)["state"] for pr in month] == ["shipped", "merged", "shipped"]
    assert len(promotions(world)) == 1


def test_an_exception_after_the_promotion_merged_opens_another(world, month):
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.run()
    world.rm.comment(month[1], "/servicing exception it was only an hour")
    world.run()
    (second,) = promotions(world, "open")
    assert carried(world, second) == {"late"}


def test_a_closed_promotion_is_not_opened_again(world, month):
    world.rm.close(promotions(world)[0]["number"])
    world.configure(calendar=MOVED)
    at(world, "2024-01-18T09:00")
    assert promotions(world, "open") == []


def test_a_persons_commit_on_the_promotion_is_never_overwritten(world, month):
    (promotion,) = promotions(world)
    head = world.push(promotion["number"], {"branding.txt": "8.0.2\n"})
    world.configure(calendar=MOVED)
    world.run()
    assert promotions(world)[0]["head"]["sha"] == head
    assert world.gate(promotion["number"]) == "pending"


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_it_has_shipped_once_a_tag_of_its_line_holds_it(world, method):
    world.configure("milestones = true")
    pr, chosen = world.backport(), world.backport()
    assert world.pull(pr)["milestone"]["title"] == "8.0.x"
    milestone = world.rm.request("POST", "milestones", {"title": "Special"}).json()
    world.rm.edit_pr(chosen, milestone=milestone["number"])
    world.rm.tag("v8.0.8", "release/8.0")
    world.author.merge(pr)
    world.author.merge(chosen)
    at(world, "2024-01-16T09:00")
    world.rm.merge(promotions(world)[0]["number"], method)
    world.rm.tag("nightly", "release/8.0")
    world.run()
    assert world.row(pr)["state"] == "merged"
    world.rm.tag("v8.0.10", "release/8.0")
    world.rm.commit("release/8.0", {"next.txt": "x\n"}, "Later")
    world.rm.tag("v8.0.11", "release/8.0")
    world.run()
    assert [world.row(pr)[key] for key in ("state", "tag", "release")] == [
        "shipped",
        "v8.0.10",
        "2024-02",
    ]
    assert [world.pull(n)["milestone"]["title"] for n in (pr, chosen)] == ["8.0.10", "Special"]


def test_one_reverted_before_the_tag_is_dropped(world, pr):
    merged = world.author.merge(pr)
    world.rm.git("switch", STAGING_8)
    world.rm.git("revert", "--no-edit", merged)
    world.rm.git("push")
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    assert world.row(pr)["state"] == "dropped"


def test_a_promotion_that_came_a_month_late_moves_the_release(world, pr):
    world.author.merge(pr)
    at(world, "2024-02-20T09:00")
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.rm.tag("v8.0.3", "release/8.0")
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["release"]) == ("shipped", "2024-03")


def test_a_request_on_an_unmerged_fix_is_chased_and_keeps_its_miss(world):
    fix = world.propose()
    world.dev.comment(fix, "/backport 8.0")
    world.run()
    at(world, "2024-01-12T09:00")
    assert f"(@author): Merge #{fix}" in world.notices(fix, "Reminder")[0]
    at(world, "2024-01-16T09:00")
    world.author.merge(fix)
    world.run()
    row = world.row(fix)
    assert (row["missed"], len(world.notices(fix)), world.notices(row["pr"])) == (
        ["2024-02"],
        2,
        [],
    )


def test_without_an_assignee_the_asker_is_reminded_and_never_the_bot(world, pr):
    world.author.edit_pr(pr, assignees=[])
    at(world, "2024-01-12T09:00")
    assert world.notices(pr)[0].startswith("@author ")


@pytest.mark.parametrize(("day", "reminders"), [(17, 1), (31, 2)])
def test_only_a_long_slip_earns_another_reminder(world, pr, day, reminders):
    at(world, "2024-01-12T09:00")
    world.configure(calendar=MOVED.replace("-17T", f"-{day}T"))
    at(world, f"2024-01-{day}T09:00")
    world.assert_quiet()
    assert len(world.notices(pr, "Reminder")) == reminders


def test_a_release_that_goes_out_without_the_promotion_is_a_miss(world, month):
    at(world, "2024-02-14T09:00")
    assert (world.row(month[0])["release"], world.row(month[0])["missed"]) == (
        "2024-03",
        ["2024-02"],
    )
    world.rm.merge(promotions(world)[0]["number"], "merge")
    world.run()
    assert (world.row(month[0])["release"], len(world.notices(month[0], "missed"))) == (
        "2024-03",
        1,
    )


def test_the_promotion_warns_of_a_backport_reverted_after_the_cut(world, month):
    world.rm.git("switch", STAGING_8)
    world.rm.git("revert", "--no-edit", world.pull(month[0])["merge_commit_sha"])
    world.rm.git("push")
    world.run()
    warning = promotions(world)[0]["body"].split("although reverted")[1]
    assert f"#{month[0]} " in warning


def test_an_exception_that_needs_late_work_is_told_so(world, month):
    pr = world.propose(STAGING_8, {"late": "changed\n"})
    world.rm.comment(pr, "/servicing exception it matters")
    world.author.merge(pr)
    world.run()
    assert carried(world, promotions(world)[0]) == {"in"}
    assert len(world.notices(pr, "I cannot promote it")) == 1
    (stranded,) = [e.backport for e in world.board().entries if e.backport.pr == pr]
    assert "so it misses 2024-02" in stranded.warnings[0]
    world.assert_quiet()


def test_a_late_hotfix_is_in_the_release_whose_tag_holds_it(world):
    world.clock.set("2024-02-01T09:00-08:00")
    pr = world.propose("release/8.0")
    world.author.merge(pr)
    world.rm.tag("v8.0.2", "release/8.0")
    world.run()
    assert world.row(pr)["release"] == "2024-02"


def test_a_reminder_asks_for_nothing_that_the_bot_is_about_to_do(world):
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    world.clock.set("2024-01-12T09:00-08:00")
    world.run()
    (comment,) = world.said(world.row(fix)["pr"])
    assert "goes to the approvers once the description is answered" in comment


def test_a_tag_keeps_a_fix_in_an_extra_release_that_overtakes_the_monthly_one(world):
    world.configure(calendar="extra.p1 = {code_complete = 2024-01-04, release_date = 2024-01-05}")
    pr = world.backport()
    world.rm.comment(pr, "/servicing exception p1")
    world.author.merge(pr)
    world.clock.set("2024-01-05T09:00-08:00")
    world.run()
    world.rm.merge(promotions(world)[0]["number"])
    world.rm.tag("v8.0.1", "release/8.0")
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["release"]) == ("shipped", "p1")
