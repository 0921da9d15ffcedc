"""A pass: modes, credentials, the first import, and what survives a failure."""

import os

import pytest

from bot.github.client import Client
from bot.loop.runner import Runner
from tests import forks
from tests.world import STAGING_8, STAGING_9, as_app, cli, cli_process


def test_a_dry_run_writes_nothing_and_forgets_nothing(world):
    fix = world.fix(title="Fix it")
    world.author.comment(fix, "/backport 8.0")
    done = cli(world, "run", "--once", "--dry-run")
    assert done.returncode == 0, done.stderr
    assert f'would open "[{STAGING_8}] Fix it"' in done.stdout
    assert (world.writes(), world.status()) == ([], [])
    assert not [b for b in world.author.get("branches") if b["name"].startswith("backport/")]
    world.run()
    assert len(world.pulls()) == 1


def test_observe_mode_fills_the_status_and_writes_nothing(fresh):
    fresh.configure('mode = "Observe"')
    fix = fresh.fix()
    fresh.author.comment(fix, "/backport 9.0")
    pr = fresh.port(fix)
    fresh.run()
    assert fresh.writes() == []
    assert (fresh.row(pr)["state"], fresh.row(fix, STAGING_9)["state"]) == ("open", "waiting")
    assert fresh.blockers(fix, STAGING_9)["observing"]["who"] == "operator"
    assert "only observing" in cli(fresh, "run", "--dry-run").stdout


def test_commands_given_during_a_pause_are_carried_out_after_it(world):
    world.configure('mode = "observe"')
    world.author.comment(world.fix(), "/backport 8.0")
    world.run()
    world.clock.advance(days=10)
    world.configure()
    world.run()
    assert len(world.pulls()) == 1


def test_the_first_import_is_quiet(fresh):
    old, recent, done = fresh.fix(), fresh.fix(), fresh.fix()
    fresh.author.comment(old, "/backport 8.0\n/backport nonsense")
    sleeping = fresh.port(old, to=STAGING_9)
    fresh.clock.advance(days=4)
    fresh.author.comment(recent, "/backport 8.0")
    fresh.author.comment(done, "/backport 8.0")
    fresh.clock.advance(minutes=1)
    fresh.author.close(fresh.port(done))
    fresh.run()
    assert [pull["body"].split()[2] for pull in fresh.pulls(state="open")] == [f"#{recent}"]
    assert fresh.said(old) == fresh.said(done) == fresh.said(sleeping) == []
    assert fresh.row(sleeping)["state"] == "open"
    fresh.lose_database()
    fresh.assert_quiet()


def test_a_rebuild_finds_requests_of_any_age(world):
    waiting = world.propose()
    world.author.comment(waiting, "/backport 8.0")
    world.run()
    world.clock.advance(days=400)
    unseen = world.fix()
    world.author.comment(unseen, "/backport 8.0")
    world.author.merge(waiting)
    world.clock.advance(days=20)
    world.lose_database()
    world.run()
    assert [world.row(fix)["state"] for fix in (waiting, unseen)] == ["open", "open"]


def test_a_rebuild_gives_the_same_view_and_repeats_nothing(world, pr):
    merged, approved = pr, world.backport(to=STAGING_9)
    world.make_ready(approved)
    world.author.merge(merged)
    world.clock.set("2024-01-12T12:00-08:00")
    world.run()
    before = world.status()
    world.lose_database()
    world.assert_quiet()
    assert world.status() == before


@pytest.mark.parametrize(
    "path",
    ["pulls", "labels", "issues/*/comments", "issues/*/labels", "issues/*/assignees", "statuses/*"],
)
def test_a_lost_response_repeats_nothing(world, path):
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    world.fault("POST", path, "lose-response", times=2)
    world.run()
    pr = world.row(fix)["pr"]
    assert [pull["number"] for pull in world.pulls()] == [pr]
    assert (len(world.said(fix)), len(world.said(pr))) == (1, 1)
    assert (world.labels(pr), world.gate(pr)) == ({"Servicing-consider"}, "pending")
    assert world.pull(pr)["assignee"]["login"] == "author"
    assert 502 in {write["status"] for write in world.writes()}


def test_a_refused_write_stays_with_its_backport_and_is_finished_later(world):
    fix = world.fix()
    world.author.comment(fix, "/backport all")
    world.fault("POST", "pulls", "forbidden")
    (failure,) = world.run(failing=True)
    assert (failure.number, failure.branch) == (fix, STAGING_8)
    assert world.board().repos[0].failures == (failure,)
    assert (world.row(fix)["state"], world.row(fix, STAGING_9)["state"]) == ("waiting", "open")
    assert "403" in world.blockers(fix)["error"]["text"]
    world.run()
    assert world.pulls()[0]["head"]["ref"] == f"backport/pr-{fix}-to-{STAGING_8}"


