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


def test_a_branch_that_only_the_remote_has_is_pointed_out(project):
    project.git("update-ref", "refs/remotes/origin/release-8", "main")
    with pytest.raises(ServicingError, match="did you mean origin/release-8"):
        run("main", "--onto", "release-8", "--git-dir", str(project.path))


def test_the_version_needs_no_command():
    done = subprocess.run(
        [sys.executable, "-m", "bot", "--version"], capture_output=True, check=True
    )
    assert re.fullmatch(rb"servicing-bot \d+\.\d+\.\d+\n", done.stdout)
