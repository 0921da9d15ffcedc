"""What a tag added to the one before it."""

from dataclasses import dataclass

from bot.model.pull import Pull


@dataclass(frozen=True)
class Addition:
    """A fix, or a commit that came with no PR of its own, as in a merge from an internal branch."""

    title: str
    body: str  # its description or its message
    url: str
    author: str  # a login, or a commit's name for its author
    commit: str | None
    fix: Pull | None = None
    carrier: Pull | None = None  # what brought it or, if it is reverted, took it out
    reverted: bool = False  # the tag before had it, and this one does not


@dataclass(frozen=True)
class Note:
    """An addition as readers are told of it."""

    addition: Addition
    text: str
    tracker_ids: tuple[str, ...]
    security: bool
    action_required: bool
    group: str  # "action", "security", "reverted", "other" or a configured heading


@dataclass(frozen=True)
class TagNotes:
    repo: str
    version: str
    tag: str
    previous: str | None  # None for a line's first tag
    groups: dict[str, list[Note]]
