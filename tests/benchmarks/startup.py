"""The CPU time of `status` for one backport, beside that of `--version`."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.world import make_seed, open_world

HERE = Path(__file__).parents[2]


def cpu_seconds(checkout, *args):
    env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "bot", *args]
    subprocess.run(command, cwd=checkout, env=env, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def one_backport(checkout, directory):
    """A configuration whose database that checkout's own bot wrote."""
    directory.mkdir()
    (directory / "seed").mkdir()
    with open_world(make_seed(directory / "seed"), directory) as world:
        world.clock.set("2024-01-03T17:00Z")
        world.backport()
        os.environ["GITHUB_TOKEN"] = "bot"
        world.lose_database()
        cpu_seconds(checkout, "run", "--once", "--config", world.config_file)
        return world.config_file


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("others", type=Path, nargs="*", help="other checkouts to compare with")
    options.add_argument("--rounds", type=int, default=21)
    args = options.parse_args()
    checkouts = [HERE, *(path.absolute() for path in args.others)]
    with tempfile.TemporaryDirectory() as name:
        configs = [one_backport(each, Path(name, str(n))) for n, each in enumerate(checkouts)]
        commands = [
            (checkout, *command)
            for checkout, config in zip(checkouts, configs, strict=True)
            for command in (["--version"], ["status", "--config", config])
        ]
        # In turns, so that a busy moment slows all alike. The first round warms the caches.
        rounds = [[cpu_seconds(*command) for command in commands] for _ in range(args.rounds + 1)]
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    for checkout, version, status in zip(checkouts, medians[::2], medians[1::2], strict=True):
        print(
            f"{checkout.name}: --version {version:.3f} s, status {status:.3f} s, "
            f"{status / version:.1f} times that; ours takes {medians[1] / status:.0%} of it"
        )


if __name__ == "__main__":
    main()
