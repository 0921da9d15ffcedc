"""Finds the lines that seem to lack a fix."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

from bot.audit.culprits import Culprit, blamed
from bot.audit.mainline import Landing, landings
from bot.audit.survey import Survey
from bot.config.schema import Line
from bot.git.repository import Repository
from bot.model import Gap
from bot.rules.lines import takes_every_fix


def find_gaps(
    repo: Repository, mainline: str, lines: Sequence[tuple[Line, str]], since: datetime
) -> list[Gap]:
    """`lines` holds each line with the tip of its target branch, oldest line first."""
    audit = Audit(repo, mainline, lines, landings(repo, mainline, since))
    return [gap for fix in audit.fixes for gap in audit.gaps_of(fix)]


class Audit:
    """Mainline commits against lines. Files are read only to confirm what looks like a gap."""

    def __init__(
        self,
        repo: Repository,
        mainline: str,
        lines: Sequence[tuple[Line, str]],
        fixes: Sequence[Landing],
    ) -> None:
        self.fixes = fixes
        self.lines = [line for line, _ in lines]
        self._repo, self._mainline = repo, mainline
        self._tips = {line.branch: tip for line, tip in lines}
        self._culprits = blamed(repo, mainline, [fix for fix in fixes if not fix.aside])
        self._descends = cache(repo.is_ancestor)
        self._surveys: dict[str, Survey] = {}

    def survey(self, line: Line) -> Survey:
        if line.branch not in self._surveys:
            tip = self._tips[line.branch]
            named = {c.landing.commit for found in self._culprits.values() for c in found}
            # The index has to reach back to a culprit only if it may have been backported.
            oldest = [self.fixes[-1].commit, *(c for c in named if not self._descends(c, tip))]
            self._surveys[line.branch] = Survey(self._repo, tip, self._mainline, oldest)
        return self._surveys[line.branch]

    def gaps_of(self, fix: Landing) -> list[Gap]:
        """At most one for each line. A culprit is the better reason, so it comes first."""
        gaps = []
        for position, line in enumerate(self.lines):
            if fix.aside or not takes_every_fix(line, fix.when) or self.survey(line).claims(fix):
                continue
            culprits = self._culprits.get(fix.commit, [])
            culprit = next((c.name for c in culprits if self.has_culprit(line, c)), None)
            because = culprit or self._older_with(fix, self.lines[:position])
            if because and not self.survey(line).evidence(fix):
                gaps.append(
                    Gap(
                        fix.commit,
                        fix.pr,
                        fix.title,
                        line.version,
                        line.branch,
                        "culprit" if culprit else "older-line",
                        because,
                    )
                )
        return gaps

    def has_culprit(self, line: Line, culprit: Culprit) -> bool:
        survey, landing = self.survey(line), culprit.landing
        if self._descends(landing.commit, self._tips[line.branch]):
            return not survey.reverts(landing)
        return self._was_given(line, landing)

    def _older_with(self, fix: Landing, older: Sequence[Line]) -> str | None:
        return next((line.branch for line in older[::-1] if self._was_given(line, fix)), None)

    def _was_given(self, line: Line, fix: Landing) -> bool:
        survey = self.survey(line)
        return (survey.claims(fix) or survey.touched(fix)) and survey.gained(fix)
