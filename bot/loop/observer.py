"""One look at a repository: what changed, then the facts of each case that needs a decision."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from bot.base.clock import Clock
from bot.base.containment import Failure, contained
from bot.base.errors import ServicingError
from bot.base.hashing import short_hash
from bot.github import batches
from bot.loop.cases import ask_resolver, gather
from bot.loop.facts import Facts
from bot.loop.observe import (
    cuts,
    dependencies,
    gaps,
    links,
    lookalikes,
    merges,
    protections,
    relays,
    waking,
)
from bot.loop.observe.linker import Linker
from bot.loop.observe.scan import HISTORY, scan
from bot.loop.observe.sources import Sources
from bot.model.backport import Gap
from bot.rules import promotion, recognise
from bot.rules.lines import release_tags
from bot.rules.scene import Scene


@dataclass
class Observer:
    sources: Sources
    scene: Scene
    clock: Clock
    put_off: set[int] = field(default_factory=set)  # polls that the next look makes
    _working: set[int] = field(default_factory=set)
    _scanned: bool = False
    _new_lines: bool = False  # any fix may be on one of those
    _audits: dict[str, list[Gap] | ServicingError] = field(default_factory=dict)  # by the tips

    def look(self) -> Facts:
        """The first look of a pass scans; later ones reread only what is marked stale."""
        sources, state = self.sources, self.sources.state
        polled, self.put_off = self.put_off, set()
        if first := not self._scanned:
            known = set(state.branches)
            moved = scan(sources, self.scene)
            protections.learn_new(sources, self.scene)
            self._new_lines = bool(known) and not known >= set(state.branches)
            self._scanned = True
            self._working = sources.store.wanting(state.info.id, "always")
            sources.recall(self._working)
            # Checks and reviews finish without moving a PR in any list.
            polled = {number for number in self._working if self._is_open_carrier(number)}
            batches.recover(state.batching)
            spare = polled - moved
            polled |= relays.hosts_of(sources, polled) | {echo.number for echo in state.echoes}
            self.put_off = self._last_batch(state.stale | polled, spare)
        before = {} if first else {n: self._others_part(n) for n in state.stale | sources.touched}
        due = (state.stale | polled) - self.put_off
        changed = sources.reread(due) | merges.ask_again(sources, self.scene, due)
        if not first and (unshown := {e.number for e in state.echoes} - sources.tracked.keys()):
            sources.github.settle()
            changed |= sources.reread(unshown)
        changed, sources.touched = changed | sources.touched, set()
        self._working |= changed
        news = any(self._others_part(number) != before.get(number) for number in changed)
        self._catch_up(changed, refs_moved=news or sources.refs_in_doubt)
        self._note_follow_ups()
        facts = Facts(self.scene, failures=list(sources.failures))
        with contained(facts.failures):
            self._working |= waking.named_by_new_commits(sources, self.scene)
            self._working |= waking.reverted_on_mainline(sources, self.scene)
        for number in sorted(self._working):
            with contained(facts.failures, number):
                self._working |= relays.send(sources, self.scene, number)
        awake = self._wake()
        if awake or changed:
            state.gaps_as_of = None
        self._gather(facts)
        merges.read_queues(sources, facts)
        if awake:
            self._cuts(facts)
        facts.failures += [Failure(reason, number) for number, reason in state.unreadable.items()]
        state.imported = True
        return facts

    def audited(self) -> list[Gap]:
        """Runs once for each set of tips, even if it fails."""
        scene = self.scene
        tips = repr([scene.branches.get(line.target) for line in (scene.mainline, *scene.lines)])
        if tips not in self._audits:
            try:
                self._audits[tips] = gaps.audited(self.sources, scene)
            except ServicingError as error:
                self._audits[tips] = error
        if isinstance(found := self._audits[tips], ServicingError):
            raise found
        return found

    def fingerprints(self) -> tuple[str, str]:
        """What shipping depends on, and what else can change a merged backport's fate."""
        scene = self.scene
        lines = (*scene.lines, scene.mainline)
        tags = [sorted(release_tags(line, scene.tags).items()) for line in lines]
        tips = [scene.branches.get(branch) for line in lines for branch in line.branches]
        closed = [
            (release.id, release.is_out(scene.now))
            for line in scene.lines
            for release in scene.releases(line)
            if release.code_complete < scene.now
        ]
        return short_hash(repr((scene.config, tags))), short_hash(repr((tips, closed)))

    def calendars(self) -> str:
        return short_hash(repr([line.calendar for line in self.scene.lines]))

    def _is_open_carrier(self, number: int) -> bool:
        tracked = self.sources.tracked[number]
        return tracked.pull.state == "open" and bool(
            tracked.sources or self.scene.line_of(tracked.pull)
        )

    def _last_batch(self, wanted: set[int], spare: set[int]) -> set[int]:
        """When a fix has news, the polls that can share a query with the PR that it may lead to."""
        sources = self.sources
        sources.recall(wanted)
        pulls = (sources.tracked[number].pull for number in wanted & sources.tracked.keys())
        fixes = [
            pull.number for pull in pulls if pull.merged_at and self.scene.is_on_mainline(pull)
        ]
        count = len(wanted) % batches.size_of(sources.state.batching)
        unrelated = sorted(spare - links.reach(sources, fixes)) if fixes else []
        return set(unrelated[-count:]) if 0 < count <= len(unrelated) else set()

    def _others_part(self, number: int) -> object:
        """What the bot's own comments, labels and statuses leave alone, as they do the refs."""
        if not (tracked := self.sources.tracked.get(number)):
            return None
        events = [event for event in tracked.pull.timeline if not self.scene.is_me(event.actor)]
        return tracked.pull.head, tracked.pull.base, tracked.pull.merge_commit, events

    def _catch_up(self, changed: set[int], refs_moved: bool) -> None:
        """Refs must be no older than the PRs, or a merge from the base looks like new work."""
        sources, branded = self.sources, self.sources.state.branded
        pulls = [sources.tracked[number].pull for number in changed]
        for pull in pulls:
            if pull.merged_at and recognise.is_branding(pull):
                branded[pull.base] = max(pull.merged_at, branded.get(pull.base, pull.merged_at))
        self.scene = replace(
            self.scene, now=self.clock(), branded=branded, recorded=sources.state.issues_recorded
        )
        if not refs_moved:
            return
        refs, sources.refs_in_doubt = sources.mirror.remote_refs(), False
        self.scene = replace(self.scene, branches=refs.branches, tags=refs.tags)
        on_lines = [pull for pull in pulls if self.scene.line_of(pull)]
        wanted = (c for p in on_lines for c in (p.head, p.merge_commit, refs.branches.get(p.base)))
        # One fetch instead of many. A commit that cannot be had fails its own case later.
        with suppress(ServicingError):
            sources.mirror.fetch(filter(None, wanted))

    def _note_follow_ups(self) -> None:
        """A change wakes the follow-up's PR, for its suggestion, and the promotions."""
        sources, state = self.sources, self.sources.state
        with suppress(ServicingError):  # the end of the pass reports it
            found = gaps.follow_ups(sources, self.scene, self.audited())
            if changed := set(found) ^ set(state.follow_ups):
                fixes = sources.pulls({gap.fix for gap in changed if gap.fix})
                self._working |= {pull.number for pull in fixes}
                state.follow_ups, state.pulse = found, ""

    def _with_secrets_marked(self) -> Scene:
        """A backport that has only now been linked may show a follow-up to be confidential."""
        state = self.sources.state
        state.follow_ups = tuple(gaps.marked(self.sources, self.scene, g) for g in state.follow_ups)
        self.scene = replace(self.scene, follow_ups=state.follow_ups)
        return self.scene

    def _gather(self, facts: Facts) -> None:
        """A request can lead to a PR that makes its change, which then joins its case."""
        sources, earlier = self.sources, list(facts.failures)
        lookalike = True
        while lookalike:
            facts.cases, facts.unknown, facts.failures = [], [], list(earlier)
            linker, lookalike = Linker(sources, self.scene), False
            unseen = self._link(linker, facts) | sources.state.unreadable.keys()
            scene = facts.scene = self._with_secrets_marked()
            for group in links.groups(sources, self._working):
                if unseen.isdisjoint(group):
                    with contained(facts.failures, group[0]):
                        case, reading = gather(sources, scene, group)
                        found = lookalikes.note(linker, case, reading)
                        self._working, lookalike = self._working | found, lookalike or bool(found)
                        facts.cases.append((case, reading))
                        continue
                facts.unknown += [sources.tracked[number].pull for number in group]
        coming = dependencies.underway(scene, facts.cases)
        for case, reading in facts.cases:
            with contained(facts.failures, case.threads[0].pull.number):
                dependencies.note(sources, scene, case, reading, coming)
                ask_resolver(sources, scene, case, reading)

    def _link(self, linker: Linker, facts: Facts) -> set[int]:
        """Gives the PRs that it failed on, which must not pass for carrying no fix."""
        sources, scene = self.sources, self.scene
        unlinked: set[int] = set()
        linked: set[int] = set()
        while fresh := links.reach(sources, self._working) - linked:
            linked |= fresh
            self._working |= fresh
            unlinked |= fresh
            for number in sorted(fresh):
                with contained(facts.failures, number):
                    linker.link(number)
                    self._working |= links.old_carriers(
                        sources, scene, sources.tracked[number].pull
                    )
                    unlinked.remove(number)
        return unlinked

    def _wake(self) -> bool:
        """Merged backports sleep through idle passes, so that history costs those nothing."""
        sources, state = self.sources, self.sources.state
        basis, pulse = self.fingerprints()
        pulls = (sources.tracked[number].pull for number in self._working)
        busy = any(
            p.state != "open" or promotion.is_promotion(self.scene, p)
            for p in pulls
            if self.scene.line_of(p)
        )
        if (basis, pulse) == (state.basis, state.pulse) and not busy:
            return False
        recent = self.scene.now - HISTORY if basis == state.basis else None
        self._working |= sources.store.wanting(state.info.id, "on-change", recent)
        if basis != state.basis:
            self._working |= sources.store.wanting(state.info.id, "on-tag")
            self._working |= waking.outdated(sources, self.scene)
        moved = {tag for tag, oid in state.shipped_in.items() if self.scene.tags.get(tag) != oid}
        if state.calendars not in ("", self.calendars()):  # a tag may now be another release's
            moved = set(state.shipped_in)
        if moved or self._new_lines:
            self._working |= {
                backport.fix
                for repo_id, backport in sources.store.backports()
                if repo_id == state.info.id
                if self._new_lines or any(r.tag in moved for r in (backport.row, *backport.others))
            }
        return True

    def _cuts(self, facts: Facts) -> None:
        # Anybody can open a PR from a fork, and until it merges it changes no release.
        unsettled = {
            pull.base
            for pull in facts.unknown
            if pull.merged_at
            or pull.head_repo == self.scene.repo.name
            or pull.number in self.sources.state.unreadable
        }
        for line, release in promotion.due(self.scene, facts.pulls):
            if not unsettled.isdisjoint(line.branches):
                continue  # one of them may be an exception
            with contained(facts.failures, branch=line.branch):
                cut = cuts.cut(self.sources, self.scene, line, release, facts.cases)
                facts.cuts.append((line, release, cut))
        for line in self.scene.lines if self.scene.config.promotion else ():
            is_whole = line.staging and {*line.branches} <= self.scene.branches.keys()
            if is_whole and unsettled.isdisjoint(line.branches):
                with contained(facts.failures, branch=line.target):
                    found = cuts.parting(self.sources, self.scene, line, facts.pulls)
                    facts.partings.append((line, found))
        if facts.cuts:  # what speaks against a release may be asleep, or on another line
            stored = self.sources.store.backports()
            facts.stored = [each for repo_id, each in stored if repo_id == self.scene.repo.id]
