"""What somebody without write access can and cannot do to a link."""

import pytest

from tests.test_directions import ETW, PDB, say
from tests.test_hotfixes import offers
from tests.test_release import reasons
from tests.test_shipping import SHIP
from tests.world import STAGING_8, STAGING_9, text

OTHER = {"src/pdb.cs": text("pdb", {15: "something else"})}
BY_HAND = {"src/pdb.cs": text("pdb", {3: "mended in the old way"})}


def from_fork(world, files, body="", base=STAGING_8, title="Mine", branch="mine"):
    world.visitor.fork().commit(branch, files, title, start=base)
    return world.visitor.open_pr(f"visitor:{branch}", base, title, body)


def merged_and_seen(world, pr):
    world.rm.merge(pr)
    world.run()
    world.clock.advance(minutes=1)


@pytest.mark.parametrize("field", ["body", "title"])
def test_a_claim_that_is_added_after_the_merge_is_not_believed(world, field):
    fix, pr = world.fix(PDB), from_fork(world, OTHER)
    world.rm.label(fix, "security")
    merged_and_seen(world, pr)
    world.visitor.edit_pr(pr, **{field: f"Backport of #{fix}"})
    world.run()
    assert "security" in reasons(world)
    world.lose_database()
    world.run()
    assert "security" in reasons(world)


@pytest.mark.parametrize("change", [{"body": "Thanks"}, {"title": "Update branding"}])
def test_an_edit_after_the_merge_takes_no_link_away(world, change):
    fix = world.fix(PDB)
    pr = from_fork(world, BY_HAND, f"Backport of #{fix}")
    merged_and_seen(world, pr)
    world.visitor.edit_pr(pr, **change)
    world.run()
    assert (world.row(fix)["pr"], world.row(fix)["state"]) == (pr, "merged")


def test_a_fix_with_a_routine_title_gets_one_pr(world):
    fix = from_fork(world, PDB, base="main", title="Update dependencies from acme/tools")
    world.rm.merge(fix)
    say(world, fix, "/backport to 8.0")
    world.run()
    assert [pull["number"] for pull in world.pulls()] == [world.row(fix)["pr"]]


def test_a_readers_request_does_not_unlink_a_port_to_main(world):
    own = world.propose(STAGING_8, PDB)
    world.author.merge(own)
    port = world.propose("main", BY_HAND, body=f"Forward port of #{own}")
    world.author.merge(port)
    say(world, own, "/backport to main")
    world.visitor.comment(port, "/backport to 9.0")
    world.run()
    assert (world.row(port)["sources"], world.row(port)["state"]) == ([own], "merged")


def test_a_forks_branch_is_no_promotion_whatever_its_name(world):
    fork = world.visitor.fork()
    fork.commit(STAGING_8, PDB, "Mend it")
    pr = world.visitor.open_pr(f"visitor:{STAGING_8}", SHIP, "Mend it")
    merged_and_seen(world, pr)
    assert len(offers(world)) == 1


def test_odd_names_fail_nothing(world):
    fix = world.fix(PDB)
    body = f"Backport of deadbeef1, {'a1' * 20}, #99999, #99999999999999, #0 and #{fix + 1}"
    pr = from_fork(world, ETW, body, title="x (#2147483648)", branch="backport-0000000a-x")
    say(world, fix, "/backport to 8.0")
    assert world.row(fix)["pr"] not in (None, pr)
    world.visitor.close(pr)
    world.run()
    world.assert_quiet()


def test_closing_a_readers_junk_declines_no_request(world):
    fix = world.fix(PDB)
    pr = from_fork(world, OTHER, f"Backport of #{fix}")
    say(world, fix, "/backport to 8.0")
    world.rm.close(pr)
    world.run()
    assert world.row(fix)["state"] == "open"


def test_a_closed_pr_cannot_claim_a_fix_through_a_direct_push(world):
    fix = world.fix(PDB)
    pr = from_fork(world, OTHER, f"Backport of #{fix}")
    world.clock.advance(minutes=1)
    world.rm.commit(STAGING_8, OTHER, "Something else")
    world.clock.advance(minutes=1)
    world.visitor.close(pr)
    say(world, fix, "/backport to 8.0")
    assert world.row(fix)["state"] != "merged"


def test_a_security_fix_on_a_line_cannot_be_renamed_into_housekeeping(world):
    fix = from_fork(world, PDB, base=STAGING_9)
    world.rm.merge(fix)
    world.rm.label(fix, "security")
    world.run()
    assert reasons(world) == ["security"]
    world.visitor.edit_pr(fix, title="Update branding")
    world.run()
    assert reasons(world) == ["security"]


def test_a_pr_with_a_history_of_its_own_holds_nothing_up(world, ported):
    world.author.merge(ported[1])
    fix = world.fix(PDB)
    fork = world.visitor.fork()
    fork.commit("mine", PDB, "Mine", start=STAGING_8)
    pr = world.visitor.open_pr("visitor:mine", STAGING_8, "Mine", f"Backport of #{fix}")
    world.run()
    fork.git("checkout", "--orphan", "alone")
    fork.git("commit", "-m", "Start again")
    fork.git("push", "--force", "origin", "alone:mine")
    world.author.comment(fix, "/backport to 8.0")
    world.clock.set("2024-01-16T17:00+00:00")
    assert {failure.number for failure in world.run(failing=True)} == {pr}
    assert world.row(fix)["pr"] not in (None, pr) and len(world.pulls(SHIP)) == 1
    world.visitor.close(pr)
    world.run()


def test_an_edit_does_not_reach_a_merged_pr_through_its_citation(world):
    fix, theirs = world.fix(PDB), from_fork(world, OTHER, base=STAGING_9)
    merged_and_seen(world, world.propose(STAGING_8, OTHER, body=f"Backport of #{theirs}"))
    world.visitor.edit_pr(theirs, body=f"Backport of #{fix}")
    say(world, fix, "/backport to 8.0")
    assert "lookalike" in world.blockers(fix)


def test_a_rejection_stands_when_the_pr_is_closed_at_once(world):
    fix = world.fix(PDB)
    pr = from_fork(world, {"src/pdb.cs": text("pdb", {9: "mended"})}, f"Backport of #{fix}")
    say(world, fix, "/backport to 8.0")
    world.rm.comment(pr, "/servicing reject Too risky")
    world.rm.close(pr)
    world.run()
    assert (world.row(fix)["pr"], world.row(fix)["state"]) == (pr, "dropped")
