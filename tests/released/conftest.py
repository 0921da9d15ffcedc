import subprocess
import sys
from pathlib import Path

import pytest

from tests.stories.bots import elsewhere

RELEASE = "3fcd39a"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    source, target = folder / "source.tar", folder / "installed"
    archive = ["git", "-C", ROOT, "archive", "--prefix=source/", f"--output={source}", RELEASE]
    if subprocess.run(archive, capture_output=True, check=False).returncode:
        pytest.skip(f"this copy lacks commit {RELEASE}; fetch the whole history")
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", target, source], check=True)
    with elsewhere(sys.executable, target) as bot:
        assert Path(bot("location")).is_relative_to(target)
        yield bot
