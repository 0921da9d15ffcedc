"""Fixes that begin on a line, and fixes that build on one another."""

import json

import pytest

from tests.openings import opening
from tests.world import STAGING_8, STAGING_9, cli, text

PDB = {"src/pdb.cs": text("pdb", {3: "mended"})}
ETW = {"src/etw.cs": text("etw", {3: "guarded"})}
MORE = {"src/pdb.cs": text("pdb", {3: "mended better"})}


@opening
def own(world):
    """A fix that was made on 8.0 alone."""
    number = world.propose(STAGING_8, PDB, "[8.0] Mend the symbols")
    world.run()
    world.author.merge(number)
    world.run()
    return number


def say(world, number, words):
    world.author.comment(number, words)
    world.run()


def gaps(world):
    return [(gap.fix, gap.line, gap.because) for _, gap in world.board().gaps]


def test_it_goes_to_another_line_and_is_followed_until_it_ships(world, own):
    say(world, own, "/backport to 9.0")
    pr = world.pulls(STAGING_9)[0]["number"]
    assert world.pull(pr)["title"] == f"[{STAGING_9}] Mend the symbols"
    assert world.row(pr)["sources"] == [own] and world.row(own, "")["sources"] == []
    world.dev.merge(pr)
    world.dev.tag("v9.0.1", STAGING_9)
    world.run()
    assert "### Merged" in world.summary(own) and "shipped in `v9.0.1`" in world.summary(own)
    world.lose_database()
    world.assert_quiet()
    assert world.row(pr)["state"] == "shipped"


def test_it_goes_to_the_default_branch_with_no_approval_or_template(world, own):
    say(world, own, "/backport to main")
    (made,) = world.pulls("main")
    pr = made["number"]
    assert made["body"].startswith(f"Port of #{own} to main") and "Risk" not in made["body"]
    assert list(world.blockers(pr)) == ["review"]
    assert world.gate(pr) is None and not world.labels(pr)
    world.reviewer.review(pr)
    world.run()
    assert world.row(pr)["state"] == "ready"
    world.clock.advance(days=100)
    world.run()
    world.lose_database()
    world.assert_quiet()
    world.dev.merge(pr)
    world.run()
    assert world.row(pr)["state"] == "merged" and not world.labels(own)
    assert gaps(world) == [(own, "release/9.0", "release/8.0")]
    (found,) = json.loads(cli(world, "where", str(own), "--json").stdout)["fixes"]
    assert [(b["branch"], b["pr"]) for b in found["branches"]] == [(STAGING_8, own), ("main", pr)]


def test_it_can_be_asked_for_before_it_merges(world):
    number = world.propose(STAGING_9, PDB)
    say(world, number, "/backport to all")
    assert not world.pulls() and not world.notices(number)
    world.author.merge(number)
    world.run()
    assert len(world.pulls()) == 1 and len(world.said(number)) == 1


def test_its_own_line_is_refused(world, own):
    say(world, own, "/backport to 8.0")
    assert world.notices(own, "began on `8.0`")


@pytest.mark.parametrize("words", ["cancel", "cancel main", "cancel only 8.0 has that code"])
def test_the_default_branch_lacking_it_is_a_gap_until_that_is_declined(world, own, words):
    assert gaps(world) == [(own, "main", "release/8.0")]
    assert "Mend the symbols" in cli(world, "digest").stdout
    say(world, own, f"/backport {words}")
    assert not gaps(world) and world.row(own, "")["state"] == "merged"


@pytest.mark.parametrize("files", [PDB, MORE])
def test_it_is_no_gap_where_it_is_already_or_does_not_apply(world, own, files):
    world.fix(files)
    world.run()
    assert "main" not in [line for _, line, _ in gaps(world)]


@pytest.mark.parametrize(("body", "asked"), [("Forward port of #{}", False), ("", True)])
def test_a_port_to_the_default_branch_by_hand_is_linked(world, own, body, asked):
    pr = world.propose("main", PDB, "Mend the symbols", body.format(own))
    world.run()
    if asked:
        say(world, own, "/backport to main")
    assert world.row(pr)["sources"] == [own] and len(world.pulls("main")) == 1


def test_a_fix_that_names_its_backport_stays_the_fix(world):
    pr = world.propose(STAGING_8, PDB)
    fix = world.fix(PDB, body=f"Backport: #{pr}")
    world.author.edit_pr(pr, body=f"Backport of #{fix}")
    world.run()
    assert [(row["pr"], row["sources"]) for row in world.status()] == [(pr, [fix])]


@pytest.mark.parametrize("second", [MORE, {"src/new.cs": text("new", {3: "changed"})}])
def test_a_fix_waits_for_the_one_that_it_builds_on(world, second):
    fixes = [world.fix(PDB | {"src/new.cs": text("new")}), world.fix(second)]
    for fix in reversed(fixes):
        world.author.comment(fix, "/backport to 8.0")
    world.run()
    assert world.row(fixes[1])["state"] == "waiting"
    assert f"builds on #{fixes[0]}" in world.blockers(fixes[1])["prerequisite"]["text"]
    assert not any("conflict" in comment for comment in world.said(fixes[1]))
    assert "waiting" in cli(world, "where", str(fixes[1])).stdout
    world.dev.merge(world.row(fixes[0])["pr"])
    world.run()
    assert world.row(fixes[1])["state"] == "open"


def test_it_is_a_conflict_once_that_one_is_dropped(world):
    fixes = [world.fix(PDB), world.fix(MORE)]
    for fix in fixes:
        say(world, fix, "/backport to 8.0")
    say(world, fixes[0], "/backport cancel 8.0")
    assert world.row(fixes[1])["state"] == "conflict"


def test_a_port_to_main_is_backported_as_it_merged(world):
    own = world.propose(STAGING_8, PDB)
    world.author.merge(own)
    fix = world.fix(PDB | ETW, body=f"Forward port of #{own}, and the same hole in ETW.")
    say(world, fix, "/backport to 9.0")
    (made,) = world.pulls(STAGING_9)
    assert made and world.pull(made["number"])["changed_files"] == 2


def test_a_main_fix_that_lists_its_backport_keeps_its_own_change(world):
    small = world.propose(STAGING_8, {"src/pdb.cs": text("pdb", {3: "workaround"})})
    world.author.merge(small)
    fix = world.fix(PDB, body=f"The proper fix.\n\n8.0 backport: #{small}")
    say(world, fix, "/backport to 9.0")
    (made,) = world.pulls(STAGING_9)
    assert world.file(made["head"]["ref"], "src/pdb.cs") == PDB["src/pdb.cs"]


@pytest.mark.parametrize("label", ["backport-main", "Target/Main"])
def test_a_label_asks_for_the_default_branch(world, label):
    world.configure(repo='labels.request = ["backport-{version}", "target/{branch}"]')
    own, on_main = world.propose(STAGING_8), world.fix()
    world.rm.merge(own)
    for number in (own, on_main):
        world.rm.label(number, label)
    world.run()
    assert [row["sources"] for row in world.status() if row["branch"] == "main"] == [[own]]
    assert len(world.pulls("main", "open")) == 1 and not world.said(on_main)
