"""Other people's backports, companions, reverts, and where a fix ended up."""

import json
from unittest.mock import ANY

import pytest
from typer.testing import CliRunner

from bot.cli import app
from tests.world import STAGING_8, STAGING_9


def where(world, *query):
    arguments = ["where", *query, "--config", str(world.config_file)]
    return CliRunner().invoke(app, arguments, env=world.environ, catch_exceptions=False).stdout


def test_hand_made_backports_are_linked_to_their_fixes_by_their_base(world):
    one, two = world.fix(), world.fix()
    issue = world.author.request("POST", "issues", {"title": "A crash"}).json()["number"]
    both = world.port(one, two, to=STAGING_9, title=f"[{STAGING_8}] Both")
    chained = world.port(one, two, body=f"Manual backport of #{both}")
    own = world.propose(STAGING_8, body=f"Port of #{issue}")
    world.run()
    assert [(world.row(n)["sources"], world.row(n)["branch"]) for n in (both, chained, own)] == [
        ([one, two], STAGING_9),
        ([one, two], STAGING_8),
        ([], STAGING_8),
    ]
    assert f"#{both}" in world.summary(two)
    assert world.backport(one) == chained


def test_a_trailer_alone_links_a_backport(world):
    fix = world.fix()
    world.dev.git("switch", "-c", "mine", f"origin/{STAGING_8}")
    world.dev.git("cherry-pick", "-x", world.tip("main"))
    world.dev.git("push", "origin", "mine")
    pr = world.dev.open_pr("mine", STAGING_8, "No clue here")
    world.run()
    assert world.row(pr)["sources"] == [fix]
    assert f"same change as #{fix}" in world.summary(pr)


def test_the_state_follows_from_all_of_a_backports_prs(world, ported):
    fix, bots = ported
    by_hand = world.port(fix)
    world.author.merge(by_hand)
    world.author.close(bots)
    world.run()
    assert [(row["pr"], row["state"]) for row in world.status()] == [(by_hand, "merged")]


def test_a_revert_on_the_default_branch_warns_the_backports_once(world):
    fix = world.fix()
    merged, still_open = world.backport(fix), world.backport(fix, STAGING_9)
    world.author.merge(merged)
    world.run()
    world.rm.git("switch", "main")
    world.rm.git("revert", "--no-edit", "HEAD")
    world.rm.git("push")
    world.run()
    world.lose_database()
    world.run()
    assert "fix-reverted" in world.blockers(still_open)
    assert [len(world.notices(pr, "was reverted on `main`")) for pr in (merged, still_open)] == [
        1,
        1,
    ]


@pytest.fixture
def sdk(world, seed, request):
    """A second repository that the bot services."""
    world.box.add_repo("acme/sdk", seed, private=getattr(request, "param", False))
    world.configure('[[repos]]\nname = "acme/sdk"\ncalendar.skip = ["2024-02"]')
    return world.person("author", "acme/sdk")


def half(sdk, body=""):
    sdk.commit("half", {"half.txt": "x\n"}, "The secret half", start=STAGING_8)
    return sdk.open_pr("half", STAGING_8, "The secret half", body)


def test_a_companion_blocks_until_it_merges_and_warns_of_another_release(world, sdk):
    pr, other = world.backport(), half(sdk)
    world.author.comment(pr, f"/servicing needs acme/sdk#{other}")
    world.run()
    assert (
        world.blockers(pr)["companion"]["text"]
        == f"It needs acme/sdk#{other}, which has not merged."
    )
    assert "different release: 2024-03, not 2024-02" in world.summary(pr)
    sdk.merge(other)
    world.run()
    assert "companion" not in world.blockers(pr)


def test_two_changes_that_need_each_other_do_not_block_forever(world, sdk):
    pr = world.backport()
    other = half(sdk)
    world.author.comment(pr, f"/servicing needs acme/sdk#{other}")
    sdk.comment(other, f"/servicing needs acme/runtime#{pr}")
    world.run()
    assert not [b for row in world.status() for b in row["blockers"] if b["kind"] == "companion"]
    assert "Merge them together" in world.summary(pr)
    world.author.merge(pr)
    world.run()
    assert "may ship alone" in world.summary(pr)


@pytest.mark.parametrize("sdk", [True], indirect=True)
def test_a_private_companion_shows_no_details_in_public(world, sdk):
    pr = world.backport(world.fix(body=f"Depends on acme/sdk#{half(sdk)}"))
    assert "a change in a private repository" in world.blockers(pr)["companion"]["text"]
    assert [
        words for words in ("secret", "acme/sdk", "2024-03") if words in world.summary(pr)
    ] == []
    world.configure()
    world.lose_database()
    world.run()
    assert "cannot read" in world.blockers(pr)["companion"]["text"]


def test_a_repository_that_the_bot_cannot_read_is_said_plainly(world):
    pr = world.propose(STAGING_8, body="Depends on other/closed#5")
    world.run()
    assert "cannot read other/closed#5" in world.blockers(pr)["companion"]["text"]
    world.author.comment(pr, "/servicing needs none")
    world.run()
    assert "companion" not in world.blockers(pr)


def test_where_finds_a_fix_by_pr_commit_or_case(world):
    fix = world.fix(title="Guard the calls (case 1230447)")
    commit = world.tip("main")
    world.admin.branch("release/10.0-staging", "main")
    eight, nine = world.backport(fix), world.backport(fix, STAGING_9)
    world.author.merge(eight)
    world.clock.set("2024-02-13T09:00-08:00")
    world.rm.commit(STAGING_8, {"version.txt": "2\n"}, "Release")
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    writes = len(world.writes())
    answers = {where(world, *query.split(), "--json") for query in (
        str(fix), f"acme/runtime#{nine}", commit[:9].upper(), "Case 1230447", "1230447"
    )}  # fmt: skip
    (found,) = json.loads(answers.pop())["fixes"]
    assert not answers
    assert [list(branch.values()) for branch in found["branches"]] == [
        ["main", "merged", fix, None, None, None, None],
        [STAGING_8, "shipped", eight, "v8.0.2", "2024-02", None, None],
        [STAGING_9, "open", nine, None, ANY, None, None],  # the command goes by the real date
        ["release/10.0-staging", "merged", None, None, None, "ancestry", None],
    ]
    assert "shipped in v8.0.2" in where(world, f"#{fix}")
    assert len(world.writes()) == writes

    world.visitor.comment(nine, "/backport status")
    world.run()
    (reply,) = world.notices(nine, "@visitor")
    assert "shipped in `v8.0.2`" in reply
    assert "heading for 2024-04" in reply
    world.assert_quiet()


def test_only_a_writer_or_the_reporter_verifies(world):
    issue = world.visitor.request("POST", "issues", {"title": "A crash"}).json()["number"]
    fix = world.fix(body=f"Fixes #{issue}")
    world.author.merge(world.backport(fix))
    world.rm.tag("v8.0.2", STAGING_8)
    world.triager.comment(fix, "/servicing verified")
    world.run()
    assert (world.said(issue), "Verified" in world.summary(fix)) == ([], False)
    world.visitor.comment(fix, "/servicing verified")
    world.run()
    assert "Verified by visitor" in world.summary(fix)


def test_a_companion_that_never_reached_the_line_is_a_warning(world):
    needed = world.fix()
    pr = world.backport(world.fix(body=f"Depends on #{needed}"))
    assert "has merged, but has no backport to 8.0" in world.summary(pr)
    world.backport(needed)
    world.run()
    assert "has not merged" in world.blockers(pr)["companion"]["text"]
