"""Finds the PRs that somebody means by a PR, an issue, a commit or a tracker id."""

import re
from collections.abc import Callable, Iterable

from bot.loop.observe.links import is_housekeeping
from bot.loop.observe.merged import as_landed, landed_by
from bot.loop.observe.sources import Sources
from bot.model import grammar
from bot.model.pull import Pull, same_name
from bot.rules import mentions, notes
from bot.rules.scene import Scene

MAX_COMMITS = 20  # that name one issue or tracker id


def by_number(sources: Sources, scene: Scene, number: int) -> set[int]:
    """The PR itself, or those that fix the issue."""
    if sources.pulls([number]):
        return {number}
    linked = closers(sources, scene, number)
    found = {pull.number for pull in linked}
    if any(pull.merge_commit for pull in linked):
        return found

    def closes(text: str) -> bool:
        own, named = scene.repo.name, grammar.closed_issues(text)
        return any(m.number == number and same_name(m.repo or own, own) for m in named)

    # GitHub links neither a PR to a line, nor one that says so only in a commit.
    seen = (
        *sources.store.pulls_mentioning(scene.repo.id, str(number)),
        *(tracked.pull for tracked in sources.tracked.values()),
    )
    on_lines = (pull for pull in seen if pull.merge_commit and scene.line_of(pull))
    found |= {p.number for p in on_lines if closes(p.body) and not is_housekeeping(scene, p)}
    grep = ("--extended-regexp", f"--grep=(#|GH-|/issues/){number}([^0-9]|$)")
    return found | _by_message(sources, scene, grep, closes)


def closers(sources: Sources, scene: Scene, issue: int) -> list[Pull]:
    """The PRs that GitHub links to an issue. A closed one counts if a script landed it."""
    linked = sources.pulls(sources.github.closers(issue))
    pulls = (as_landed(sources, scene, pull) for pull in linked)
    return [pull for pull in pulls if pull.state != "closed"]


def by_commit(sources: Sources, scene: Scene, name: str) -> list[Pull]:
    """A commit of the mainline also comes with each PR that merged the mainline somewhere."""
    pulls = landed_by(sources, scene, name)
    return [pull for pull in pulls if scene.is_on_mainline(pull)] or pulls


def by_any_name(sources: Sources, scene: Scene, query: str) -> set[int]:
    """Digits alone can be any of the four, so each reading is tried."""
    named = mentions.references(f"#{query}" if query.isdigit() else query, scene.repo.name)
    here = (reference.number for reference in named if reference.is_in(scene.repo.name))
    found = {fix for number in here for fix in by_number(sources, scene, number)}
    if not found and grammar.is_commit(query):
        found = set(sources.github.merged_pulls_with(query.lower()))
        found = found or {pull.number for pull in landed_by(sources, scene, query.lower())}
    return found or _by_tracker_id(sources, scene, query)


def _by_tracker_id(sources: Sources, scene: Scene, query: str) -> set[int]:
    """A fix's own id comes before one that its issue gives, or that its commits mention."""
    digits, forms = re.findall(r"\d+|$", query)[0], scene.config.tracker_ids
    mentioning = sources.store.pulls_mentioning(scene.repo.id, digits)
    # A promotion or a merge back only lists the fixes.
    seen = [
        pull
        for pull in mentioning
        if not (scene.is_me(pull.author) and is_housekeeping(scene, pull))
    ]
    own = {pull.number for pull in seen if _is_among(query, notes.tracker_ids(forms, [pull]))}
    looks_like_id = re.fullmatch(r"[A-Za-z]\w*(?:[-#:]\w+)+", query) and re.search(r"\d", query)
    if own or not (looks_like_id or notes.ids_in(forms, [query], [])):
        return own
    name = re.compile(rf"(?<![\w-]){re.escape(query)}(?![\w-])", re.I)
    described = {
        pull.number
        for pull in seen
        if any(map(name.search, (pull.title, *(issue.text for issue in pull.issues))))
    }
    grep = ("--fixed-strings", f"--grep={query}")
    return described or _by_message(sources, scene, grep, name.search)


def _by_message(
    sources: Sources, scene: Scene, grep: tuple[str, str], fits: Callable[[str], object]
) -> set[int]:
    """Git also knows the fixes from before the bot's time. `fits` checks what `grep` finds."""
    mirror, lines = sources.mirror, (scene.mainline, *scene.lines)
    tips = [scene.branches[b] for line in lines for b in line.branches if b in scene.branches]
    mirror.fetch(tips)
    found = mirror.rev_list(f"--max-count={MAX_COMMITS}", "-i", *grep, *tips)
    naming = (commit for commit in found if fits(mirror.workshop.commit(commit).text))
    return {pull.number for commit in naming for pull in by_commit(sources, scene, commit)}


def _is_among(query: str, ids: Iterable[str]) -> bool:
    def bare(name: str) -> str:
        return re.sub(r"\W", "", name).casefold()

    return any(bare(query) in (bare(name), re.sub(r"\D", "", name)) for name in ids)
