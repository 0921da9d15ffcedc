"""Notices a changelog entry that a pick puts under a version which has shipped."""

import re
from collections.abc import Collection, Iterator

from bot.git.objects import shown
from bot.git.patch import edits_between, shifted, split_lines
from bot.git.repository import Repository

_FILE = re.compile(
    rb"(^|/)(change-?_?log|changes|history|news|release[-_]?notes|releases)"
    rb"([-_.]v?[\d.x]+)?(\.(md|markdown|rst|txt|adoc|rdoc))?$",
    re.I,
)
_VERSION = r"\d+(?:[._]\d+)+(?:-?(?:rc|alpha|beta|preview)[.\d]*)?"
# After at most two words, as in `## [1.2.0]`, `Version 1.2` or Debian's `name (1.2-1)`.
_HEADING = re.compile(
    rf"(?P<marks>[#=]+ *)?(?P<words>(?:[a-z][\w-]* +){{0,2}}?)[\[(]?"
    rf"(?:v?(?P<version>{_VERSION})|unreleased|upcoming|next|in development)\b",
    re.I,
)
_TAGGED = re.compile(rf"({_VERSION})$", re.I)


def under_shipped(
    repo: Repository, before: str, after: str, tags: Collection[str] | None
) -> Iterator[str]:
    """Each changelog with the version, between two trees. `tags` default to the repository's."""
    for path, old, new in repo.workshop.changes(before, after):
        edits = edits_between(repo, old, new) if _FILE.search(path) else None
        if not edits:
            continue
        lines = [shown(line) for line in split_lines(repo.workshop.text(new) or b"")]
        names = repo.run("tag", "--list").split() if tags is None else tags
        shipped = {found[1].replace("_", ".") for name in names if (found := _TAGGED.search(name))}
        for index, edit in enumerate(edits):
            written = [at for at, line in enumerate(edit.lines) if line.strip()]
            if len(written) > edit.end - edit.start:  # else it only corrects an entry
                start = shifted(edit.start, edits[:index])
                if (version := _version_above(lines, start + written[0])) in shipped:
                    yield f"{shown(path)} ({version})"


def _version_above(lines: list[str], position: int) -> str | None:
    """None where the nearest heading is the entry's own, or says that it is not out yet."""
    for at in range(position, -1, -1):
        if not (found := _HEADING.match(lines[at])):
            continue
        is_underlined = re.match(r"([-=~^*])\1\1", "".join(lines[at + 1 : at + 2]))
        stands_alone = not "".join(lines[max(at - 1, 0) : at]).strip() and len(lines[at]) < 60
        if found["marks"] or is_underlined or stands_alone:
            return found["version"] if at < position else None
    return None
