"""What speaks against shipping a release. `release-check` and the promotion PR both ask here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.config.releases import Release
from bot.config.schema import Line
from bot.model import grammar
from bot.model.backport import UNFINISHED, Backport, Gap, Promotion, Row
from bot.model.reasons import Reason
from bot.rules.lines import age, takes_every_fix


@dataclass(frozen=True)
class Objection:
    reason: Reason
    row: Row | None = None  # the backport that it is about, which may be an older line's
    text: str = ""  # of the row's doubt
    promotion: Promotion | None = None
    gap: Gap | None = None
    slipped: bool = False  # a hotfix's date passed with this merged, but not promoted

    @property
    def is_private(self) -> bool:
        """It would tell that a line lacks a security fix."""
        links = self.row.companions if self.row and self.reason is Reason.COMPANION else ()
        is_own = (self.row and self.row.security) or (self.gap and self.gap.confidential)
        return bool(is_own) or any(link.confidential for link in links)

    @property
    def blocks(self) -> bool:
        return self.reason is not Reason.FOLLOW_UP

    @property
    def fixes(self) -> tuple[int, ...]:
        if self.gap:
            return (self.gap.fix,) if self.gap.fix else ()
        return self.row.sources or (self.row.number,) if self.row else ()


def objections(
    line: Line,
    release: Release | None,
    backports: Sequence[Backport],
    promotions: Sequence[Promotion],
    mainline: str,
    now: datetime,
    follow_ups: Sequence[Gap] = (),
) -> list[Objection]:
    """From all of a repository's backports. A line with no calendar has one release: its next."""
    is_ahead = False
    on_line = {backport.fix: backport.row for backport in backports if backport.line == line.branch}
    # A follow-up of a fix that began on a line names its port to the mainline.
    ports = (b for b in backports if b.line == mainline != line.branch and b.fix in on_line)
    on_line |= {port.row.number: on_line[port.fix] for port in ports}
    if release and release.is_hotfix:  # no other fix is its concern
        named = {b.fix for b in backports if _is_named(b.row, release) or _still_ships(b.row)}
        others = (
            b.row for b in backports if b.line == line.branch and b.listed and b.fix not in named
        )
        is_ahead = any(row.holds and not (row.staged or row.tag) for row in others)
        backports = [backport for backport in backports if backport.fix in named]
        follow_ups = [gap for gap in follow_ups if gap.corrected_pr in named]
    own = [backport for backport in backports if backport.line == line.branch]
    rows = [row for backport in own for row in backport.own_rows]
    found = [
        *_unpromoted(line, release, rows, promotions, is_ahead),
        *_blockers(release, rows),
        *_doubts(release, rows),
    ]
    awaited = (each for each in found if each.reason in (Reason.RELEASE_BLOCKER, Reason.NAMED))
    named = {fix for each in awaited for fix in each.fixes}
    lacking = _lacking(
        line, release, own, backports if takes_every_fix(line, now) else (), mainline
    )
    found += (objection for fix, objection in lacking.items() if fix not in named)
    lacked = (Reason.RELEASE_BLOCKER, Reason.NAMED, Reason.SECURITY, Reason.OLDER_LINE)
    named = {fix for each in found if each.reason in lacked for fix in each.fixes}
    gaps = (gap for gap in follow_ups if gap.line == line.branch and gap.fix not in named)
    found += _uncorrected(release, on_line, gaps)
    order = list(Reason)
    return sorted(found, key=lambda each: (order.index(each.reason), each.fixes))


def is_in(row: Row, release: Release | None) -> bool:
    """Whether the line has the fix by that release. A routine tag takes the whole branch."""
    is_later = release and row.release and row.release.release_date > release.release_date
    if release and release.is_hotfix and row.release != release:
        return row.holds and bool(row.tag) and not is_later
    return row.holds and not (is_later and (row.staged or row.tag))


def _id(release: Release | None) -> str | None:
    return release.id if release else None


def _is_named(row: Row, hotfix: Release) -> bool:
    return hotfix.id in (*row.missed, _id(row.release), *(doubt.hotfix for doubt in row.doubts))


def _still_ships(row: Row) -> bool:
    return any(doubt.reason is Reason.STILL_SHIPS for doubt in row.doubts)


