"""A command given in one place and aimed at other PRs: a meeting's decisions, or an issue's."""

import pytest

from bot.rules.reading import MAX_HOURLY
from tests.world import STAGING_8, STAGING_9, as_app


def issue(world, title="Servicing digest", by=None, body=""):
    made = (by or world.admin).request("POST", "issues", {"title": title, "body": body})
    return made.json()["number"]


def backports(world, count):
    fixes = [world.fix() for _ in range(count)]
    for fix in fixes:
        world.author.comment(fix, "/backport to 8.0")
    world.run()
    return [world.row(fix)["pr"] for fix in fixes]


def head(world, number):
    return world.pull(number)["head"]["sha"]


def answer(world, number):
    (found,) = world.notices(number)
    return found


def edit(person, comment, body):
    assert person.request("PATCH", f"issues/comments/{comment}", {"body": body}).ok


def test_approving_other_prs_leaves_this_one_alone(world):
    one, two, here = backports(world, 3)
    world.rm.comment(here, f"/servicing approve #{one} #{two}")
    world.run()
    assert [world.gate(n) for n in (one, two, here)] == ["success", "success", "pending"]
    assert f"- #{one}: Approved at {head(world, one)[:12]}." in answer(world, here)
    assert not world.notices(one)
    world.assert_quiet()


def test_one_comment_on_an_issue_records_a_meeting_that_outlasts_the_database(world):
    a, b, c, d, e = prs = backports(world, 5)
    digest = issue(world)
    world.rm.comment(
        digest,
        f"Today's meeting:\r\n/Servicing approve #{a}@{head(world, a)[:7]}, #999\r\n"
        f"/servicing reject #{b} too risky\r\n/servicing defer #{c} to 2024-04\r\n"
        f"/servicing more-info #{d}: who hits it?\r\n/servicing approve #{e} for 2024-03\r\n"
        "/servicing aprove",
    )
    world.run()

    def standing():
        rows = map(world.row, prs)
        return [(r["approval"], r["release"], world.gate(r["pr"])) for r in rows]

    decided = [
        ("approved", "2024-02", "success"),
        ("rejected", None, "failure"),
        ("consider", "2024-04", "pending"),
        ("more-info", "2024-02", "pending"),
        ("approved", "2024-03", "pending"),
    ]
    assert standing() == decided
    said = answer(world, digest)
    for line in (
        f"- #{a}: Approved at",
        "- #999: I did nothing, because I find no PR",
        f"- #{b}: Rejected.",
        f"- #{c}: Deferred to 2024-04.",
        f"- #{d}: Handed back",
        "for 2024-03. Its gate stays shut until 2024-02 has closed.",
        "I do not know `/servicing aprove`",
    ):
        assert line in said
    assert not world.notices(a, f"In #{digest}")
    for pr, told in (
        (b, "rejected this backport: too risky"),
        (c, "deferred this to the 2024-04 release."),
        (d, "asked for more information: who hits it?"),
        (e, "approved this for the 2024-03 release."),
    ):
        assert len(world.notices(pr, f"@author In #{digest}, `rm` {told}")) == 1
    world.lose_database()
    world.assert_quiet()
    assert standing() == decided


def test_the_release_that_an_approval_named_outlasts_a_push_and_its_givers_role(world):
    (pr,), digest = backports(world, 1), issue(world)
    world.rm.comment(digest, f"/servicing approve #{pr}@{head(world, pr)} for 2024-03")
    world.run()
    world.push(pr, {"src/extra.cs": "more\n"})
    world.run()
    world.admin.comment(pr, "/servicing approve")
    world.run()
    world.box.add_user("rm", "write")
    world.lose_database()
    world.assert_quiet()
    row = world.row(pr)
    assert (row["approval"], row["release"], world.gate(pr)) == ("approved", "2024-03", "pending")


def test_a_gate_is_shut_while_the_issue_that_opened_it_cannot_be_read(world):
    (pr,), digest = backports(world, 1), issue(world)
    world.rm.comment(digest, f"/servicing approve #{pr}")
    world.run()
    world.fault("POST", "/graphql", "partial", 99, field=f"repository.pr{digest}.timelineItems")
    world.run(failing=True)
    assert world.gate(pr) == "pending"
    world.sandbox("DELETE", "faults")
    world.run()
    assert (world.gate(pr), len(world.notices(digest))) == ("success", 1)


@pytest.mark.parametrize("fault", ["lose-response", "read-lag"])
def test_the_answer_is_given_once_whatever_becomes_of_it(world, fault):
    (pr,), digest = backports(world, 1), issue(world)
    world.rm.comment(digest, f"/servicing approve #{pr}")
    world.fault("POST", f"issues/{digest}/comments", fault, wait=30)
    for _ in range(3):
        world.run()
        world.clock.advance(seconds=20)
    assert (world.gate(pr), len(world.notices(digest))) == ("success", 1)


