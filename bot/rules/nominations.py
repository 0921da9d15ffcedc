"""Which lines to suggest for a fix that nobody has asked for, and why."""

from collections.abc import Iterator
from datetime import timedelta

from bot.base.hashing import short_hash
from bot.config.schema import Line, Watch
from bot.model.case import Case, Fix, Nomination
from bot.model.markers import Ledger, Request
from bot.model.pull import Event, Pull, is_app
from bot.rules import sentences
from bot.rules.lines import named, takes_every_fix
from bot.rules.scene import Scene
from bot.rules.watch import Match

RECENT = timedelta(days=14)


def is_confidential(scene: Scene, pull: Pull) -> bool:
    """Naming a line that lacks a security fix would advertise an unpatched version."""
    return pull.has_label(scene.config.labels.security)


def is_security_fix(scene: Scene, case: Case, fix: int) -> bool:
    """The label counts on any of its PRs."""
    carriers = (carrier for carrier in case.carriers.values() if fix in carrier.subjects)
    own = case.fixes.get(fix) or case.carriers[fix]
    return any(is_confidential(scene, thread.pull) for thread in (own, *carriers))


def may_suggest(scene: Scene, pull: Pull) -> bool:
    news = pull.merged_at or pull.updated_at
    return pull.state != "closed" and news >= scene.since and not is_confidential(scene, pull)


def talk_of_backports(scene: Scene, pull: Pull) -> list[Event]:
    return [
        comment
        for comment in pull.events("comment")
        if not (scene.is_me(comment.actor) or is_app(comment.actor))
        and sentences.opinions(comment.text, scene.lines)
    ]


def nominate(
    scene: Scene, case: Case, fix: Fix, ledger: Ledger, matches: list[tuple[Watch, Match]]
) -> dict[str, Nomination]:
    """A line that has a request or a PR, even a dropped one, has been decided by somebody."""
    follow_ups = [gap for gap in scene.follow_ups if gap.fix == fix.pull.number]
    if is_security_fix(scene, case, fix.pull.number) or any(g.confidential for g in follow_ups):
        return {}
    found = dict(_from_prose(scene, fix)) if scene.config.suggest_from_prose else {}
    unaffected = set(fix.blame.spared) if fix.blame else set()
    for line in scene.lines if fix.blame else ():
        if fix.blame and line.branch not in unaffected:
            found[line.branch] = Nomination("culprit", fix.blame.culprit)
    for gap in follow_ups:
        unaffected.discard(gap.line)
        found[gap.line] = Nomination("follow-up", gap.corrects or "")
    # A rebuild reads old fixes again, under rules that may be newer than they are.
    recent = scene.now - (fix.pull.merged_at or scene.now) < RECENT
    for rule, match in sorted(matches, key=lambda pair: pair[0].action == "backport"):
        automatic = rule.action == "backport" and recent
        for line in _lines_for(scene, rule):
            if line.branch not in unaffected and (automatic or line.branch not in found):
                found[line.branch] = Nomination(match.kind, match.found, rule.name, automatic)
    return {
        line.branch: found[line.branch]
        for line in scene.lines
        if line.branch in found
        and takes_every_fix(line, scene.now)
        and line.target in scene.branches
        and line.branch not in ledger.requests
        and not case.carriers_of(fix.pull.number, line)
    }


def is_open_question(case: Case, fix: Fix, line: Line) -> bool:
    """Not if the fix is reverted, or has ever been on the line, or could not be looked for."""
    landed = case.landings.get((fix.pull.number, line.branch))
    return not (fix.reverted_by or landed or line.branch in fix.attempts)


def settle(
    scene: Scene, fix: Fix, candidates: dict[str, Nomination], granted: set[tuple[int, str]]
) -> tuple[dict[str, Nomination], dict[str, Request]]:
    """The suggestions, and the requests of automatic rules, among the lines that were tried.

    `granted` gathers those requests over the whole pass, which has room for only so many.
    """
    pull, suggested, asked = fix.pull, {}, {}
    for branch, nomination in candidates.items():
        attempt = fix.attempts.get(branch)
        if not attempt or attempt.error or (attempt.trial and attempt.trial.outcome == "present"):
            continue
        if nomination.automatic and len(granted) < scene.config.max_automatic:
            granted.add((pull.number, branch))
        if (pull.number, branch) in granted:
            at, rule = pull.merged_at or pull.created_at, nomination.rule
            asked[branch] = Request(short_hash(rule), pull.author, at, rule=rule)
        else:
            suggested[branch] = nomination
    return suggested, asked


def _lines_for(scene: Scene, rule: Watch) -> list[Line]:
    chosen = [line for word in rule.lines for line in named(word, scene.lines)]
    return chosen if rule.lines else list(scene.lines)


def _from_prose(scene: Scene, fix: Fix) -> Iterator[tuple[str, Nomination]]:
    """Anybody may comment, so only the author and writers are listened to."""
    pull = fix.pull
    texts = [(pull.author, pull.body)] + [
        (comment.actor, comment.text)
        for comment in talk_of_backports(scene, pull)
        if comment.actor == pull.author or fix.rights[comment.id].writer
    ]
    last_word = {
        branch: who if wanted else None
        for who, text in texts
        for branch, wanted in sentences.opinions(text, scene.lines).items()
    }
    return ((branch, Nomination("sentence", who)) for branch, who in last_word.items() if who)
