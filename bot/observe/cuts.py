"""Finds the commit that a release takes from its staging branch."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bot.case import Case, Port
from bot.config.schema import Line
from bot.facts import Cut
from bot.git import engine
from bot.git.landed import UnsureSelection
from bot.model import Release
from bot.observe import attempts, landings
from bot.observe.sources import Sources
from bot.rules import promotion, schedule
from bot.rules.reading import Reading
from bot.scene import Scene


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
        picked, stranded = set(), []
        for port, reading in late:
            commits = landings.commits_of(sources, scene, port.pull)
            if mirror.resolve(f"{commits[0]}^") == head:
                head = commits[-1]
                continue
            # Late work lies in between, and must not ride along with the exception.
            trial = engine.attempt(
                mirror, commits, head, adapt=False, insist=True,
                committer=sources.committer, when=port.pull.merged_at,
            )  # fmt: skip
            result = trial.commit or head
            needed = _needs(sources, scene, port, reading)
            if trial.outcome == "conflict" or not all(
                engine.find_present(mirror, [commit], result) for commit in needed
            ):
                stranded.append(port.pull.number)
                continue
            head = result
            if not engine.find_present(mirror, commits, shipping):
                picked.add(commits[-1])
        brings = frozenset(mirror.rev_list(head, f"^{shipping}"))
        only_bot = not pushed or engine.only_committed_by(
            mirror, pushed, staging, sources.committer
        )
        return Cut(head, brings and brings | picked, tuple(stranded), only_bot)

    inputs = (release.code_complete, staging, shipping, pushed, [p.pull.number for p, _ in late])
    found = sources.state.answers.get(
        name,
        inputs,
        Cut,
        find,
        keep=lambda cut: cut.head == pushed or not cut.brings,
    )
    for case, _ in cases:
        for port in case.ports.values():
            if port.inspection and port.pull.head == found.head and port.pull.base == line.branch:
                port.inspection = replace(port.inspection, branch_merge=True)
    return found


def _exceptions(
    scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> Iterator[tuple[Port, Reading]]:
    for case, reading in cases:
        for port in case.ports.values():
            pull, pin = port.pull, reading.directives[port.pull.number].pin
            late = pull.merged_at and pull.merged_at > release.code_complete
            if late and pull.base == line.target and not port.finished:
                placed = schedule.place(scene, line, pull.created_at, pull.merged_at, pin)
                if placed.release == release:
                    yield port, reading


def _needs(sources: Sources, scene: Scene, port: Port, reading: Reading) -> set[str]:
    """What the bot's PR was asked for `with`. It lacks those that staging had already."""
    for fix in sources.pulls(port.subjects if port.by_bot else ()):
        if request := reading.ledgers[fix.number].requests.get(port.line.branch):
            with suppress(UnsureSelection):
                commits = attempts.picks(sources, scene, fix, request.together)
                return {*commits} - {*landings.commits_of(sources, scene, fix)}
    return set()
