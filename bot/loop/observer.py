"""One look at a repository: what changed, then the facts of each case that needs a decision."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from bot.base.clock import Clock
from bot.base.containment import Failure, contained
from bot.base.errors import ServicingError
from bot.base.hashing import short_hash
from bot.github import batches
from bot.loop.cases import gather
from bot.loop.facts import Facts
from bot.loop.observe import cuts, links, merges, protections, waking
from bot.loop.observe.scan import HISTORY, scan
from bot.loop.observe.sources import Sources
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
            pulls = (sources.tracked[number].pull for number in self._working)
            polled = {p.number for p in pulls if p.state == "open" and self.scene.line_of(p)}
            batches.recover(state.batching)
            spare, polled = polled - moved, polled | {echo.number for echo in state.echoes}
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
        facts = Facts(self.scene, failures=list(sources.failures))
        with contained(facts.failures):
            self._working |= waking.named_by_new_commits(sources, self.scene)
        awake = self._wake()
        unseen = self._link(facts) | state.unreadable.keys()
        for group in links.groups(sources, self._working):
            if unseen.isdisjoint(group):
                with contained(facts.failures, group[0]):
                    facts.cases.append(gather(sources, self.scene, group))
                    continue
            facts.unknown += [sources.tracked[number].pull for number in group]
        merges.read_queues(sources, facts)
        if awake:
            self._cuts(facts)
        facts.failures += [Failure(reason, number) for number, reason in state.unreadable.items()]
        state.imported = True
        return facts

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

    def _last_batch(self, wanted: set[int], spare: set[int]) -> set[int]:
        """When a fix has news, the polls that can share a query with the PR that it may lead to."""
        sources = self.sources
        sources.recall(wanted)
        pulls = (sources.tracked[number].pull for number in wanted & sources.tracked.keys())
        fixes = [pull.number for pull in pulls if pull.merged_at and self.scene.is_fix(pull)]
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
            self.scene, now=self.clock(), branded=branded, recorded=sources.state.recorded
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

    def _link(self, facts: Facts) -> set[int]:
        """Gives the PRs that it failed on, which must not pass for carrying no fix."""
        sources, scene = self.sources, self.scene
        unlinked: set[int] = set()
        linked: set[int] = set()
        while fresh := links.reach(sources, self._working) - linked:
            linked |= fresh
            self._working |= fresh
            unlinked |= fresh
            for number in sorted(fresh):
                tracked = sources.tracked[number]
                with contained(facts.failures, number):
                    tracked.sources = links.fixes_of(sources, scene, tracked.pull)
                    tracked.awaits_fix = links.awaits_fix(sources, scene, tracked.pull)
                    self._working |= links.old_carriers(sources, scene, tracked.pull)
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
        for line, release in promotion.due(self.scene, facts.pulls):
            if any(pull.base in line.branches for pull in facts.unknown):
                continue  # one of them may be an exception
            with contained(facts.failures, branch=line.branch):
                cut = cuts.cut(self.sources, self.scene, line, release, facts.cases)
                facts.cuts.append((line, release, cut))
