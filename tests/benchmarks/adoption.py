"""Runs `init` and observing passes over clones of public projects, with no hand edits.

A clone has no PRs, so one fix is played on the newest line that has a release: it is merged,
ported by hand, and tagged as that line's next release would be. It should end as shipped.
"""

import argparse
import re
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from bot.rules.lines import age, release_tags
from tests.benchmarks.corpus import clone_of, git
from tests.world import REPO, cli, open_world

# What each project's release branches are called, and the release tags of such a branch.
# Model-labelled, from the clones' lists of branches and tags.
TRUTH = {
    "pytest-dev/pytest": (r"(\d+\.\d+)\.x", r"{}\.\d+"),
    "electron/electron": (r"(\d+)-x-y", r"v{}\.\d+\.\d+"),
    "celestiaorg/celestia-app": (r"v(\d+)\.x", r"v{}\.\d+\.\d+"),
    "pgbouncer/pgbouncer": (r"stable-(\d+)\.(\d+)", r"pgbouncer_{}_{}_\d+"),
    "crystal-lang/crystal": (r"release/(\d+\.\d+)", r"v?{}\.\d+"),
    "apache/httpd": (r"(\d+\.\d+)\.x", r"{}\.\d+"),
    "netty/netty": (r"(\d+\.\d+)", r"netty-{}\.\d+\.Final"),
    "etcd-io/etcd": (r"release-(\d+\.\d+)", r"v{}\.\d+"),
    "sqlalchemy/sqlalchemy": (r"rel_(\d+_\d+)", r"rel_{}_\d+"),
    "OISF/suricata": (r"(?:main|master)-(\d+\.\d+)\.x", r"suricata-{}\.\d+"),
    "pgaudit/pgaudit": (r"REL_(\d+)_STABLE", r"{}\.\d+"),
    "rabbitmq/rabbitmq-server": (r"v(\d+\.\d+)\.x", r"v{}\.\d+"),
    "containerd/containerd": (r"release/(\d+\.\d+)", r"v{}\.\d+"),
    "pylint-dev/pylint": (r"maintenance/(\d+\.\d+)\.x", r"v{}\.\d+"),
    "apache/activemq": (r"activemq-(\d+\.\d+)\.x", r"activemq-{}\.\d+"),
    "openstack/oslo.config": (r"stable/(\d+\.\d+)", r"{}\.\d+"),
}
NUMBERED_APART = {
    ("openstack/oslo.config", "stable/2025.1"): r"9\.7\.\d+",
    ("openstack/oslo.config", "stable/2025.2"): r"10\.0\.\d+",
    ("openstack/oslo.config", "stable/2026.1"): r"10\.3\.\d+",
    ("pgaudit/pgaudit", "REL_14_STABLE"): r"1\.6(\.\d+)?",
    ("pgaudit/pgaudit", "REL_15_STABLE"): r"1\.7(\.\d+)?",
}
LATELY = timedelta(days=120)


def dates(clone, refs):
    listing = git(
        clone, "for-each-ref", "--format=%(refname:strip=2) %(creatordate:iso-strict)", refs
    )
    rows = [row.split() for row in listing.splitlines()]
    return {row[0]: datetime.fromisoformat(row[1]) for row in rows if row[1:]}


def true_tags(name, branch, tags):
    """None for a branch that is no release branch."""
    branches, style = TRUTH[name]
    if match := re.fullmatch(branches, branch):
        pattern = style.format(*map(re.escape, match.groups()))
        pattern = NUMBERED_APART.get((name, branch), pattern)
        return {tag for tag in tags if re.fullmatch(pattern, tag)}
    return None


def play(world, mainline, line, last_tag):
    files = {"servicing-benchmark.txt": "fixed\n"}
    fix = world.propose(mainline, files, "Fix the benchmark")
    world.author.merge(fix)
    port = world.propose(line.branch, files, "Fix the benchmark", f"Backport of #{fix}")
    world.author.merge(port)
    tag = re.sub(r"\d+(?=\D*$)", lambda number: str(int(number[0]) + 1), last_tag)
    world.author.tag(tag, line.branch)
    world.run()
    row = world.row(port)
    return f"{row['state']} in {row['tag']}" if row["tag"] else row["state"]


def measure(name, clone, verbose):
    branches, tags = dates(clone, "refs/heads"), dates(clone, "refs/tags")
    mainline = git(clone, "symbolic-ref", "HEAD").removeprefix("refs/heads/")
    with tempfile.TemporaryDirectory() as where, open_world(clone, Path(where)) as world:
        world.clock.set((max(branches.values()) + timedelta(days=1)).isoformat())
        world.config_file.unlink()
        started = time.monotonic()
        done = cli(world, "init", REPO, "--api-url", world.url)
        seconds = time.monotonic() - started
        assert done.returncode == 0, done.stderr
        if verbose:
            print(done.stdout, world.config_file.read_text(), sep="\n", flush=True)
        lines = world.config.repos[0].lines
        truth = {line: true_tags(name, line.branch, tags) for line in lines}
        real = [line for line in lines if truth[line] is not None]
        right = [line for line in real if set(release_tags(line, tags)) == truth[line]]
        missed = [
            branch
            for branch in branches.keys() - {mainline, *(line.branch for line in lines)}
            if any(
                tags[t] > branches[mainline] - LATELY for t in true_tags(name, branch, tags) or ()
            )
        ]
        played = "no line"
        if released := [line for line in real if truth[line]]:
            world.run()
            played = play(world, mainline, released[-1], max(truth[released[-1]], key=age))
        assert world.writes() == []
    span = " to ".join(dict.fromkeys(f"`{line.branch}`" for line in (*lines[:1], *lines[-1:])))
    counts = (
        f"{len(real)}/{len(lines)}",
        ", ".join(sorted(missed)) or "0",
        f"{len(right)}/{len(real)}",
    )
    return name, span, *counts, played, f"{seconds:.0f} s"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--clones", type=Path, required=True, help="holds OWNER+NAME")
    options.add_argument("--verbose", action="store_true", help="show what `init` said and wrote")
    options.add_argument("names", nargs="*", default=list(TRUTH), metavar="OWNER/NAME")
    args = options.parse_args()
    print("| Project | Lines | Real lines | Missed | Exact tags | The played fix | `init` |")
    print("|---" * 7 + "|")
    for name in args.names:
        cells = measure(name, clone_of(args.clones, name), args.verbose)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
