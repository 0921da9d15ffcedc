"""A conflict that is resolved on one line, or by the resolver, through the whole loop."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from bot.loop.runner import Runner
from tests.world import STAGING_8, STAGING_9, text

FILE = "src/net.cs"


def version(line_5, more=None):
    return {FILE: text("net", {5: line_5, **(more or {})})}


@pytest.fixture
def fix(world):
    """It conflicts alike on 8.0 and 9.0."""
    for branch in (STAGING_8, STAGING_9):
        world.admin.commit(branch, version("Send(old)"), "Add the sender")
    world.admin.commit("main", version("Send(new)"), "Add the sender anew")
    return world.fix(version("Send(new, safely)"), "Send safely")


def by_hand(world, fix, files=None, by=None):
    files = files or version("Send(old, safely)")
    return world.propose(
        STAGING_9, files, "[9.0] Send safely", f"Backport of #{fix}", by or world.dev
    )


def content(world, number):
    return {FILE: world.file(world.pull(number)["head"]["ref"], FILE)}


@pytest.mark.parametrize("state", ["open", "squash", "merge", "rebase"])
def test_a_port_by_hand_becomes_a_draft_for_the_other_line(world, fix, state):
    assert world.backport(fix) is None
    sibling = by_hand(world, fix, version("Send(old, safely)") | {"version.txt": "9.0.2\n"})
    if state != "open":
        world.admin.merge(sibling, state)
    world.run()
    (draft,) = world.pulls()
    assert draft["draft"] and f"#{sibling} by @dev" in draft["body"]
    assert "adapted" in world.blockers(fix)
    assert content(world, draft["number"]) == version("Send(old, safely)")
    assert [f["filename"] for f in world.author.get(f"pulls/{draft['number']}/files")] == [FILE]
    assert "Co-authored-by: dev" in world.author.git("log", "-1", draft["head"]["sha"])
    assert "+Send(old, safely)" in world.summary(draft["number"])
    world.assert_quiet()


@pytest.mark.parametrize("touch", [None, "push", "ready"])
def test_the_draft_follows_its_sibling_until_somebody_touches_it(world, fix, touch):
    sibling = by_hand(world, fix)
    draft = world.backport(fix)
    if touch == "push":
        world.push(draft, {"more.txt": "more\n"})
    elif touch == "ready":
        world.author.mark_ready(draft)
    world.push(sibling, version("Send(old, more safely)"), world.dev)
    world.run()
    assert content(world, draft) == version(
        "Send(old, safely)" if touch else "Send(old, more safely)"
    )
    world.assert_quiet()


@pytest.mark.parametrize("secret", [False, True])
def test_a_draft_warns_while_its_sibling_is_reverted(world, fix, secret):
    sibling = by_hand(world, fix)
    draft, commit = world.backport(fix), world.admin.merge(sibling)
    if secret:
        world.rm.label(fix, "security")
    for warns in (not secret, False):
        world.clock.advance(minutes=1)
        world.rm.git("fetch", "origin")
        world.rm.git("switch", "-C", "undo", f"origin/{STAGING_9}")
        world.rm.git("revert", "--no-edit", commit)
        world.rm.git("push", "origin", f"undo:{STAGING_9}")
        commit = world.tip(STAGING_9)
        world.run()
        assert (f"9.0 reverted its backport of #{fix}" in world.summary(draft)) == warns


def test_the_draft_stays_when_only_branches_move_or_the_database_is_lost(world, fix):
    sibling = by_hand(world, fix)
    draft = world.backport(fix)
    head = world.pull(draft)["head"]["sha"]
    world.admin.merge(sibling)
    world.admin.commit(STAGING_8, {"other.txt": "other\n"}, "Other work")
    world.run()
    world.lose_database()
    world.run()
    assert world.pull(draft)["head"]["sha"] == head


@pytest.mark.parametrize("login", ["visitor", "dev"])
def test_a_fork_counts_if_a_writer_pushed_it_or_once_it_has_merged(world, fix, login):
    person = getattr(world, login)
    person.fork().commit("port", version("Send(old, safely)"), "Port", start=STAGING_9)
    sibling = person.open_pr(f"{login}:port", STAGING_9, "Send safely", f"Backport of #{fix}")
    assert (world.backport(fix) is not None) == (login == "dev")
    world.admin.merge(sibling)
    world.run()
    assert len(world.pulls()) == 1


def test_a_draft_does_not_follow_an_outsiders_fork(world, fix):
    fork = world.visitor.fork()
    fork.commit("port", version("Send(old, safely)"), "Port", start=STAGING_9)
    world.visitor.open_pr("visitor:port", STAGING_9, "Send safely", f"Backport of #{fix}")
    by_hand(world, fix, version("Send(old, checked)"))
    draft = world.backport(fix)
    fork.commit("port", version("Send(old, elsewhere)"), "More")
    world.run()
    assert content(world, draft) == version("Send(old, checked)")


@pytest.mark.parametrize("fate", ["closed", "rejected", "markers", "adapting off"])
def test_some_siblings_are_not_used(world, fix, fate):
    marked = version("<<<<<<< HEAD\nSend(old)\n=======\nSend(new, safely)\n>>>>>>> fix")
    sibling = by_hand(world, fix, marked if fate == "markers" else None)
    world.run()
    if fate == "closed":
        world.dev.close(sibling)
    elif fate == "rejected":
        world.rm.comment(sibling, "/servicing reject It is wrong")
    elif fate == "adapting off":
        world.configure(repo="adapt = false")
    assert world.backport(fix) is None
    assert world.row(fix)["state"] == "conflict"


def test_only_this_fixs_part_of_a_shared_pr_is_taken(world, fix):
    other = world.fix(version("Send(new, safely)", {15: "Other()"}))
    files = version("Send(old, safely)", {15: "Other()"})
    world.propose(STAGING_9, files, "Two fixes", f"Backport of #{fix}, #{other}", world.dev)
    assert content(world, world.backport(fix)) == version("Send(old, safely)")


def test_a_sibling_does_not_stand_in_for_the_earlier_work_that_was_asked_for(world):
    for branch in (STAGING_8, STAGING_9):
        world.admin.commit(branch, version("Send(old)", {15: f"Open({branch})"}), "Add the sender")
    world.admin.commit("main", version("Send(new)", {15: "Open()"}), "Add the sender anew")
    earlier = world.fix(version("Send(new)", {15: "Open(locked)"}))
    fix = world.fix(version("Send(new, safely)", {15: "Open(locked)"}))
    by_hand(world, fix, version("Send(old, safely)", {15: f"Open({STAGING_9})"}))
    world.author.comment(fix, f"/backport to 8.0 with #{earlier}")
    world.run()
    assert (world.pulls(), world.row(fix)["state"]) == ([], "conflict")


def with_resolver(world, command, repo=""):
    """Gives the file that gains a line with each run."""
    runs = world.dir / "runs"
    runs.touch()
    world.configure(repo, top=f"resolver.command = {json.dumps(f'echo >> {runs}; {command}')}")
    return runs


THEIRS = f"git checkout --theirs {FILE}"


def test_one_run_gets_to_use_the_resolvers_answer(world, fix):
    runs = with_resolver(world, THEIRS)
    draft = world.backport(fix)
    assert world.pull(draft)["draft"] and "the resolver" in world.pull(draft)["body"]
    assert content(world, draft) == version("Send(new, safely)")
    assert "-Send(old)" in world.summary(draft)
    assert not world.notices(fix)
    world.assert_quiet()
    assert runs.read_text() == "\n"


def test_a_refused_conflict_is_not_tried_again(world, fix):
    runs = with_resolver(world, "echo a private remark; exit 3")
    assert world.backport(fix) is None
    assert world.row(fix)["state"] == "conflict"
    assert "exited with status 3." in world.summary(fix)
    assert "private" not in "".join(world.said(fix))
    world.admin.commit(STAGING_8, {"other.txt": "other\n"}, "Other work")
    world.run()
    world.assert_quiet()
    assert runs.read_text() == "\n"


def test_the_database_drops_old_edits_and_keeps_refusals(world, fix):
    def answers():
        with closing(sqlite3.connect(world.config.data_dir / "servicing.db")) as database:
            rows = database.execute("SELECT value FROM note WHERE key LIKE 'resolver:%'")
            return sorted(bool(json.loads(value)["answer"]["files"]) for (value,) in rows)

    for command in (THEIRS, "exit 3"):
        with_resolver(world, command)
        if draft := world.backport(fix):
            world.author.close(draft)
            world.clock.advance(minutes=1)
    assert answers() == [False, True]
    world.clock.advance(days=91)
    with_resolver(world, "exit 4")
    world.run()
    assert answers() == [False, False]


def test_a_slow_resolver_holds_up_no_pass(world, fix):
    go = world.dir / "go"
    runs = with_resolver(world, f"until test -e {go}; do sleep 0.02; done; {THEIRS}")
    easy = world.fix()
    for number in (fix, easy):
        world.author.comment(number, f"/backport to {STAGING_8}")
    with Runner(world.config, world.environ, world.clock) as runner:
        runner.service(world.config.repos[0])
        assert world.row(easy)["pr"] and list(world.blockers(fix)) == ["resolver"]
        world.run()  # as another worker would
        go.touch()
        for _ in range(200):
            if runner.service(world.config.repos[0]).tasks:
                break
            time.sleep(0.05)
    assert world.row(fix)["pr"] and runs.read_text() == "\n"


def test_a_resolver_that_was_interrupted_gets_another_turn(world, fix):
    go = world.dir / "go"
    with_resolver(world, f"test -e {go} || sleep 60; {THEIRS}")
    world.author.comment(fix, f"/backport to {STAGING_8}")
    with Runner(world.config, world.environ, world.clock) as runner:
        runner.service(world.config.repos[0])
    go.touch()
    world.run()
    assert world.row(fix)["pr"]


def test_a_run_that_is_terminated_takes_its_resolver_with_it(world, fix):
    started = world.dir / "pid"
    with_resolver(world, f"echo $$ > {started}.new; mv {started}.new {started}; exec sleep 60")
    world.author.comment(fix, f"/backport to {STAGING_8}")
    command = [sys.executable, "-m", "bot", "run", "--once", "--config", world.config_file]
    with subprocess.Popen(command, env=os.environ | world.environ) as run:
        while not started.exists():
            assert run.poll() is None
            time.sleep(0.05)
        run.terminate()
    assert not Path("/proc", started.read_text().strip()).exists()


@pytest.mark.parametrize("how", ["dry run", 'mode = "observe"', "adapt = false"])
def test_the_resolver_runs_only_for_a_draft_that_the_bot_would_open(world, fix, how):
    runs = with_resolver(world, THEIRS, "" if how == "dry run" else how)
    world.author.comment(fix, f"/backport to {STAGING_8}")
    world.run(dry_run=how == "dry run")
    assert runs.read_text() == ""


def test_the_resolver_is_not_asked_while_an_earlier_fix_is_on_its_way(world):
    runs = with_resolver(world, "git checkout --theirs src/gc.cs")
    first, second = (world.fix({"src/gc.cs": text("gc", {5: line})}) for line in ("one", "two"))
    for number in (first, second):
        world.author.comment(number, "/backport to 8.0")
    world.run()
    assert (list(world.blockers(second)), runs.read_text()) == (["prerequisite"], "")
    world.author.comment(first, "/backport cancel 8.0")
    world.run()
    world.run()
    assert world.pull(world.row(second)["pr"])["draft"] and runs.read_text() == "\n"


def test_a_fix_that_began_on_a_line_has_siblings_too(world):
    for branch in ("main", STAGING_9):
        world.admin.commit(branch, version("Send(new)"), "Add the sender anew")
    world.admin.commit(STAGING_8, version("Send(old)"), "Add the sender")
    fix = world.propose(STAGING_8, version("Send(old, safely)"))
    world.author.merge(fix)
    by_hand(world, fix, version("Send(new, safely)"))
    world.author.comment(fix, "/backport to main")
    world.run()
    (draft,) = world.pulls("main")
    assert draft["draft"] and content(world, draft["number"]) == version("Send(new, safely)")
    world.lose_database()
    world.assert_quiet()


def test_a_sibling_that_was_pushed_counts(world, fix):
    sibling = by_hand(world, fix)
    world.clock.advance(minutes=1)
    world.admin.commit(STAGING_9, version("Send(old, safely)"), f"Send\n\nCloses #{sibling}")
    world.admin.close(sibling)
    assert content(world, world.backport(fix)) == version("Send(old, safely)")


def test_another_fixs_author_gets_no_credit(world, fix):
    sibling = by_hand(world, fix)
    world.push(sibling, {"version.txt": "9.0.2\n"}, world.rm)
    message = world.author.git("log", "-1", world.pull(world.backport(fix))["head"]["sha"])
    assert "Co-authored-by: dev" in message and "Co-authored-by: rm" not in message
