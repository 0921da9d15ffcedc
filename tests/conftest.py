import gc
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bot.base.errors import ServicingError
from tests import forks
from tests.openings import opening, play_once
from tests.world import make_seed, open_world

MEMORY = "/dev/shm"  # small files come and go there at a quarter of the cost


def pytest_configure():
    # Everything is served from this machine, and looking for a proxy is a tenth of a request.
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', '')}"
    if "TMPDIR" not in os.environ and _is_roomy(MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def _is_roomy(directory):
    """And allows programs, such as git's hooks. A container's often does neither."""
    if not os.access(directory, os.W_OK):
        return False
    disk = os.statvfs(directory)
    return disk.f_bavail * disk.f_frsize > 2 * 2**30 and not disk.f_flag & os.ST_NOEXEC


def pytest_sessionfinish():
    forks.stop()


def pytest_collection_finish():
    """What the imports made lasts for the whole run, so the collector need not visit it."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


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
    return make_seed(tmp_path_factory.mktemp("seed"))


@pytest.fixture
def make_world(seed, tmp_path):
    with ExitStack() as stack:
        yield lambda enterprise=False: stack.enter_context(
            open_world(seed, Path(tempfile.mkdtemp(dir=tmp_path)), enterprise)
        )


@pytest.fixture(scope="session")
def ports():
    """The port of the last `world`. Copies of an opening are good only at the same address."""
    return [0]


@pytest.fixture
def world(seed, tmp_path, ports):
    """The bot has been through the repository once, so the first import is over."""
    directory = Path(tempfile.mkdtemp(dir=tmp_path))
    with ExitStack() as stack:
        try:
            world = stack.enter_context(open_world(None, directory, port=ports[0]))
        except ServicingError:  # another program has taken the port
            world = stack.enter_context(open_world(None, directory))
        ports[0] = urlsplit(world.url).port
        play_once(world, _first_pass, seed)
        yield world


def _first_pass(world, seed):
    world.box.git_of(world.repo).borrow(seed)
    world.run()


@opening
def ported(world):
    """A merged fix, and its open backport to 8.0."""
    fix = world.fix()
    return fix, world.backport(fix)


@pytest.fixture
def pr(ported):
    return ported[1]


@pytest.fixture
def fresh(make_world):
    """The bot has never run."""
    return make_world()
