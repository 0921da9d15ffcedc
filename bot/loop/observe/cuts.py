"""Finds the commit that a release takes from its staging branch."""

from collections.abc import Iterator
from contextlib import suppress

from bot.config.releases import Release
from bot.config.schema import Line
from bot.git import engine
from bot.git.landed import UnsureSelection
from bot.loop.facts import Cut
from bot.loop.observe import attempts, landings
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case
from bot.rules import promotion, schedule
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def cut(
    sources: Sources, scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> Cut:
    mirror = sources.mirror
    staging, shipping = scene.branches[line.target], scene.branches[line.branch]
    name = promotion.branch_for(line, release)
    pushed = scene.branches.get(name)
    late = list(_exceptions(scene, line, release, cases))
    late.sort(key=lambda pair: (pair[0].pull.merged_at, pair[0].pull.number))

    def at_code_complete() -> str:
        """By GitHub's dates of pushes, because commit dates are whatever their author set."""
        pushes = sources.github.pushes(scene.repo.name, line.target, release.code_complete)
        after = [push.before for push in pushes if push.at > release.code_complete]
        return staging if not after else after[-1] if after[-1].strip("0") else shipping

    def find() -> Cut:
        head = at_code_complete()
        mirror.fetch([head, staging, shipping, *filter(None, [pushed])])
        commits = {p.pull.number: landings.commits_of(sources, scene, p.pull) for p, _ in late}
        unfit = set()
        for carrier, reading in late:
            if extended := _extended(sources, scene, head, carrier, reading):
                head = extended
            else:
                unfit.add(carrier.pull.number)
        only_bot = (
            not pushed
            or mirror.is_ancestor(pushed, shipping)
            or engine.only_committed_by(mirror, pushed, staging, sources.committer)
        )
        tips = [shipping] if only_bot or not pushed else [shipping, pushed]
        owed = {
            number
            for number, own in commits.items()
            if not any(engine.find_present(mirror, own, tip) for tip in tips)
        }
        brings = frozenset(mirror.rev_list(head, f"^{shipping}"))
        picked = {commits[number][-1] for number in owed - unfit}
        stranded = owed & unfit if only_bot else owed
        return Cut(head, brings and brings | picked, tuple(sorted(stranded)), only_bot)

    inputs = (release.code_complete, staging, shipping, pushed, [p.pull.number for p, _ in late])
    return sources.state.answers.get(
        name,
        inputs,
        Cut,
        find,
        keep=lambda cut: cut.head == pushed or not cut.brings,
    )


def _exceptions(
    scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> Iterator[tuple[Carrier, Reading]]:
    for case, reading in cases:
        for carrier in case.carriers.values():
            pull, pin = carrier.pull, reading.directives[carrier.pull.number].pin
            late = pull.merged_at and pull.merged_at > release.code_complete
            # One that was promoted and then reverted stays, so that its revert has work to do.
            counts = not carrier.finished or carrier.landing.still_ships
            if late and counts and pull.base == line.target:
                placed = schedule.place(scene, line, pull.created_at, pull.merged_at, pin)
                if placed.release == release:
                    yield carrier, reading


def _extended(
    sources: Sources, scene: Scene, head: str, carrier: Carrier, reading: Reading
) -> str | None:
    """The head with an exception added, unless that needs late work, which must not ride along."""
    mirror, commits = sources.mirror, landings.commits_of(sources, scene, carrier.pull)
    before = mirror.resolve(f"{commits[0]}^")
    if before == head:
        return commits[-1]
    for commit in _asked_with(sources, scene, carrier, reading):
        left_out = engine.find_present(mirror, [commit], before)  # because staging had it
        if left_out and not engine.find_present(mirror, [commit], head):
            return None
    trial = engine.attempt(
        mirror, commits, head, adapt=False, insist=True,
        committer=sources.committer, when=carrier.pull.merged_at,
    )  # fmt: skip
    return None if trial.outcome == "conflict" else trial.commit or head


def _asked_with(sources: Sources, scene: Scene, carrier: Carrier, reading: Reading) -> set[str]:
    for fix in sources.pulls(carrier.subjects if carrier.by_bot else ()):
        if request := reading.ledgers[fix.number].requests.get(carrier.line.branch):
            with suppress(UnsureSelection):
                commits = attempts.picks(sources, scene, fix, request.together)
                return {*commits} - {*landings.commits_of(sources, scene, fix)}
    return set()
