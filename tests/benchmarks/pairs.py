"""Prints cases for any clone, by pairing commits through their `cherry picked from` trailers."""

import argparse
import json
import random
import re
from pathlib import Path

from tests.benchmarks.corpus import borrowed, clone_of, git, plain_pick


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("repo", metavar="OWNER/NAME")
    options.add_argument("--clones", type=Path, required=True)
    options.add_argument("--sample", type=int, default=250)
    args = options.parse_args()
    clone = clone_of(args.clones, args.repo)
    mainline = set(git(clone, "rev-list", "--no-merges", "HEAD").split())
    log = git(clone, "log", "-z", "--no-merges", "--format=%H %P %B", "--all", "--not", "HEAD")
    pairs = []
    for entry in log.split("\0"):
        sources = re.findall(r"\(cherry picked from commit ([0-9a-f]{40})\)", entry)
        if len(sources) == 1 and sources[0] in mainline:
            landed, onto = entry.split()[:2]
            pairs.append((sources[0], onto, landed))
    with borrowed(clone) as where:
        for source, onto, landed in random.Random(0).sample(pairs, min(args.sample, len(pairs))):
            tree = plain_pick(where, source, onto)
            same = tree == git(where, "rev-parse", f"{landed}^{{tree}}")
            plain = "same" if same else "differs" if tree else "conflict"
            case = {"repo": args.repo, "source": source, "onto": onto, "landed": landed}
            print(json.dumps(case | {"paired_by": "trailer", "plain": plain}))


if __name__ == "__main__":
    main()
