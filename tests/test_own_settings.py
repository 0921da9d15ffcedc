"""Settings and templates that a repository keeps in .github/, and the limits on them."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.base import patterns
from bot.github.allowance import Allowance
from bot.wording import own
from tests.openings import opening
from tests.world import STAGING_8

FILE, TITLE = ".github/servicing.toml", ".github/servicing/pr_title.txt"
MOVED = '\ufeff[calendar.overrides]\r\n"2024-02" = { code_complete = 2024-01-17T16:00:00 }\r\n'


def keep(world, path, text):
    world.rm.commit("main", {path: text}, "Change the servicing settings")


def closes(world, pr):
    return world.row(pr)["code_complete"][:10]


def test_a_commit_moves_a_deadline_unless_the_installation_forbids_it(world, pr):
    keep(world, FILE, MOVED)
    world.run()
    assert closes(world, pr) == "2024-01-17"
    assert world.board().repos[0].upcoming["release/8.0"].set_by_person
    world.configure("own_settings = false")
    world.run()
    assert closes(world, pr) == "2024-01-15"


@opening
def moved(world):
    """A backport whose deadline the repository's own file has moved."""
    keep(world, FILE, MOVED)
    return world.backport()


@pytest.mark.parametrize(
    ("path", "text", "says"),
    [
        (FILE, 'approvers = ["author"]', "approvers: unknown key"),
        (FILE, '[[repos]]\nname = "acme/other"', "repos: unknown key"),
        (FILE, "#" * 100_001, "100,000 bytes"),
        (FILE, "watch = [{name = 'x', patterns = '(a{999}){999}'}]", "counted repeats"),
        (".github/Servicing.toml", MOVED, "rename it to servicing.toml"),
        (TITLE, "{% if %}", "pr_title.txt, line 1"),
        (TITLE, "{{" + "(" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_version_leaves_the_last_good_one_even_without_the_database(
    world, moved, path, text, says
):
    keep(world, path, text)
    for _ in range(2):
        world.run(failing=True)
        assert says in world.board().repos[0].failures[0].message
        assert closes(world, moved) == "2024-01-17"
        world.lose_database()


def test_its_own_template_is_used(world):
    keep(world, TITLE, "{{ fix.title }} ({{ line.version }})")
    assert world.pull(world.backport(world.fix(title="Fix")))["title"] == "Fix (8.0)"


@pytest.mark.parametrize(
    ("template", "says"),
    [
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "seconds",
        ),
        ("{{ fix.title * 10**9 }}", "MemoryError"),
        ("{{ fix.nope }}", "nope"),
    ],
)
def test_a_template_that_runs_away_is_stopped_and_the_backport_still_opens(
    world, monkeypatch, template, says
):
    monkeypatch.setattr(own, "MAX_SECONDS", 0.5)
    keep(world, TITLE, template)
    world.author.comment(world.fix(title="Fix"), "/backport 8.0")
    (failure,) = world.run(failing=True)
    assert "pr_title.txt" in failure.message
    assert says in failure.message
    assert world.pulls()[0]["title"] == f"[{STAGING_8}] Fix"


def test_a_pattern_that_runs_away_is_stopped_and_spares_other_fixes(world, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.1)
    keep(world, FILE, "watch = [{name = 'slow', patterns = '(a|aa)+$'}]")
    slow, other = world.fix({"a.txt": "a" * 200 + "b\n"}), world.fix()
    world.author.comment(other, "/backport 8.0")
    (failure,) = world.run(failing=True)
    assert (failure.number, "simplify it" in failure.message) == (slow, True)
    assert len(world.pulls()) == 1


def test_a_busy_repository_cannot_spend_the_others_quota():
    now = datetime(2024, 1, 3, tzinfo=UTC)
    resets, allowance, remaining = now + timedelta(hours=1), Allowance(), 100

    def spend(repo):
        nonlocal remaining
        before = remaining
        allowance.charge_to(repo, 10)
        while remaining and not allowance.wait_until(now):
            remaining -= 1
            values = {
                "resource": "core",
                "reset": resets.timestamp(),
                "limit": 100,
                "remaining": remaining,
            }
            allowance.note(200, {f"x-ratelimit-{key}": str(values[key]) for key in values})
        return before - remaining

    assert [spend(repo) for repo in ("busy", "second", "busy", "third")] == [51, 11, 0, 11]
    assert (allowance.wait_until(now), allowance.wait_until(resets)) == (resets, None)
