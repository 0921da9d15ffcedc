"""A fix's release note and tracker ids, and their place in a tag's notes."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from bot.base import patterns
from bot.config.schema import ADVISORY_ID, Policy
from bot.model import grammar
from bot.model.note import Addition, Note
from bot.model.pull import Pull
from bot.rules import recognise, sections, sentences

MAX_NOTE = 1000  # of a section, whose end is a guess
NONE = "NONE"  # a note that leaves its fix out

# A configured heading that the notes have anyway adds its labels to that group.
_OWN_GROUPS = {
    "action required": "action", "action": "action", "security": "security",
    "other changes": "other", "other": "other", "reverted": "reverted",
}  # fmt: skip
_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "html_block"])
_NOTHING = re.compile(r"\W*(none|n/?a|no)\W*", re.IGNORECASE)
_ACTION = re.compile(r"\baction[-_ ]required\b", re.IGNORECASE)
_NO_ACTION = re.compile(r"\bno (?:\w+ )?action[-_ ]required\b", re.IGNORECASE)


def note_block(body: str) -> str:
    """What a description's fenced `release-note` blocks say; `NONE` if only that."""
    visible = re.sub(grammar.HTML_COMMENT, "", body.removeprefix("\ufeff"))
    tokens = _MARKDOWN.parse(visible) if "release" in visible.casefold() else []
    fences = (t for t in tokens if re.fullmatch(r"\s*release[-_ ]notes?\s*", t.info, re.I))
    texts = [text for fence in fences if (text := fence.content.strip())]
    said = dict.fromkeys(text for text in texts if not _NOTHING.fullmatch(text))
    return "\n\n".join(said) or (NONE if texts else "")


def release_note(pulls: Sequence[Pull]) -> str:
    """`pulls` are a backport's PR, if it has one, and then its fixes.

    The fixes' blocks come first, since the PR may hold an old copy or its template's `NONE`.
    """
    carrier, fixes = pulls[:1], pulls[1:]
    blocks = [note_block(fix.body) or fix.title for fix in fixes]
    if any(note_block(fix.body) for fix in fixes):
        return "\n\n".join(block for block in blocks if block != NONE) or NONE
    notes = (*(note_block(pull.body) for pull in carrier), *map(_section, pulls))
    return next(filter(None, notes), "")


def _section(pull: Pull) -> str:
    """A closing word about backports is not part of it."""
    answer = sections.answers(pull.body, ["Release notes"])["Release notes"]
    lines = sections.first_block(answer).splitlines()
    note = " ".join(line.strip() for line in lines if not sentences.TOPIC.search(line))
    is_empty_block = re.match(r"(```|~~~)\s*release", note, re.IGNORECASE)
    return "" if is_empty_block or _NOTHING.fullmatch(note) else note[:MAX_NOTE]


def tracker_ids(forms: Sequence[str], pulls: Sequence[Pull]) -> tuple[str, ...]:
    """From titles and release notes. The rest of a description also names unrelated cases."""
    titles, bodies = [pull.title for pull in pulls], [pull.body for pull in pulls]
    return ids_in(forms, [*titles, release_note(pulls)], bodies)


def ids_in(forms: Sequence[str], texts: Sequence[str], bodies: Sequence[str]) -> tuple[str, ...]:
    """All those in the texts or, failing that, the first in the bodies."""

    def within(parts: Sequence[str]) -> list[str]:
        text = " ".join(" ".join(parts).split())
        return [hit for form in forms for hit in patterns.found(form, text, ignore_case=True)]

    found = within(texts) or within(bodies)[:1]
    return tuple({name.casefold(): name for name in reversed(found)}.values())[::-1]


def is_routine(subject: str) -> bool:
    """Housekeeping, which is in no notes."""
    return bool(re.match(f"{recognise.TITLE_START}({recognise.ROUTINE})", subject, re.I | re.X))


def grouped(config: Policy, additions: Sequence[Addition]) -> dict[str, list[Note]]:
    """Each under the first heading that fits it, with the headings in order."""
    notes = [note for addition in additions if (note := _note(config, addition)).text != NONE]
    own = (name for name in config.note_groups if name.casefold() not in _OWN_GROUPS)
    order = ("action", "security", *own, "other", "reverted")
    groups = {name: [note for note in notes if note.group == name] for name in order}
    return {name: found for name, found in groups.items() if found}


def _note(config: Policy, addition: Addition) -> Note:
    pulls = [pull for pull in (addition.carrier, addition.fix) if pull]
    written = release_note(pulls) if pulls else note_block(addition.body)
    labels = {label.casefold() for pull in pulls for label in pull.labels}
    if addition.reverted:  # the fix's own note would announce it again
        of_revert = note_block(addition.carrier.body) if addition.carrier else ""
        written = written if written == NONE and not of_revert else of_revert
        labels = {label for label in labels if not _ACTION.search(label)}
    text = written or addition.title
    titles = [addition.title, *(pull.title for pull in pulls), written]
    ids = ids_in(config.tracker_ids, titles, [addition.body])
    labelled = [
        _OWN_GROUPS.get(heading.casefold(), heading)
        for heading, wanted in config.note_groups.items()
        if any(label.casefold() in labels for label in wanted)
    ]
    action = any(_ACTION.search(_NO_ACTION.sub("", each)) for each in (text, *labels))
    action |= "action" in labelled and not addition.reverted
    # An advisory that only a description mentions may be another fix's.
    advisories = ids_in([ADVISORY_ID], titles if pulls else [addition.body], [])
    security = (
        config.labels.security.casefold() in labels or "security" in labelled or bool(advisories)
    )
    fits = {"action": action, "reverted": addition.reverted, "security": security}
    group = next(filter(fits.get, fits), labelled[0] if labelled else "other")
    return Note(addition, text, ids, security, action, group)