def _unpromoted(
    line: Line,
    release: Release | None,
    rows: list[Row],
    promotions: Sequence[Promotion],
    is_ahead: bool,
) -> Iterator[Objection]:
    """`is_ahead` says that the shipping branch has fixes that a hotfix must leave out."""
    own = [p for p in promotions if p.line == line.branch and p.release == _id(release)]
    is_cut = any(promotion.state == "merged" for promotion in own)

    def is_owed(row: Row) -> bool:
        """One that is still on staging after release day has moved on, but was meant for this.

        One that shipped in a hotfix, which was never merged, would be lost again.
        """
        merged_at = row.merged_at or row.since
        in_time = release and release.id in row.missed and merged_at <= release.code_complete
        if is_ahead and not is_cut and row.holds and not row.tag:
            return True
        return row.staged and bool(row.tag or row.release == release or in_time)

    owed = [row for row in rows if is_owed(row) and not row.changes_nothing]
    ids = {_id(release), *(_id(row.release) for row in owed if row.tag)}
    open_ones = (p for p in promotions if p.line == line.branch and p.state == "open")
    waiting = next((promotion for promotion in open_ones if promotion.release in ids), None)
    if waiting or owed:
        yield Objection(Reason.NOT_PROMOTED, promotion=waiting)


def _blockers(release: Release | None, rows: list[Row]) -> Iterator[Objection]:
    """Missing code complete lets no blocker off. Only an approver's deferral does."""
    for row in rows:
        if release and release.is_hotfix and _is_named(row, release):
            if row.state != "dropped" and not (is_in(row, release) or row.reverted_by):
                why = (doubt.text for doubt in row.doubts if doubt.hotfix == release.id)
                in_time = row.holds and not release.is_out(row.merged_at or row.since)
                yield Objection(Reason.NAMED, row, next(why, ""), slipped=in_time)
            continue
        is_deferred = row.release != release and any(b.kind == "deferred" for b in row.blockers)
        is_late = row.state == "merged" and not is_in(row, release)
        if row.release_blocker and (is_late or (row.state in UNFINISHED and not is_deferred)):
            yield Objection(Reason.RELEASE_BLOCKER, row)


def _doubts(release: Release | None, rows: list[Row]) -> Iterator[Objection]:
    for row in (row for row in rows if is_in(row, release) or not row.holds):
        yield from (Objection(d.reason, row, d.text) for d in row.doubts if not d.hotfix)


def _lacking(
    line: Line,
    release: Release | None,
    own: list[Backport],
    others: Sequence[Backport],
    mainline: str,
) -> dict[int, Objection]:
    """By fix: security fixes, and those that somebody would lose by upgrading to this line."""
    # A change that never left the line where it began is taken to be for that line alone.
    ported = {backport.fix for backport in others if backport.row.sources and backport.listed}
    found = {
        backport.fix: Objection(Reason.OLDER_LINE, _of_fix(backport))
        for backport in others
        if backport.fix in ported
        and is_in(row := backport.row, release)
        and not row.changes_nothing
        if row.version != mainline and age(row.version) < age(line.version)
        if not _is_reverted_at_source(backport)
    }
    for backport in own:
        row = backport.row
        if row.cancelled or is_in(row, release):
            found.pop(backport.fix, None)
        elif backport.exposed or (row.security and row.holds):
            own_row = _of_fix(backport) if backport.exposed else row
            found[backport.fix] = Objection(Reason.SECURITY, own_row)
    return found


def _is_reverted_at_source(backport: Backport) -> bool:
    doubts = backport.row.doubts  # in a batch, those of all its fixes
    return any((doubt.reason, doubt.fix) == (Reason.FIX_REVERTED, backport.fix) for doubt in doubts)


def _of_fix(backport: Backport) -> Row:
    """A batch's row has all its fixes, but the advice to cancel must name the right one."""
    row, fix = backport.row, backport.fix
    if fix not in row.fix_titles:
        return row
    return replace(row, sources=(fix,), fix_titles={fix: row.fix_titles[fix]})


def _uncorrected(
    release: Release | None, rows: dict[int, Row], gaps: Iterable[Gap]
) -> Iterator[Objection]:
    """The release has a backport, and lacks its follow-up. `rows` are the line's, by fix."""
    for gap in gaps:
        first, row = rows.get(gap.corrected_pr or 0), rows.get(gap.fix or 0)
        # A revert of a known backport raises a doubt, which an approver may have waived.
        if first and (not is_in(first, release) or grammar.looks_like_revert(gap.title)):
            continue
        if not (row and (row.cancelled or is_in(row, release))):
            yield Objection(Reason.FOLLOW_UP, row, gap=gap)
