"""Projects where a script pushes the commit and closes the PR."""

import pytest

from tests.test_deadlines import promotions
from tests.world import STAGING_8, text

PDB = {"src/pdb.cs": text("pdb", {3: "mended"})}
ETW = {"src/etw.cs": text("etw", {3: "guarded"})}


def land(world, number, message, files=PDB, branch="main"):
    world.clock.advance(minutes=1)
    url = f"{world.url}/{world.repo}/pull/{number}"
    return world.admin.commit(branch, files, message.format(n=number, url=url))


@pytest.mark.parametrize(
    "message",
    [
        "Mend it\n\nCloses #{n}",
        "Mend it\n\nCloses #{n} from author/topic.",
        "Mend it (#{n})\n\nPull Request resolved: {url}",
        "Mend it\n\nPR-URL: {url}",
        "Not a word of the PR",
    ],
)
def test_a_fix_that_was_pushed_is_backported(world, message):
    fix = world.propose(files=PDB)
    commit = land(world, fix, message)
    world.admin.close(fix)
    pr = world.backport(fix)
    head = world.pull(pr)["head"]["ref"]
    assert commit in world.author.git("log", "-1", f"origin/{head}")
    assert world.file(head, "src/pdb.cs") == PDB["src/pdb.cs"]
    world.lose_database()
    world.assert_quiet()


def test_all_its_commits_are_taken_even_if_the_push_comes_after_the_closing(world):
    fix = world.propose(files=PDB | ETW)
    world.author.comment(fix, "/backport to 8.0")
    world.clock.advance(minutes=1)
    world.admin.close(fix)
    world.run()
    assert world.row(fix)["state"] == "dropped"
    for files in (PDB, ETW):
        land(world, fix, "Part\n\nPR-URL: {url}", files)
    world.run()
    assert world.pull(world.row(fix)["pr"])["changed_files"] == 2


def test_a_stacking_tool_lands_it_on_the_default_branch(world):
    world.author.branch("gh/author/1/base", "main")
    fix = world.propose("gh/author/1/base", PDB)
    land(world, fix, "Mend it\n\nPull Request resolved: {url}")
    world.admin.close(fix)
    assert world.backport(fix)


@pytest.mark.parametrize("how", ["other files", "another PR", "the same again", "a mention"])
def test_a_pr_that_was_only_superseded_has_not_landed(world, how):
    fix = world.propose(files=PDB)
    other = {"src/pdb.cs": text("pdb", {3: "mended otherwise"})}
    if how == "other files":
        land(world, fix, "Closes #{n}", ETW)
    elif how == "a mention":
        land(world, fix, "Better than #{n}", other)
    else:
        rival = world.propose(files=other if how == "another PR" else PDB, title=f"Closes #{fix}")
        world.author.merge(rival, "rebase")
    world.admin.close(fix)
    world.author.comment(fix, "/backport to 8.0")
    world.run()
    assert world.notices(fix, "closed without merging") and not world.pulls()


def test_a_port_by_hand_that_was_pushed_has_merged(world):
    fix, by_hand = world.propose(files=PDB), {"src/pdb.cs": text("pdb", {4: "the old way"})}
    commit = land(world, fix, "Mend it\n\nPR-URL: {url}")
    world.admin.close(fix)
    pr = world.propose(STAGING_8, by_hand, body=f"Backport of {commit}")
    world.run()
    land(world, pr, f"Mend it\n\nPR-URL: #{fix}\nBackport-PR-URL: {{url}}", by_hand, STAGING_8)
    world.admin.close(pr)
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["sources"]) == ("merged", [fix])
    world.admin.tag("v8.0.1", STAGING_8)
    world.run()
    assert world.row(pr)["tag"] == "v8.0.1"


def test_a_pushed_backport_keeps_its_pr_after_the_promotion(world):
    pr = world.backport(world.fix(PDB))
    land(world, pr, "Mend it\n\nBackport-PR-URL: {url}", PDB, STAGING_8)
    world.admin.close(pr)
    world.run()
    world.admin.merge(world.admin.open_pr(STAGING_8, "release/8.0", "Merge staging"), "merge")
    world.admin.tag("v8.0.1", "release/8.0")
    for _ in range(2):
        world.run()
        assert (world.row(pr)["pr"], world.row(pr)["tag"]) == (pr, "v8.0.1")
        world.lose_database()


def test_a_pushed_fix_is_not_backported_in_part(world):
    fix = world.propose(files=PDB | ETW)
    land(world, fix, "First half\n\nPR-URL: {url}", PDB)
    land(world, fix, "Somebody else's work", {"other": "x\n"})
    land(world, fix, "Second half\n\nPR-URL: {url}", ETW)
    world.admin.close(fix)
    pr = world.backport(fix)
    assert not pr or world.pull(pr)["changed_files"] == 2


def test_a_backport_pushed_after_code_complete_can_get_an_exception(world):
    fix = world.fix(PDB)
    pr = world.propose(STAGING_8, PDB, body=f"Backport of #{fix}")
    world.run()
    world.clock.set("2024-01-15T15:50-08:00")
    commit = world.admin.commit("local", PDB, f"Mend it\n\nCloses #{pr}", start=STAGING_8)
    world.clock.set("2024-01-15T16:20-08:00")
    world.admin.git("push", "origin", f"{commit}:refs/heads/{STAGING_8}")
    world.admin.close(pr)
    world.run()
    told = world.row(pr)["release"]
    world.clock.advance(seconds=5)
    world.rm.comment(pr, "/servicing exception it matters")
    world.run()
    assert (told, len(promotions(world))) == ("2024-03", 1)


@pytest.mark.parametrize("message", ["Guard it\n\nCloses #{n}", "Not a word of the PR"])
def test_a_pushed_fix_that_is_carried_along_is_tracked(world, message):
    earlier = world.propose(files=ETW)
    land(world, earlier, message, ETW)
    world.admin.close(earlier)
    fix = world.fix(PDB)
    world.author.comment(fix, f"/backport to 8.0 with #{earlier}")
    world.run()
    (pull,) = world.pulls()
    assert world.row(pull["number"])["sources"] == [fix, earlier]
    world.lose_database()
    world.assert_quiet()
    assert world.row(pull["number"])["sources"] == [fix, earlier]
