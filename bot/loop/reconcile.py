"""The loop: observe, plan and apply, until a repository needs nothing more."""

from collections import Counter
from dataclasses import dataclass, field

from bot.base.containment import Failure
from bot.base.errors import Postponed, ServicingError
from bot.git.mirror import PushRefused
from bot.git.sshkey import CannotSign
from bot.github.transport import GitHubError
from bot.loop.apply import NotDone, perform
from bot.loop.observe.gaps import open_gaps
from bot.loop.observer import Observer
from bot.loop.plan.repository import plan
from bot.loop.plan.result import Plan
from bot.model.actions import OpenPull, Task, TaskKey
from bot.rules.echoes import must_wait
from bot.store.creations import Spent
from bot.wording.templates import Wording

MAX_ROUNDS = 12
MAX_TRIES = 3  # for a write that fails in a way that may pass


@dataclass
class Outcome:
    """What a pass over one repository did or, in a dry run, would do."""

    name: str
    tasks: list[Task] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    refreshed: bool = False
    observed: bool = False  # it was not to be written to
    new_name: str | None = None  # if it has been renamed or transferred
    companions: set[str] = field(default_factory=set)  # their repositories, in lower case


def reconcile(observer: Observer, wording: Wording, outcome: Outcome, dry_run: bool) -> None:
    """Each round starts from GitHub's state, so it finds out what the last one achieved."""
    sources, active = observer.sources, observer.scene.config.mode == "active"
    refused: dict[TaskKey, str] = {}
    waiting: dict[TaskKey, Postponed] = {}
    tries: Counter[TaskKey] = Counter()
    rounds_left = MAX_ROUNDS
    while True:
        rounds_left -= 1
        planned = plan(observer.look(), wording, refused)
        if observer.put_off and (dry_run or not _only_opens(planned.tasks, active)):
            planned = plan(observer.look(), wording, refused)
        wanted = [task for task in planned.tasks if task.key not in refused and active]
        due = [t for t in wanted if not (t.key in waiting or must_wait(t, sources.state.echoes))]
        outcome.failures = planned.failures + [
            Failure(message, number, branch) for (_, number, branch), message in refused.items()
        ]
        if spent := [why for task in wanted if isinstance(why := waiting.get(task.key), Spent)]:
            outcome.failures.append(
                Failure(f"{len(spent)} of the bot's tasks must wait: {spent[0]}")
            )
        if dry_run:
            outcome.tasks = due
            return
        _remember(observer, planned, outcome.failures, settled=not wanted)
        outcome.refreshed = True
        outcome.companions = {c.repo.casefold() for row in planned.rows for c in row.companions}
        if not due:
            _audit(observer, outcome)
            return
        if not rounds_left:
            break
        for task in due:
            try:
                perform(sources, task)
                outcome.tasks.append(task)
                if task.purpose in ("merge", "enqueue"):  # PRs to one branch merge in turn
                    rounds_left = MAX_ROUNDS
            except NotDone:
                pass
            except Postponed as reason:
                waiting[task.key] = reason
            except ServicingError as error:
                tries[task.key] += 1
                if tries[task.key] == MAX_TRIES or not _may_pass(error):
                    refused[task.key] = str(error)
    outcome.failures += [
        Failure(
            f"GitHub accepts the bot's change ({t.purpose}) but does not keep it",
            t.number,
            t.branch,
        )
        for t in due
    ]


def _only_opens(tasks: list[Task], active: bool) -> bool:
    """Nothing else is done before every open PR has been read."""
    actions = [action for task in tasks for action in task.actions]
    return active and bool(actions) and all(isinstance(action, OpenPull) for action in actions)


def _audit(observer: Observer, outcome: Outcome) -> None:
    """An idle pass leaves the gaps as they are, until the next day moves the audit's range."""
    sources, saved = observer.sources, set(observer.sources.tracked)
    today = observer.scene.now.date()
    if sources.state.gaps_as_of == today:
        return
    try:
        sources.state.gaps = open_gaps(sources, observer.scene, observer.audited())
        sources.state.gaps_as_of = today
    except ServicingError as error:
        outcome.failures.append(Failure(f"the audit failed: {error}"))
    sources.store.save(sources.state, {n: t for n, t in sources.tracked.items() if n not in saved})


def _may_pass(error: ServicingError) -> bool:
    final = isinstance(error, PushRefused | CannotSign)
    return error.transient if isinstance(error, GitHubError) else not final


def _remember(observer: Observer, planned: Plan, failures: list[Failure], settled: bool) -> None:
    """Saved before any write, so that a crash loses neither a sighting nor a withdrawal."""
    sources = observer.sources
    scene, writes = observer.scene, {task.number for task in planned.tasks}
    owed = {f.number for f in failures} | (writes if scene.config.mode == "active" else set())
    for number, attention in planned.attention.items():
        waits = number in writes or sources.tracked[number].awaits_fix
        if waits and attention in ("on-tag", "settled"):
            attention = "on-change"  # so that the end of a pause, or the fix's merge, wakes it
        sources.tracked[number].attention = "always" if number in owed else attention
        if not sources.tracked[number].muted or number in planned.unposted:
            sources.tracked[number].ledger = planned.unposted.get(number)
    for number, verdict in planned.verdicts.items():
        sources.tracked[number].record = verdict.record
    sources.state.promotions |= planned.promotions
    tags = {
        *sources.state.shipped_in,
        *(r.tag for b in planned.backports for r in (b.row, *b.others)),
    }
    sources.state.shipped_in = {tag: scene.tags[tag] for tag in scene.tags.keys() & tags}
    sources.state.calendars = observer.calendars()
    complete = settled and not failures
    sources.state.basis, sources.state.pulse = (
        observer.fingerprints() if complete else (sources.state.basis, "")
    )
    sources.store.save(
        sources.state, sources.tracked, planned.attention, planned.backports, planned.moments
    )
