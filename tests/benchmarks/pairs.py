"""Prints cases for any clone: the backports that `servicing-bot replay` finds there."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from bot.audit.clone import mainline_of, read_clone
from bot.audit.pairs import find_pairs
from bot.git.repository import Repository
from tests.benchmarks.corpus import borrowed, clone_of, plain_pick


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("repo", metavar="OWNER/NAME")
    options.add_argument("--clones", type=Path, required=True)
    options.add_argument("--limit", type=int, default=500, help="the newest")
    args = options.parse_args()
    clone = clone_of(args.clones, args.repo)
    with Repository(clone) as repo, borrowed(clone) as where:
        for pair in find_pairs(repo, mainline_of(repo, read_clone(repo), None).tip)[: args.limit]:
            tree = plain_pick(where, pair.source, pair.onto)
            plain = (
                "same" if tree == repo.tree_of(pair.landed) else "differs" if tree else "conflict"
            )
            case = {"repo": args.repo, "branch": pair.line, **asdict(pair), "plain": plain}
            print(json.dumps(case))


if __name__ == "__main__":
    main()
