"""Finds what a tag added to the one before it.

Its commits say which fixes to ask about, and each fix's landings whether the two tags hold it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git import queries, tags
from bot.git.messages import plain_title
from bot.loop.cases import gather
from bot.loop.observe import internal, landings, links, waking
from bot.loop.observe.commits import best_guess, pulls_with
from bot.loop.observe.linker import Linker
from bot.loop.observe.merged import landed_by
from bot.loop.observe.sources import Sources
from bot.model import grammar
from bot.model.case import Case
from bot.model.landing import Landing, Tag
from bot.model.note import Addition
from bot.model.pull import Pull
from bot.rules import recognise
from bot.rules.findings import findings_for
from bot.rules.lines import age, release_tags
from bot.rules.notes import is_routine
from bot.rules.promotion import is_promotion
from bot.rules.scene import Scene

MAX_COMMITS = 5000


def added_by(
    sources: Sources, scene: Scene, line: Line, name: str
) -> tuple[str | None, list[Addition]]:
    """The tag before, and the additions, oldest first. Writes nothing, not even to the store."""
    mirror, mainline = sources.mirror, scene.tip(scene.repo.default_branch)
    objects = sorted(release_tags(line, scene.tags).items(), key=lambda tag: age(tag[0]))
    tips = filter(None, map(scene.branches.get, line.branches))
    mirror.fetch([mainline, *tips, *(oid for _, oid in objects)])
    dated = sources.git(queries.read_tags)(tuple(objects))
    tag = next(tag for tag in dated if tag.name == name)
    previous = tags.before(mirror, tag, dated, mainline)
    return previous.name or None, _Difference(sources, scene, line, previous, tag).additions()


@dataclass
class _Difference:
    sources: Sources
    scene: Scene
    line: Line
    previous: Tag
    tag: Tag
    numbers: set[int] = field(default_factory=set)  # the PRs to ask about
    walked: set[str] = field(default_factory=set)  # every commit that was read
    loose: dict[str, str] = field(default_factory=dict)  # commits of no PR, and a tip with each
    explained: set[str] = field(default_factory=set)  # commits that a PR or a landing stands for
    titles: set[str] = field(default_factory=set)  # of all that was looked at

    def additions(self) -> list[Addition]:
        sources, scene, repo = self.sources, self.scene, self.sources.mirror
        self._read(self.tag.commit, self.previous.commit)
        followed: set[str] = set()  # what is reverted may be from long before, and a revert too
        while targets := {t for c in self.walked - followed for t in self._reverted_by(c)}:
            followed |= self.walked
            for target in sorted(targets):
                self._read(target, next(iter(repo.workshop.commit(target).parents), target))
        self.numbers |= {
            backport.fix
            for repo_id, backport in sources.store.backports()
            if repo_id == scene.repo.id and backport.line == self.line.branch
            for row in (backport.row, *backport.others)
            if row.tag == self.tag.name or row.state == "merged" or row.reverted_by in self.walked
        }
        found = list(self._of_fixes())
        fixes = [best_guess(sources, scene, each.fix) for each in found if each.fix]
        found += self._of_commits(fixes)
        found = [each for each in found if not self._only_reverts(each)]
        undoers = [each.carrier for each in found if each.reverted and each.carrier]
        found = [each for each in found if each.fix not in undoers]
        return sorted(found, key=lambda a: queries.committed_at(repo, a.commit or self.tag.commit))

    def _read(self, tip: str, since: str) -> None:
        """Newest first, so that a PR's last commit spares asking about its others."""
        repo, limit = self.sources.mirror, f"--max-count={MAX_COMMITS + 1}"
        commits = repo.rev_list("--topo-order", limit, tip, f"^{since}")
        if len(commits) > MAX_COMMITS:
            raise ServicingError(f"{self.tag.name} adds more than {MAX_COMMITS:,} commits")
        fresh = [commit for commit in commits if commit not in self.walked]
        self.walked.update(fresh)
        for commit in fresh:
            self.numbers |= waking.spoken_of(self.sources, self.scene, commit, tip)
            is_plain = len(repo.workshop.commit(commit).parents) == 1
            if not (commit in self.explained or self._is_of_a_pr(commit, since)) and is_plain:
                self.loose[commit] = tip

    def _is_of_a_pr(self, commit: str, since: str) -> bool:
        """A merge of a branch stands for nothing itself, so the commits on that branch are read."""
        sources, scene, repo = self.sources, self.scene, self.sources.mirror
        named = sources.pulls(filter(None, [repo.clues(commit).pr]))
        pulls = [pull for pull in named if pull.merge_commit == commit]
        for pull in pulls or sources.pulls(pulls_with(sources, commit)):
            if not (pull.merge_commit and (scene.line_of(pull) or self._is_inherited(pull))):
                continue
            is_chore = links.is_housekeeping(scene, pull)
            if (is_chore and self._merges_a_branch(pull)) or internal.brought(sources, scene, pull):
                repo.fetch([pull.head])
                if not repo.is_ancestor(commit, pull.head):  # its merge, its squash or a copy
                    self.explained.add(commit)
                    if pull.head not in self.walked:
                        self._read(pull.head, since)
                    return True
            elif commit in (parts := self._parts(pull)):
                self.explained.update(parts)
                self.numbers |= set() if is_chore else {pull.number}
                return True
        return False

    def _is_inherited(self, pull: Pull) -> bool:
        """A fix that came from the mainline, unlike a PR that took the line's commits there."""
        repo, merge = self.sources.mirror, pull.merge_commit
        is_here = merge and repo.has(merge) and repo.is_ancestor(merge, self.tag.commit)
        return bool(is_here) and self.scene.is_on_mainline(pull)

    def _merges_a_branch(self, pull: Pull) -> bool:
        own = is_promotion(self.scene, pull) or pull.head_branch in self.line.branches
        return own or "merg" in pull.title.casefold()

    def _parts(self, pull: Pull) -> tuple[str, ...]:
        return queries.parts_of(self.sources.mirror, best_guess(self.sources, self.scene, pull))

    def _of_fixes(self) -> Iterator[Addition]:
        sources, scene, line = self.sources, self.scene, self.line
        numbers = {pull.number for pull in sources.pulls(sorted(self.numbers))}
        numbers |= sources.store.linked(scene.repo.id, numbers)
        sources.reread(numbers)  # a note is often written last
        linker = Linker(sources, scene)
        for pull in sources.pulls(numbers):
            linker.link(pull.number)
        for group in links.groups(sources, links.reach(sources, numbers)):
            case, reading = gather(sources, scene, group, locate=True)
            for number in (fix for fix, branch in case.landings if branch == line.branch):
                found = findings_for(scene, case, reading, number, line).landings
                if found and not (number in case.carriers and case.carriers[number].brought):
                    yield from self._of_fix(case, number, found)

    def _of_fix(self, case: Case, number: int, found: tuple[Landing, ...]) -> Iterator[Addition]:
        fix = (case.fixes.get(number) or case.carriers[number]).pull
        merged = [case.carriers[landing.pr].pull for landing in found if landing.pr]
        self.explained.update(*map(self._parts, (fix, *merged)), (each.commit for each in found))
        self.titles.update(plain_title(pull.title) for pull in (fix, *merged))
        had, has = (
            landings.is_held_by(self.sources, self.scene, fix, self.line, merged, tag)
            for tag in (self.previous, self.tag)
        )
        merges_line = (
            fix.head_repo == self.scene.repo.name and fix.head_branch in self.line.branches
        )
        if had == has or merges_line or (is_routine(fix.title) and not merged):
            return
        first = next((one for one in found if one.tag == self.tag), found[-1])
        beside = (
            o for o in found if o.at <= first.at and not (o.revert and o.revert.at < first.at)
        )
        landing = first if first.pr else next((one for one in beside if one.pr), first)
        carrier = case.carriers[landing.pr].pull if landing.pr and landing.pr != number else None
        own = Addition(fix.title, fix.body, fix.url, fix.author, landing.commit, fix, carrier)
        if has:
            yield own
            return
        revert = next((one.revert.commit for one in reversed(found) if one.revert), None)
        undoers = landed_by(self.sources, self.scene, revert) if revert else []
        undoer = next((p for p in undoers if not links.is_housekeeping(self.scene, p)), None)
        self.explained.update(filter(None, [revert]))
        yield replace(own, commit=revert, carrier=undoer, reverted=True)

    def _of_commits(self, fixes: list[tuple[str, ...]]) -> Iterator[Addition]:
        repo, staging = self.sources.mirror, self.scene.branches.get(self.line.target)
        seen = set()
        for commit, tip in reversed(self.loose.items()):
            own, clues = repo.workshop.commit(commit), repo.clues(commit)
            self.titles.add(clues.title)
            is_copy = any(other.startswith(clues.picked_from) for other in self.explained)
            if commit in self.explained or is_copy or is_routine(clues.subject):
                continue
            if (own.author, clues.title) in seen or any(
                tags.brings(repo, commit, f) for f in fixes
            ):
                continue
            source = staging if staging and repo.is_ancestor(commit, staging) else tip
            had, has = (tags.holds(repo, commit, source, tag) for tag in (self.previous, self.tag))
            if had != has and repo.changes_of(commit):
                seen.add((own.author, clues.title))
                url, author = f"{self.scene.repo.url}/commit/{commit}", own.decoded(own.author)
                yield Addition(
                    clues.subject, own.text, url, author.partition(" <")[0], commit, reverted=had
                )

    def _reverted_by(self, commit: str) -> list[str]:
        repo = self.sources.mirror
        names = repo.clues(commit).reverts_commits
        found = (repo.workshop.look_up(f"{name}^{{commit}}") for name in names)
        return [each[0] for each in found if each]

    def _only_reverts(self, addition: Addition) -> bool:
        """What it reverts is listed instead, or else the two cancel out."""
        fix, repo = addition.fix, self.sources.mirror
        commits = self._parts(fix) if fix else tuple(filter(None, [addition.commit]))
        own = [commit for commit in commits if len(repo.workshop.commit(commit).parents) == 1]
        title = plain_title(grammar.reverted_title(addition.title) or "")
        names_pr = bool(fix and recognise.is_revert(fix) and grammar.reverted_prs(fix.body))
        names_commits = bool(own) and all(map(self._reverted_by, own))
        return names_pr or names_commits or title in self.titles - {""}
