"""Finds the lines that seem to lack a fix."""

from collections.abc import Sequence
from datetime import datetime

from bot.audit.culprits import Culprit, blamed
from bot.audit.mainline import Arrival, arrivals
from bot.audit.survey import Standing, Survey
from bot.config.schema import Line
from bot.git.repository import Repository
from bot.model.backport import Gap
from bot.model.change import Evidence
from bot.rules.lines import takes_every_fix


def find_gaps(
    repo: Repository, mainline: str, lines: Sequence[tuple[Line, str]], since: datetime
) -> list[Gap]:
    """`lines` holds each line with the tip of its target branch, oldest line first."""
    fixes = arrivals(repo, mainline, since)
    audit = Audit(repo, mainline, [(line, [tip]) for line, tip in lines], fixes)
    return [gap for fix in fixes for gap in audit.gaps_of(fix)]


class Audit:
    """Mainline commits against lines. A line has whatever any of its branches has."""

    def __init__(
        self,
        repo: Repository,
        mainline: str,
        lines: Sequence[tuple[Line, Sequence[str]]],
        fixes: Sequence[Arrival],
        suspects: Sequence[Culprit] = (),
        forgiving: bool = False,
    ) -> None:
        """Each line comes with its tips, target first. `suspects` are more culprits to expect."""
        self.lines = [line for line, _ in lines]
        self._culprits = blamed(repo, mainline, [fix for fix in fixes if not fix.aside])
        named = {c.arrival.commit for found in (suspects, *self._culprits.values()) for c in found}
        landed = {fix.commit for fix in fixes}

        oldest = fixes[-1].commit if fixes else mainline

        def survey(tip: str) -> Survey:
            return Survey(repo, tip, mainline, oldest, landed, named, forgiving)

        self._surveys = {
            line.branch: list(map(survey, dict.fromkeys(tips))) for line, tips in lines
        }

    def gaps_of(self, fix: Arrival) -> list[Gap]:
        """At most one for each line. Files are read only to confirm what looks like a gap."""
        gaps = []
        for position, line in enumerate(self.lines):
            expected = not fix.aside and takes_every_fix(line, fix.when)
            if not expected or any(s.plainly_has(fix) for s in self._surveys[line.branch]):
                continue
            culprits = self._culprits.get(fix.commit, [])
            culprit = next((c.name for c in culprits if self.has_culprit(line, c)), None)
            because = culprit or self._older_with(fix, self.lines[:position])
            if because and not self._evidence(line, fix):
                about = fix.commit, fix.pr, fix.title, line.version, line.branch
                gaps.append(Gap(*about, "culprit" if culprit else "older-line", because))
        return gaps

    def is_everywhere(self, fix: Arrival) -> bool:
        """Whether every line was branched after it."""
        return all(any(s.inherits(fix) for s in surveys) for surveys in self._surveys.values())

    def is_backported(self, fix: Arrival) -> bool:
        claims = (s.claim(fix) for surveys in self._surveys.values() for s in surveys)
        return any(claim and claim.kind != "ancestry" for claim in claims)

    def standing(self, line: Line, fix: Arrival) -> Standing:
        if evidence := self._evidence(line, fix):
            return Standing("present", evidence)
        return self._surveys[line.branch][0].trial(fix)

    def has_culprit(self, line: Line, culprit: Culprit) -> bool:
        return any(survey.has_culprit(culprit.arrival) for survey in self._surveys[line.branch])

    def _evidence(self, line: Line, fix: Arrival) -> Evidence | None:
        return next(filter(None, (s.evidence(fix) for s in self._surveys[line.branch])), None)

    def _older_with(self, fix: Arrival, older: Sequence[Line]) -> str | None:
        surveys = ((line, survey) for line in older[::-1] for survey in self._surveys[line.branch])
        return next((line.branch for line, survey in surveys if survey.was_given(fix)), None)
