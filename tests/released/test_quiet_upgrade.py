"""Release 0.1.0 left several things unsaid. They are no news about a PR that has not moved."""

import pytest

from tests.test_deadlines import MOVED
from tests.test_meetings import answer, issue
from tests.world import ANSWERS, open_world


def old_pass(released, world):
    world.clock.advance(seconds=5)
    arguments = ["run", "--once", "--config", str(world.config_file)]
    status, _, errors = released("command", world.clock().isoformat(), arguments, None)
    assert status == 0, errors
    world.clock.advance(seconds=5)


def notifications(world):
    comments = [comment["id"] for comment in world.author.get("issues/comments")]
    mentions = sum(c["body"].count("@") for c in world.author.get("issues/comments"))
    return comments, mentions, [(p["assignees"], p["requested_reviewers"]) for p in world.pulls()]


@pytest.mark.parametrize("database", ["kept", "lost"])
def test_an_upgrade_notifies_nobody_about_a_pr_that_has_not_moved(
    released, seed, tmp_path, database
):
    with open_world(seed, tmp_path) as world:
        world.configure("newer_lines_first = false")
        old_pass(released, world)
        for _ in range(2):
            fix = world.propose()
            world.reviewer.review(fix)
            world.author.merge(fix)
            world.author.comment(fix, "/backport to 8.0")
        old_pass(released, world)
        ready, waiting = (pull["number"] for pull in world.pulls())
        for number in (ready, waiting):
            world.author.edit_pr(number, body=ANSWERS)
        world.reviewer.review(ready)
        world.rm.label(ready, "Servicing-approved")
        old_pass(released, world)
        # Both miss the deadline, which then slips, and both are reminded of the new one.
        world.clock.set("2024-01-16T09:00-08:00")
        old_pass(released, world)
        world.configure("newer_lines_first = false", calendar=MOVED)
        old_pass(released, world)
        world.dev.label(ready, "area-gc")
        old_pass(released, world)
        assert [len(world.notices(number)) for number in (ready, waiting)] == [2, 2]

        before = notifications(world)
        if database == "lost":
            world.lose_database()
        world.run()
        world.lose_database()
        world.assert_quiet()
        assert notifications(world) == before
        assert world.row(ready)["state"] == "ready"
        assert world.blockers(waiting)["approval"]["who"] == "approvers"

        world.make_ready(waiting)
        assert len(world.notices(waiting, "Nothing is left but")) == 1


@pytest.mark.parametrize("database", ["kept", "lost"])
def test_a_command_that_the_old_release_never_read_is_history(released, seed, tmp_path, database):
    with open_world(seed, tmp_path) as world:
        world.author.comment(world.fix(), "/backport to 9.0")
        old_pass(released, world)
        described, named = world.fix(body="/backport to 8.0"), world.fix()
        unmerged, report = world.propose(body="/backport to 8.0"), issue(world)
        world.author.comment(report, f"/backport #{named} to 8.0\n/servicing approve")
        old_pass(released, world)
        world.clock.advance(days=5)
        if database == "lost":
            world.lose_database()
        world.run()
        world.dev.comment(described, "Thanks!")
        world.visitor.comment(report, f"/backport status #{named}")
        world.run()
        assert (world.pulls(), world.said(described)) == ([], [])
        assert answer(world, report).startswith("@visitor")

        # What is asked from now on counts, however long the bot is down.
        world.author.comment(report, f"/backport #{named} to 8.0")
        world.author.merge(unmerged)
        world.clock.advance(days=5)
        world.lose_database()
        world.run()
        assert {world.row(fix)["pr"] for fix in (named, unmerged)} == {
            pull["number"] for pull in world.pulls()
        }
