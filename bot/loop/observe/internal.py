"""Reads what a merge from an internal branch brought. Such fixes have no PR of their own here."""

import re

from bot.git.mirror import Mirror
from bot.loop.observe.commits import best_guess
from bot.loop.observe.sources import Sources
from bot.model import grammar
from bot.model.pull import Pull
from bot.rules import notes
from bot.rules.scene import Scene

MAX_COMMITS = 250


def brought(sources: Sources, scene: Scene, pull: Pull) -> tuple[str, ...]:
    """A note for each fix in it, oldest first. Any other PR gives none."""
    is_internal = re.match(rf"{grammar.TAGS}merg(e|ing)\b.*\binternal\b", pull.title, re.I)
    if not (is_internal and pull.merge_commit):
        return ()
    return sources.git(_notes)(pull.head, best_guess(sources, scene, pull)[0])


def _notes(mirror: Mirror, head: str, first: str) -> tuple[str, ...]:
    mirror.fetch([head])
    limits = "--no-merges", "--reverse", f"--max-count={MAX_COMMITS}"
    commits = mirror.rev_list(*limits, head, f"^{first}~1")
    reverts = {
        commit: targets
        for commit in commits
        if (targets := [c for c in commits if c.startswith(mirror.clues(commit).reverts_commits)])
    }
    for revert in reversed(reverts):  # a fix and its revert cancel out
        if revert in commits:
            commits = [c for c in commits if c != revert and c not in reverts[revert]]
    found = (
        notes.note_block(mirror.workshop.commit(commit).text) or subject
        for commit in commits
        if not notes.is_routine(subject := mirror.clues(commit).subject)
    )
    return tuple(dict.fromkeys(note for note in found if note != notes.NONE))
