import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from bot.sandbox.server import Sandbox
from tests.world import REPO, ROLES, Clock, World, text


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def seed(tmp_path_factory):
    """A repository with the lines 8.0 and 9.0, which each test's sandbox borrows."""
    path = tmp_path_factory.mktemp("seed")
    for name in ("src/pdb.cs", "src/etw.cs", "src/gc.cs", "tests/pdb_test.cs"):
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(text(Path(name).stem))
    date = "2023-11-01T00:00:00Z"
    env = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    git = ["git", "-C", path, "-c", "user.name=author", "-c", "user.email=author@example.com"]
    branches = [["branch", f"release/{v}{s}"] for v in ("8.0", "9.0") for s in ("", "-staging")]
    for args in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], *branches):
        subprocess.run([*git, *args], check=True, capture_output=True, env=env)
    return path


@pytest.fixture
def make_world(seed, tmp_path):
    with ExitStack() as stack:

        def make(enterprise=False):
            clock, directory = Clock(), Path(tempfile.mkdtemp(dir=tmp_path))
            box = Sandbox(directory / "github", clock)
            for login, role in ROLES.items():
                box.add_user(login, role)
            box.add_repo(REPO, seed)
            url = stack.enter_context(box.serve(enterprise=enterprise))
            return World(box, url, directory, clock)

        yield make


@pytest.fixture
def world(make_world):
    """The bot has been through the repository once, so the first import is over."""
    world = make_world()
    world.run()
    return world


@pytest.fixture
def fresh(make_world):
    """The bot has never run."""
    return make_world()
