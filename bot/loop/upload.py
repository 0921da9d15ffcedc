"""Builds the tree of one of the engine's commits again on GitHub."""

from contextlib import suppress
from typing import Any

from bot.git.mirror import Mirror
from bot.git.objects import Change, Commit, directories, shown
from bot.git.sshkey import CannotSign
from bot.github.gitdata import GitData

MAX_INLINE = 100_000  # bytes of text that go with the tree, instead of costing a write
MAX_BLOB = 40 * 2**20
OTHER_WAY = "port it by hand, or run the bot as a machine account with an SSH key"


def upload_tree(mirror: Mirror, github: GitData, commit: Commit) -> None:
    changes = mirror.changes_of(commit.oid)
    added = {change.path for change in changes if change.new}
    folders = {folder for path in added for folder in directories(path)}
    # Where a file and a folder swap places, the new entry replaces the old by itself.
    needed = [
        change
        for change in changes
        if change.new or not (change.path in folders or added & {*directories(change.path)})
    ]
    needed.sort(key=lambda change: not change.new)  # deletions last, so that no step is empty
    known = _on_github(mirror, commit)
    mirror.download(change.new for change in needed if change.new and change.new.oid not in known)
    entries = [_entry(mirror, github, change, known) for change in needed]
    if github.tree(mirror.tree_before(commit.oid), entries) != commit.tree:
        raise CannotSign(f"GitHub's API did not reproduce the files exactly; {OTHER_WAY}")


def _on_github(mirror: Mirror, commit: Commit) -> set[str]:
    """The contents that the fix itself has, or that only move. Most picks need no others."""
    picked = mirror.clues(commit.oid).picked_from
    sources = [source for source in picked if len(source) == len(commit.oid) and mirror.has(source)]
    sides = [change.new for source in sources for change in mirror.changes_of(source)]
    sides += [change.old for change in mirror.changes_of(commit.oid)]
    return {side.oid for side in sides if side}


def _entry(mirror: Mirror, github: GitData, change: Change, known: set[str]) -> dict[str, Any]:
    try:
        path = change.path.decode()
    except UnicodeDecodeError:
        raise CannotSign(f"GitHub's API cannot spell {shown(change.path)}; {OTHER_WAY}") from None
    side = change.new or change.old
    assert side
    entry = {"path": path, "mode": f"{side.mode:o}", "type": "blob" if side.is_blob else "commit"}
    if not change.new or not side.is_blob or side.oid in known:
        return entry | {"sha": side.oid if change.new else None}
    found = mirror.workshop.look_up(side.oid)
    if found and found[1] > MAX_BLOB:
        raise CannotSign(f"{path} is too large for GitHub's API; {OTHER_WAY}")
    content = mirror.workshop.read(side.oid, "blob")
    if 0 < len(content) <= MAX_INLINE and b"\0" not in content and b"\r" not in content:
        with suppress(UnicodeDecodeError):
            return entry | {"content": content.decode()}
    return entry | {"sha": github.blob(content)}
