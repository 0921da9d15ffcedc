"""Drives `port` through real conflicts, from the bot's comment to PRs that the bot has linked.

The person is a script. Whenever `port` stops, it gives the files that were listed the contents that
the maintainers merged, stages nothing else, and runs the command that was printed.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.benchmarks.corpus import ENV, clone_of, git, parser, read_cases
from tests.benchmarks.replay import stage
from tests.world import open_world

LISTED = re.compile(r"^  (check|resolve|decide) +(.+?)(?::\d+| \(.*)$", re.M)


def port(world, where, *args):
    env = ENV | {"GITHUB_TOKEN": "dev", "GITHUB_API_URL": world.url}
    env["PYTHONPATH"] = str(Path(__file__).parents[2])
    command = [sys.executable, "-m", "bot", *args]
    return subprocess.run(command, cwd=where, env=env, capture_output=True, text=True, check=False)


def dirty_clone(world, before, directory):
    clone = directory / "clone"
    git(directory, "clone", "--quiet", "--shared", str(before), "clone")
    git(clone, "remote", "set-url", "origin", world.author.get("")["clone_url"])
    with (clone / git(clone, "ls-files").splitlines()[0]).open("a") as file:
        file.write("work in progress\n")
    return clone


def resolve(desk, said, landed):
    for _, path in LISTED.findall(said):
        if git(desk, "ls-tree", landed, "--", path):
            git(desk, "checkout", landed, "--", path)
        else:
            git(desk, "rm", "--force", "--ignore-unmatch", "--", path)


def drive(cases, source, directory, show):
    """One fix, and each line that it conflicted with. Counts what happened."""
    before, lines = stage(cases[0], source, directory), {case["branch"]: case for case in cases}
    for branch, case in lines.items():
        git(before, "update-ref", f"refs/heads/{branch}", case["onto"])
    with open_world(before, directory) as world:
        tables = ", ".join(f'{{version = "{branch}", branch = "{branch}"}}' for branch in lines)
        world.configure(f"adapt = false\nlines = [{tables}]")  # so that the bot leaves it all
        clone = dirty_clone(world, before, directory)
        title = git(before, "log", "-1", "--format=%s", cases[0]["source"])[:200]
        fix = world.author.open_pr("fix", "main", re.sub(r" \(#\d+\)$", "", title))
        world.author.merge(fix)
        world.dev.comment(fix, f"/backport to {' '.join(lines)}")
        world.run()
        if not (offer := re.search(r"^servicing-bot (port .*)", world.summary(fix), re.M)):
            return Counter({"no conflict was reported": len(lines)})

        checkout = git(clone, "diff", "HEAD"), git(clone, "rev-parse", "HEAD")
        counts, done = Counter(lines=len(lines)), port(world, clone, *shlex.split(offer[1]))
        for _ in range(len(lines) + 1):
            show(done.stdout)
            if done.returncode == 1:
                branch, desk = re.search(r"conflict with (\S+) is in (.+):", done.stdout).groups()
                counts["stops"] += 1
                counts.update(f"files to {kind}" for kind, _ in LISTED.findall(done.stdout))
                resolve(desk, done.stdout, lines[branch]["landed"])
                done = port(world, desk, "port", "--continue")
            else:
                break
        if done.returncode == 2 and "changes nothing" in done.stderr:  # they changed other files
            return counts + Counter({"refused as empty": len(lines)})
        assert done.returncode == 0, done.stdout + done.stderr
        assert checkout == (git(clone, "diff", "HEAD"), git(clone, "rev-parse", "HEAD"))
        assert len(git(clone, "worktree", "list").splitlines()) == 1

        world.run()
        for branch, case in lines.items():
            (pull,) = world.pulls(branch)
            assert world.row(fix, branch)["pr"] == pull["number"], "the bot did not link it"
            assert "markers" not in world.blockers(pull["number"], branch)
            counts["linked PRs"] += 1
            differs = git(clone, "diff", "--name-only", pull["head"]["sha"], case["landed"])
            counts["with the landed tree"] += not differs
        return counts


def main():
    options = parser(__doc__)
    options.add_argument("--repo", default="pytest-dev/pytest")
    options.add_argument("--pr", type=int, help="only this fix, and show what port prints")
    args = options.parse_args()
    os.environ["no_proxy"] = ENV["no_proxy"] = "127.0.0.1"
    fixes, total = defaultdict(list), Counter()
    for case in read_cases(args.cases)[args.repo]:
        if case["plain"] == "conflict" and args.pr in (None, case["source_pr"]):
            fixes[case["source"]].append(case)
    for commit, cases in fixes.items():
        with tempfile.TemporaryDirectory() as name:
            try:
                show = print if args.pr else len
                counts = drive(cases, clone_of(args.clones, args.repo), Path(name), show)
            except AssertionError as error:
                counts = Counter(failures=1)
                print(error)
        print(commit[:10], *(case["branch"] for case in cases), dict(counts), flush=True)
        total += counts
    print(f"{len(fixes)} fixes:", dict(total))
    sys.exit(bool(total["failures"] or not fixes))


if __name__ == "__main__":
    main()
