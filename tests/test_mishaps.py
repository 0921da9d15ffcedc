"""Things are renamed, deleted, locked or tampered with. The bot copes, and names the cause."""

import re

import pytest

from bot.loop.observe import attempts
from tests.openings import opening
from tests.world import REPO, STAGING_8, STAGING_9, as_app, cli, text

FIXED = {"src/pdb.cs": text("pdb", {5: "fixed"})}
DIVERGED = {"src/pdb.cs": text("pdb", {5: "release only"})}


def from_a_fork(world, base, body=""):
    fork = world.visitor.fork()
    fork.commit("topic", FIXED, "Fix it", start=base)
    return fork, world.visitor.open_pr("visitor:topic", base, "Fix it", body)


def tamper(world, number, change, by):
    """Edits the bot's first comment."""
    comments = by.get(f"issues/{number}/comments")
    own = next(comment for comment in comments if comment["user"]["login"] == world.me)
    assert change(own["body"]) != own["body"]
    assert by.request("PATCH", f"issues/comments/{own['id']}", {"body": change(own["body"])}).ok


def test_a_missing_workflow_permission_is_named_and_the_request_kept(fresh):
    as_app(fresh, workflows=False)
    # GitHub would let a file pass that another branch has already.
    workflow = ".github/workflows/ci.yml"
    fresh.dev.commit(STAGING_8, {workflow: text("ci", {1: "release"})}, "Add CI")
    fresh.dev.commit("main", {workflow: text("ci")}, "Add CI")
    fix = fresh.fix({workflow: text("ci", {9: "fixed"})})
    fresh.author.comment(fix, "/backport 8.0")
    assert "`workflows` permission" in fresh.run(failing=True)[0].message
    assert "`workflows` permission" in fresh.summary(fix)
    as_app(fresh)
    fresh.run()
    assert fresh.row(fix)["state"] == "open"


def test_a_locked_conversation_does_not_stop_the_backport(fresh):
    as_app(fresh)
    fix = fresh.fix()
    fresh.author.comment(fix, "/backport 8.0")
    assert fresh.admin.request("PUT", f"issues/{fix}/lock", {"lock_reason": "spam"}).ok
    assert "locked" in fresh.run(failing=True)[0].message
    fresh.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move on")
    fresh.assert_quiet()
    (pull,) = fresh.pulls()
    assert f"#{fix} is locked" in fresh.summary(pull["number"])
    assert fresh.pull(fix)["active_lock_reason"] == "spam"
    assert fresh.admin.request("DELETE", f"issues/{fix}/lock").ok
    fresh.run()
    assert f"#{pull['number']}" in fresh.summary(fix)
    assert "locked" not in fresh.summary(pull["number"])


def test_a_renamed_repository_keeps_its_backports(world, pr):
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    assert world.admin.request("PATCH", "", {"name": "engine"}).ok
    assert "acme/runtime: it has moved to acme/engine" in cli(world, "run", "--dry-run").stdout
    world.run()
    assert all("/acme/engine/" in row["url"] for row in world.status())
    assert {row["repo"] for row in world.status()} == {"acme/engine"}
    assert [world.row(n, repo="acme/engine")["state"] for n in (pr, fix)] == ["open", "open"]


def test_an_archived_repository_is_only_observed(world):
    world.author.comment(world.fix(), "/backport 8.0")
    assert world.admin.request("PATCH", "", {"archived": True}).ok
    assert "archived" in world.run(failing=True)[0].message
    assert world.writes() == []


def test_a_marker_from_a_newer_release_is_left_alone(world):
    fix = world.propose()
    world.bot.comment(fix, "Backports\n\n<!-- servicing-bot:2 summary {} -->")
    assert "newer servicing-bot" in world.run(failing=True)[0].message
    assert world.said(fix) == ["Backports\n\n<!-- servicing-bot:2 summary {} -->"]


def test_a_repository_out_of_reach_keeps_its_rows_and_loses_no_command(world, pr):
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    world.box.set_access(REPO, "bot", False)
    assert "may not read it" in world.run(failing=True)[0].message
    assert (world.row(pr)["state"], bool(world.board().troubled)) == ("open", True)
    world.box.set_access(REPO, "bot", True)
    world.run()
    assert world.row(fix)["state"] == "open"


def test_a_deleted_accounts_command_is_refused_for_that_reason(world, pr):
    world.dev.comment(pr, "/backport 9.0")
    world.box.remove_user("dev")
    world.run()
    (reply,) = world.notices(pr)
    assert ("has been deleted" in reply, "@" in reply) == (True, False)
    assert (world.pulls(STAGING_9), world.row(pr)["state"]) == ([], "open")


