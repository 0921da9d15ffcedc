"""Links backports to their fixes by content alone, as if no message or trailer named them.

Each landed commit is compared with its own fix, and with every other fix that the same branch took
within `--near` backports of it, and that the branch lacked at that moment.
"""

from collections import Counter, defaultdict
from itertools import islice

from bot.git import content
from bot.git.likeness import likeness
from bot.git.process import GitError
from bot.git.queries import committed_at
from bot.git.repository import Repository
from bot.rules.citations import Firmness
from bot.rules.linking import carries
from tests.benchmarks import corpus

COLUMNS = ("rows", "linked", "maybe", "missed", "wrong", "wrong maybe", "rivals", "cited")


def rivals_of(repo, cases, near):
    """For each case, the fixes that were still to come to its branch."""
    by_branch = defaultdict(list)
    for case in sorted(cases, key=lambda case: committed_at(repo, case["landed"])):
        by_branch[case["branch"]].append(case)
    for listed in by_branch.values():
        for at, case in enumerate(listed):
            own = {other["source"] for other in listed if other["landed"] == case["landed"]}
            later = (other["source"] for other in listed[at + 1 :] if other["source"] not in own)
            yield case, list(dict.fromkeys(islice(later, near)))


def measure(repo, cases, near, show):
    counts = Counter()
    for case, rivals in rivals_of(repo, cases, near):
        landed = content.edit_of(repo, case["landed"], case["landed"])
        fixes = [content.edit_of(repo, fix, fix) for fix in (case["source"], *rivals)]
        try:
            own, *others = (likeness(repo, fix, landed) for fix in fixes)
        except GitError:  # the clone lacks a large file
            counts["errors"] += 1
            continue
        answers = [carries(Firmness.SILENT, found) for found in others]
        verdict = {"yes": "linked", "maybe": "maybe", "no": "missed"}[carries(Firmness.SILENT, own)]
        counts.update({"rows": 1, verdict: 1, "rivals": len(rivals)})
        counts["wrong"] += "yes" in answers
        counts["wrong maybe"] += "maybe" in answers
        counts["cited"] += carries(Firmness.CLAIMED, own) == "yes"
        for rival, answer in zip(rivals, answers, strict=True):
            if show and answer == "yes":
                print(case["repo"], case["landed"][:12], "is linked to", rival[:12])
    return counts


def main():
    parser = corpus.parser(__doc__)
    parser.add_argument("--near", type=int, default=10, help="other fixes for each row")
    parser.add_argument("--show", action="store_true", help="list the wrong links")
    args = parser.parse_args()
    table = {}
    for name, cases in corpus.read_cases(args.cases).items():
        with corpus.borrowed(corpus.clone_of(args.clones, name)) as at, Repository(at) as repo:
            table[name] = measure(repo, cases, args.near, args.show)
    table["All"] = sum(table.values(), Counter())
    print("| Repository |", " | ".join((*COLUMNS, "errors")), "|")
    for name, counts in table.items():
        print(f"| {name} |", " | ".join(str(counts[c]) for c in (*COLUMNS, "errors")), "|")


if __name__ == "__main__":
    main()
