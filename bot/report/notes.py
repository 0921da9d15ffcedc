"""Release notes, from the backports that have landed."""

from collections import defaultdict
from collections.abc import Iterable

from bot.report.board import Entry
from bot.report.outlook import closes
from bot.wording.templates import Wording


def render_notes(
    wording: Wording, entries: Iterable[Entry], version: str, release_id: str | None
) -> str:
    """Without a release, all of them, newest first."""
    landed = [e for e in entries if e.landed and e.backport.version == version]
    landed.sort(key=lambda entry: entry.backport.merged_at or entry.backport.since)
    landed.sort(key=lambda entry: closes(entry.backport.release), reverse=True)
    releases: dict[str | None, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in landed:
        own = entry.backport.release.id if entry.backport.release else None
        if release_id in (None, own):
            releases[own or entry.backport.tag][entry.repo.name].append(entry)
    return wording.render("notes.md", version=version, release_id=release_id, releases=releases)
