"""Looks at a fix that nobody has asked for: the rules it matches, and the lines it affects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bot.config.schema import Watch
from bot.git import engine
from bot.git.objects import shown
from bot.git.patch import changed_lines
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.loop.observe import approvals
from bot.loop.observe.commits import best_guess
from bot.loop.observe.sources import Sources
from bot.model.case import Blame, Fix
from bot.model.pull import Pull
from bot.rules import mentions, nominations, watch
from bot.rules.mentions import Reference
from bot.rules.scene import Scene
from bot.rules.watch import Match


def look(sources: Sources, scene: Scene, fix: Fix) -> list[tuple[Watch, Match]]:
    """Gives the rules that match, and notes its culprit and who has talked of backporting it."""
    pull, rules = fix.pull, scene.config.watch
    if scene.config.suggest_from_prose:
        fix.blame = _blame(sources, scene, pull)
        for comment in nominations.talk_of_backports(scene, pull):
            if comment.actor != pull.author and comment.id not in fix.rights:
                fix.rights[comment.id] = approvals.rights_of(sources, scene, comment.actor)
    if not (rules and pull.merge_commit):
        return []
    commits, text = best_guess(sources, scene, pull), f"{pull.title}\n{pull.body}"
    found = sources.git(_matches)(rules, commits, text, pull.labels)
    return [(rule, match) for rule, match in zip(rules, found, strict=True) if match]


def _matches(
    repo: Repository,
    rules: Sequence[Watch],
    commits: Sequence[str],
    text: str,
    labels: Sequence[str],
) -> list[Match | None]:
    changes = repo.workshop.changes(repo.tree_before(commits[0]), repo.tree_of(commits[-1]))
    by_path = {shown(change.path): change for change in changes}

    def lines(paths: Sequence[str]) -> Iterator[str]:
        repo.download_changes(by_path[path] for path in paths)
        for path in paths:
            yield from (shown(line[1:]) for line in changed_lines(repo, by_path[path]))

    return [watch.match(rule, text, labels, list(by_path), lines) for rule in rules]


def _blame(sources: Sources, scene: Scene, pull: Pull) -> Blame | None:
    """With several culprits named, a line is spared only if it has none of them."""
    texts = [(scene.repo.name, f"{pull.title}\n\n{pull.body}")] + [
        (issue.repo, text)
        for issue in pull.issues
        for text in (issue.text, *(comment.text for comment in issue.comments))
    ]
    named = dict.fromkeys(c for repo, text in texts for c in mentions.culprits(text, repo))
    if not named:
        return None
    tips = {line.branch: tip for line in scene.lines if (tip := scene.branches.get(line.target))}
    sources.mirror.fetch([*tips.values(), scene.tip(pull.base)])
    known = [found for name in named if (found := _culprit(sources, scene, name))]
    has = sources.git(engine.find_present)
    spared = (
        branch
        for branch, tip in tips.items()
        if not any(has(commits, tip, pr=pr) for _, commits, pr in known)
    )
    return Blame(", ".join(name for name, _, _ in known), tuple(spared)) if known else None


def _culprit(
    sources: Sources, scene: Scene, name: Reference | str
) -> tuple[str, tuple[str, ...], int | None] | None:
    """How to call it, its commits and its PR; None for anything that is not of this repository."""
    if isinstance(name, str):
        with suppress(GitError):
            return name[:12], (sources.mirror.resolve(name),), None
    elif name.is_in(scene.repo.name):
        for pull in sources.pulls([name.number]):
            if pull.merge_commit:
                return f"#{pull.number}", best_guess(sources, scene, pull), pull.number
    return None