def test_a_deleted_accounts_requests_fall_to_the_fixs_author(world):
    world.author.commit(STAGING_9, DIVERGED, "Diverge")
    fix = world.fix(FIXED)
    world.dev.comment(fix, "/backport 8.0 9.0")
    world.run()
    world.box.remove_user("dev")
    world.clock.set("2024-01-12T09:00-08:00")
    world.run()
    assert [row["owner"] for row in world.status()] == ["author", "author"]
    assert "The account that asked for 9.0 has been deleted" in world.summary(fix)
    for number in (fix, world.row(fix)["pr"]):
        (reminder,) = world.notices(number, "Reminder")
        assert reminder.startswith("@author ")
    world.assert_quiet()


def test_a_fix_is_backported_after_its_fork_and_its_author_are_gone(world):
    fork, fix = from_a_fork(world, "main")
    world.rm.merge(fix)
    fork.delete_repo()
    world.box.remove_user("visitor")
    world.dev.comment(fix, "/backport 8.0")
    world.run()
    (pull,) = world.pulls()
    assert re.findall(r"@\w+", pull["body"]) == ["@dev"]
    assert "same change as" in world.summary(pull["number"])


def test_a_backport_from_a_fork_is_approved_and_dropped_with_its_fork(world):
    fix = world.fix(FIXED)
    fork, pr = from_a_fork(world, STAGING_8, f"Backport of #{fix}")
    world.run()
    world.rm.comment(pr, "/servicing approve")
    world.run()
    assert world.gate(pr) == "success"
    fork.commit("topic", {"more.txt": "x\n"}, "More")
    world.run()
    assert world.gate(pr) == "pending"
    fork.delete_repo()
    world.run()
    assert world.row(pr)["state"] == "dropped"
    assert "Its fork has been deleted" in world.row(pr)["note"]


def test_a_fork_cannot_pass_for_a_lines_own_branch(world):
    fork = world.visitor.fork()
    fork.commit(STAGING_8, FIXED, "Merge staging")
    pr = world.visitor.open_pr(f"visitor:{STAGING_8}", "release/8.0", "Merge staging")
    world.run()
    assert (world.gate(pr), world.row(pr)["state"]) == ("pending", "open")


def test_deleting_a_backports_branch_drops_it_until_somebody_asks_again(world, ported):
    fix, pr = ported
    world.dev.delete_branch(world.pull(pr)["head"]["ref"])
    world.run()
    assert "Its branch has been deleted" in world.summary(fix)
    assert world.backport(fix) > pr


def test_a_deleted_staging_branch_is_reported_before_its_line_is_given_up(world, ported):
    fix, pr = ported
    world.admin.delete_branch(STAGING_8)
    (failure,) = world.run(failing=True)
    assert (failure.branch, "restore it" in failure.message) == (STAGING_8, True)
    assert f"Its base, `{STAGING_8}`, has been deleted" in world.row(pr)["note"]
    world.clock.advance(days=14)
    world.dev.comment(fix, "What became of this?")
    world.run()
    assert world.status() == []
    assert "`release/8.0`, which I no longer follow" in world.summary(fix)


@opening
def asked(world):
    """An open fix, with a request that the bot has recorded."""
    fix = world.propose()
    world.author.comment(fix, "/backport 8.0")
    world.run()
    return fix


@pytest.mark.parametrize(
    ("pattern", "forged"),
    [
        (r'"requests"', '"requests'),
        (r"bot:1", "bot:2"),
        (r'"by":"author"', '"by":"author, and all of /team"'),
        (r'("at":"[^"]*)Z', r"\1"),
        (r'"at":"2024', '"at":"2099'),
        (r'"at":"2024', '"at":"0001'),
        (r'"by"', '"together":["#x"],"by"'),
    ],
)
def test_a_forged_ledger_is_rebuilt_from_the_commands(world, asked, pattern, forged):
    honest = world.summary(asked)
    tamper(world, asked, lambda body: re.sub(pattern, forged, body), world.dev)
    world.run()
    assert world.summary(asked) == honest
    (notice,) = world.notices(asked)
    assert "The edit by `dev` damaged" in notice
    world.assert_quiet()


def test_writing_below_a_marker_damages_nothing(world, asked):
    tamper(world, asked, lambda body: f"{body}\r\n\r\nEdit: and 9.0 later?", world.dev)
    world.run()
    assert len(world.said(asked)) == 1


def test_a_bug_that_one_fix_meets_spares_the_others(world, monkeypatch):
    cursed, other = world.fix(), world.fix()
    usual = attempts.try_on

    def try_on(sources, scene, fix, *more):
        if fix.number == cursed:
            raise KeyError("hunter2")
        return usual(sources, scene, fix, *more)

    monkeypatch.setattr(attempts, "try_on", try_on)
    for fix in (cursed, other):
        world.author.comment(fix, "/backport 8.0")
    (failure,) = world.run(failing=True)
    assert (failure.number, failure.message) == (cursed, "unexpected KeyError; see the log")
    assert world.row(other)["state"] == "open"


def test_a_push_whose_connection_drops_is_no_refusal(world):
    fix = world.fix()
    world.fault("POST", "/*/git-receive-pack", "drop")
    assert world.backport(fix)
