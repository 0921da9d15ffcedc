"""Plays random stories of what people do, and holds the bot to an independent oracle.

    python -m tests.benchmarks.stories [--stories 1000] [--jobs N] [--skip N] [--no-shrink]
    python -m tests.benchmarks.stories --play "fix A squash; ask A 8.0; run; pick A 8.0 -x"
    python -m tests.benchmarks.stories --known --bot OTHER/.venv/bin/python

A story's number is its seed. A failure is printed as steps that --play takes.
"""

import argparse
import gc
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from tests.stories.bots import elsewhere, this_checkout
from tests.stories.known import FOUND, KNOWN
from tests.stories.play import play, read, shrink
from tests.world import make_seed

_running = ExitStack()  # an installed bot ends with its job, when its input closes


@cache
def bot_of(python):
    gc.set_threshold(20_000, 20, 20)
    return _running.enter_context(elsewhere(python)) if python else this_checkout


def outcome(seed, args, story):
    """As played, and as it is to be shown."""
    replay = partial(play, seed=seed, bot=bot_of(args.bot))
    found = replay(story)
    shrinks = found.faults and args.shrink and not args.known
    return found, shrink(found, replay) if shrinks else found


def chosen(args):
    if args.known:
        return {name: read(text) for name, text in (KNOWN | FOUND).items()}
    if args.play:
        return {f"given {index}": read(text) for index, text in enumerate(args.play, 1)}
    return {f"story {number}": number for number in range(args.skip, args.stories)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stories", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--skip", type=int, default=0, help="to share a run between machines")
    parser.add_argument("--shrink", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--bot", metavar="PYTHON", help="of an environment with another release")
    parser.add_argument("--play", metavar="STEPS", action="append", help="instead of random ones")
    parser.add_argument("--known", action="store_true", help="those that have failed before")
    args = parser.parse_args()
    stories, started = chosen(args), time.monotonic()
    actions, reached, kinds, failed = Counter(), Counter(), Counter(), 0
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(outcome, make_seed(Path(directory)), args), stories.values())
        for done, (name, (found, shown)) in enumerate(zip(stories, results, strict=True), 1):
            actions.update(step.split()[0] for step in found.story)
            reached.update(found.reached - {"none"})
            kinds.update({fault.kind for fault in found.faults})
            if found.faults:
                failed += 1
                print(f"{name}: {shown}", flush=True)
            if done % 25 == 0 or done == len(stories):
                seconds = time.monotonic() - started
                print(f"{done} of {len(stories)}, {failed} failed, {seconds:.0f} s", flush=True)
    tables = {"Steps played": actions, "Stories that reached": reached, "Stories with": kinds}
    for title, counts in tables.items():
        if counts:
            print(f"\n{title}:", *(f"{n:7} {name}" for name, n in counts.most_common()), sep="\n")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
