import json
import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from bot.base.errors import ServicingError
from bot.cli.trial import try_
from bot.model.change import Caution
from bot.wording.templates import Wording
from tests.git.project import numbered


def run(*args):
    app = typer.Typer()
    app.command()(try_)
    return CliRunner().invoke(app, args, catch_exceptions=False).stdout


def test_it_works_anywhere_in_a_checkout_and_touches_nothing(project, monkeypatch):
    project.commit("main", {"dir/a": "a"})
    monkeypatch.chdir(project.path / "dir")
    report = json.loads(run("main", "--onto", "release", "--json"))
    assert project.tree(report.pop("commit")) == project.tree("main")
    expected = {"outcome": "clean", "files": [], "prerequisites": [], "warnings": []}
    assert report.items() >= expected.items()
    assert project.git("status", "--short") == ""


def test_an_adapted_result_lists_places_and_prerequisites(project):
    needed = project.commit("main", {"code.txt": numbered(l4="first")}, "First (#7)")
    project.commit("main", {"code.txt": numbered(l4="first", l5="fixed")})
    args = ("main", "--onto", "release", "--git-dir", str(project.path))
    assert "code.txt:5" in run(*args) and f"{needed[:12]} First (#7) (+1 -1)" in run(*args)
    assert run(*args, "--no-adapt").startswith("conflict")


def test_weak_evidence_is_shown_and_can_be_overruled(project):
    port = project.commit("release", {"code.txt": numbered(l5="by hand")}, "Stop the crash")
    project.commit("main", {"code.txt": numbered(l5="fixed")}, "Stop the crash")
    args = ("main", "--onto", "release", "--git-dir", str(project.path / ".git"))
    assert port[:12] in run(*args) and "--insist" in run(*args)
    assert run(*args, "--insist").startswith("conflict")


def test_stdin_answers_each_line_before_reading_the_next(project):
    project.commit("main", {"a": "a"})
    command = [sys.executable, "-m", "bot", "try", "--stdin", "--git-dir", project.path]
    answers = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        lines = [b"\xef\xbb\xbf main \t release\r", b"", b"no\0pe main", b"\xff x", b"release main"]
        for line in lines:
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            answers.append(json.loads(process.stdout.readline()))
    assert [answer.get("outcome") for answer in answers] == ["clean", None, None, None, "present"]
    assert all(answer.keys() == {"error"} for answer in answers[1:4])


def test_mistakes_are_named(project, tmp_path):
    with pytest.raises(ServicingError, match="'nope' is not a commit"):
        run("main", "--onto", "nope", "--git-dir", str(project.path))
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(ServicingError, match="is not a git repository"):
            run("--stdin", "--git-dir", str(path))
    with pytest.raises(ServicingError, match="--onto"):
        run("main")


def test_a_shallow_clone_says_what_is_missing(project, tmp_path):
    project.commit("release", {"b": "b"})
    project.commit("main", {"a": "a"})
    project.git("clone", "--depth=1", "--no-single-branch", project.path.as_uri(), "../shallow")
    with pytest.raises(ServicingError, match="shallow"):
        run("main", "--onto", "origin/release", "--git-dir", str(tmp_path / "shallow"))


def test_every_caution_has_its_sentence():
    kinds = "union markers renamed moved unknown-names combined skipped reverted similar unproven"
    for kind in kinds.split():
        sentence = Wording().render("caution.txt", caution=Caution(kind, ("x",)))
        assert re.fullmatch(r"(?!Check this result).+\.", sentence)


@pytest.fixture
def lines(project, monkeypatch):
    """A fix that conflicts on 4.0, 5.0 and 6.0, which only the remote has."""
    monkeypatch.chdir(project.path)
    start = project.cut({"code.txt": numbered(l7="old")})
    project.commit("main", {"code.txt": numbered(l7="new")}, "Respell (#112)")
    for version in ("4.0", "5.0", "6.0"):
        project.git("update-ref", f"refs/remotes/origin/release/{version}", start)
    return project.commit("main", {"code.txt": numbered(l7="new, fixed")}, "Fix it (#12)")


def land(project, version, line_7, message):
    ref = f"refs/remotes/origin/release/{version}"
    project.on("port", ref)
    commit = project.commit("port", {"code.txt": numbered(l7=line_7)}, message)
    project.git("update-ref", ref, commit)
    return commit


