"""Tries fixes on the lines that they were asked for. Nothing is pushed here."""

from datetime import datetime, timedelta

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import engine
from bot.git.landed import UnsureSelection
from bot.git.process import GitError
from bot.loop.observe import heads, landings
from bot.loop.observe.sources import Sources
from bot.model.case import Attempt, Case, Fix, Landing
from bot.model.change import Evidence
from bot.model.markers import Ledger, Request
from bot.model.pull import Pull
from bot.rules import requests
from bot.rules.lines import age, takes_every_fix
from bot.rules.nominations import is_confidential
from bot.rules.scene import Scene


def try_requests(sources: Sources, scene: Scene, case: Case, fix: Fix, ledger: Ledger) -> None:
    number = fix.pull.number
    for line in scene.lines:
        request = ledger.requests.get(line.branch)
        if not request or fix.pull.state == "closed" or (fix.reverted_by and not request.insist):
            continue
        carrier = case.own_carrier(number, line) if request.refresh else None
        if carrier or requests.needs_new_pr(scene, case, number, line, request):
            try:
                attempt = try_on(sources, scene, fix.pull, line, request)
                fix.attempts[line.branch] = heads.aimed(
                    sources, scene, case, fix, line, attempt, carrier
                )
            except ServicingError as error:  # one line's trouble never stops another
                fix.attempts[line.branch] = Attempt(error=str(error))


def look_on_newer_lines(sources: Sources, scene: Scene, case: Case, fix: Fix) -> None:
    number = fix.pull.number
    open_on = [p.line for p in case.carriers.values() if p.inspection and number in p.sources]
    wanted = scene.config.newer_lines_first and not is_confidential(scene, fix.pull)
    if not (open_on and fix.pull.merge_commit and wanted):
        return
    oldest = min(age(line.version) for line in open_on)
    for line in scene.lines:
        newer = age(line.version) > oldest and takes_every_fix(line, scene.now)
        if newer and line.target in scene.branches and not case.live_carrier(number, line):
            fix.presence[line.branch] = presence(sources, scene, fix.pull, line)


def presence(sources: Sources, scene: Scene, fix: Pull, line: Line) -> Evidence | None:
    tip = scene.branches[line.target]

    def find() -> Evidence | None:
        commits = landings.best_guess(sources, scene, fix)
        sources.mirror.fetch([tip])
        return engine.find_present(sources.mirror, commits, tip, pr=fix.number, title=fix.title)

    answers = sources.tracked[fix.number].answers
    return answers.get(f"presence {line.branch}", (fix.merge_commit, tip), Evidence | None, find)


def locate(
    sources: Sources, scene: Scene, fix: Pull, line: Line
) -> tuple[Evidence, Landing] | None:
    evidence = presence(sources, scene, fix, line)
    if not evidence:
        return None
    there = [evidence.commit] if evidence.commit else landings.best_guess(sources, scene, fix)
    return evidence, landings.landing(sources, scene, line, there)


def picks(sources: Sources, scene: Scene, fix: Pull, together: tuple[str, ...]) -> tuple[str, ...]:
    """The fix's commits, after the earlier ones that were asked for with it, in mainline order."""
    own = landings.commits_of(sources, scene, fix)
    earlier = {commit for name in together for commit in _earlier(sources, scene, name, own[0])}
    mirror = sources.mirror
    depth = {c: sum(mirror.is_ancestor(other, c) for other in earlier) for c in earlier}
    return (*sorted(earlier - set(own), key=lambda commit: (depth[commit], commit)), *own)


def try_on(
    sources: Sources, scene: Scene, fix: Pull, line: Line, request: Request, to_push: bool = True
) -> Attempt:
    mirror, tip = sources.mirror, landings.tip_of(scene, line.target)
    adapt = scene.config.adapt and not request.rule

    def find() -> Attempt:
        try:
            commits = picks(sources, scene, fix, request.together)
        except UnsureSelection as error:
            return Attempt(unsure=str(error))
        mirror.fetch([tip])
        trial = engine.attempt(
            mirror,
            commits,
            tip,
            pr=fix.number,
            title=fix.title,
            adapt=adapt,
            insist=request.insist,
            committer=sources.committer,
            when=_commit_time(scene, line),
        )
        if trial.evidence and trial.evidence.conclusive and fix.merge_commit:
            there = [trial.evidence.commit] if trial.evidence.commit else commits
            return Attempt(trial, commits, landing=landings.landing(sources, scene, line, there))
        own = landings.commits_of(sources, scene, fix)
        earlier = tuple(commit for commit in commits if commit not in (*own, *trial.skipped))
        return Attempt(trial, commits, earlier, landings.fixes_within(sources, scene, earlier))

    def keep(attempt: Attempt) -> bool:
        """A commit about to be pushed lives only in the mirror, which may be gone next time."""
        return not (to_push and fix.merge_commit and attempt.trial and attempt.trial.commit)

    options = (to_push, adapt, request.insist, request.together, landings.line_state(scene, line))
    answers = sources.tracked[fix.number].answers
    inputs = (fix.merge_commit or fix.head, options)
    return answers.get(f"attempt {line.branch}", inputs, Attempt, find, keep)


def _commit_time(scene: Scene, line: Line) -> datetime:
    """A second that no other line uses, or two lines at one tip would share a head and a gate."""
    position = scene.lines.index(line)
    return scene.now - timedelta(seconds=(int(scene.now.timestamp()) - position) % len(scene.lines))


def _earlier(sources: Sources, scene: Scene, name: str, first: str) -> tuple[str, ...]:
    """Only what is on the mainline before the fix can come along with it."""
    commits: tuple[str, ...] = ()
    if name.startswith("#"):
        for pull in sources.pulls([int(name[1:])]):
            if scene.is_fix(pull) and pull.merge_commit:
                commits = landings.commits_of(sources, scene, pull)
    else:
        try:
            commits = (sources.mirror.resolve(name),)
        except GitError:
            commits = ()
    if not commits or not sources.mirror.is_ancestor(commits[-1], first):
        raise UnsureSelection(
            f"{name} is not on {scene.repo.default_branch} before this fix; "
            "name others, or cancel and ask again"
        )
    return commits
