"""Arcade's settings, and running beside its workflow."""

import pytest

from tests.world import STAGING_8, text

FILES = {"src/pdb.cs": text("pdb", {5: "fixed"})}


@pytest.fixture
def actions(world):
    world.box.add_user("actions", "write")
    return world.person("actions", world.repo)


def arcade(actions, fix, target=STAGING_8):
    """As its workflow does: force-push the usual branch, and open a PR only if that is new."""
    head = f"backport/pr-{fix}-to-{target}"
    existed = any(branch["name"] == head for branch in actions.get("branches"))
    commit = actions.commit("scratch", FILES, "Fix it", start=target)
    actions.git("push", "--force", "origin", f"{commit}:refs/heads/{head}")
    if not existed:
        actions.open_pr(head, target, f"[{target}] Fix it", f"Backport of #{fix} to {target}")
    return commit


@pytest.mark.parametrize("target", [STAGING_8, "release/8.0"])
def test_when_arcade_is_first_the_bot_follows_its_pr(world, actions, target):
    fix = world.fix(FILES)
    world.author.comment(fix, f"/backport to {target}")
    commit = arcade(actions, fix, target)
    world.run()
    (pull,) = world.pulls(STAGING_8) + world.pulls("release/8.0")
    assert (pull["user"]["login"], pull["head"]["sha"]) == ("actions", commit)
    assert [(row["sources"], row["pr"]) for row in world.status()] == [([fix], pull["number"])]
    world.assert_quiet()


def test_when_the_bot_is_first_arcade_only_pushes_to_its_pr(world, actions):
    fix = world.fix(FILES)
    pr = world.backport(fix)
    commit = arcade(actions, fix)
    world.run()
    assert [(pull["number"], pull["head"]["sha"]) for pull in world.pulls()] == [(pr, commit)]
    assert world.row(fix)["pr"] == pr
    world.assert_quiet()


@pytest.mark.parametrize("pr_follows", [True, False])
def test_between_arcades_push_and_its_pr_the_bot_waits_a_little(world, pr_follows):
    world.box.add_user("github-actions", "write")
    workflow, fix = world.person("github-actions", world.repo), world.fix(FILES)
    world.author.comment(fix, "/backport to 8.0")
    head = f"backport/pr-{fix}-to-{STAGING_8}"
    workflow.commit(head, FILES, "Fix it", start=STAGING_8)
    world.run()
    assert (world.pulls(), world.row(fix)["state"]) == ([], "waiting")
    assert "A workflow has just pushed" in world.summary(fix)
    if pr_follows:
        workflow.open_pr(head, STAGING_8, "Fix it")
    world.clock.advance(minutes=10)
    world.run()
    assert [pull["head"]["ref"] for pull in world.pulls()] == [head if pr_follows else f"{head}-2"]


def test_placeholders_are_filled_once_and_literally(world):
    world.configure(
        'pr_title = "%target_branch%: %source_pr_title%"\n'
        'pr_body = "%source_pr_title% by %source_pr_author%, %cc_users% %no_such% 5% {{ 1 }}"'
    )
    title = r"Keep $& $$ \1 %cc_users% {{ 2 }}"
    fix = world.fix(title=title)
    world.dev.comment(fix, "/backport 8.0")
    world.run()
    (pull,) = world.pulls()
    assert pull["title"] == f"{STAGING_8}: {title}"
    assert pull["body"] == title + " by author, @dev @author %no_such% 5% {{ 1 }}"
    world.lose_database()
    world.assert_quiet()
    assert world.row(pull["number"])["sources"] == [fix]


def test_an_adapted_draft_keeps_its_warning_and_answers_no_section(world):
    world.configure('pr_body = "## Risk"\nsections = ["Risk"]')
    world.fix({"src/pdb.cs": text("pdb", {4: "newer"})})
    pr = world.backport(world.fix({"src/pdb.cs": text("pdb", {4: "newer", 5: "fixed"})}))
    body = world.pull(pr)["body"]
    assert "**adapted**" in body
    assert body.count("## Risk") == 1
    assert "template" in world.blockers(pr)


def test_labels_go_once_on_the_bots_own_prs(world):
    world.configure('pr_labels = ["ported"]')
    world.fault("POST", "issues/*/labels", "lose-response")
    pr, by_hand = world.backport(), world.propose(STAGING_8)
    assert "ported" in world.labels(pr)
    world.dev.unlabel(pr, "ported")
    world.lose_database()
    world.run()
    assert "ported" not in world.labels(pr) | world.labels(by_hand)
