"""Plays a story of tests/faults/ under many fault schedules. It needs Debian's PostgreSQL.

    python -m tests.benchmarks.survival [--schedules 1000] [--jobs N] [--story merging]

First every write in turn loses its answer, and the bot is stopped before and after it. Seeded
mixtures follow, a quarter of them with a real SIGKILL, webhooks, an overlap or two workers.
"""

import argparse
import io
import logging
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from tests.faults import merging, story
from tests.faults.schedules import DRIVERS, each_in_turn, mixture
from tests.postgres import server
from tests.world import make_seed, open_world

STORIES = {"opening": story.play, "merging": merging.play}


def outcome(play, seed, postgres, faults):
    with tempfile.TemporaryDirectory() as directory, open_world(seed, Path(directory)) as world:
        world.postgres = postgres
        try:
            with redirect_stdout(io.StringIO()):
                return play(world, faults)
        except Exception as error:
            return repr(error), [], faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--skip", type=int, default=0, help="to share a run between machines")
    parser.add_argument("--story", choices=STORIES, default="opening")
    args = parser.parse_args()
    os.environ["PGPASSWORD"] = server.PASSWORD
    logging.getLogger("bot.serve.chores").disabled = True  # it would report each injected fault
    with (
        tempfile.TemporaryDirectory() as directory,
        server.running() as postgres,
        ProcessPoolExecutor(args.jobs) as pool,
    ):
        run = partial(outcome, STORIES[args.story], make_seed(Path(directory)), postgres)
        expected, writes, _ = pool.submit(run, []).result()
        assert writes, expected
        usable = DRIVERS if args.story == "opening" else merging.DRIVERS
        drivers = [*usable, *[None] * 3 * len(usable)]
        schedules = each_in_turn(writes)
        schedules += [mixture(n, writes, drivers[n % len(drivers)]) for n in range(args.schedules)]
        schedules = schedules[args.skip : args.schedules]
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
