"""/backport: who may ask, in which words, and what they hear back. `rules/` has the tables."""

from tests.world import STAGING_8, STAGING_9


def targets(world):
    return sorted(pull["base"]["ref"] for pull in world.author.get("pulls"))


def test_asking_opens_the_prs_and_explains_a_redirection_and_a_bad_target(world):
    fix = world.fix()
    world.author.comment(fix, "Thanks!\r\n/backport to 7.0 release/8.0\r\n/backport to 9")
    world.run()
    assert targets(world) == [STAGING_8, STAGING_9]
    assert "takes fixes through its staging branch" in world.summary(fix)
    assert (len(world.said(fix)), len(world.notices(fix, "`7.0` is not a line"))) == (1, 1)
    world.assert_quiet()


def test_apps_and_the_bot_itself_are_not_heard(world):
    world.box.add_user("helper[bot]", "write")
    fix = world.fix()
    world.bot.comment(fix, "/backport to 8.0")
    world.person("helper[bot]", world.repo).comment(fix, "/backport to 8.0")
    world.assert_quiet()
    assert world.status() == []


def test_on_a_personal_account_the_owner_is_heard_but_the_bot_is_not(world):
    world.configure(github="personal_account = true")
    fix = world.fix()
    world.bot.comment(fix, "/backport help\n/backport 8.0")
    world.run()
    assert targets(world) == [STAGING_8]
    world.assert_quiet()


def test_a_refusal_is_said_once_and_stands_after_a_promotion_and_a_rebuild(world):
    world.configure('[repos.labels]\nrequest = "backport-{version}"')
    fix = world.fix()
    for comment in ("/backport", "/backport help", "/servicing bless", "/backprot to 8.0"):
        world.author.comment(fix, comment)
    world.triager.comment(fix, "/backport to 8.0\n/backport to 9.0")
    world.triager.label(fix, "backport-8.0")
    world.run()
    assert [reply.split()[0] for reply in world.said(fix)] == ["@author"] * 4 + ["@triager"] * 2
    assert len(world.notices(fix, "that takes write permission")) == 2
    world.box.add_user("triager", "write")
    world.lose_database()
    world.assert_quiet()
    assert targets(world) == []


def test_a_failed_permission_lookup_is_no_refusal(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0")
    world.fault("GET", "collaborators/author/permission", "forbidden")
    assert "403" in world.run(failing=True)[0].message
    assert world.said(fix) == []
    world.run()
    assert targets(world) == [STAGING_8]


def test_a_request_before_the_merge_waits_and_pushes_nothing(world):
    fix = world.propose()
    world.dev.comment(fix, "/backport to 8.0")
    world.run()
    assert (world.row(fix)["state"], world.row(fix)["pr"]) == ("waiting", None)
    assert not [b for b in world.author.get("branches") if b["name"].startswith("backport/")]
    assert world.labels(fix) == {"backport-pending"}

    world.author.merge(fix)
    world.run()
    assert world.pull(world.row(fix)["pr"])["assignee"]["login"] == "dev"
    assert world.labels(fix) == set()
    assert len(world.said(fix)) == 1


def test_a_fix_that_is_closed_drops_its_request_until_it_reopens(world):
    fix = world.propose()
    world.author.comment(fix, "/backport to 8.0")
    world.run()
    world.author.close(fix)
    world.run()
    assert world.row(fix)["state"] == "dropped"
    world.author.edit_pr(fix, state="open")
    world.run()
    assert world.row(fix)["state"] == "waiting"


def test_a_cancelled_request_opens_nothing_even_without_the_database(world):
    fix = world.propose()
    world.author.comment(fix, "/backport all")
    world.run()
    world.author.comment(fix, "/backport cancel 8.0 too risky")
    world.run()
    world.lose_database()
    world.author.merge(fix)
    world.run()
    assert targets(world) == [STAGING_9]
    assert world.row(fix)["note"] == "Cancelled by `author`: `too risky`"


def test_cancelling_closes_the_bots_pr_once(world, pr):
    world.author.comment(pr, "/backport cancel")
    world.run()
    assert (world.pull(pr)["state"], world.row(pr)["state"]) == ("closed", "dropped")
    world.author.edit_pr(pr, state="open")
    world.run()
    assert world.pull(pr)["state"] == "open"


def test_cancelling_leaves_a_pr_with_somebodys_work_open(world, pr):
    world.push(pr, {"notes.txt": "mine\n"})
    world.author.comment(pr, "/backport cancel 8.0")
    world.run()
    assert world.pull(pr)["state"] == "open"
    assert len(world.notices(pr, "other people's work")) == 1


def test_a_label_asks_and_removing_it_takes_the_request_back(world):
    world.configure('[repos.labels]\nrequest = "backport-{version}"')
    fix = world.propose()
    world.author.label(fix, "Backport-8.0", "backport-9.0", "area-pdb")
    world.run()
    world.author.unlabel(fix, "backport-9.0")
    world.author.merge(fix)
    world.run()
    assert targets(world) == [STAGING_8]


def test_correcting_your_own_command_works_but_editing_anothers_does_not(world):
    fix = world.fix()
    own, others = world.author.comment(fix, "/backport 80"), world.rm.comment(fix, "Nice.")
    world.run()
    world.author.request("PATCH", f"issues/comments/{own}", {"body": "/backport 8.0"})
    world.author.request("PATCH", f"issues/comments/{others}", {"body": "/backport 9.0"})
    world.run()
    assert targets(world) == [STAGING_8]
    assert len(world.notices(fix, "`author` edited that comment")) == 1


def test_a_marker_in_somebody_elses_comment_is_ignored(world):
    asked, other = world.propose(), world.fix()
    world.author.comment(asked, "/backport 8.0")
    world.run()
    world.visitor.comment(other, world.summary(asked))
    world.run()
    assert world.pulls() == []


def test_a_command_in_a_review_of_a_fix_that_the_bot_has_never_seen(world):
    fix = world.propose()
    review = {"event": "APPROVE", "body": "/backport to 8.0"}
    assert world.reviewer.request("POST", f"pulls/{fix}/reviews", review).ok
    world.run()
    assert world.row(fix)["state"] == "waiting"