def test_a_locked_issue_decides_though_the_bot_cannot_answer_there(world):
    as_app(world)
    (pr,), digest = backports(world, 1), issue(world)
    assert world.admin.request("PUT", f"issues/{digest}/lock").ok
    world.rm.comment(digest, f"/servicing approve #{pr}")
    world.run(failing=True)
    world.assert_quiet()
    assert (world.gate(pr), world.notices(digest)) == ("success", [])


def test_a_rebuild_finds_a_meeting_that_is_older_than_its_reach(world):
    approved, deferred = backports(world, 2)
    digest = issue(world)
    world.rm.comment(digest, f"/servicing approve #{approved} #{deferred}")
    world.rm.comment(digest, f"/servicing defer #{deferred} 2024-09")
    world.run()
    world.clock.advance(days=100)
    world.run()
    world.box.add_user("rm", "write")
    world.lose_database()
    world.assert_quiet()
    assert (world.gate(approved), world.gate(deferred)) == ("success", "pending")
    assert world.row(deferred)["release"] == "2024-09"


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("pause", [0, 5])
def test_a_push_after_the_comment_is_not_approved(world, pinned, pause):
    (pr,), digest = backports(world, 1), issue(world)
    world.rm.comment(digest, f"/servicing approve #{pr}" + f"@{head(world, pr)}" * pinned)
    world.clock.advance(seconds=pause)
    world.push(pr, {"src/extra.cs": "unseen\n"})
    world.run()
    assert world.gate(pr) == "pending"
    assert ("its head is now" if pinned else "**Not approved**") in answer(world, digest)
    world.lose_database()
    world.assert_quiet()


def test_a_named_head_guards_against_a_push_between_seeing_and_approving(world):
    (pr,) = backports(world, 1)
    seen = head(world, pr)
    world.push(pr, {"src/extra.cs": "unseen\n"})
    world.run()
    world.rm.comment(pr, f"/servicing approve #{pr}@{seen}")
    world.run()
    assert world.gate(pr) == "pending"
    world.rm.comment(pr, f"/servicing approve #{pr}@{head(world, pr)}")
    world.run()
    assert world.gate(pr) == "success"
    world.push(pr, {"src/extra.cs": "later\n"})
    world.run()
    assert (world.gate(pr), world.row(pr)["approval"]) == ("pending", "withdrawn")


def test_an_edit_by_somebody_else_grants_nothing(world):
    one, two = backports(world, 2)
    digest = issue(world)
    comment = world.rm.comment(digest, f"/servicing approve #{one}")
    world.run()
    edit(world.dev, comment, f"/servicing approve #{one} #{two}")
    world.run()
    assert (world.gate(one), world.gate(two)) == ("pending", "pending")
    (said,) = world.notices(digest, "edited that comment")
    assert f"- #{one}, #{two}: " in said
    world.lose_database()
    world.assert_quiet()


def test_adding_a_pr_to_ones_own_comment_does_not_approve_the_others_again(world):
    one, two = backports(world, 2)
    digest = issue(world)
    comment = world.rm.comment(digest, f"/servicing approve #{one}")
    world.run()
    world.push(one, {"src/extra.cs": "unseen\n"})
    world.run()
    edit(world.rm, comment, f"/servicing approve #{one} #{two}")
    world.run()
    assert (world.gate(one), world.gate(two)) == ("pending", "success")
    assert f"#{one}" not in world.notices(digest)[-1]


def test_deleting_the_comment_takes_its_decisions_back(world):
    (pr,), digest = backports(world, 1), issue(world)
    comment = world.rm.comment(digest, f"/servicing approve #{pr}")
    world.run()
    world.clock.advance(minutes=5)
    world.run()
    assert world.rm.request("DELETE", f"issues/comments/{comment}").ok
    world.run()
    assert world.gate(pr) == "pending"


def test_only_approvers_decide_and_the_refusal_is_said_once_for_all(world):
    one, two = backports(world, 2)
    digest = issue(world)
    world.dev.comment(digest, f"/servicing approve #{one} and #{two}")
    world.run()
    assert answer(world, digest).count("not a servicing approver") == 1
    world.box.add_user("dev", "maintain")
    world.lose_database()
    world.assert_quiet()
    assert (world.gate(one), world.gate(two)) == ("pending", "pending")


def test_each_pr_that_cannot_be_decided_is_told_apart(world):
    closed, pr = backports(world, 2)
    fix, digest = world.row(pr)["sources"][0], issue(world)
    world.admin.close(closed)
    world.clock.advance(seconds=2)
    world.rm.comment(
        digest,
        f"/servicing approve #{closed} #{fix} #{digest} acme/sdk#{pr}\n"
        f"/servicing approve #{pr} 9.0",
    )
    world.run()
    said = answer(world, digest)
    for words in ("merged or closed", "is a fix", "no PR with", "another repo", "another line"):
        assert words in said
    assert world.gate(pr) == "pending"


