"""An index of what a branch's commit messages claim."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from bot.git.messages import plain_title
from bot.git.process import GitError
from bot.git.queries import parts_of
from bot.git.repository import Repository, full_sha

MAX_COMMITS = 100_000


class BranchIndex:
    """The commits that a branch has gained since it parted from some fixes.

    Built once, it answers for any of those fixes without walking history again.
    """

    def __init__(self, repo: Repository, tip: str, fixes: Sequence[str]) -> None:
        self.tip = full_sha(tip)
        self._repo = repo
        self._age: dict[str, int] = {}  # a commit is younger than its parents
        self._claims: defaultdict[tuple[str, str | int], list[str]] = defaultdict(list)
        own, shared = repo.between(tip, _common_ancestors(repo, fixes), MAX_COMMITS + 1)
        self._boundary = {tip, *shared}
        if len(own) > MAX_COMMITS:
            raise GitError(f"the target is over {MAX_COMMITS:,} commits away from the fix")
        for age, commit in enumerate(own):
            self._age[commit] = age
            self._add(commit)

    def contains(self, fix: str) -> bool:
        return fix in self._age or fix in self._boundary

    def is_later(self, commit: str, other: str) -> bool:
        """A commit that is not in the index counts as older than all that are."""
        return self._age.get(commit, len(self._age)) < self._age.get(other, len(self._age))

    def picks_of(self, commit: str) -> list[str]:
        """Commits whose trailer names this one. Like all lists here, newest first."""
        return [
            pick
            for pick in self._find("picked", commit[:7])
            if commit.startswith(self._repo.clues(pick).picked_from)
        ]

    def referring_to(self, pr: int) -> list[str]:
        return self._find("reference", pr)

    def titled(self, title: str) -> list[str]:
        return self._find("title", title)

    def revert_of(self, commit: str, prs: Iterable[int] = ()) -> str | None:
        """The later commit that reverts this one, or its PR, and was not reverted in turn."""
        last = next(iter(self.reverts_of([commit], tuple(prs))), None)
        return last if last and not self.restoration_of(last) else None

    def restoration_of(self, revert: str) -> str | None:
        """The commit that takes a revert back. It may name the revert, or its PR's merge commit."""
        parts = (p for p in parts_of(self._repo, (revert,)) if self._repo.clues(p).is_revert)
        return next(filter(None, map(self.revert_of, parts)), None)

    def latest_form(self, revert: str) -> str:
        """Where a revert was taken back and then made again, the commit that last made it."""
        for restoration in self.reverts_of(parts_of(self._repo, (revert,)))[:1]:
            if again := self.restoration_of(restoration):
                return self.latest_form(again)
        return revert

    def reverts_of(self, commits: Iterable[str], prs: Collection[int] = ()) -> list[str]:
        """Every later commit that says that it reverts one of these, or one of these PRs."""
        found = {revert for commit in commits for revert in self._reverting(commit, prs)}
        return sorted(found, key=self._age.__getitem__)

    def _reverting(self, commit: str, prs: Collection[int]) -> set[str]:
        clues = self._repo.clues(commit)
        names = (commit, *clues.picked_from)  # a revert may itself be a backport
        by_id = [
            revert
            for name in names
            for revert in self._find("reverts", name[:7])
            if any(
                name.startswith(sha) or sha.startswith(name)
                for sha in self._repo.clues(revert).reverts_commits
            )
        ]
        by_pr = [r for pr in {clues.pr, *prs} if pr for r in self._find("reverts pr", pr)]
        by_title = [r for r in self._find("reverts title", clues.title) if self._undoes(r, commit)]
        return {revert for revert in (*by_id, *by_pr, *by_title) if self.is_later(revert, commit)}

    def _undoes(self, revert: str, commit: str) -> bool:
        """Titles repeat, so a revert known only by title must name no other commit or PR."""
        said, clues = self._repo.clues(revert), self._repo.clues(commit)
        parts = map(self._repo.clues, parts_of(self._repo, (revert,)))
        named = [sha for part in parts for sha in part.reverts_commits]
        if not commit.startswith(tuple(named)) and any(self._find("id", s[:7]) for s in named):
            return False
        if said.reverts_prs and clues.pr and not set(said.reverts_prs) & set(clues.references):
            return False
        paths = {change.path for change in self._repo.changes_of(commit)}
        return any(change.path in paths for change in self._repo.changes_of(revert))

    def _find(self, kind: str, key: str | int) -> list[str]:
        return self._claims.get((kind, key), [])

    def _add(self, commit: str) -> None:
        clues = self._repo.clues(commit)
        keys: list[tuple[str, str | int]] = [("id", commit[:7]), ("title", clues.title)]
        keys += [("picked", sha[:7]) for sha in clues.picked_from]
        keys += [("reference", pr) for pr in clues.references]
        if clues.is_revert:
            keys += [("reverts", sha[:7]) for sha in clues.reverts_commits]
            keys += [("reverts pr", pr) for pr in clues.reverts_prs]
            keys.append(("reverts title", plain_title(clues.reverts_subject or "")))
        for key in keys:
            if key[1]:
                self._claims[key].append(commit)


def _common_ancestors(repo: Repository, commits: Sequence[str]) -> list[str]:
    bases = [full_sha(commits[0])]
    for start in range(1, len(commits), 1000):  # a command line holds only so many
        more = map(full_sha, commits[start : start + 1000])
        found = repo.workshop.git("merge-base", "--octopus", *bases, *more, ok=(0, 1))
        if not (bases := found.stdout.decode().split()):
            break
    return bases
