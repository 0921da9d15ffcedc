"""Times `try --stdin` beside checkout plus cherry-pick in a warm clone, on the same clean rows."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.corpus import Case, borrowed, clone_of, git, parser, read_cases


def clocks() -> tuple[float, float]:
    """Elapsed time, and the processor time of finished children, which other work disturbs less."""
    return time.monotonic(), sum(os.times()[2:4])


def since(started: tuple[float, float]) -> list[float]:
    return [now - then for now, then in zip(clocks(), started, strict=True)]


def by_checkout(clone: Path, cases: list[Case]) -> list[float]:
    with borrowed(clone, bare=False) as where:
        git(where, "checkout", "--quiet", "--detach", cases[-1]["onto"])
        started = clocks()
        for case in cases:
            git(where, "checkout", "--quiet", "--force", "--detach", case["onto"])
            git(where, "cherry-pick", "-x", "-m1", "--keep-redundant-commits", case["source"])
        return since(started)


def by_try(clone: Path, cases: list[Case]) -> list[float]:
    lines = "".join(f"{case['source']} {case['onto']}\n" for case in cases)
    with borrowed(clone) as where:
        command = [sys.executable, "-m", "bot", "try", "--stdin", "--git-dir", str(where)]
        started = clocks()
        done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
        seconds = since(started)
    outcomes = [json.loads(line)["outcome"] for line in done.stdout.splitlines()]
    assert len(outcomes) == len(cases) and set(outcomes) <= {"clean", "present"}
    return seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", type=int, default=200)
    options.add_argument("--rounds", type=int, default=3)
    args = options.parse_args()
    for name, cases in read_cases(args.cases).items():
        clean = [case for case in cases if case["plain"] != "conflict"]
        rows = random.Random(0).sample(clean, min(args.rows, len(clean)))
        clone = clone_of(args.clones, name)
        for _ in range(args.rounds):
            rounds = by_checkout(clone, rows), by_try(clone, rows)
            for clock, plain, ours in zip(("elapsed", "processor"), *rounds, strict=True):
                times = f"checkout and cherry-pick {plain:.2f} s, try {ours:.2f} s"
                print(
                    f"{name}, {len(rows)} rows, {clock}: {times}, {plain / ours:.1f}x", flush=True
                )


if __name__ == "__main__":
    main()