def test_a_long_issue_is_checked_in_the_query_that_polls_its_prs(world):
    (pr,), digest = backports(world, 1), issue(world)

    def requests_of_a_pass():
        world.clock.advance(minutes=5)
        world.run()
        before = len(world.requests())
        world.run()
        return len(world.requests()) - before

    usual = requests_of_a_pass()
    for n in range(110):
        world.dev.comment(digest, f"Remark {n}")
    world.rm.comment(digest, f"/servicing approve #{pr}")
    world.run()
    assert (requests_of_a_pass(), world.gate(pr)) == (usual, "success")


@pytest.mark.parametrize(
    "words", ["/backport #{fix} to 8.0", "/cherry-pick {sha} 8.0", "/backport to 8.0 {sha:.9}"]
)
def test_a_backport_can_be_asked_for_on_an_issue(world, words):
    fix, report = world.fix(), issue(world)
    world.dev.comment(report, words.format(fix=fix, sha=world.tip("main")))
    world.run()
    assert world.row(fix)["pr"]
    assert f"- #{fix}: The backport is requested." in answer(world, report)
    assert not world.pulls(STAGING_9)
    world.lose_database()
    world.assert_quiet()


def test_one_commit_of_a_longer_pr_is_not_that_fix(world):
    fix, report = world.propose(), issue(world)
    world.push(fix, {"src/second.cs": "more\n"})
    world.dev.comment(report, f"/backport {world.author.merge(fix, 'rebase')} to 8.0")
    world.run()
    assert "not the whole of a merged PR" in answer(world, report)
    assert not world.pulls(STAGING_8)


@pytest.mark.parametrize(
    ("who", "words", "told"),
    [
        ("dev", "/backport to 8.0", "name that PR or its commit here"),
        ("rm", "/servicing approve", "`/servicing approve #PR`"),
        ("dev", "/servicing needs #1", "Give the command on the PR with the fix."),
        ("dev", "/cherry-pick {sha}", "needs a target"),
        ("visitor", "/backport #1 to 8.0", "takes write permission"),
        ("visitor", "/backport help", "Start a line of a comment"),
        ("visitor", "/backport status", "I know of no fix for it"),
        ("admin", "/servicing verified", "this is an issue"),
    ],
)
def test_a_command_on_an_issue_that_cannot_work_is_answered_once(world, who, words, told):
    world.fix()
    report = issue(world)
    getattr(world, who).comment(report, words.format(sha=world.tip("main")))
    world.run()
    assert told in answer(world, report)
    world.lose_database()
    world.assert_quiet()
    assert not world.pulls()


def test_an_outsider_cannot_make_the_bot_answer_without_end(world):
    fix, report = world.fix(), issue(world)
    for _ in range(MAX_HOURLY + 3):
        world.visitor.comment(report, f"/backport status #{fix}")
    world.run()
    said = world.notices(report)
    assert (len(said), len(world.notices(report, "in an hour"))) == (MAX_HOURLY + 1, 1)
    assert all(text.count("@visitor") == 1 for text in said)
    world.assert_quiet()


def test_passes_are_idle_again_once_a_meetings_prs_have_ended(world):
    def requests_of_a_pass():
        for _ in range(3):
            world.clock.advance(minutes=5)
            before = len(world.requests())
            world.run()
        return len(world.requests()) - before

    world.run()
    idle = requests_of_a_pass()
    (pr,), digest = backports(world, 1), issue(world)
    world.rm.comment(digest, f"/servicing approve #{pr}")
    world.run()
    world.rm.merge(pr)
    assert requests_of_a_pass() == idle
    assert world.row(pr)["approval"] == "approved"


def test_the_other_commands_work_on_an_issue_too(world):
    (pr,), digest = backports(world, 1), issue(world)
    (fix,) = world.row(pr)["sources"]
    world.make_ready(pr)
    world.clock.set("2024-01-16T09:00-08:00")
    world.rm.comment(
        digest,
        f"/servicing blocker #{fix}\n/servicing waive #{pr} newer-line not needed there\n"
        f"/servicing exception #{pr} a customer is waiting\n/servicing merge #{pr} squash",
    )
    world.author.set_status(head(world, pr), "build", "success")
    world.run()
    row = world.row(pr)
    assert (row["state"], row["release"], row["release_blocker"]) == ("merged", "2024-02", True)
    assert "Admitted to 2024-02" in answer(world, digest)
    world.lose_database()
    world.assert_quiet()
    assert world.row(pr) == row


@pytest.mark.parametrize("words", ["handles this", "includes this change", "solves it better"])
def test_a_reason_does_not_reject_the_pr_that_it_names(world, words):
    good, bad = world.backport(), world.backport()
    world.clock.advance(seconds=5)
    world.rm.comment(bad, f"/servicing reject #{good} {words}")
    world.run()
    assert world.row(good)["state"] != "dropped"


def test_the_better_fix_is_not_rejected_too(world):
    bad, good = world.backport(), world.backport()
    issue = world.rm.request("POST", "issues", {"title": "Meeting"}).json()["number"]
    world.clock.advance(seconds=5)
    world.rm.comment(issue, f"/servicing reject #{bad}. #{good} replaces it")
    world.run()
    assert world.row(good)["state"] != "dropped"
