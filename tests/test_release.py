"""From code complete to release day. 2024-02 closes on 15 January and ships on 13 February."""

import json
from unittest.mock import patch

import pytest

from bot.report.digest import digest_text
from bot.store.store import Store
from tests.stories.installed import pages
from tests.test_deadlines import MOVED, at, promotions
from tests.test_notes import SHIP, undo
from tests.world import STAGING_8, STAGING_9, cli


def check(world, *more, line="8.0"):
    with patch("bot.cli.release_check.system_clock", world.clock):
        return cli(world, "release-check", "--line", line, *more)


def reasons(world, *more, line="8.0"):
    done = check(world, "--json", *more, line=line)
    found = json.loads(done.stdout)
    kinds = [reason["kind"] for each in found["releases"] for reason in each["reasons"]]
    assert (done.returncode, found["go"]) == ((1, False) if kinds else (0, True))
    return kinds


def digest(world):
    with Store(world.config) as store:
        return digest_text(store, world.config, world.clock())


def page(world, path="/"):
    return pages(world.clock().isoformat(), world.config_file, [path])[0][1]


def promote(world, branch=SHIP):
    world.rm.merge(world.pulls(branch, "open")[0]["number"], "merge")
    world.run()


def test_a_release_stays_in_view_until_it_is_tagged(world, pr):
    world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    number = promotions(world)[0]["number"]
    assert check(world).stdout.splitlines() == [
        "NO-GO",
        "",
        "acme/runtime 8.0, release 2024-02 of 2024-02-13: no-go",
        f"  - not-promoted: The promotion, #{number}, has not merged.",
    ]
    for view in (digest(world), page(world)):
        assert f"ships Tue 13 Feb with 1 backport. Its promotion, #{number}, has not" in view
    promote(world)
    assert reasons(world) == []
    at(world, "2024-02-15T09:00")
    for view in (digest(world), page(world)):
        assert "8.0, 2024-02: was due Tue 13 Feb with 1 backport. It awaits its tag." in view
    assert "release 2024-02" in check(world).stdout
    at(world, "2024-03-12T09:00")
    assert "release 2024-03" in check(world).stdout  # as for a team whose tags do not match
    world.rm.tag("v8.0.1", SHIP)
    world.run()
    assert "In flight" not in digest(world) + page(world)
    assert "release 2024-03" in check(world).stdout
    assert "tagged v8.0.1 already: go" in check(world, "--release", "feb 2024").stdout


def test_old_or_failed_data_never_gives_go(world):
    world.clock.set("2024-01-15T15:55-08:00")
    world.run()
    assert reasons(world) == []
    world.clock.advance(minutes=10)
    assert "No pass has run since code complete" in check(world).stdout
    world.run()
    world.clock.advance(hours=1)
    assert reasons(world) == ["stale"]
    world.fault("GET", "pulls", "forbidden", times=20)
    world.run(failing=True)
    assert reasons(world) == ["stale"]
    world.lose_database()
    assert check(world).returncode
    assert check(world, line="7.0").returncode == 2


def test_a_repository_that_was_never_read_gives_no_go(world):
    world.configure('[[repos]]\nname = "acme/sdk"')
    assert (reasons(world), reasons(world, "--repo", "runtime")) == (["stale"], [])
    hidden = check(world, "--public")
    assert (hidden.returncode, "sdk" in hidden.stdout) == (1, False)


def test_a_fix_that_the_mainline_reverted_is_a_warning_everywhere_until_waived(world, ported):
    fix, pr = ported
    world.author.merge(pr)
    world.rm.git("switch", "-C", "undo", "origin/main")
    world.rm.git("revert", "--no-edit", "HEAD")
    world.rm.git("push", "origin", "undo:main")
    world.run()
    warning = f"#{fix} was reverted on `main`"
    assert warning in digest(world)
    at(world, "2024-01-16T09:00")
    assert warning in promotions(world)[0]["body"]
    assert (digest(world).count(warning), "1 warning" in digest(world)) == (1, True)
    promote(world)
    assert reasons(world) == ["fix-reverted"]
    world.rm.comment(pr, "/servicing waive fix-reverted it is right for 8.0")
    world.run()
    assert reasons(world) == []


