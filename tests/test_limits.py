"""What is too large, too deep or too frequent is refused, by a bot that has little memory."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import pytest
import requests

from bot.base import patterns
from bot.base.errors import ServicingError
from bot.rules import paths
from bot.wording import own
from tests.world import STAGING_8

MEGABYTE = 2**20
CAP = 200 * MEGABYTE  # for each process; the bot needs about half of it to start


def capped(*args):
    limit = f'ulimit -d {CAP // 1024} && ulimit -s 2048 && exec "$@"'  # a stack counts whole
    return ["sh", "-c", limit, "sh", sys.executable, "-m", "bot", *map(str, args)]


def run_capped(*args):
    environ = os.environ | {"GITHUB_TOKEN": "bot"}
    return subprocess.run(capped(*args), env=environ, capture_output=True, text=True, check=False)


def capped_pass(world):
    """On the real clock, so the calendar is left out."""
    world.configure(calendar=None)
    return run_capped("run", "--once", "--config", world.config_file)


def months(count):
    return "".join(f'"{2030 + n // 12}-{n % 12 + 1}" = {{}}\n' for n in range(count))


OWN_CALENDARS = "".join(
    f'[[repos.lines]]\nversion = "{n}"\nbranch = "r{n}"\ncalendar.code_complete_days_before = {n}\n'
    for n in range(150)
)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (None, "longer than the limit of 1,000,000"),
        ("aliases = " + "[" * 100_000, "nested too deeply"),
        (
            "repos = [" + "".join(f'{{name = "a/r{n}"}},' for n in range(40_000)) + "]",
            "at most 2000",
        ),
        (f"[calendar.overrides]\n{months(501)}", "at most 500"),
        (
            f'[calendar.overrides]\n{months(500)}[[repos]]\nname = "a/b"\n{OWN_CALENDARS}',
            "more than 2,000 entries",
        ),
    ],
    ids=["endless", "deep", "repositories", "overrides", "calendars"],
)
def test_a_configuration(tmp_path, text, says):
    (tmp_path / "servicing.toml").write_text(text or "")
    done = run_capped("calendar", "--config", tmp_path / "servicing.toml" if text else "/dev/zero")
    assert (done.returncode, says in done.stderr) == (2, True), done.stderr[-500:]


def test_comments_as_long_as_github_allows(world):
    fix = world.fix()
    comments = (
        "".join(f"/backport 8.0 with #{n}\n" for n in range(1, 2500)),
        "/backport " + "8.0 " * 16_000,
        ">" * 65_000 + " /backport 8.0",
        "- " * 32_000 + "\n\n/backport 9.0",
    )
    for comment in comments:
        world.author.comment(fix, comment)
    done = capped_pass(world)
    assert done.returncode == 0, done.stderr
    assert len(world.notices(fix, "may hold 20 commands of up to 1000 characters")) == 2
    assert world.pulls() == []


def test_a_flood_of_commands_gets_few_replies_and_stops_no_writer(world):
    fix = world.fix()
    for _ in range(30):
        world.visitor.comment(fix, "/backport 9.0")
        world.author.comment(fix, "/backport cancel 8.0")
    assert world.backport(fix)
    assert len(world.notices(fix, "write permission")) == 20
    assert len(world.notices(fix, "more than 20 times in an hour")) == 1
    world.clock.advance(hours=1)
    world.visitor.comment(fix, "/backport status")
    world.run()
    assert len(world.notices(fix)) == 22


def test_a_repositorys_own_files(world):
    world.rm.commit("main", {".github/servicing/pr_title.txt": "{{ 'x' * 10**9 }}"}, "Word it")
    world.author.comment(world.fix(), "/backport 8.0")
    assert "pr_title.txt" in capped_pass(world).stderr
    assert len(world.pulls()) == 1
    world.rm.commit("main", {".github/servicing.toml": "#" * 10 * MEGABYTE}, "Pad it")
    assert "at most 100,000 bytes" in capped_pass(world).stderr


def test_templates_that_are_each_quick_enough_cannot_add_up(monkeypatch):
    monkeypatch.setattr(own, "MAX_TOGETHER", 1)
    slow = "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}own"
    with own.OwnWording(None, {"damaged.md": slow}) as wording:
        texts = [wording.render("damaged.md", editor="dev") for _ in range(1000)]
    assert (texts[0], texts[-1] == "own") == ("own", False)
    assert "1 for a pass" in wording.failure


def test_patterns_that_are_each_quick_enough_cannot_add_up(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_TOGETHER", 0.1)
    globs = tuple(f"src/{n}/**" for n in range(400))
    with patterns.budget(), pytest.raises(ServicingError, match="together"):
        paths.matching(globs, repeat("docs/a.md", 10_000))
    with patterns.budget():
        assert paths.matching(globs[:2], ["src/1/a"]) == ["src/1/a"]


def test_a_change_to_too_many_files(world):
    author, start = world.author, world.tip(STAGING_8)
    author.commit("wide", {f"one/{n}": "x\n" for n in range(251)}, "Add", start=STAGING_8)
    tree = author.git("rev-parse", "origin/wide:one")
    for copies in (15, 14):  # 52,710 files
        listing = "".join(f"40000 tree {tree}\t{n}\n" for n in range(copies))
        tree = world.box.git_of(world.repo).run("mktree", stdin=listing.encode()).decode().strip()
    commit = author.git("commit-tree", tree, "-p", start, "-m", "Add")
    author.git("push", "--force", "origin", f"{commit}:refs/heads/wide")
    pr = author.open_pr("wide", STAGING_8, "Wide")
    world.author.comment(world.fix(), "/backport 8.0")
    assert re.fullmatch(rf"error: \S+#{pr}: .* the limit is 50,000\n", capped_pass(world).stderr)
    assert len(world.pulls()) == 2


def test_a_change_larger_than_the_bots_memory_is_backported(world):
    files = {f"data/{n}.txt": "".join(map("{}\n".format, range(40_000))) for n in range(40)}
    world.author.commit("large", files, "Add data", start="main")
    world.author.commit("large", {"minified.js": "x" * 50 * MEGABYTE}, "Add more")
    fix = world.author.open_pr("large", "main", "Large")
    world.author.merge(fix)
    world.author.comment(fix, "/backport 8.0")
    done = capped_pass(world)
    assert done.returncode == 0, done.stderr
    assert "same change" in world.summary(world.row(fix)["pr"])


def test_webhook_bodies(fresh):
    def deliver(megabytes):
        body, headers = repeat(b" " * MEGABYTE, megabytes), {"X-Hub-Signature-256": "sha256=0"}
        return requests.post(f"{url}webhook", body, headers=headers).status_code

    environ = os.environ | fresh.environ | {"GITHUB_WEBHOOK_SECRET": "secret"}
    command = capped("serve", "--port", 0, "--config", fresh.config_file)
    with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with ThreadPoolExecutor(12) as pool:
                assert list(pool.map(deliver, [25] * 11 + [300])) == [401] * 11 + [413]
            assert requests.get(f"{url}healthz").ok
        finally:
            server.terminate()
