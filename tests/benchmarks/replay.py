"""Replays real backports through the whole bot: load the sandbox, merge the fix, comment, run.

    python -m tests.benchmarks.replay --cases CASES.jsonl... --clones OWNER/NAME=GIT_DIR...

A `same` case must give a PR whose tree is the one that landed, and a `conflict` case a report.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.world import open_world


def git(directory, *args):
    done = subprocess.run(
        ["git", "-C", directory, *args], check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def choose(cases, kind, count, dice):
    """Every `same` case on a staging branch, then a random sample."""
    rows = [case for case in cases if case["plain"] == kind]
    dice.shuffle(rows)
    staging = [case for case in rows if kind == "same" and case["branch"].endswith("-staging")]
    return staging + [case for case in rows if case not in staging][: max(count - len(staging), 0)]


def stage(case, clone, directory):
    """A repository as it was just before the fix merged. The clone is only borrowed from."""
    git(directory, "init", "--bare", "--initial-branch=main", "before.git")
    path = directory / "before.git"
    objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (path / "objects/info/alternates").write_text(objects + "\n")
    parents = git(path, "rev-list", "--parents", "-n1", case["source"]).split()[1:]
    for name, commit in {
        "main": parents[0],
        "fix": case["source"],
        case["branch"]: case["onto"],
    }.items():
        git(path, "update-ref", f"refs/heads/{name}", commit)
    return path


def replay(case, clone, method, directory):
    """What happened, and whether that is right."""
    before = stage(case, clone, directory)
    branch = case["branch"]
    with open_world(before, directory) as world:
        world.configure(f'adapt = false\nlines = [{{version = "1", branch = "{branch}"}}]')
        title = git(before, "log", "-1", "--format=%s", case["source"])[:200]
        fix = world.author.open_pr("fix", "main", title)
        world.author.merge(fix, method)
        pr = world.backport(fix, branch)
        if not pr:
            state = world.row(fix, branch)["state"]
            reported = state == "conflict" and "git cherry-pick -x" in world.summary(fix)
            return f"{state}, no PR", reported and case["plain"] == "conflict"
        tree = world.author.get(f"git/commits/{world.pull(pr)['head']['sha']}")["tree"]["sha"]
        same = tree == git(before, "rev-parse", f"{case['landed']}^{{tree}}")
        return f"PR with {'the landed' if same else 'another'} tree", same and case[
            "plain"
        ] == "same"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", type=Path, required=True)
    parser.add_argument("--clones", nargs="+", required=True, metavar="OWNER/NAME=GIT_DIR")
    parser.add_argument("--same", type=int, default=10, help="cases for each repository")
    parser.add_argument("--conflicts", type=int, default=3, help="cases for each repository")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cases = [json.loads(line) for path in args.cases for line in path.read_text().splitlines()]
    dice, results = random.Random(args.seed), []
    for repo, clone in (pair.split("=", 1) for pair in args.clones):
        own = [case for case in cases if case["repo"] == repo]
        chosen = choose(own, "same", args.same, dice) + choose(
            own, "conflict", args.conflicts, dice
        )
        for index, case in enumerate(chosen):
            method = ("squash", "merge")[index % 2]
            with tempfile.TemporaryDirectory() as directory:
                try:
                    outcome, right = replay(case, clone, method, Path(directory))
                except AssertionError as error:
                    outcome, right = f"the pass failed: {error}", False
            results.append(right)
            where = f"{repo} {case['source'][:10]} to {case['branch']}"
            print(
                f"{'ok  ' if right else 'FAIL'} {where} ({case['plain']}, {method}): {outcome}",
                flush=True,
            )
    print(f"{sum(results)} of {len(results)} right")
    sys.exit(not (results and all(results)))


if __name__ == "__main__":
    main()
