"""Does a backport that landed again, without sight of the answer, and scores the result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.audit.pairs import Pair
from bot.git.engine import attempt
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.git.resolver import Resolver
from bot.git.siblings import sibling_at
from bot.model.change import Outcome, Sibling, Trial
from bot.rules.lines import age

Means = Literal["lines", "sibling", "resolver"]
MEANS: tuple[Means, ...] = ("lines", "sibling", "resolver")


@dataclass(frozen=True)
class Score:
    pair: Pair
    outcome: Outcome | Literal["error"]
    by: Means | None = None  # when adapted
    as_merged: bool = False
    refusal: str | None = None  # why the resolver's result was not taken
    error: str | None = None


class Replay:
    def __init__(self, repo: Repository, pairs: Iterable[Pair]) -> None:
        self._repo = repo
        self._by_source = defaultdict(list)
        for pair in pairs:
            self._by_source[pair.source].append(pair)

    def siblings(self, pair: Pair) -> Iterable[Sibling]:
        """Only those that had landed, on other lines, when this one did. Nearest first."""
        family = self._by_source[pair.source]
        lines = sorted({other.line for other in family}, key=age)
        earlier = [other for other in family if other.at < pair.at and other.line != pair.line]

        def distance(other: Pair) -> tuple[int, int]:
            place = lines.index(other.line)
            return abs(place - lines.index(pair.line)), -place

        for other in sorted(earlier, key=distance):
            if not self._repo.is_ancestor(pair.landed, other.landed):
                yield sibling_at(self._repo, other.landed, other.line)

    def score(self, pair: Pair, resolver: Resolver | None = None) -> Score:
        try:
            trial = attempt(
                self._repo,
                [pair.source],
                pair.onto,
                siblings=self.siblings(pair),
                resolver=resolver,
                is_rehearsal=True,
            )
            matches = is_as_merged(self._repo, trial, pair.landed)
        except GitError as error:
            return Score(pair, "error", error=str(error))
        by: Means = "resolver" if trial.resolved else "sibling" if trial.like else "lines"
        kinds = (caution.kind.partition("resolver-")[2] for caution in trial.cautions)
        refusal = next(filter(None, kinds), None)
        return Score(
            pair, trial.outcome, by if trial.outcome == "adapted" else None, matches, refusal
        )


def is_as_merged(repo: Repository, trial: Trial, landed: str) -> bool:
    """A clean pick has the landed tree. In an adapted one, the conflicted files are the landed
    ones, whitespace aside."""

    def content(commit: str, path: str) -> bytes | str | None:
        entry = repo.workshop.entry(repo.tree_of(commit), path.encode())
        repo.download([entry])
        text = repo.workshop.text(entry)
        return entry and (entry.oid if text is None else b"".join(text.split()))

    if not trial.commit:
        return False
    if trial.outcome == "clean":
        return repo.tree_of(trial.commit) == repo.tree_of(landed)
    return all(content(trial.commit, path) == content(landed, path) for path in trial.files)


def totals(scores: Sequence[Score]) -> dict[str, object]:
    def tally(some: Iterable[Score]) -> dict[str, int]:
        matches = [score.as_merged for score in some]
        return {"count": len(matches), "as_merged": sum(matches)}

    outcomes = Counter(score.outcome for score in scores)
    return {
        "backports": len(scores),
        "as_merged": sum(score.as_merged for score in scores),
        "clean": tally(score for score in scores if score.outcome == "clean"),
        "adapted": tally(score for score in scores if score.outcome == "adapted"),
        "adapted_by": {by: tally(score for score in scores if score.by == by) for by in MEANS},
        "conflict": outcomes["conflict"],
        "present": outcomes["present"],
        "error": outcomes["error"],
        "refused": dict(Counter(s.refusal for s in scores if s.refusal).most_common()),
    }
