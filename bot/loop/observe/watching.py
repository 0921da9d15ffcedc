"""Looks at a fix that nobody has asked for: the rules it matches, and the lines it affects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.base.hashing import short_hash
from bot.config.schema import Watch
from bot.git import engine
from bot.git.objects import shown
from bot.git.patch import changed_lines
from bot.git.process import GitError
from bot.loop.observe import approvals, attempts, landings
from bot.loop.observe.sources import Sources
from bot.model.case import Blame, Case, Fix
from bot.model.markers import Request
from bot.model.pull import Pull
from bot.rules import mentions, nominations, watch
from bot.rules.mentions import Reference
from bot.rules.reading import Reading
from bot.rules.scene import Scene
from bot.rules.watch import Match


def nominate(sources: Sources, scene: Scene, case: Case, fix: Fix, reading: Reading) -> None:
    pull, number = fix.pull, fix.pull.number
    if not nominations.may_suggest(scene, pull):
        return
    if scene.config.suggest_from_prose:
        fix.blame = _blame(sources, scene, pull)
        for comment in nominations.talk_of_backports(scene, pull):
            if comment.actor != pull.author and comment.id not in fix.rights:
                fix.rights[comment.id] = approvals.rights_of(sources, scene, comment.actor)
    found = nominations.nominate(
        scene, case, fix, reading.ledgers[number], _matches(sources, scene, pull)
    )
    if found and landings.reverted_on_mainline(sources, scene, pull):
        return
    for line in (line for line in scene.lines if line.branch in found):
        nomination = found[line.branch]
        request = Request(
            short_hash(nomination.rule), pull.author, pull.merged_at or pull.created_at
        )
        attempt = attempts.try_on(sources, scene, pull, line, request, to_push=False)
        if attempt.trial and attempt.trial.outcome == "present":
            continue
        if nomination.automatic and sources.allow(number, line.branch, scene.config.max_automatic):
            ledger = reading.ledgers[number]
            requests = ledger.requests | {line.branch: replace(request, rule=nomination.rule)}
            reading.ledgers[number] = replace(ledger, requests=requests)
        else:
            fix.nominations[line.branch], fix.attempts[line.branch] = nomination, attempt


def _matches(sources: Sources, scene: Scene, pull: Pull) -> list[tuple[Watch, Match]]:
    rules, mirror = scene.config.watch, sources.mirror
    if not (rules and pull.merge_commit):
        return []

    def find() -> list[Match | None]:
        commits = landings.best_guess(sources, scene, pull)
        changes = mirror.workshop.changes(
            mirror.tree_before(commits[0]), mirror.tree_of(commits[-1])
        )
        by_path = {shown(change.path): change for change in changes}

        def lines(paths: Sequence[str]) -> Iterator[str]:
            mirror.download_changes(by_path[path] for path in paths)
            for path in paths:
                yield from (shown(line[1:]) for line in changed_lines(mirror, by_path[path]))

        text = f"{pull.title}\n{pull.body}"
        return [watch.match(rule, text, pull.labels, list(by_path), lines) for rule in rules]

    inputs = (rules, pull.merge_commit, pull.title, pull.body, pull.labels)
    found = sources.tracked[pull.number].answers.get("watch", inputs, list[Match | None], find)
    return [(rule, match) for rule, match in zip(rules, found, strict=True) if match]


def _blame(sources: Sources, scene: Scene, pull: Pull) -> Blame | None:
    """With several culprits named, a line is spared only if it has none of them."""
    texts = [(scene.repo.name, text) for text in (pull.title, pull.body)] + [
        (issue.repo, text)
        for issue in pull.issues
        for text in (issue.text, *(comment.text for comment in issue.comments))
    ]
    named = list(dict.fromkeys(c for repo, text in texts for c in mentions.culprits(text, repo)))
    tips = {
        line.branch: scene.branches[line.target]
        for line in scene.lines
        if line.target in scene.branches
    }

    def find() -> Blame | None:
        mirror = sources.mirror
        mirror.fetch([*tips.values(), landings.tip_of(scene, pull.base)])
        known = [found for name in named if (found := _culprit(sources, scene, name))]
        spared = (
            branch
            for branch, tip in tips.items()
            if not any(engine.find_present(mirror, commits, tip, pr=pr) for _, commits, pr in known)
        )
        return Blame(", ".join(name for name, _, _ in known), tuple(spared)) if known else None

    answers = sources.tracked[pull.number].answers
    return answers.get("blame", (named, tips), Blame | None, find) if named else None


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
                return f"#{pull.number}", landings.best_guess(sources, scene, pull), pull.number
    return None