@pytest.mark.parametrize("promoted", [False, True])
def test_a_companion_that_was_reverted_elsewhere_is_missed(world, seed, promoted):
    world.box.add_repo("acme/sdk", seed)
    world.configure('[[repos]]\nname = "acme/sdk"')
    needed, sdk = world.backport(), world.person("author", "acme/sdk")
    sdk.commit("half", {"half.txt": "x\n"}, "The other half", start=STAGING_8)
    sdk.merge(sdk.open_pr("half", STAGING_8, "The other half", f"Depends on {world.repo}#{needed}"))
    world.author.merge(needed)
    at(world, "2024-01-16T09:00")
    (promotion,) = sdk.get("pulls", base=SHIP)
    assert "WARNING" not in promotion["body"]
    if promoted:
        sdk.merge(promotion["number"], "merge")
        world.run()
    undo(world, needed)
    world.run()
    world.run()
    assert "companion" in reasons(world, "--repo", "sdk")
    body = sdk.get(f"pulls/{promotion['number']}")["body"]
    assert promoted or f"acme/runtime#{needed} was closed or reverted" in body


def test_an_older_lines_fix_and_a_blocker_hold_up_a_release(world, ported):
    fix, pr = ported
    world.author.merge(pr)
    world.rm.merge(world.rm.open_pr(STAGING_8, SHIP, "Ship it"), "merge")
    world.rm.tag("v8.0.1", SHIP)  # from now on the fix sleeps
    world.author.merge(world.backport(to=STAGING_9))
    blocker = world.backport(to=STAGING_9)
    world.rm.label(blocker, "release-blocker")
    at(world, "2024-01-16T09:00")
    assert reasons(world, line="9") == ["not-promoted", "release-blocker", "older-line"]
    body = world.pulls("release/9.0")[0]["body"]
    assert f"> - #{blocker} `Change topic-3` is a release blocker, and has not merged.\n" in body
    assert f"> - #{fix} `Change topic-1` shipped in `v8.0.1` but is not in this release" in body
    world.author.comment(fix, "/backport cancel 9.0 it never had the fault")
    world.author.merge(blocker)
    promote(world, "release/9.0")
    assert reasons(world, line="9") == ["release-blocker"]  # it merged too late
    world.rm.comment(blocker, "/servicing exception it blocks the release")
    world.run()
    promote(world, "release/9.0")
    assert reasons(world, line="9") == []


def test_a_promotion_never_stood_at_a_future_date(world, pr):
    world.author.merge(pr)
    at(world, "2024-01-16T09:00")
    assert "as it stood at code complete: Monday 15" in promotions(world)[0]["body"]
    world.configure(calendar=MOVED)
    world.run()
    body = promotions(world)[0]["body"]
    assert ("stood" in body, "has moved to Wednesday 17 January" in body) == (False, True)
    at(world, "2024-01-18T09:00")
    assert "as it stood at code complete: Wednesday 17" in promotions(world)[0]["body"]


def test_a_lines_own_change_matters_to_newer_lines_once_it_is_ported(world):
    old, new = world.propose(STAGING_8), world.propose(STAGING_9)
    for number in (old, new):
        world.author.merge(number)
    world.run()
    assert reasons(world) == reasons(world, line="9.0") == ["not-promoted"]
    for number in (old, new):
        world.author.comment(number, "/backport to main")
    world.run()
    for pull in world.pulls("main", "open"):
        world.author.merge(pull["number"])
    world.run()
    assert reasons(world) == ["not-promoted"]
    assert reasons(world, line="9.0") == ["not-promoted", "older-line"]


@pytest.mark.parametrize("branch", ["main", STAGING_9])
def test_a_fix_that_began_on_a_line_is_no_go_once_it_is_reverted(world, branch):
    own = world.propose(STAGING_9)
    commits = {STAGING_9: world.rm.merge(own)}
    world.author.comment(own, "/backport to 8.0 main")
    world.run()
    commits |= {to: world.rm.merge(world.pulls(to)[0]["number"]) for to in (STAGING_8, "main")}
    world.clock.advance(minutes=1)
    world.rm.git("switch", "-C", "undo", f"origin/{branch}")
    world.rm.git("revert", "--no-edit", commits[branch])
    world.rm.git("push", "origin", f"undo:{branch}")
    at(world, "2024-01-16T09:00")
    assert reasons(world) == ["not-promoted", "fix-reverted"]
    body = promotions(world)[0]["body"]
    assert f"#{own} was reverted on `{branch}`" in body and "seems to correct" not in body
    if branch == "main":
        assert reasons(world, line="9.0") == ["not-promoted", "fix-reverted"]


def test_one_reverted_fix_of_a_batch_does_not_excuse_the_others(world):
    kept, gone = world.fix(), world.fix({"gone": "x\n"})
    world.author.merge(world.port(kept, gone))
    message = f"Take it out\n\nThis reverts commit {world.pull(gone)['merge_commit_sha']}."
    world.rm.commit("main", {"gone": None}, message)
    world.run()
    (release,) = json.loads(check(world, "--json", line="9.0").stdout)["releases"]
    assert [(r["kind"], r["sources"]) for r in release["reasons"]] == [("older-line", [kept])]
