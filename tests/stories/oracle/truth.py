"""The state that a fix must have on a line. The first rule that fits decides."""

from dataclasses import dataclass

from tests.stories.oracle.contents import neighbours
from tests.stories.oracle.witness import BOT, staging

OPEN = ("open", "ready")


@dataclass(frozen=True)
class Truth:
    states: tuple[str, ...]  # any of these is right; none means that there is no backport
    tag: str | None = None
    reverted: bool = False
    listed: bool = True  # a fix that a line merely inherited needs no row and no note
    hidden: bool = False  # and may have none, unless the line has reverted it
    certain: bool = True

    def __str__(self):
        tag, mark = f" in {self.tag}" if self.tag else "", ", reverted" if self.reverted else ""
        return f"{' or '.join(self.states) or 'nothing'}{tag}{mark}"


def truth(seen, fix, line):
    landings, request = seen.landings[fix, line], seen.requests.get((fix, line))
    carriers = seen.carriers(fix, line)
    listed = bool(request or carriers or any(not landing.inherited for landing in landings))
    hidden = not listed and not any(landing.disturbed for landing in landings)
    more = {"listed": listed, "hidden": hidden, "certain": _is_specified(seen, fix, line)}
    if tags := [landing.tag for landing in landings.standing if landing.tag]:
        return Truth(("shipped",), min(tags, key=lambda tag: tag.seen).name, **more)
    if landings.standing:
        return Truth(("merged",), **more)
    if any(pull.state == "open" and not pull.rejected for pull in carriers):
        return Truth(OPEN, **more)
    if is_live(seen, fix, line):
        if seen.fixes[fix].state == "open":
            return Truth(("waiting",), **more)
        if not _may_conflict(seen, fix, line):
            return Truth(OPEN, **more)
        return Truth(("waiting",) if _waits(seen, fix, line) else ("conflict",), **more)
    if any(landing.tags for landing in landings):
        return Truth(("shipped",), reverted=True, **more)
    return Truth(("dropped",) if landings or request or carriers else (), **more)


def is_live(seen, fix, line):
    """Somebody asked, and since then the fix has not arrived and nobody has said no."""
    request = seen.requests.get((fix, line))
    if not request or request.cancelled or request.answered or _is_withdrawn(seen, fix):
        return False
    return not any(_declines(seen, pull, fix, request) for pull in seen.carriers(fix, line))


def _is_withdrawn(seen, fix):
    """It was reverted on the branch where it began."""
    home = seen.fixes[fix].line
    return bool(home) and fix not in seen.holds(staging(home))


def _declines(seen, pull, fix, request):
    if pull.author == BOT and seen.subject(pull) != fix:
        return False  # it was only carried along with another fix
    if pull.state == "closed" and pull.closed > request.at:
        gave_up_own_attempt = pull.closer == pull.author != BOT
        return pull.rejected or not gave_up_own_attempt
    return pull.state == "open" and pull.rejected


def _waits(seen, fix, line):
    """For the fix that it was made on top of, which is on its way to the line."""
    under = (seen.git.marks(seen.fixes[fix].head) & neighbours(fix)) - {fix}
    return any(
        truth(seen, other, line).states in (OPEN, ("waiting",), ("conflict",))
        for other in under - seen.requests[fix, line].together
    )


def _may_conflict(seen, fix, line):
    """Whether the line that it edits, or that a fix carried along edits, is not as on main."""
    for each in {fix, *seen.requests[fix, line].together}:
        before = seen.git.marks(seen.fixes[each].head) - {each}
        if (before ^ (seen.holds(staging(line)) - {each})) & neighbours(each):
            return True
    return False


def _is_specified(seen, fix, line):
    """False where the documented rules allow more than one answer."""
    landings = seen.landings[fix, line]
    # Until the fix merges, a trailer names a commit that belongs to nothing.
    if seen.fixes[fix].state == "open" and not all(p.named for p in seen.carriers(fix, line)):
        return False
    if landings.standing:
        # It is on both branches separately, and only one of the two was reverted.
        return not all(landing.doubted for landing in landings.standing)
    # It is asked for again, but only the shipping branch lost it, so there is nothing to port.
    return not (fix in seen.holds(staging(line)) and is_live(seen, fix, line))
