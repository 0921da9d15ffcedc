"""CPU time and SQL statements of each page, with 500 and 5,000 backports in 20 repositories."""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from sqlalchemy import event

from tests.report.conftest import served
from tests.report.sample import Sample

SIZES = (500, 5000)
REPOS = [f"acme/repo-{number}" for number in range(20)]
PATHS = (
    "", "backports", "backports?q=component+7", "matrix", "approvals", "releases",
    "releases/2024-02", "fix/acme/repo-1/2", "api/backports", "backports.csv", "calendar.ics",
    "metrics",
)  # fmt: skip
ROUNDS = 11


def main() -> int:
    statements, sites, worst, constant = [], {}, 0.0, True
    with ExitStack() as stack:
        for size in SIZES:
            sample = Sample(Path(stack.enter_context(tempfile.TemporaryDirectory())), REPOS)
            stack.enter_context(sample.store)
            sample.fill(size)
            engine = sample.store.engine
            event.listen(engine, "before_cursor_execute", lambda *args: statements.append(args[2]))
            sites[size] = stack.enter_context(served(sample))

        print("| Route | ms at 500 | ms at 5,000 | Growth | Queries at 500 | at 5,000 |")
        print("|---|--:|--:|--:|--:|--:|")
        for path in PATHS:
            times, queries = {size: [] for size in SIZES}, {}
            for _ in range(1 + ROUNDS):  # the sizes take turns, so that other load hits both
                for size, site in sites.items():
                    statements.clear()
                    started = time.process_time()
                    site.text(path)
                    times[size].append(1000 * (time.process_time() - started))
                    queries[size] = sum(text.startswith("SELECT") for text in statements)
            small, large = (median(times[size][1:]) for size in SIZES)
            counts = " | ".join(map(str, queries.values()))
            print(f"| `/{path}` | {small:.0f} | {large:.0f} | {large / small:.1f} | {counts} |")
            worst, constant = max(worst, large / small), constant and len({*queries.values()}) == 1
    return int(worst >= 10 or not constant)


if __name__ == "__main__":
    sys.exit(main())
