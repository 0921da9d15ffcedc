"""Looks for a PR that makes a requested fix's change without saying so."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import content
from bot.git.content import Edit
from bot.git.mirror import Mirror
from bot.loop.observe import changes
from bot.loop.observe.linker import Linker
from bot.loop.observe.links import is_housekeeping
from bot.model.case import Case, Fix
from bot.model.pull import Pull
from bot.rules.reading import Reading


def note(linker: Linker, case: Case, reading: Reading) -> set[int]:
    """Gives the PRs that now resemble one more fix, and so have to be linked again."""
    found = set()
    for number, fix in case.fixes.items():
        for line in linker.scene.targets:
            request = reading.ledgers[number].requests.get(line.branch)
            if not request or request.cancelled or line.target not in linker.scene.branches:
                continue
            carriers = case.carriers_of(number, line)
            if any(carrier.pull.merged_at and not carrier.finished for carrier in carriers):
                continue
            for pull in _candidates(linker, fix, line, request.at):
                with suppress(ServicingError):  # a PR that git cannot read fails its own case
                    if _resembles(linker, fix, line, pull):
                        linker.sources.tracked[pull.number].resembles += (number,)
                        found.add(pull.number)
    return found


def _resembles(linker: Linker, fix: Fix, line: Line, pull: Pull) -> bool:
    """Following renames is slow, so it is done only while the request has no PR."""
    sources, scene = linker.sources, linker.scene
    has_pr, by_bot = line.branch not in fix.attempts, scene.is_me(pull.author)
    if has_pr and by_bot:
        return False
    if has_pr or by_bot:
        ours, theirs = (changes.file_names(sources, scene, each) for each in (fix.pull, pull))
        if ours.isdisjoint(theirs):
            return False
    # The bot's PR for another fix is known not to be a port of this one, unless they are alike.
    return linker.judge(pull, fix.pull) in (("yes",) if by_bot else ("yes", "maybe"))


def _candidates(linker: Linker, fix: Fix, line: Line, asked: datetime) -> Iterator[Pull]:
    """The line's PRs that this pass has read, and those that have finished and sleep."""
    sources, scene, number = linker.sources, linker.scene, fix.pull.number
    attempt, began = fix.attempts.get(line.branch), fix.pull.created_at
    with suppress(ServicingError):
        edit = changes.edit_of(sources, scene, fix.pull)
        sources.recall(sources.git(_merged_to)(edit, scene.tip(line.target), began))
    if line == scene.mainline and attempt:  # the open PRs to that branch sleep too
        sources.recall(
            p.number for p in sources.store.pulls_mentioning(scene.repo.id, fix.pull.title)
        )
    for tracked in list(sources.tracked.values()):
        pull = tracked.pull
        is_known = number in (pull.number, *tracked.fixes, *tracked.resembles) or tracked.corrected
        if is_known or pull.base not in line.branches:
            continue
        is_current = (pull.closed_at or scene.now) >= (began if pull.merged_at else asked)
        if is_current and not is_housekeeping(scene, pull):
            yield pull


def _merged_to(mirror: Mirror, edit: Edit, tip: str, since: datetime) -> list[int]:
    """The PRs that last changed the same files."""
    mirror.fetch([tip])
    commits = content.touching(mirror, edit, tip, f"--max-age={since.timestamp():.0f}")
    return [number for commit in commits if (number := mirror.clues(commit).pr)]
