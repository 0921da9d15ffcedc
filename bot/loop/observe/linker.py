"""Finds the fixes that a PR carries, from what it says and what it changes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from bot.git import queries
from bot.git.messages import plain_title, read_clues
from bot.git.mirror import Mirror
from bot.loop.observe import approvals, changes, outsiders
from bot.loop.observe.commits import best_guess
from bot.loop.observe.links import is_housekeeping
from bot.loop.observe.merged import as_landed, fixes_within, known_commit, landed_by, may_yet_land
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.case import Thread
from bot.model.pull import Pull
from bot.rules import citations, corrections, linking, recognise
from bot.rules.citations import MAX_NAMED, Firmness, Name
from bot.rules.commands import Verb
from bot.rules.linking import Answer
from bot.rules.orders import orders_on, rights_for
from bot.rules.scene import Scene

MAX_CHAIN = 4  # a backport may cite the backport to a newer line, instead of the fix


@dataclass
class Linker:
    """Lives for one look at a repository. It notes what it finds on the tracked PR."""

    sources: Sources
    scene: Scene
    _done: set[int] = field(default_factory=set)
    _chain: list[int] = field(default_factory=list)  # the PRs that wait for the one in hand

    def link(self, number: int) -> None:
        if number in self._done:
            return
        tracked = self.sources.tracked[number]
        pull = as_landed(self.sources, self.scene, tracked.pull)
        tracked.awaits_fix = may_yet_land(self.scene, pull)
        self._chain.append(number)
        try:
            found = self._answers(pull) if self.scene.target_of(pull) else {}
        finally:
            self._chain.pop()
        tracked.sources = tuple(fix for fix in found if found[fix] == "yes" and fix != number)
        tracked.maybe = tuple(fix for fix in found if found[fix] == "maybe" and fix != number)
        self._done.add(number)

    def judge(self, pull: Pull, fix: Pull, firmness: Firmness = Firmness.SILENT) -> Answer:
        scene = self.scene
        if plain_title(pull.title) == plain_title(fix.title):
            firmness = max(firmness, Firmness.HINTED)
        if firmness is Firmness.CLAIMED and scene.is_me(pull.author):
            return "yes"
        found = changes.compare(self.sources, scene, fix, pull)
        is_odd_revert = recognise.is_revert(pull) and not recognise.is_revert(fix)
        answer = linking.carries(firmness, found, is_odd_revert)
        unclaimed = linking.carries(min(firmness, Firmness.HINTED), found, is_odd_revert)
        if answer != unclaimed and outsiders.is_unvouched(self.sources, scene, pull):
            return unclaimed
        return answer

    def _answers(self, pull: Pull) -> dict[int, Answer]:
        scene, tracked = self.scene, self.sources.tracked[pull.number]
        if (corrected := self._corrected(pull)) is not None:
            return dict.fromkeys(corrected, "yes")
        if is_housekeeping(scene, pull):
            return {}
        found: dict[int, Answer] = {}
        if tracked.sources and outsiders.is_rewritten(self.sources, scene, pull):
            return dict.fromkeys(tracked.sources, "yes")

        def weigh(named: Mapping[Name, Firmness], at_any_age: bool = False) -> None:
            for other, said in self._pulls(pull, named, found):
                for fix in self._origins(pull, other, at_any_age):
                    is_hearsay = fix.number != other.number and outsiders.is_unmerged(
                        self.sources, scene, other
                    )
                    firmness = min(said, Firmness.HINTED) if is_hearsay else said
                    is_dead_end = fix.state == "closed" and firmness is not Firmness.CLAIMED
                    if found.get(fix.number) != "yes" and not is_dead_end:
                        answer = self.judge(pull, fix, firmness)
                        found.update({} if answer == "no" else {fix.number: answer})

        named = citations.cited(pull, scene.repo.name)
        if scene.is_on_mainline(pull) and not citations.says_forward(pull):
            named = {}  # "8.0 backport: #12" names a copy of this PR
        claimed = {name: level for name, level in named.items() if level is Firmness.CLAIMED}
        weigh(claimed)
        if scene.is_me(pull.author) and found:
            found |= dict.fromkeys(self._carried_along(pull, next(iter(found))), "yes")
        elif not scene.is_on_mainline(pull):  # most PRs to the default branch mention some other
            is_cited = "yes" in found.values()
            level = Firmness.HINTED if is_cited else Firmness.CLAIMED
            weigh(dict.fromkeys(self._picked(pull), level))
            loose = {name: level for name, level in named.items() if name not in claimed}
            weigh(loose | dict.fromkeys(self._in_commits(pull)[1], Firmness.HINTED))
            found |= dict.fromkeys(self._left_out(pull, found), "maybe")
        weigh(dict.fromkeys(tracked.resembles, Firmness.SILENT), at_any_age=True)
        return dict.fromkeys(found, "maybe") if found and self._stays_a_fix(pull, found) else found

    def _left_out(self, pull: Pull, found: Mapping[int, Answer]) -> list[int]:
        """Where one fix is all of a PR's change, a file in common is no sign of a second."""
        sources, scene = self.sources, self.scene
        fixes = sources.pulls(number for number in found if found[number] == "yes")
        if len(fixes) < 2:
            return []
        absent = [fix for fix in fixes if not changes.compare(sources, scene, fix, pull).share]
        rest = (fix for fix in fixes if absent and fix not in absent)
        is_explained = any(changes.compare(sources, scene, pull, fix).share == 1 for fix in rest)
        return [fix.number for fix in absent if is_explained]

    def _corrected(self, pull: Pull) -> list[int] | None:
        """The fixes in the latest `/servicing carries` that names nothing else."""
        sources, scene, tracked = self.sources, self.scene, self.sources.tracked[pull.number]
        said = tracked.said | markers.notices_of(pull, scene.me)
        thread = Thread(pull, markers.Ledger(), said, tracked.rights)
        tracked.not_fixes, tracked.corrected = (), False
        if corrections.given(scene, thread):
            approvals.look_up_rights(sources, scene, thread)
        for numbers in corrections.valid(scene, thread):
            fixes = {p.number: self._origins(pull, p, True) for p in sources.pulls(numbers)}
            if unusable := [number for number in numbers if not fixes.get(number)]:
                tracked.not_fixes += tuple(unusable)
            else:
                tracked.corrected = True
                return [fix.number for number in numbers for fix in fixes[number]]
        return None

    def _pulls(
        self, pull: Pull, named: Mapping[Name, Firmness], found: dict[int, Answer]
    ) -> Iterator[tuple[Pull, Firmness]]:
        """Numbers come first, which spares asking GitHub about the commits of those fixes."""
        sources, scene = self.sources, self.scene
        for other in sources.pulls(name for name in named if isinstance(name, int)):
            yield other, named[other.number]
        for name, firmness in named.items():
            known = (sources.tracked[fix].pull for fix in found if found[fix] == "yes")
            if isinstance(name, int) or any((p.merge_commit or "").startswith(name) for p in known):
                continue
            # Any hexadecimal word is a mention, so git has to know it before GitHub is asked.
            commit = name if firmness is Firmness.CLAIMED else known_commit(sources, scene, name)
            owners = landed_by(sources, scene, commit) if commit else []
            if not owners and pull.state == "closed" and firmness is Firmness.CLAIMED:
                sources.tracked[pull.number].awaits_fix = True
            for other in owners:
                is_whole = not found or len(best_guess(sources, scene, other)) == 1
                yield other, firmness if is_whole else min(firmness, Firmness.HINTED)

    def _origins(self, pull: Pull, other: Pull, at_any_age: bool) -> list[Pull]:
        """The fixes that a PR means by naming another. Of two that name each other, the one to
        the default branch is the fix, and else the older."""
        sources, scene = self.sources, self.scene
        other = as_landed(sources, scene, other)
        if other.base == pull.base or not scene.target_of(other):
            return []
        if is_housekeeping(scene, other):  # on the default branch, that too can be asked for
            is_asked = other.number in recognise.fixes_in_branch(pull) or self._has_requests(other)
            if not (is_asked and scene.is_on_mainline(other)):
                return []
        is_waiting = other.number in self._chain or len(self._chain) > MAX_CHAIN
        if not is_waiting:
            self.link(other.number)
        elif not (scene.is_on_mainline(other) or self._has_requests(other)):
            return []
        fixes = sources.pulls(() if is_waiting else sources.tracked[other.number].sources)
        may_be_copied = at_any_age or scene.is_on_mainline(other) or other.number < pull.number
        fixes = fixes or ([other] if may_be_copied else [])
        if scene.is_on_mainline(pull):
            fixes = [fix for fix in fixes if not scene.is_on_mainline(fix)]
        return [fix for fix in fixes if fix.number != pull.number]

    def _stays_a_fix(self, pull: Pull, found: Iterable[int]) -> bool:
        """Whoever asks on a PR to the default branch means its own change, if that differs."""
        sources, scene = self.sources, self.scene
        if self._has_requests(pull):
            return True
        if not scene.is_on_mainline(pull) or scene.is_me(pull.author):
            return False
        thread = Thread(pull, markers.Ledger(), {}, sources.tracked[pull.number].rights)
        asked = [order for order in orders_on(scene, thread) if order.command.verb is Verb.TO]
        if asked:
            approvals.look_up_rights(sources, scene, thread)
        if not any(rights_for(order, thread).writer for order in asked):
            return False
        # The other way round: whether one of those fixes makes all of this PR's change.
        return all(changes.compare(sources, scene, pull, f).share < 1 for f in sources.pulls(found))

    def _has_requests(self, pull: Pull) -> bool:
        """Then it stays a fix, since its requests would be lost to a PR that only carries one."""
        ledger = self.sources.tracked[pull.number].ledger or markers.ledger_of(pull, self.scene.me)
        return any(not request.cancelled for request in ledger.requests.values())

    def _carried_along(self, pull: Pull, fix: int) -> tuple[int, ...]:
        """By its commits, because people rewrite a description, and a push can fail."""
        sources, scene = self.sources, self.scene
        picked, lead = self._picked(pull), sources.tracked[fix].pull
        if set(picked) <= {lead.merge_commit}:
            return ()
        own = best_guess(sources, scene, lead)
        return fixes_within(sources, scene, [c for c in picked if c not in own])

    def _picked(self, pull: Pull) -> tuple[str, ...]:
        return self._in_commits(pull)[0]

    def _in_commits(self, pull: Pull) -> tuple[tuple[str, ...], tuple[int, ...]]:
        base = pull.merge_commit or self.scene.branches.get(pull.base)
        find = self.sources.git(_named_in_commits)
        return find(pull.head, base, bool(pull.merge_commit)) if base else ((), ())


def _named_in_commits(
    mirror: Mirror, head: str, base: str, merged: bool
) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The commits in their trailers, and the PRs that a plain pick keeps from its original."""
    mirror.fetch([head, base])
    before = mirror.workshop.commit(base).parents[0] if merged else base
    texts = queries.messages(mirror, head, before, MAX_NAMED)
    numbers = filter(None, (read_clues(text).pr for text in texts))
    return tuple(citations.trailers("\n".join(texts))[:MAX_NAMED]), tuple(numbers)
