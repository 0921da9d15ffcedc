"""/backport: who may ask, in which words, and what they hear back."""

import pytest

from tests.world import STAGING_8, STAGING_9


def targets(world):
    return sorted(pull["base"]["ref"] for pull in world.author.get("pulls"))


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("/backport release/8.0-staging", [STAGING_8]),
        ("/Backport  TO  `8.0`.\r\n", [STAGING_8]),
        ("/backport to 8, 9.0 and 8.0", [STAGING_8, STAGING_9]),
        ("Thanks!\r\n/backport to 8.0\r\n/backport to 9", [STAGING_8, STAGING_9]),
        ("/backport all", [STAGING_8, STAGING_9]),
        ("/sudo backport 9.0\n@bot backport to 8.0", [STAGING_8, STAGING_9]),
    ],
)
def test_each_way_of_asking_opens_the_prs(world, comment, expected):
    fix = world.fix()
    world.author.comment(fix, comment)
    world.run()
    assert targets(world) == expected
    assert world.said(fix) == [world.summary(fix)]


def test_an_alias_can_be_configured(world):
    world.configure('aliases = ["@jenkins port"]')
    fix = world.fix()
    world.author.comment(fix, "/sudo backport 9.0\n@jenkins port to 8.0")
    world.run()
    assert targets(world) == [STAGING_8]


def test_text_that_only_looks_like_a_command_does_nothing(world):
    world.box.add_user("helper[bot]", "write")
    fix = world.fix()
    for text in ("> /backport 8.0", "```\n/backport 8.0\n```", "Try /backport 8.0", "/azp run"):
        world.author.comment(fix, text)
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


def test_a_shipping_branch_goes_to_staging_with_an_explanation(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to release/8.0")
    world.run()
    assert targets(world) == [STAGING_8]
    assert "takes fixes through its staging branch" in world.summary(fix)


@pytest.mark.parametrize(
    ("who", "comment", "says"),
    [
        ("author", "/backport", ["needs a target", STAGING_8, STAGING_9]),
        ("author", "/backport to release/7.0", ["`release/7.0` is not a line", STAGING_8]),
        ("author", "/backport all except 8.0", ["do not understand `except`"]),
        ("author", "/backport 8.0 with everything", ["After `with`"]),
        ("author", "/backport cancel", ["needs a target"]),
        ("author", "/backport help", ["/backport cancel TARGET", STAGING_9]),
        ("author", "/servicing bless", ["I do not know", "`approve`"]),
        ("author", "\n".join(f"/backport {n}.0" for n in range(21)), ["20 commands"]),
        ("triager", "/backport to 8.0", ["write permission"]),
        ("visitor", "/backport to 8.0\n/backport to 9.0", ["write permission"]),
    ],
)
def test_a_refusal_is_one_reply_that_names_the_cause(world, who, comment, says):
    fix = world.fix()
    getattr(world, who).comment(fix, comment)
    world.run()
    world.lose_database()
    world.run()
    (reply,) = world.said(fix)
    assert reply.startswith(f"@{who}")
    assert [words for words in says if words not in reply] == []
    assert targets(world) == []


def test_a_refused_command_stays_refused_after_a_promotion(world):
    fix = world.fix()
    world.triager.comment(fix, "/backport to 8.0")
    world.run()
    world.box.add_user("triager", "write")
    world.lose_database()
    world.assert_quiet()


def test_a_failed_permission_lookup_is_no_refusal(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0")
    world.fault("GET", "collaborators/author/permission", "forbidden")
    assert "403" in world.run(failing=True)[0].message
    assert world.said(fix) == []
    world.run()
    assert targets(world) == [STAGING_8]


def test_a_bad_target_does_not_stop_a_good_one(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to 7.0 8.0")
    world.run()
    assert targets(world) == [STAGING_8]
    assert len(world.notices(fix, "`7.0` is not a line")) == 1
    world.assert_quiet()


def test_a_version_with_several_branches_means_all_of_them_but_a_prefix_is_ambiguous(world):
    world.configure(
        "lines = ["
        '{version = "8.0", branch = "release/8.0"},'
        '{version = "8.0", branch = "release/8.0-staging"},'
        '{version = "8.1", branch = "release/9.0"}]'
    )
    fix = world.fix()
    world.author.comment(fix, "/backport 8")
    world.author.comment(fix, "/backport 8.0")
    world.run()
    assert "`8` could mean" in world.notices(fix)[0]
    assert targets(world) == ["release/8.0", STAGING_8]


def test_all_leaves_out_retired_and_security_only_lines(world):
    world.configure(
        "lines = ["
        '{version = "7.0", branch = "release/8.0", end_of_support = 2023-12-01},'
        '{version = "8.0", branch = "release/8.0-staging", security_only = true},'
        '{version = "9.0", branch = "release/9.0-staging"}]'
    )
    fix = world.fix()
    world.author.comment(fix, "/backport all\n/backport 7.0")
    world.run()
    assert targets(world) == [STAGING_9]
    assert "left support on 2023-12-01" in world.notices(fix)[0]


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


def test_cancelling_closes_the_bots_pr_once(world):
    pr = world.backport()
    world.author.comment(pr, "/backport cancel")
    world.run()
    assert (world.pull(pr)["state"], world.row(pr)["state"]) == ("closed", "dropped")
    world.author.edit_pr(pr, state="open")
    world.run()
    assert world.pull(pr)["state"] == "open"


def test_cancelling_leaves_a_pr_with_somebodys_work_open(world):
    pr = world.backport()
    world.push(pr, {"notes.txt": "mine\n"})
    world.author.comment(pr, "/backport cancel 8.0")
    world.run()
    assert world.pull(pr)["state"] == "open"
    assert len(world.notices(pr, "other people's work")) == 1


def test_a_command_on_a_backport_applies_to_its_fix(world):
    fix = world.fix()
    world.author.comment(world.backport(fix), "/backport to 9.0")
    world.run()
    assert world.pulls(STAGING_9)[0]["body"].startswith(f"Backport of #{fix} to {STAGING_9}")


def test_a_label_asks_and_removing_it_takes_the_request_back(world):
    world.configure('[repos.labels]\nrequest = "backport-{version}"')
    fix = world.propose()
    world.author.label(fix, "Backport-8.0", "backport-9.0", "area-pdb")
    world.run()
    world.author.unlabel(fix, "backport-9.0")
    world.author.merge(fix)
    world.run()
    assert targets(world) == [STAGING_8]


def test_a_triagers_label_is_refused(world):
    world.configure(f'lines = [{{version = "8.0", branch = "{STAGING_8}", label = "to-8"}}]')
    fix = world.fix()
    world.triager.label(fix, "to-8")
    world.run()
    assert targets(world) == []
    assert "write permission" in world.said(fix)[0]
    world.assert_quiet()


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


def test_a_slip_of_the_finger_gets_the_right_command_to_copy(world):
    fix = world.fix()
    world.author.comment(fix, "/backprot to 8.0")
    world.run()
    assert (len(world.notices(fix, "Did you mean `/backport to 8.0`?")), world.pulls()) == (1, [])
