"""Plays the story of tests/faults.py under many fault schedules.

    python -m tests.benchmarks.survival [--schedules 1000] [--jobs N]

First every write in turn loses its answer, and the bot is stopped before and after it. Seeded
mixtures follow, one in ten with a real SIGKILL.
"""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.faults import STOPS, Fault, play, random_faults
from tests.world import make_seed, open_world


def outcome(seed, faults):
    with tempfile.TemporaryDirectory() as directory, open_world(seed, Path(directory)) as world:
        try:
            return play(world, faults)
        except Exception as error:
            return repr(error), [], faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--skip", type=int, default=0, help="to share a run between machines")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(args.jobs) as pool:
        run = partial(outcome, make_seed(Path(directory)))
        expected, writes, _ = pool.submit(run, []).result()
        assert writes, expected
        schedules = [
            [Fault(kind, stage, at)]
            for stage, count in enumerate(writes)
            for at in range(count)
            for kind in ("lose-response", *STOPS)
        ]
        mixed = range(args.schedules - len(schedules))
        schedules += [random_faults(seed, writes, kills=seed % 10 == 0) for seed in mixed]
        del schedules[: args.skip]
        kinds, wrong = Counter(), 0
        results = zip(schedules, pool.map(run, schedules), strict=True)
        for done, (faults, (found, _, struck)) in enumerate(results, 1):
            kinds.update(fault.kind for fault in struck)
            if found != expected:
                wrong += 1
                print(f"DIFFERENT {faults} {found if isinstance(found, str) else ''}")
            if done % 25 == 0 or done == len(schedules):
                print(f"{done} schedules, {wrong} different; struck: {dict(kinds)}", flush=True)
    print(f"The undisturbed story makes {sum(writes)} writes.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
