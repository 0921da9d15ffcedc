"""Release notes: a tag's as data, and a release's from the backports that have landed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bot.git.messages import plain_title
from bot.model import grammar
from bot.model.backport import Row
from bot.model.note import Note, TagNotes
from bot.report.board import Entry
from bot.report.outlook import closes
from bot.rules.notes import NONE
from bot.wording.templates import Wording


def render_notes(
    wording: Wording, entries: Iterable[Entry], version: str, release_id: str | None
) -> str:
    """Without a release, all of them, newest first."""
    own = [entry for entry in entries if entry.backport.version == version]
    undone = [entry for entry in own if entry.backport.reverted_by]
    landed = [e for e in own if e.landed and not _cancels_out(e, undone)]
    landed = [
        e for e in landed if not (e.backport.changes_nothing or e.backport.release_note == NONE)
    ]
    landed = [part for entry in landed for part in _parts(entry, landed)]
    landed.sort(key=lambda entry: entry.backport.merged_at or entry.backport.since)
    landed.sort(key=lambda entry: closes(entry.backport.release), reverse=True)
    releases: dict[str | None, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in landed:
        its = entry.backport.release.id if entry.backport.release else None
        if release_id in (None, its):
            listed = releases[its or entry.backport.tag][entry.repo.name]
            if not any(_says_the_same(entry.backport, other.backport) for other in listed):
                listed.append(entry)
    return wording.render("notes.md", version=version, release_id=release_id, releases=releases)


def _parts(entry: Entry, landed: list[Entry]) -> Iterator[Entry]:
    """A merge from an internal branch gives one for each fix that no other entry names."""
    row = entry.backport
    if not row.brought:
        yield entry
        return
    others = [e.backport for e in landed if e.repo.name == entry.repo.name and e is not entry]
    titles = {plain_title(title) for other in others for title in other.fix_titles.values()}
    ids = {name.casefold() for other in others if other.sources for name in other.tracker_ids}
    for note in row.brought:
        if plain_title(note) not in titles and ids.isdisjoint(
            re.findall(r"[\w-]+", note.casefold())
        ):
            yield replace(entry, backport=replace(row, release_note=note, tracker_ids=()))


def _cancels_out(entry: Entry, undone: list[Entry]) -> bool:
    """Whether it is the revert of something that never shipped."""
    row = entry.backport
    titles = (grammar.reverted_title(title) for title in (row.title, *row.fix_titles.values()))
    quoted = {plain_title(title) for title in titles if title}
    if row.sources and not quoted:
        return False
    targets = [
        other.backport
        for other in undone
        if other.repo.name == entry.repo.name
        if other.backport.reverted_by == row.commit or plain_title(other.backport.title) in quoted
    ]
    return bool(targets) and not any(target.tag for target in targets)


def _says_the_same(row: Row, other: Row) -> bool:
    """A fix can land twice within one release, as when a second PR restores it."""
    same_fixes = bool(row.sources) and row.sources == other.sources
    return same_fixes and (row.release_note, row.holds) == (other.release_note, other.holds)


def as_json(found: Sequence[TagNotes]) -> dict[str, Any]:
    return {
        "line": found[0].version,
        "tag": found[0].tag,
        "repos": [{"repo": each.repo, "previous": each.previous} for each in found],
        "notes": [
            _note_as_json(each.repo, note)
            for each in found
            for notes in each.groups.values()
            for note in notes
        ],
    }


def _note_as_json(repo: str, note: Note) -> dict[str, Any]:
    addition = note.addition
    return {
        "repo": repo,
        "text": note.text,
        "title": addition.title,
        "url": addition.url,
        "fix": addition.fix.number if addition.fix else None,
        "pr": addition.carrier.number if addition.carrier else None,
        "commit": addition.commit,
        "author": addition.author,
        "tracker_ids": list(note.tracker_ids),
        "group": note.group,
        "security": note.security,
        "action_required": note.action_required,
        "reverted": addition.reverted,
    }
