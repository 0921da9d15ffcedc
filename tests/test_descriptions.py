"""`/backport` in a PR's description."""

from tests.world import STAGING_8, STAGING_9

ASKS = "Guards the call.\r\n\r\n/backport to 8.0\r\n"


def test_a_writers_description_asks_and_a_later_edit_does_not_ask_again(world):
    fix = world.fix(body=ASKS)
    world.run()
    assert world.row(fix)["pr"]
    world.author.comment(fix, "/backport cancel 8.0 not needed")
    world.run()
    world.dev.edit_pr(fix, body=f"A typo less. {ASKS}/backport 9.0")
    world.run()
    assert (world.row(fix)["state"], world.row(fix, STAGING_9)["state"]) == ("dropped", "open")
    world.lose_database()
    world.assert_quiet()
    assert not world.notices(fix)


def test_an_outsiders_description_counts_once_a_writer_has_edited_it(world):
    world.author.commit("theirs", {"theirs.txt": "x\n"}, "Fix it", start="main")
    fix = world.visitor.open_pr("theirs", "main", "Fix it", ASKS)
    world.author.merge(fix)
    world.run()
    world.assert_quiet()
    (told,) = world.notices(fix)
    assert "`/backport to 8.0` in the description: that takes write permission" in told
    assert not world.pulls()
    world.dev.edit_pr(fix, body=f"{ASKS}\nAgreed.")
    world.run()
    assert world.row(fix)["owner"] == "dev"

    world.visitor.edit_pr(fix, body=f"{ASKS}/backport to 9.0")
    world.run()
    assert "`/backport to 9.0`" in world.notices(fix)[1]
    assert "8.0" not in world.notices(fix)[1].partition("<!--")[0]
    assert not world.pulls(STAGING_9)


def test_a_mistake_is_told_once_whoever_edits_around_it(world):
    fix = world.propose(body="/backport to 7.0")
    world.run()
    world.dev.edit_pr(fix, body="Reworded.\n\n/backport to 7.0")
    world.run()
    assert len(world.notices(fix)) == 1


def test_the_templates_own_line_asks_for_nothing(world):
    world.configure("approval = false")
    world.author.commit("main", {".github/PULL_REQUEST_TEMPLATE.md": ASKS}, "Add a template")
    fix = world.fix(body=f"{ASKS}/backport to 9.0")
    world.run()
    assert (len(world.pulls(STAGING_8)), len(world.pulls(STAGING_9))) == (0, 1)
    assert not world.notices(fix)


def test_a_copy_in_a_backports_description_asks_for_nothing(world):
    fix = world.fix()
    copy = world.port(fix, body=f"Backport of #{fix}\n\n/backport to 9.0")
    world.run()
    assert not (world.pulls(STAGING_9) or world.notices(copy))
