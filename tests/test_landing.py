"""What wakes a finished backport, where no generated story goes."""

import pytest

from tests.test_interplay import opened, revert, say
from tests.world import STAGING_8, text

FIXED = {"src/pdb.cs": text("pdb", {5: "fixed"})}


@pytest.fixture
def shipped(world):
    pr = world.backport(world.fix(FIXED))
    merged = world.author.merge(pr)
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    return pr, merged


def test_a_commit_that_undoes_a_shipped_fix_without_naming_it(world, shipped):
    undo = world.dev.commit(STAGING_8, {"src/pdb.cs": text("pdb")}, "Calm the debugger")
    world.run()
    assert world.row(shipped[0])["reverted"] == undo


def test_a_revert_that_reaches_the_mainline_before_the_next_pass(world, shipped):
    revert(world, shipped[1])
    world.rm.git("switch", "-C", "forward", "origin/main")
    world.rm.git("merge", "--strategy=ours", "--no-edit", "undo")
    world.rm.git("push", "origin", "forward:main")
    world.run()
    assert world.row(shipped[0])["reverted"] == world.tip(STAGING_8)


def test_a_correction_that_changes_nothing_yet_follows_the_fix_that_it_corrects(world):
    world.rm.tag("v8.0.1", STAGING_8)
    fix = world.fix(FIXED | {"src/gc.cs": text("gc", {5: "harmful"})})
    correction = world.fix({"src/gc.cs": text("gc")})
    say(world, correction, "/backport 8.0")
    assert opened(world) == []
    world.author.merge(world.backport(fix))
    world.run()
    assert opened(world) == [world.row(correction)["pr"]]


def test_a_rebuild_without_the_import_date_respects_an_old_closed_pr(world):
    fix = world.fix()
    world.rm.close(world.backport(fix))
    world.run()
    world.clock.advance(days=120)
    assert world.rm.request("DELETE", "labels/backport-pending").ok
    world.lose_database()
    say(world, fix, "/backport status")
    assert opened(world) == []
