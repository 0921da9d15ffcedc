"""Release notes, from the backports that have landed."""

from collections import defaultdict
from collections.abc import Iterable

from bot.model.backport import Row
from bot.report.board import Entry
from bot.report.outlook import closes
from bot.wording.templates import Wording


def render_notes(
    wording: Wording, entries: Iterable[Entry], version: str, release_id: str | None
) -> str:
    """Without a release, all of them, newest first."""
    landed = [e for e in entries if e.landed and e.backport.version == version]
    landed = [entry for entry in landed if not entry.backport.changes_nothing]
    landed.sort(key=lambda entry: entry.backport.merged_at or entry.backport.since)
    landed.sort(key=lambda entry: closes(entry.backport.release), reverse=True)
    releases: dict[str | None, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in landed:
        own = entry.backport.release.id if entry.backport.release else None
        if release_id in (None, own):
            listed = releases[own or entry.backport.tag][entry.repo.name]
            if not any(_says_the_same(entry.backport, other.backport) for other in listed):
                listed.append(entry)
    return wording.render("notes.md", version=version, release_id=release_id, releases=releases)


def _says_the_same(row: Row, other: Row) -> bool:
    """A fix can land twice within one release, as when a second PR restores it."""
    same_fixes = bool(row.sources) and row.sources == other.sources
    return same_fixes and (row.release_note, row.holds) == (other.release_note, other.holds)
