"""How often maintainers later backported what `audit` would have called a `follow-up` gap."""

import argparse
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from bot.audit.branches import Branch, discovered
from bot.audit.changed import OwnCommits, Reader
from bot.audit.clone import read_clone
from bot.audit.gaps import Audit
from bot.audit.mainline import Arrival, arrivals, own_arrivals
from bot.audit.names import release_names
from bot.config.schema import Line
from bot.git.process import GitError
from bot.git.repository import Repository
from tests.benchmarks.audit import with_branches
from tests.benchmarks.corpus import clone_of

SPAN, TIME_TO_ACT = timedelta(days=3 * 365), timedelta(days=30)


class Past:
    """The branches as they were at any moment, going by their first parents' dates."""

    def __init__(self, repo: Repository) -> None:
        clone = read_clone(repo)
        assert clone.mainline
        self.mainline, self.branches = clone.mainline, clone.branches
        self._commits = {}
        trunk = set(repo.rev_list("--first-parent", self.mainline.tip))
        for name in (self.mainline.name, *release_names(clone.branches)):
            listed = repo.rev_list("--first-parent", "--timestamp", clone.branches[name].tip)
            own, stamp = [], 2**62
            for said, commit in zip(listed[::2], listed[1::2], strict=True):
                stamp = min(stamp, int(said))  # no commit landed after its child
                if name == self.mainline.name or commit not in trunk:
                    own.append((datetime.fromtimestamp(stamp, UTC), commit))
            self._commits[name] = own[::-1]

    def at(self, moment: datetime) -> dict[str, Branch]:
        found = {}
        for name, commits in self._commits.items():
            if count := bisect_right(commits, moment, key=lambda pair: pair[0]):
                when, tip = commits[count - 1]
                found[name] = Branch(name, name, tip, when)
        return found

    def lines_at(self, moment: datetime) -> list[tuple[Line, list[Branch]]]:
        """Those that `audit` would have chosen."""
        then = self.at(moment)
        mainline = then.pop(self.mainline.name)
        return discovered(then, moment - timedelta(days=90), mainline.when).lines


def moments(repo: Repository, past: Past) -> Iterator[tuple[datetime, str, Arrival]]:
    """When a gap may have appeared. This only spares running the audit on every day."""
    since, reader = past.mainline.when - SPAN, Reader(repo)
    fixes = [fix for fix in arrivals(repo, past.mainline.tip, since) if fix.aside != "housekeeping"]
    for name in release_names(past.branches):
        last = past.branches[name].when
        if last > since and any(name in line.branches for line, _ in past.lines_at(last)):
            landed = own_arrivals(repo, past.branches[name].tip, past.mainline.tip, since)
            own = OwnCommits(reader, landed)
            for fix in fixes:
                with suppress(GitError):
                    for backport in own.corrected_by(fix):
                        yield max(fix.when, backport.when), name, fix


def backported(repo: Repository, past: Past, line: Line, fix: Arrival, by: datetime) -> bool:
    then = past.at(by)
    tips = [(line, [then[branch].tip for branch in line.branches])]
    audit = Audit(repo, then[past.mainline.name].tip, tips, [fix], forgiving=True)
    evidence = audit.standing(line, fix).evidence
    # A line that merely took the whole mainline later was given no backport.
    return bool(evidence and evidence.kind != "ancestry")


def measure(repo: Repository) -> Counter[str]:
    past, counts, seen = Past(repo), Counter[str](), set()
    for moment, name, fix in sorted(set(moments(repo, past)), key=lambda m: (*m[:2], m[2].commit)):
        chosen = [(line, own) for line, own in past.lines_at(moment) if name in line.branches]
        if not chosen or moment > past.mainline.when - TIME_TO_ACT:
            continue
        (line, own), mainline = chosen[0], past.at(moment)[past.mainline.name].tip
        if (fix.commit, line.branch) in seen:
            continue
        fixes = [f for f in arrivals(repo, mainline, fix.when) if f.commit == fix.commit]
        audit = Audit(repo, mainline, [(line, [b.tip for b in own])], fixes, forgiving=True)
        if any(gap.is_follow_up for each in fixes for gap in audit.gaps_of(each)):
            seen.add((fix.commit, line.branch))
            midnight = datetime.combine(moment.date(), time.max, UTC)
            same_day = backported(repo, past, line, fix, midnight)
            came = same_day or backported(repo, past, line, fix, datetime.now(UTC))
            counts.update(gaps=1, backported=came, same_day=same_day)
            print(came, moment.date(), line.branch, fix.commit, fix.title, file=sys.stderr)
    return counts


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--clones", type=Path, required=True)
    options.add_argument("repos", nargs="+", metavar="OWNER/NAME")
    args = options.parse_args()
    for name in args.repos:
        with with_branches(clone_of(args.clones, name)) as where, Repository(where) as repo:
            counts = measure(repo)
        gaps, came, same_day = counts["gaps"], counts["backported"], counts["same_day"]
        overnight = f"{came - same_day}/{gaps - same_day}"
        print(
            f"{name}: backported {came}/{gaps}; of those left overnight {overnight}",
            flush=True,
        )


if __name__ == "__main__":
    main()
