"""How many real backports `audit` shows as present, and how its time grows with the commits."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from bot.audit.gaps import Audit, find_gaps
from bot.audit.mainline import arrivals
from bot.audit.names import release_name
from bot.config.schema import Line
from bot.git.repository import Repository
from tests.benchmarks.corpus import Case, borrowed, clone_of, git, parser, read_cases

SIZES = (100, 1000)
ROOT, RELEASE = Path(__file__).parents[2], "3fcd39a"


@contextmanager
def with_branches(clone: Path) -> Iterator[Path]:
    with borrowed(clone) as where:
        refs = git(clone, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
        (where / "packed-refs").write_text(refs + "\n")
        git(where, "symbolic-ref", "HEAD", git(clone, "symbolic-ref", "HEAD"))
        yield where


def cpu_time() -> float:
    """Of this process and of those that it has waited for."""
    return sum(os.times()[:4])


def command(where: Path, *options: str, code: Path = ROOT) -> tuple[str, float]:
    start = cpu_time()
    args = [sys.executable, "-m", "bot", "audit", str(where), *options]
    env = os.environ | {"PYTHONPATH": str(code)}
    done = subprocess.run(args, capture_output=True, text=True, check=True, cwd=code, env=env)
    return done.stdout, cpu_time() - start


def against_release(where: Path, _: list[Case]) -> str:
    """`--json` here and in release 0.1.0, in turns, and the cells that they disagree on."""
    with tempfile.TemporaryDirectory() as name:
        git(ROOT, "archive", f"--output={name}/source.tar", RELEASE)
        subprocess.run(["tar", "-xf", "source.tar"], cwd=name, check=True)
        ways = [(Path(name), ()), (ROOT, ()), (ROOT, ("--quick",))]
        runs = [[command(where, "--json", *more, code=c) for c, more in ways] for _ in range(3)]
    old, new, quick = (median(seconds for _, seconds in each) for each in zip(*runs, strict=True))
    before, after = (
        {
            (f["commit"], b): c["outcome"]
            for f in json.loads(text)["fixes"]
            for b, c in f["lines"].items()
        }
        for text, _ in runs[0][:2]
    )
    changed = Counter((before[k], after[k]) for k in before.keys() & after if before[k] != after[k])
    return (
        f"{new:.1f} s against {old:.1f} s ({new / old:.2f}), changed {dict(changed)}; "
        f"with --quick {quick:.1f} s ({quick / old:.2f})"
    )


def by_default(where: Path, cases: list[Case]) -> str:
    """The command with no option, and the cases among its lines and dates."""
    _, table_time = command(where)
    output, json_time = command(where, "--json")
    report = json.loads(output)
    in_range = git(where, "rev-list", "--first-parent", f"--since={report['since']}", "HEAD")
    lines = {line["branch"] for line in report["lines"]}
    wanted = [c for c in cases if c["source"] in in_range and line_of(c) in lines]
    cells = {(f["commit"], b): cell for f in report["fixes"] for b, cell in f["lines"].items()}
    found = sum(
        cells.get((c["source"], line_of(c)), {}).get("outcome") == "present" for c in wanted
    )
    outcomes = Counter(cell["outcome"] for cell in cells.values())
    return (
        f"{report['commits']} commits, {len(lines)} lines, {len(report['gaps'])} gaps, "
        f"{len(report['candidates'])} candidates, "
        f"present {found}/{len(wanted)}, table {table_time:.1f} s, JSON {json_time:.1f} s, "
        f"cells {dict(outcomes)}"
    )


def line_of(case: Case) -> str:
    return case.get("branch", "").removesuffix("-staging")


def branch_with(where: Path, commit: str) -> str:
    """For cases that name no branch."""
    names = git(where, "branch", "--format=%(refname:short)", "--contains", commit).split()
    return next(filter(release_name, names), "")


def in_all_history(where: Path, cases: list[Case]) -> str:
    """Every case's cell, on its branch as it is today. Misses go to standard error."""
    by_branch = defaultdict(list)
    for case in cases:
        by_branch[case.get("branch") or branch_with(where, case["landed"])].append(case)
    by_branch.pop("", None)
    kinds = Counter[str]()
    with Repository(where) as repo:
        mainline = repo.resolve("HEAD")
        fixes = arrivals(repo, mainline, datetime.fromtimestamp(0, UTC))
        landed = {commit: fix for fix in fixes for commit in (fix.commit, *fix.parts)}
        for branch, rows in by_branch.items():
            sources = {landed.get(case["source"]) for case in rows}
            wanted = [fix for fix in fixes if fix in sources]
            line = Line(version=branch, branch=branch)
            tips = [(line, [repo.resolve(branch)])]
            audit = Audit(repo, mainline, tips, wanted, forgiving=True)
            for case in rows:
                if not (fix := landed.get(case["source"])):
                    continue  # it came with the merge of a whole branch
                cell = audit.standing(line, fix)
                kind = cell.evidence.kind if cell.evidence else f"missed: {cell.outcome}"
                kinds[kind] += 1
                if kind.startswith("missed"):
                    print(kind, branch, fix.commit, case["landed"], fix.title, file=sys.stderr)
    found = sum(count for kind, count in kinds.items() if not kind.startswith("missed"))
    return f"present {found}/{kinds.total()} ({found / kinds.total():.1%}), {dict(kinds)}"


def scaling(where: Path, _: list[Case]) -> str:
    """The same lines for the last 100 and the last 1,000 commits; the best of three runs."""
    branches = [
        line["branch"] for line in json.loads(command(where, "--json", "--limit=0")[0])["lines"]
    ]
    stamps = git(where, "log", "--first-parent", f"-{SIZES[-1]}", "--format=%ct").split()
    starts = [datetime.fromtimestamp(int(stamps[size - 1]), UTC) for size in SIZES]

    def gaps(since: datetime) -> float:
        start = cpu_time()
        with Repository(where) as repo:
            lines = [(Line(version=b, branch=b), repo.resolve(b)) for b in branches]
            find_gaps(repo, repo.resolve("HEAD"), lines, since)
        return cpu_time() - start

    def table(since: datetime) -> float:
        return command(where, f"--since={since.isoformat()}", f"--branch={','.join(branches)}")[1]

    results = []
    for measure in (gaps, table):
        few, many = (min(measure(since) for _ in range(3)) for since in starts)
        results.append(f"{measure.__name__} {few:.2f} s to {many:.2f} s ({many / few:.1f} times)")
    return ", ".join(results)


MEASURES = {
    "default": by_default,
    "history": in_all_history,
    "scaling": scaling,
    "release": against_release,
}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--measure", nargs="+", choices=MEASURES, default=list(MEASURES))
    args = options.parse_args()
    for repo, cases in read_cases(args.cases).items():
        with with_branches(clone_of(args.clones, repo)) as where:
            for name in args.measure:
                print(f"{repo}, {name}: {MEASURES[name](where, cases)}", flush=True)


if __name__ == "__main__":
    main()
