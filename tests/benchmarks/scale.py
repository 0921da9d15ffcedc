"""What a pass costs in quota, time and memory as an installation grows.

    python -m tests.benchmarks.scale [--large | --talkative]

The bot runs in a process of its own, so that the sandbox's memory is not counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from bot.base.clock import system_clock
from bot.config.load import load
from bot.loop.runner import Runner
from tests.chatter import add_chatter
from tests.world import REPO, STAGING_8, make_seed, open_world

HEADS = 200


def add_heads(seed):
    """Branches to open PRs from, made in one go."""
    script = "".join(
        f"commit refs/heads/topic-{n}\ncommitter a <a@example.com> 1700000000 +0000\n"
        f"data 0\nfrom refs/heads/main\nM 100644 inline file-{n}\ndata 0\n\n"
        for n in range(HEADS)
    )
    subprocess.run(["git", "-C", seed, "fast-import", "--quiet"], input=script.encode(), check=True)


def passes(world, count):
    """The quickest of `count` passes by one bot, and its peak memory in MB."""
    command = [sys.executable, "-m", __spec__.name, "--child", world.config_file, str(count)]
    done = subprocess.run(command, env=os.environ | world.environ, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def child(config_file, count):
    times = []
    with Runner(load(Path(config_file)), os.environ) as runner:
        for _ in range(int(count)):
            started = time.perf_counter()
            failures = [failure for outcome in runner.run() for failure in outcome.failures]
            assert not failures, failures
            times.append(time.perf_counter() - started)
    status = Path("/proc/self/status").read_text()
    print(json.dumps([min(times), int(status.split("VmHWM:")[1].split()[0]) / 1024]))


def charged(world):
    before = len(world.requests())
    passes(world, 1)
    return sum(r["login"] == "bot" and r["status"] != 304 for r in world.requests()[before:])


def measure(seed, repos=1, open_prs=0, merged_prs=0, comments=0, new_backport=False):
    with tempfile.TemporaryDirectory() as directory, open_world(seed, Path(directory)) as world:
        # Recent comments cost more: a first import reads them in the list as well.
        world.clock.now = system_clock() - timedelta(days=1 if comments else 0)
        names = [REPO, *(f"acme/repo-{n}" for n in range(1, repos))]
        for name in names:
            if name != REPO:
                world.box.add_repo(name, seed)
            author = world.person("author", name)
            for n in range(open_prs + merged_prs):
                number = author.open_pr(f"topic-{n}", STAGING_8, f"Change {n}")
                add_chatter(world, number, comments, name)
                if n >= open_prs:
                    author.merge(number)
        # The first import comments on every PR; this keeps that within an hour's quota.
        world.clock.now = system_clock()
        world.configure(
            "".join(f'[[repos]]\nname = "{name}"\n' for name in names[1:]),
            top='mode = "observe"' if repos > 20 else "",
        )
        _, import_memory = passes(world, 2)
        seconds, memory = passes(world, 1 if repos > 20 else 5)
        row = {
            "repos": repos,
            "open": open_prs * repos,
            "merged": merged_prs,
            "comments each": comments,
            "seconds": round(seconds, 3),
        }
        row |= {"MB": round(max(memory, import_memory)), "idle requests": charged(world)}
        if new_backport:
            world.clock.now = system_clock()
            world.topics = HEADS  # so that no open PR has the fix's branch, and with it its change
            fix = world.fix()
            passes(world, 2)
            world.author.comment(fix, "/backport to 8.0")
            row["new backport"] = charged(world)
            row["the pass after"] = charged(world)
            assert world.row(fix)["pr"] > fix
        print(row, flush=True)
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="200 repositories, 2,000 backports")
    parser.add_argument("--talkative", action="store_true", help="150 backports, 300 comments each")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        child(*args.child)
        return
    with tempfile.TemporaryDirectory() as directory:
        seed = make_seed(Path(directory))
        add_heads(seed)
        if args.large:
            measure(seed, repos=200, open_prs=10)
            return
        if args.talkative:
            for comments in (0, 300):
                measure(seed, open_prs=150, comments=comments)
            return
        measure(seed)
        measure(seed, open_prs=20, new_backport=True)
        for key, small in (("repos", 2), ("open_prs", 10), ("merged_prs", 10)):
            one, ten = (measure(seed, **{"open_prs": 2, key: size}) for size in (small, small * 10))
            print(f"ten times the {key}: {ten / one:.1f} times the time", flush=True)


if __name__ == "__main__":
    main()
