"""A case's backports, and the rows that show them."""

from collections import defaultdict
from dataclasses import dataclass, field

from bot.config.schema import Line
from bot.loop.plan.rows import Rows
from bot.model.backport import Backport, Row
from bot.model.blockers import Obstacle
from bot.model.case import Carrier
from bot.rules.findings import findings_for
from bot.rules.lines import is_supported
from bot.rules.nominations import is_security_fix
from bot.rules.state import Findings, Position, last_ending, position_of


@dataclass
class Backports:
    """Every reader gets its state from here."""

    rows: Rows
    obstacles: dict[int, list[Obstacle]]  # of each open carrier
    by_fix: dict[tuple[int, str], Backport] = field(default_factory=dict)
    by_carrier: dict[int, list[Row]] = field(default_factory=dict)  # those that hold first

    def __post_init__(self) -> None:
        case = self.rows.case
        self._listed: dict[tuple[int, str], list[Row]] = defaultdict(list)
        for number, carrier in case.carriers.items():
            if not carrier.housekeeping:
                self.by_carrier[number] = self._of_carrier(carrier)
        for line in self.rows.scene.targets:
            for fix in dict.fromkeys([*case.fixes, *(fix for fix, _ in self._listed)]):
                if fix in case.fixes or (fix, line.branch) in self._listed:
                    self._add(fix, line)

    def findings(self, fix: int, line: Line) -> Findings:
        rows, ready = self.rows, {number for number, found in self.obstacles.items() if not found}
        return findings_for(rows.scene, rows.case, rows.reading, fix, line, ready)

    def _of_carrier(self, carrier: Carrier) -> list[Row]:
        """One row for each fate of its fixes, by the evidence of this PR alone."""
        number, line = carrier.pull.number, carrier.line
        positions = {
            fix: position
            for fix in carrier.sources
            if (position := position_of(self.findings(fix, line).of_carrier(number)))
        }
        if not positions and (own := position_of(self.findings(number, line).of_carrier(number))):
            positions = {number: own}
        current = {
            fix: position
            for fix, position in positions.items()
            if not _is_superseded(self.findings(fix, line), position)
        }
        fates: dict[object, list[int]] = defaultdict(list)
        for fix, position in (current or positions).items():
            landing = position.landing
            fates[
                position.state, position.ending, landing and (landing.tag, landing.revert)
            ].append(fix)
        found = []
        for fixes in fates.values():
            sources = tuple(fix for fix in fixes if fix != number)
            row = self.rows.of_carrier(
                carrier, sources, positions[fixes[0]], self.obstacles.get(number, [])
            )
            found.append(row)
            for fix in fixes if current else ():
                self._listed[fix, line.branch].append(row)
        return sorted(found, key=lambda row: not row.holds)

    def _add(self, fix: int, line: Line) -> None:
        found, rows = self.findings(fix, line), self._listed[fix, line.branch]
        position = position_of(found)
        exposed = self._is_exposed(fix, line, position)
        if not position:
            if exposed:  # no list or comment shows it
                row = self.rows.unasked(self.rows.case.fixes[fix], line)
                self.by_fix[fix, line.branch] = Backport(fix, row, listed=False, exposed=True)
            return
        first = next((row for row in rows if row.pr == position.pr), None)
        others = [row for row in rows if row is not first]
        first = first or self.rows.without_carrier(fix, line, found, position)
        # What shipped without a PR stays in its release's notes, whatever came after.
        for landing in found.landings:
            shown = {row.tag for row in (first, *others)}
            if landing.tag and landing.revert and not landing.pr and landing.tag.name not in shown:
                earlier = Position("shipped", None, landing, "reverted")
                others.append(self.rows.without_carrier(fix, line, found, earlier))
        known = self.rows.case.fixes.get(fix)
        inherited = bool(position.landing and position.landing.inherited)
        unasked = inherited and not (found.request and not found.request.cancelled) and not others
        listed = not unasked and (not known or known.followed or self.rows.case.began_on(fix, line))
        self.by_fix[fix, line.branch] = Backport(fix, first, tuple(others), listed, exposed)

    def _is_exposed(self, number: int, line: Line, position: Position | None) -> bool:
        scene, case = self.rows.scene, self.rows.case
        fix, found = case.fixes.get(number), (position and position.holds)
        if found or not (fix and is_security_fix(scene, case, number)):
            return False
        is_wanted = fix.followed and fix.pull.state != "closed" and not fix.reverted_by
        return is_wanted and line in scene.targets_for(fix.pull) and is_supported(line, scene.now)


def _is_superseded(found: Findings, own: Position) -> bool:
    """A PR that ended gives way to a later PR, landing or request for the same fix."""
    whole = position_of(found)
    if own.state != "dropped" or not whole or whole.pr == own.pr:
        return False
    if own.ending == "rejected":  # it is still open
        return not any(claim.pr == own.pr and claim.declines for claim in found.claims)
    ending = last_ending(found) if whole.ending else None
    return not (ending and ending.pr == own.pr)
