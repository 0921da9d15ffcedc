"""Tells what a sibling changes for one fix from whatever else it changes."""

import re
from collections.abc import Iterable

from bot.git.changeset import Changeset
from bot.git.merge import Merge, replay
from bot.git.objects import Change, Commit
from bot.git.patch import Edit, edits_between, line_sets, split_lines, with_edits
from bot.git.queries import parts_of
from bot.git.repository import Repository
from bot.model.change import Sibling

MAX_COMMITS = 250
TELLING = 12  # characters, from which two equal lines are no coincidence
NEAR = 3  # lines

_WORD = re.compile(rb"\w{2,}")
_KEYWORDS = {
    *b"and as async await bool break case class const continue def else end false fn for from func"
    b" function if import in int is let new nil none not null or private public return self static"
    b" string the this throw to true try using var void while".split()
}
_LAYOUT = b" \t\r\n()[]{},;"  # a block that was wrapped may end far from where it starts
_NAME = re.compile(rb"[A-Za-z_]\w{3,}")
_CALLED = re.compile(rb"\b([A-Za-z_]\w{3,})\(")


def commits_in(repo: Repository, sibling: Sibling) -> list[Commit]:
    """Newest first."""
    limit, read = f"--max-count={MAX_COMMITS}", repo.workshop.commit
    if read(sibling.head).parents == (sibling.base,):
        return [read(sibling.head)]
    return [read(c) for c in repo.rev_list("--no-merges", limit, sibling.head, f"^{sibling.base}")]


def portion(
    repo: Repository, fix: Changeset, sibling: Sibling, there: Merge, due: set[bytes]
) -> list[Change]:
    """`there` is the fix's plain pick onto the sibling's base, and `due` the files it touches.

    An edit belongs if it is where the fix goes, or has a word in common with one that is.
    """
    shop = repo.workshop
    files, original = _files(repo, fix, sibling, due), shop.changes(fix.before, fix.after)
    repo.download_changes([*files, *original])
    words: set[bytes] = set()
    for change in original:
        removed, added = line_sets(repo, change)
        words |= _words(removed) ^ _words(added)
    own_lines = {line for is_added, line in _telling_lines(repo, original) if is_added}
    own_paths = due | {change.path for change in original}
    astray: dict[Change, dict[Edit, set[bytes]]] = {}
    for change in files:
        path, old, new = change
        if (places := edits_between(repo, old, shop.entry(there.tree, path))) is None:
            continue
        lines, edits = split_lines(shop.text(old) or b""), edits_between(repo, old, new) or []
        places += [e for e in edits if not own_lines.isdisjoint(map(bytes.strip, e.lines))]
        if path not in own_paths and not places:  # it has a helper, or code that moved
            places = [e for e in edits if _without_keywords(_words(e.lines)) & words] or edits
        for edit in edits:
            sides = lines[edit.start : edit.end], edit.lines
            before, after = map(_words, sides)
            if any(edit.touches(place.start - NEAR, place.end + NEAR) for place in places):
                words |= before ^ after
            elif len({b"".join(side).translate(None, _LAYOUT) for side in sides}) > 1:
                changed = after - before or before - after
                astray.setdefault(change, {})[edit] = _without_keywords(changed) or changed

    def trimmed(change: Change) -> Change:
        path, old, new = change
        foreign = [e for e, changed in astray.get(change, {}).items() if words.isdisjoint(changed)]
        if not (old and new and foreign):
            return change
        kept = (edit for edit in edits_between(repo, old, new) or () if edit not in foreign)
        return Change(path, old, new._replace(oid=with_edits(repo, old, kept)))

    return [change for change in map(trimmed, files) if change.old != change.new]


def _files(repo: Repository, fix: Changeset, sibling: Sibling, due: set[bytes]) -> list[Change]:
    """What the sibling changes for this fix. Empty if that cannot be told from the rest."""
    shop = repo.workshop
    base, head = repo.tree_of(sibling.base), repo.tree_of(sibling.head)
    original = shop.changes(fix.before, fix.after)
    paths = due | {change.path for change in original}
    mixed: set[bytes] = set()
    for other in _other_fixes(repo, fix, sibling):
        undone = replay(repo, repo.tree_of(other), repo.tree_before(other), head)
        mixed.update(undone.paths)
        head = undone.tree
    if mixed & paths:
        return []
    changes = [change for change in shop.changes(base, head) if change.path not in mixed]
    part = [change for change in changes if change.path in paths]
    rest = [change for change in changes if change.path not in paths]
    if not rest:
        return part

    # Another file belongs if the fix's lines went there, or if it gains what those lines call.
    repo.download_changes([*original, *changes])
    placed = {change.path for change in part}
    homeless = [change for change in original if change.path not in placed]
    lines, names = _telling_lines(repo, homeless), file_names(c.path for c in homeless)
    called = {
        name for c in part for line in line_sets(repo, c)[1] for name in _CALLED.findall(line)
    }
    called -= {name for change in part for name in _NAME.findall(shop.text(change.old) or b"")}
    called -= {name for change in original for name in _NAME.findall(shop.text(change.new) or b"")}

    def belongs(change: Change) -> bool:
        before, after = (set(_NAME.findall(shop.text(side) or b"")) for side in change[1:])
        moved_here = file_names([change.path]) & names or _telling_lines(repo, [change]) & lines
        return bool(moved_here or (after - before) & called)

    return [*part, *filter(belongs, rest)]


def _other_fixes(repo: Repository, fix: Changeset, sibling: Sibling) -> list[str]:
    """The commits to undo, newest first, so that only this fix is left of the sibling."""
    ours = {part for commit in fix.commits for part in parts_of(repo, (commit,))}
    ours |= {source for commit in ours for source in repo.clues(commit).picked_from}

    def is_ours(name: str) -> bool:
        """A backport of a backport names both, so a copy of the fix is the fix."""
        found = repo.workshop.look_up(f"{name}^{{commit}}")
        names = (name, *(repo.clues(found[0]).picked_from if found else ()))
        return any(a.startswith(b) or b.startswith(a) for a in names for b in ours)

    commits = commits_in(repo, sibling)
    undo, accounted = [], set()
    for commit in commits:
        named = repo.clues(commit.oid).picked_from
        others = [name for name in reversed(named) if not is_ours(name)]
        accounted.update(others)
        if others and len(others) == len(named) and len(commits) > 1:
            undo.append(commit.oid)
        else:
            found = (repo.workshop.look_up(f"{name}^{{commit}}") for name in others)
            undo += [each[0] for each in found if each]
    return undo + [c for c in reversed(sibling.others) if not c.startswith(tuple(accounted))]


def _telling_lines(repo: Repository, changes: Iterable[Change]) -> set[tuple[int, bytes]]:
    return {
        (sign, line.strip())
        for change in changes
        for sign, lines in enumerate(line_sets(repo, change))
        for line in lines
        if len(line.strip()) >= TELLING
    }


def _words(lines: Iterable[bytes]) -> set[bytes]:
    return {word for line in lines for word in _WORD.findall(line)}


def _without_keywords(words: set[bytes]) -> set[bytes]:
    return {word for word in words if word.lower() not in _KEYWORDS}


def file_names(paths: Iterable[bytes]) -> set[bytes]:
    return {path.rpartition(b"/")[2] for path in paths}
