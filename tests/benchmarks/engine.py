"""Measures the engine on real backports, beside a plain cherry-pick. See docs/benchmarks.md."""

import json
import random
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from bot.audit.pairs import Pair
from bot.audit.replay import Replay, is_as_merged
from bot.git.changeset import each_of
from bot.git.engine import attempt, find_present
from bot.git.merge import replay
from bot.git.process import GitError
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.model.change import Trial
from tests.benchmarks.corpus import Case, borrowed, clone_of, parser, plain_pick, read_cases

# Each measure is the count of one mark over the count of another.
MEASURES = {
    "`same` rows that give the landed tree": ("landed tree", "same"),
    "Conflicts called clean, no warning": ("silently clean", "conflict"),
    "Landed fix recognised": ("recognised", "row"),
    "Landed fix is an empty pick (plain)": ("plainly recognised", "row"),
    "Called present before it landed": ("early", "row"),
    "Empty pick before it landed (plain)": ("plainly early", "row"),
    "Adapted: yield": ("agrees", "conflict"),
    "Adapted: precision": ("agrees", "adapted"),
    "With siblings: yield": ("helped agrees", "conflict"),
    "With siblings: precision": ("helped agrees", "helped adapted"),
    "From a sibling: precision": ("sibling agrees", "from sibling"),
    "Conflicts with a working chain": ("chain", "conflict"),
    "False chains": ("false chain", "offered chain"),
    "`same` rows with a warning": ("warned", "same"),
    "Rows that ended in an error": ("error", "row"),
}


def pair_of(repo: Repository, case: Case) -> Pair:
    at = case.get("at") or committed_at(repo, case["landed"]).timestamp()
    line = case["branch"].removesuffix("-staging")
    return Pair(case["source"], case["onto"], case["landed"], line, int(at), "trailer")


def marks_for(repo: Repository, again: Replay, case: Case) -> set[str]:
    source, onto, landed = case["source"], case["onto"], case["landed"]
    trial = attempt(repo, [source], onto)
    conflict = case["plain"] == "conflict"
    same = case["plain"] == "same" and trial.outcome != "present"
    chain = bool(trial.prerequisites) and chain_works(repo, trial, source, onto)
    helped = again.score(pair_of(repo, case)) if conflict else None
    outcome, by, agrees = (
        (helped.outcome, helped.by, helped.as_merged) if helped else ("", "", False)
    )
    marks = {
        "helped adapted": outcome == "adapted",
        "helped agrees": outcome == "adapted" and agrees,
        "from sibling": by == "sibling",
        "sibling agrees": by == "sibling" and agrees,
        "same": same,
        "landed tree": same
        and trial.outcome == "clean"
        and repo.tree_of(trial.commit or "") == repo.tree_of(landed),
        "warned": same and bool(trial.cautions),
        "silently clean": conflict and "clean" in (trial.outcome, outcome) and not trial.cautions,
        "recognised": find_present(repo, [source], landed) is not None,
        "plainly recognised": is_empty_pick(repo, source, landed),
        "early": trial.outcome == "present",
        "plainly early": trial.outcome == "present" and is_empty_pick(repo, source, onto),
        "adapted": conflict and trial.outcome == "adapted",
        "agrees": conflict and trial.outcome == "adapted" and is_as_merged(repo, trial, landed),
        "offered chain": bool(trial.prerequisites),
        "chain": conflict and chain,
        "false chain": bool(trial.prerequisites) and not chain,
    }
    return {mark for mark, earned in marks.items() if earned}


def is_empty_pick(repo: Repository, source: str, onto: str) -> bool:
    (fix,) = each_of(repo, [source])
    merge = replay(repo, fix.before, fix.after, repo.tree_of(onto))
    return merge.clean and merge.tree == repo.tree_of(onto)


def chain_works(repo: Repository, trial: Trial, source: str, onto: str) -> bool:
    """Both for plain git and for the engine, which the offered command goes through."""
    commits = [*(prerequisite.commit for prerequisite in trial.prerequisites), source]
    tree: str | None = onto
    for commit in commits:
        tree = tree and plain_pick(repo.git_dir, commit, tree)
    together = attempt(repo, commits, onto)
    return together.outcome == "clean" and repo.tree_of(together.commit or "") == tree


def measure(clone: Path, every: list[Case], cases: list[Case], log: Path | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    with borrowed(clone) as where, Repository(where) as repo:
        # A mirror has a commit graph too. It makes walks quicker and changes no result.
        tips = "\n".join(case[key] for case in every for key in ("source", "landed"))
        repo.run("commit-graph", "write", "--stdin-commits", "--changed-paths", stdin=tips.encode())
        repo.expect_many()
        again = Replay(repo, (pair_of(repo, case) for case in every))
        for number, case in enumerate(cases, 1):
            marks = {"row", case["plain"]} - {"same"}
            try:
                marks |= marks_for(repo, again, case)
            except GitError as error:
                marks.add("error")
                print(f"\n{case['source']}: {error}", file=sys.stderr)
            counts.update(marks)
            print(f"\r{case['repo']} {number}/{len(cases)}", end="", file=sys.stderr)
            if log:
                with log.open("a") as file:
                    print(json.dumps({**case, "marks": sorted(marks)}), file=file)
    print(file=sys.stderr)
    return counts


def table(results: dict[str, Counter[str]]) -> str:
    results = {**results, "All": sum(results.values(), Counter())}
    rows = [["Measure", *results], ["---"] * (len(results) + 1)]
    for name, (part, whole) in MEASURES.items():
        cells = [
            f"{c[part]}/{c[whole]} ({c[part] / c[whole]:.1%})" if c[whole] else "-"
            for c in results.values()
        ]
        rows.append([name, *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sample", type=int, help="at most this many rows of each repository")
    options.add_argument("--log", type=Path, help="append each row's marks to this JSONL file")
    args = options.parse_args()
    started = time.monotonic()
    results = {}
    for name, every in read_cases(args.cases).items():
        cases = random.Random(0).sample(every, min(args.sample or len(every), len(every)))
        results[name] = measure(clone_of(args.clones, name), every, cases, args.log)
    print(table(results))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n{time.monotonic() - started:.0f} s; peak memory {peak:.0f} MB, git's aside")


if __name__ == "__main__":
    main()
