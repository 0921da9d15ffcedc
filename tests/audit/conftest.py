import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from bot.audit.gaps import find_gaps
from bot.cli import app
from bot.config.schema import Line
from tests.git.project import Project, numbered

OLD, NEW = "release/9.0", "release/10.0"
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Serviced(Project):
    """`main` and two lines, all at one commit."""

    def __init__(self, path):
        super().__init__(path)
        self.git("branch", "--move", "release", "start")
        self.git("branch", OLD)
        self.git("branch", NEW)

    def fix(self, message="Fix the crash on exit (#12)", branch="main", **lines):
        return self.commit(branch, {"code.txt": numbered(**lines or {"l5": "fixed"})}, message)

    def backport(self, commit, branch=OLD):
        return self.do(branch, "cherry-pick", "-x", "-m1", commit)

    def gaps(self, repo=None, since=LONG_AGO, **newer):
        lines = [Line(version="9.0", branch=OLD), Line(version="10.0", branch=NEW, **newer)]
        tips = [(line, self.tip(line.branch)) for line in lines]
        return find_gaps(repo or self.repo, self.tip("main"), tips, since)

    def reasons(self, **options):
        return [(gap.line, gap.kind, gap.because) for gap in self.gaps(**options)]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Serviced(tmp_path / "project")
    with project.repo:
        yield project


def run(path, *options):
    return CliRunner().invoke(app, ["audit", str(path), *options], catch_exceptions=False)


def report(path, *options):
    return json.loads(run(path, "--json", *options).stdout)