def answers(*args):
    return [json.loads(line) for line in run(*args, "--json").splitlines()]


@pytest.mark.parametrize("fix", ["#12", "12", "https://github.com/acme/runtime/pull/12/files"])
@pytest.mark.parametrize("onto", ["4.0", "v4.0", "release/4.0", "origin/release/4.0"])
def test_a_pr_and_a_line_go_by_the_names_that_audit_prints(project, lines, fix, onto):
    land(project, "4.0", "new", "Catch up")
    (answer,) = answers(fix, "--onto", onto)
    assert project.file(answer["commit"]) == numbered(l7="new, fixed")


def test_unknown_names_say_what_there_is(lines):
    with pytest.raises(ServicingError, match="no commit on main says that it is #1;"):
        run("#1", "--onto", "4.0")
    with pytest.raises(ServicingError, match=r"the lines: 4\.0, 5\.0, 6\.0"):
        run("#12", "--onto", "4.0", "--onto", "7.0")


def test_another_repositorys_pr_is_refused_and_a_branch_is_no_pr(project, lines):
    project.git("remote", "add", "origin", "https://github.example.com/fork/runtime.git")
    project.git("branch", "12/topic", "main^")
    assert answers("12/topic", "--onto", "4.0")[0]["outcome"] == "clean"
    assert answers("https://github.example.com/acme/runtime/pull/12", "--onto", "4.0")
    with pytest.raises(ServicingError, match="another repository"):
        run("https://github.example.com/acme/sdk/pull/12", "--onto", "4.0")


def test_each_target_gets_its_answer(project, lines):
    land(project, "5.0", "new", "Catch up")
    found = answers(lines, "--onto", "4.0", "--onto", "5.0")
    assert [(a["onto"], a["outcome"]) for a in found] == [("4.0", "conflict"), ("5.0", "clean")]


@pytest.mark.parametrize("message", ["[5.0] Fix it", "Port #12", "Port\n\nBackport of {}"])
def test_the_nearest_merged_sibling_is_found(project, lines, message):
    near = land(project, "5.0", "old, fixed", message.format(lines))
    land(project, "6.0", "old, fixed otherwise", message.format(lines))
    (answer,) = answers(lines, "--onto", "4.0")
    assert (answer["outcome"], answer["like"]) == ("adapted", near)
    assert project.file(answer["commit"]) == numbered(l7="old, fixed")
    assert f"{near[:12]} on release/5.0" in run(lines, "--onto", "4.0")
    assert run(lines, "--onto", "4.0", "--no-adapt").startswith("conflict")


def test_a_reverted_or_unmerged_backport_or_the_lines_own_future_is_no_sibling(project, lines):
    before = land(project, "4.0", "old", "Other work")
    land(project, "4.0", "old, fixed", "Fix it")
    wrong = land(project, "5.0", "old, broken", "Fix it")
    land(project, "5.0", "old", f"Undo\n\nThis reverts commit {wrong}.")
    project.on("topic", "origin/release/6.0")
    project.commit("topic", {"code.txt": numbered(l7="old, proposed")}, "Fix it")
    assert answers(lines, "--onto", before)[0]["outcome"] == "conflict"


def test_a_sibling_can_be_named(project, lines):
    project.on("topic", "origin/release/6.0")
    sibling = project.commit("topic", {"code.txt": numbered(l7="old, proposed")})
    assert "here      +old, proposed" in run(lines, "--onto", "4.0", "--like", "topic")
    unrelated = land(project, "5.0", "old", "Other work")
    assert "was not used" in run(lines, "--onto", "4.0", "--like", unrelated)
    command = [sys.executable, "-m", "bot", "try", "--stdin"]
    done = subprocess.run(command, input=b"#12 4.0 topic\n", capture_output=True, check=True)
    assert json.loads(done.stdout)["like"] == sibling


def test_a_resolver_can_be_given(lines):
    (answer,) = answers(lines, "--onto", "4.0", "--resolver", "git checkout --theirs .")
    assert (answer["outcome"], answer["resolved"]) == ("adapted", True)
    assert "conflict markers in code.txt" in run(lines, "--onto", "4.0", "--resolver", "true")


def test_the_version_needs_no_command():
    done = subprocess.run(
        [sys.executable, "-m", "bot", "--version"], capture_output=True, check=True
    )
    assert re.fullmatch(rb"servicing-bot \d+\.\d+\.\d+\n", done.stdout)
