"""`replay`, on a history whose every backport is known."""

import json

import pytest
from typer.testing import CliRunner

from bot.cli import app
from tests.git import project as setup
from tests.git.project import numbered


def replay(project, *args):
    done = CliRunner().invoke(app, ["replay", str(project.path), *args], catch_exceptions=False)
    return json.loads(done.stdout) if "--json" in args else done.stdout


@pytest.fixture
def history(project, monkeypatch):
    """Gives each backport's commit by name."""
    minutes = iter(range(60))

    def commit(branch, files, message):
        monkeypatch.setitem(
            setup.ENV, "GIT_COMMITTER_DATE", f"2040-01-01T00:{next(minutes):02}:00Z"
        )
        return project.commit(branch, files, message)

    project.cut({"code.txt": numbered(l7="old")})
    project.git("branch", "--move", "release", "release/1.0")
    project.git("branch", "release/2.0")
    easy = commit("main", {"a.txt": "a\n"}, "Add a (#1)")
    commit("main", {"b.txt": "b\n"}, "Add b (#2)")
    commit("main", {"code.txt": numbered(l7="new")}, "Respell (#3)")
    commit("main", {"code.txt": numbered(l7="new, fixed")}, "Fix the crash (#4)")
    fixed = {"code.txt": numbered(l7="old, fixed")}
    made = {
        "clean": commit(
            "release/2.0", {"a.txt": "a\n"}, f"A\n\n(cherry picked from commit {easy})"
        ),
        "reworded": commit("release/2.0", {"b.txt": "B\n"}, "Backport of #2 (#5)"),
        "first": commit("release/2.0", fixed, "[2.0] Fix the crash"),
        "second": commit("release/1.0", fixed, "[1.0] Fix the crash"),
    }
    commit("release/1.0", {"version.txt": "1\n"}, "Mention #3, but port nothing")
    return made


def test_it_pairs_redoes_and_scores_without_sight_of_later_backports(project, history):
    objects = project.git("count-objects")
    report = replay(project, "--json")
    rows = {row["landed"]: row for row in report["rows"]}
    keys = ("paired_by", "outcome", "by", "as_merged")
    assert {name: [rows[commit][key] for key in keys] for name, commit in history.items()} == {
        "clean": ["trailer", "clean", None, True],
        "reworded": ["reference", "clean", None, False],
        "first": ["title", "conflict", None, False],
        "second": ["title", "adapted", "sibling", True],
    }
    assert (report["backports"], report["clean"]) == (4, {"count": 2, "as_merged": 1})
    assert "2 of 4 came out as the maintainers merged them." in replay(project)
    assert "the newest of 4" in replay(project, "--limit", "1")
    assert project.git("count-objects") == objects


def test_a_resolver_is_scored_and_finds_no_answer_in_the_refs(project, history):
    command = 'test -z "$(git for-each-ref)" && git checkout --theirs . && sed -i s/new/old/ *.txt'
    report = replay(project, "--json", "--resolver", command)
    assert report["adapted_by"]["resolver"] == {"count": 1, "as_merged": 1}
    assert "1 exited with an error." in replay(project, "--resolver", "false")


def test_a_line_counts_when_it_was_merged_back_and_only_its_tag_is_left(project, history):
    project.git("tag", "v2.0.1", "release/2.0")
    project.do("main", "merge", "-s", "ours", "release/2.0")
    project.git("branch", "-D", "release/2.0")
    assert {row["landed"] for row in replay(project, "--json")["rows"]} == set(history.values())


def test_a_history_without_backports_says_what_counts(project):
    assert replay(project).startswith("Found no backports.")
    assert replay(project, "--json")["backports"] == 0
