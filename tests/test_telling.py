"""Whoever acts next hears of it, once. 2024-02 closes on Monday 15 January at 16:00."""

import re

import pytest

from tests.test_deadlines import MOVED, at
from tests.world import ANSWERS, STAGING_8, STAGING_9

REMINDER = "2024-01-12T09:00"


def mentioning(world, login):
    """The bot's comments that mention somebody, anywhere."""
    comments = world.author.get("issues/comments")
    own = (comment["body"] for comment in comments if comment["user"]["login"] == world.me)
    return [body for body in own if re.search(rf"@{login}(?![\w/])", body)]


def answer(world, pr):
    world.author.edit_pr(pr, body=world.pull(pr)["body"].split("##")[0] + ANSWERS)


def ask_for_review(world, pr, login):
    assert world.author.request(
        "POST", f"pulls/{pr}/requested_reviewers", {"reviewers": [login]}
    ).ok


def test_a_reminder_mentions_everybody_who_holds_the_pr_up(world, pr):
    answer(world, pr)
    ask_for_review(world, pr, "reviewer")
    world.dev.label(pr, "NO-MERGE")
    world.run()
    at(world, REMINDER)
    (reminder,) = world.notices(pr)
    assert set(re.findall(r"@(\w+)", reminder)) == {"author", "reviewer", "dev", "rm", "admin"}
    assert "**reviewers** (@reviewer): It needs an approving review." in reminder
    world.lose_database()
    world.assert_quiet()


def test_an_approver_gets_one_message_for_the_whole_queue(world, pr):
    world.box.add_team("acme/tactics", ["admin"])
    world.configure('approvers = ["rm", "@acme/tactics"]')
    queue = [pr, world.backport(to=STAGING_9), world.backport()]
    empty = world.backport()
    for number in queue:
        answer(world, number)
    world.run()
    at(world, REMINDER)
    (message,) = mentioning(world, "rm")
    assert mentioning(world, "acme/tactics") == [message]
    assert "It needs an approving review. Nobody is asked for one yet.\n" in message
    assert [*map(int, re.findall(r"(?m)^- #(\d+) ", message))] == queue
    assert [len(world.notices(number)) for number in (*queue, empty)] == [1, 1, 1, 1]

    # The PR that holds the message is gone, and another joins the queue.
    world.author.close(pr)
    world.run()
    world.lose_database()
    answer(world, empty)
    world.run()
    _, late = mentioning(world, "rm")
    assert (re.findall(r"(?m)^- #(\d+) ", late), "@author" in late) == ([str(empty)], False)
    world.assert_quiet()


def test_a_message_to_the_approvers_that_fails_is_sent_whole_later(world, pr):
    queue = [pr, world.backport()]
    for number in queue:
        answer(world, number)
    world.run()
    world.fault("POST", f"issues/{pr}/comments", "server-error", times=3)
    world.clock.set(f"{REMINDER}-08:00")
    world.run(failing=True)
    world.run()
    (message,) = mentioning(world, "rm")
    assert all(f"- #{number} " in message for number in queue)


def test_an_empty_template_is_with_its_owner(world, pr):
    def awaiting():
        return [entry.backport.pr for entry in world.board().entries if entry.awaits_approval]

    assert (world.blockers(pr)["approval"]["who"], awaiting()) == ("author", [])
    world.rm.comment(pr, "/servicing waive template it is a test fix")
    world.run()
    assert (world.blockers(pr)["approval"]["who"], awaiting()) == ("approvers", [pr])


def test_the_owner_hears_once_that_only_their_merge_is_missing(world):
    pr = world.backport(to=STAGING_9)
    world.make_ready(pr)
    for state in ("pending", "success"):
        world.dev.set_status(world.pull(pr)["head"]["sha"], "ci", state)
        world.lose_database()
        world.run()
    (notice,) = world.notices(pr)
    assert notice.startswith("@author This PR is ready")
    assert "ships on Tuesday 13 February 2024" in notice


def test_nobody_is_told_to_merge_what_the_bot_will_or_what_was_cancelled(world, ported):
    (fix, cancelled), merged = ported, world.backport(to=STAGING_9)
    world.configure("newer_lines_first = false")
    world.push(cancelled, {"more.cs": "x\n"})
    world.author.comment(fix, "/backport cancel 8.0 not needed")
    world.author.comment(merged, "/servicing merge")
    world.run()
    for number in (cancelled, merged):
        world.make_ready(number)
    assert (world.pull(merged)["merged"], world.notices(merged)) == (True, [])
    assert (world.row(cancelled)["state"], world.notices(cancelled, "is ready")) == ("ready", [])


