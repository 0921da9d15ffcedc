import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli import main
from tests.git.project import Project, numbered


@pytest.fixture(autouse=True)
def person(tmp_path, monkeypatch):
    """Somebody with a git identity, and no token or other settings."""
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = porter\nemail = porter@example.com\n")
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "GH_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")


@pytest.fixture
def bot(capfd, monkeypatch):
    """Runs a command line in a folder, checks its status, and gives all that it printed."""

    def run(where, *args, status=0):
        monkeypatch.chdir(where)
        monkeypatch.setattr(sys, "argv", ["bot", *map(str, args)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capfd.readouterr()
        assert (end.value.code or 0) == status, err + out
        return err + out

    return run


def git(where, *args, check=True):
    done = subprocess.run(["git", *map(str, args)], cwd=where, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def desk_of(clone):
    return Path(f"{clone}-port")


@pytest.fixture
def origin(tmp_path):
    """#12 applies to 3.0, and conflicts alike with 2.0 and 1.0."""
    project = Project(tmp_path / "origin")
    project.git("branch", "-D", "release")
    project.commit("main", {"docs/notes.txt": numbered()}, "Add notes")
    for version in ("1.0", "2.0"):
        project.on(f"release/{version}", "main")
        project.commit(f"release/{version}", {"code.txt": numbered(l5="old way", l30=version)})
    project.git("branch", "release/3.0", "main")
    project.commit("main", {"code.txt": numbered(l5="fixed")}, "Fix the crash (#12)\n\n# Why")
    return project


@pytest.fixture
def clone(origin, tmp_path):
    git(tmp_path, "clone", "--quiet", "--template=", origin.path, "clone")
    return tmp_path / "clone"