@pytest.mark.parametrize("fault", ["rate-limit", "secondary-rate-limit"])
def test_a_rate_limit_is_honoured_and_the_work_resumes(world, fault):
    fix = world.fix()
    world.author.comment(fix, "/backport all")
    world.fault("POST", "pulls", fault, skip=1, wait=600)
    with Runner(world.config, world.environ, world.clock) as runner:
        assert "rate limit" in runner.run()[0].failures[0].message
        sent = len(world.requests())
        assert runner.run()[0].failures
        assert "work resumes at 17:10" in world.run(failing=True)[0].message  # a new process
        assert len(world.requests()) == sent
        world.clock.advance(seconds=602)
        assert not runner.run()[0].failures
    assert (len(world.pulls()), len(world.pulls(STAGING_9)), len(world.said(fix))) == (1, 1, 1)


def test_one_repositorys_failure_spares_the_others_and_sets_the_exit_status(world):
    world.configure(top='[[repos]]\nname = "acme/gone"')
    world.author.comment(world.fix(), "/backport 8.0")
    done = cli(world, "run", "--once")
    assert done.returncode == 1
    assert done.stderr == "error: acme/gone: acme/gone does not exist, or the bot may not read it\n"
    assert len(world.pulls()) == 1


def test_a_wrong_token_is_explained_without_being_shown(world):
    done = cli_process(world, "run", "--once", token="ghp_secret")
    assert done.returncode == 1
    assert "Check GITHUB_TOKEN" in done.stderr
    assert "ghp_secret" not in done.stdout + done.stderr


def test_finding_no_line_says_how_to_list_them(world):
    world.admin.delete_branch(STAGING_8)
    world.admin.delete_branch(STAGING_9)
    assert "[[repos.lines]]" in world.run(failing=True)[0].message


@pytest.mark.parametrize("enterprise", [False, True])
def test_an_app_works_and_renews_its_token(make_world, enterprise):
    world = make_world(enterprise)
    as_app(world)
    with Runner(world.config, world.environ, world.clock) as runner:
        assert not runner.run()[0].failures
        world.clock.advance(hours=2)
        fix = world.fix()
        world.author.comment(fix, "@servicing backport 8.0")
        assert not runner.run()[0].failures
    assert world.pulls()[0]["user"]["login"] == "servicing[bot]"
    assert 401 not in {request["status"] for request in world.requests()}
    world.assert_quiet()
    stored = b"".join(f.read_bytes() for f in world.config.data_dir.rglob("*") if f.is_file())
    assert b"ghs_" not in stored


def test_overlapping_runs_act_once(world):
    fix = world.fix()
    world.author.comment(fix, "/backport 8.0")
    arguments, environ = (
        ["run", "--once", "--config", world.config_file],
        os.environ | world.environ,
    )
    runs = [forks.command(arguments, environ, world.dir / f"log{n}") for n in range(2)]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert (len(world.pulls()), len(world.said(fix))) == (1, 1)


def charged(world):
    before = len(world.requests())
    world.run()
    return len([r for r in world.requests()[before:] if r["login"] == "bot" and r["status"] != 304])


def test_idle_passes_and_new_backports_stay_within_their_quota(world):
    assert charged(world) == 0
    world.backport()
    fix = world.propose()
    world.reviewer.review(fix)
    world.author.merge(fix)
    world.run()
    world.clock.advance(minutes=5)
    world.author.comment(fix, "/backport 8.0")
    assert charged(world) <= 15
    world.run()
    assert charged(world) == 1


def test_a_long_timeline_is_read_to_its_end(world):
    fix = world.fix()
    for number in range(105):
        world.dev.comment(fix, f"Remark {number}")
    assert world.backport(fix)
    world.assert_quiet()


def test_reads_that_lag_behind_a_write_repeat_no_comment(world, monkeypatch):
    fix = world.propose()
    world.author.comment(fix, "/backport 8.0 7.0")
    read, first = Client.pulls, []

    def lagging(*arguments):
        first.extend(read(*arguments) if not first else ())
        return first

    with monkeypatch.context() as patch:
        patch.setattr(Client, "pulls", lagging)
        world.run()
    world.run()
    assert len(world.said(fix)) == len(world.notices(fix, "`7.0` is not a line")) == 1


def test_a_pr_whose_fix_could_not_be_looked_up_waits_for_the_next_pass(world):
    fix = world.fix()
    commit = world.pull(fix)["merge_commit_sha"]
    pr = world.port(fix, body=f"(cherry picked from commit {commit})")
    world.fault("GET", "commits/*/pulls", "forbidden")
    assert world.run(failing=True)[0].number == pr
    assert (world.said(pr), world.status()) == ([], [])
    world.run()
    assert world.row(pr)["sources"] == [fix]