def test_a_slip_takes_back_a_miss_and_a_second_miss_is_told(world, pr):
    at(world, "2024-01-16T09:00")
    world.configure(calendar=MOVED)
    world.run()
    world.lose_database()
    world.run()
    _, back = world.notices(pr)
    assert back.startswith("@author The deadline has moved, so this is back in the **2024-02**")
    assert back.count("Wednesday 17 January") == 1
    at(world, "2024-01-18T09:00")
    assert "This missed" in world.notices(pr)[2]
    world.assert_quiet()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_pr_that_opens_near_the_deadline_gets_one_comment(world, by_hand):
    at(world, REMINDER)
    fix = world.propose()
    world.reviewer.review(fix)
    world.author.merge(fix)
    if by_hand:
        files, body = {"src/topic-1.cs": "ported\n"}, f"Backport of #{fix}\n{ANSWERS}"
        pr = world.propose(STAGING_8, files, body=body)
        world.author.label(pr, "Servicing-consider")
        world.run()
    else:
        pr = world.backport(fix)
    world.lose_database()
    world.assert_quiet()
    (comment,) = world.said(pr)
    assert "/cc @author @reviewer" + " @rm @admin" * by_hand + "\n" in comment
    assert "(in 3 days), and it ships on Tuesday 13 February 2024" in comment


def test_a_reply_opens_the_first_summary_of_a_fix_and_stays_there(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0 7.0")
    world.run()
    (first,) = world.said(fix)
    world.author.merge(world.row(fix)["pr"])
    world.lose_database()
    world.run()
    (later,) = world.said(fix)
    for comment, state in ((first, "open"), (later, "merged")):
        assert comment.count("@author `7.0` is not a line") == 1
        assert f"| {state} |" in comment
    world.assert_quiet()


def test_what_falls_due_together_is_one_comment(world, pr):
    world.author.comment(pr, "/servicing approve")
    at(world, "2024-02-09T09:00")
    (notice,) = world.notices(pr)
    assert all(words in notice for words in ("approver", "This missed", "Reminder"))
    world.lose_database()
    world.assert_quiet()


def test_a_withdrawal_shares_its_comment_although_the_label_changes(world, pr):
    world.clock.advance(seconds=2)
    world.rm.label(pr, "Servicing-approved")
    world.run()
    world.push(pr, {"src/more.cs": "more\n"})
    at(world, "2024-01-16T09:00")
    (notice,) = world.notices(pr)
    assert all(words in notice for words in ("withdrawn", "This missed"))
    world.lose_database()
    world.assert_quiet()


@pytest.mark.parametrize("hold", ["NO-MERGE", "Branch Lockdown", "/servicing defer"])
@pytest.mark.parametrize("settings", ["", "approval = false"])
def test_a_hold_holds_against_auto_merge_and_an_order(world, pr, hold, settings):
    world.configure(f'auto_merge = "squash"\nnewer_lines_first = false\n{settings}')
    (world.rm.comment if hold.startswith("/") else world.rm.label)(pr, hold)
    world.make_ready(pr)
    world.author.comment(pr, "/servicing merge")
    world.clock.advance(hours=1)
    world.run()
    (kind,) = world.blockers(pr)
    assert not world.pull(pr)["merged"]
    assert settings or world.gate(pr) == "pending"
    world.rm.comment(pr, f"/servicing waive {kind} agreed")
    world.run()
    assert world.pull(pr)["merged"]


@pytest.mark.parametrize(
    ("label", "kind"), [("NO-MERGE", "no-merge"), ("Branch Lockdown", "locked")]
)
def test_a_hold_that_is_put_back_after_its_waiver_holds(world, pr, label, kind):
    world.make_ready(pr)
    world.dev.label(pr, label)
    world.rm.comment(pr, f"/servicing waive {kind} agreed")
    world.run()
    assert world.gate(pr) == "success"
    world.dev.unlabel(pr, label)
    world.dev.label(pr, label)
    world.run()
    assert (world.gate(pr), kind in world.blockers(pr)) == ("pending", True)
    world.rm.comment(pr, f"/servicing waive {kind} agreed")
    world.run()
    assert world.gate(pr) == "success"


def test_a_tag_is_said_to_come_from_the_branch_that_ships(world):
    world.configure("tell_issues = true")
    issue = world.visitor.request("POST", "issues", {"title": "Crash"}).json()["number"]
    fix = world.fix(body=f"Fixes #{issue}")
    world.author.merge(world.backport(fix))
    at(world, "2024-01-16T09:00")
    world.rm.merge(world.pulls("release/8.0")[0]["number"], "merge")
    world.rm.tag("v8.0.3", "release/8.0")
    world.author.comment(fix, "/backport status")
    world.run()
    assert "`v8.0.3`, from `release/8.0`" in world.said(issue)[0]
    assert "`release/8.0`: shipped in `v8.0.3`" in world.notices(fix)[-1]
