"""Finds the lines that seem to lack a fix."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain

from bot.audit.changed import Reader
from bot.audit.culprits import Culprit, blamed
from bot.audit.mainline import Arrival, arrivals
from bot.audit.survey import Standing, Survey
from bot.config.schema import Line
from bot.git.repository import Repository
from bot.model.backport import Gap, GapKind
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
        quick: bool = True,
    ) -> None:
        """Each line comes with its tips, target first. `suspects` are more culprits to expect."""
        self.lines = [line for line, _ in lines]
        self._culprits = blamed(repo, mainline, [fix for fix in fixes if not fix.aside])
        named = {c.arrival.commit for found in (suspects, *self._culprits.values()) for c in found}
        self._repo, reader = repo, Reader(repo)

        def survey(tip: str) -> Survey:
            return Survey(reader, tip, mainline, fixes, named, forgiving, quick)

        self._surveys = {
            line.branch: list(map(survey, dict.fromkeys(tips))) for line, tips in lines
        }

    def gaps_of(self, fix: Arrival) -> list[Gap]:
        """At most one for each line. Files are read only to confirm what looks like a gap."""
        gaps = []
        for position, line in enumerate(self.lines):
            surveys = self._surveys[line.branch]
            expected = not fix.aside and takes_every_fix(line, fix.when)
            if not expected or any(s.plainly_has(fix) or s.is_source_of(fix) for s in surveys):
                continue
            culprits = [c for c in self._culprits.get(fix.commit, []) if self.has_culprit(line, c)]
            corrects = self._corrected(surveys, fix, culprits)
            reason: tuple[GapKind, str | None]
            if culprits:
                reason = "culprit", culprits[0].name
            elif older := self._older_with(fix, self.lines[:position]):
                reason = "older-line", older
            else:
                reason = "follow-up", corrects
            kind, because = reason
            if because and not self._evidence(line, fix):
                about = fix.commit, fix.pr, fix.title, line.version, line.branch
                gaps.append(Gap(*about, kind, because, corrects=corrects))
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

    def is_spared(self, line: Line, fix: Arrival) -> bool:
        """Whether the fix names its culprits, and the line has none of them."""
        culprits = self._culprits.get(fix.commit, [])
        return bool(culprits) and not any(self.has_culprit(line, each) for each in culprits)

    def _corrected(
        self, surveys: list[Survey], fix: Arrival, culprits: list[Culprit]
    ) -> str | None:
        """The recent backport that the fix corrects, by what it says or else by what it removes."""
        named = (c.arrival for c in culprits)
        origins = chain(
            (c.commit for c in named if any(s.lately_got(c, fix) for s in surveys)),
            (survey.corrected_by(fix) for survey in surveys),
        )
        if not (origin := next(filter(None, origins), None)):
            return None
        pr = self._repo.clues(origin).pr
        return f"#{pr}" if pr else origin[:7]

    def _evidence(self, line: Line, fix: Arrival) -> Evidence | None:
        return next(filter(None, (s.evidence(fix) for s in self._surveys[line.branch])), None)

    def _older_with(self, fix: Arrival, older: Sequence[Line]) -> str | None:
        surveys = ((line, survey) for line in older[::-1] for survey in self._surveys[line.branch])
        return next((line.branch for line, survey in surveys if survey.was_given(fix)), None)
