"""The separate work tree in which a person resolves a conflict."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from bot.base.errors import ServicingError
from bot.git.adapt import adapted
from bot.git.changeset import each_of
from bot.git.merge import replay
from bot.git.messages import with_trailers
from bot.git.objects import Commit, Entry, format_commit, shown
from bot.git.repository import Repository
from bot.git.resolver import marked_files
from bot.model.change import Sibling, Trial
from bot.port.commits import own_copy
from bot.port.project import Project
from bot.port.session import Stop
from bot.port.terminal import Git

_PICKING = "CHERRY_PICK_HEAD"


@dataclass(frozen=True)
class Leftover:
    kind: str  # "markers", "undecided" or "untracked"
    path: str
    line: int = 0


def place_for(project: Project, fallback: Path) -> Path:
    """Beside the checkout, where editors and builds treat it like any other."""
    home = project.git.where
    is_nested = Git(home.parent)("rev-parse", "--git-dir", ok=(0, 128))
    folder = fallback if is_nested or not os.access(home.parent, os.W_OK) else home.parent
    stem = f"{home.name.removesuffix('.git')}-port"
    places = (folder / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    return next(place for place in places if not os.path.lexists(place))


class Desk:
    def __init__(self, project: Project, path: Path) -> None:
        self._project, self._repo, self.path = project, project.repo, path
        self._git = Git(path)
        # For moving files about, which is no checkout that the person's hooks should hear of.
        self._quiet = Git(
            path,
            {"GIT_LITERAL_PATHSPECS": "1"},
            (f"core.hooksPath={os.devnull}", "submodule.recurse=false"),
        )

    @property
    def exists(self) -> bool:
        return (self.path / ".git").is_file()

    def remove(self) -> None:
        """Git refuses a folder that is none of this clone's work trees."""
        self._project.git("worktree", "remove", "-f", "-f", "--", str(self.path), ok=(0, 128))

    def lay_out(
        self, commit: str, base: str, pick: Commit, trial: Trial, siblings: Sequence[Sibling]
    ) -> Stop:
        """Leaves a cherry-pick in progress, so that git's own commands work there too."""
        git, repo = self._quiet, self._repo
        if not self.exists:
            add = ("worktree", "add", "-f", "-f", "--detach", "--no-checkout")
            replace(git, where=self._project.git.where)(*add, "--", str(self.path), base)
        git("update-ref", "--no-deref", "HEAD", base)
        git("reset", "--quiet", "--hard")
        git("cherry-pick", "--no-commit", "--mainline=1", commit, ok=(0, 1))

        settled = _best_start(repo, commit, base, siblings)
        tree = repo.workshop.edit(repo.tree_of(base), {p: e for p, (e, _) in settled.items()})
        data = format_commit(tree, (base,), pick.author, pick.committer, b"Adapted\n")
        repo.workshop.keep(start := repo.workshop.write("commit", data))
        for path, (entry, _) in settled.items():
            take = ("checkout", "--ignore-skip-worktree-bits", start)
            drop = ("rm", "--quiet", "--force", "--sparse", "--ignore-unmatch")
            git(*(take if entry else drop), "--", os.fsdecode(path))

        model = own_copy(self._project, pick, base, sign=False)
        git("update-ref", _PICKING, model)  # from which `git commit` takes the author
        self._own_file("MERGE_MSG").write_bytes(repo.workshop.commit(model).message)
        left = {_shown(path): self._digest(path) for path in self._unmerged()}
        return Stop(trial, {shown(path): how for path, (_, how) in settled.items()}, left)

    def was_given_up(self, base: str) -> bool:
        """By deleting the folder, or with `git cherry-pick --abort`."""
        if not self.exists:
            return True
        is_picking = self._git("rev-parse", "--quiet", "--verify", _PICKING, ok=(0, 1))
        return not (is_picking or self.head != base or self._git("status", "--porcelain", "-uno"))

    @property
    def head(self) -> str:
        return self._git("rev-parse", "HEAD")

    def leftovers(self, commit: str, base: str, stop: Stop) -> list[Leftover]:
        """What stands between the files as they are, staged or not, and a commit."""
        repo, result = self._repo, self.snapshot()
        if not repo.is_ancestor(base, self.head):
            raise ServicingError(
                f"{self.path} has left the line: its HEAD does not build on {base[:12]}. "
                f"Go back with `git switch --detach {base[:12]}`, or give up with --abort"
            )
        fix, tree = each_of(repo, [commit])[0], repo.tree_of(base)
        merge = replay(repo, fix.before, fix.after, tree)
        changed = {change.path for change in repo.workshop.changes(tree, result)}
        marked = marked_files(repo, fix, merge, tree, result, changed)
        found = [Leftover("markers", shown(p), _first_marker(repo, result, p)) for p in marked]
        for path in merge.paths:
            if path not in marked and (line := self._marker_in_large(tree, result, path)):
                marked.append(path)
                found.append(Leftover("markers", shown(path), line))
        # A deleted or binary file shows no markers, so only a person can say that it is right.
        found += [
            Leftover("undecided", _shown(path))
            for path in self._unmerged()
            if os.fsencode(path) not in marked and stop.left.get(_shown(path)) == self._digest(path)
        ]
        new = self._git.paths("ls-files", "--others", "--exclude-standard")
        return found + [Leftover("untracked", _shown(p)) for p in new if not p.endswith(".orig")]

    def is_empty(self, base: str) -> bool:
        return self.snapshot() == self._repo.tree_of(base)

    def commit(self, commit: str, base: str, pick: Commit) -> str:
        """Through the person's hooks and signing key. Commits that they made themselves stay."""
        repo, git = self._repo, self._git
        git("add", "--update", "--sparse")
        how: tuple[str, ...] = ("--amend", "--no-edit")
        if self.head == base:
            how = ("--reuse-message", own_copy(self._project, pick, base, sign=False))
        is_due = git("write-tree") != repo.tree_of(self.head)
        if is_due and not git.aloud("commit", "--quiet", "--cleanup=whitespace", *how):
            raise ServicingError(
                f"git did not commit, for the reason above. Your resolution is safe in {self.path}"
                ": mend that, or commit there yourself, and run `servicing-bot port --continue`"
            )
        made = repo.rev_list(self.head, f"^{base}")
        if any(commit.startswith(repo.clues(each).picked_from) for each in made):
            return made[0]
        last = repo.workshop.commit(made[0])  # its own message lacks the line that links it
        named = replace(last, message=with_trailers(last.message, [commit]))
        return own_copy(self._project, named, last.parents[0])

    def put_aside(self, tree: str) -> str:
        """A commit with a snapshot of the files, which outlasts the folder."""
        if tree == self._repo.tree_of(self.head):
            return self.head
        return self._quiet("commit-tree", "-p", "HEAD", "-m", "Unfinished backport", tree)

    def snapshot(self, with_new: bool = False) -> str:
        """Through a copy of the index, which must still tell a merge tool what conflicts."""
        with tempfile.TemporaryDirectory() as folder:
            index = shutil.copy2(self._own_file("index"), folder)
            git = replace(self._quiet, env={"GIT_INDEX_FILE": index})
            git("add", "--update", "--sparse")
            if with_new:
                git("add", "--ignore-errors", "--sparse", "--", ".", ":!*.orig", ok=(0, 1, 128))
            return git("write-tree")

    def _marker_in_large(self, tree: str, result: str, path: bytes) -> int | None:
        """The engine does not read such a file, though git has merged it."""
        if self._repo.workshop.text(self._repo.workshop.entry(result, path)) is not None:
            return None
        said = self._quiet("diff", "--check", tree, result, "--", os.fsdecode(path), ok=(0, 2))
        found = re.search(r":(\d+): leftover conflict marker$", said, re.M)
        return int(found[1]) if found else None

    def _unmerged(self) -> list[str]:
        rows = self._git.paths("ls-files", "--unmerged")
        return list(dict.fromkeys(row.partition("\t")[2] for row in rows))

    def _digest(self, path: str) -> str:
        file = self.path / path
        return sha256(file.read_bytes()).hexdigest() if file.is_file() else ""

    def _own_file(self, name: str) -> Path:
        return self.path / self._git("rev-parse", "--git-path", name)


def _best_start(
    repo: Repository, commit: str, base: str, siblings: Sequence[Sibling]
) -> dict[bytes, tuple[Entry | None, str]]:
    """The engine settles all of a conflict or none. A person is helped by each single file."""
    shop, fix, tree = repo.workshop, each_of(repo, [commit])[0], repo.tree_of(base)
    merge = replay(repo, fix.before, fix.after, tree)
    settled: dict[bytes, tuple[Entry | None, str]] = {}
    for conflict in merge.conflicts:
        notices = tuple(notice for notice in merge.notices if conflict.path in notice.paths)
        if found := adapted(
            repo, fix, replace(merge, conflicts=(conflict,), notices=notices), base
        ):
            how = "left out" if found.left_out else "adapted"
            settled[conflict.path] = shop.entry(found.tree, conflict.path), how
    for sibling in siblings[:1]:
        theirs = replay(repo, repo.tree_of(sibling.base), repo.tree_of(sibling.head), tree)
        for path, _, entry in shop.changes(tree, theirs.tree):
            is_news = path in merge.paths or entry != shop.entry(merge.tree, path)
            if is_news and path not in theirs.paths:
                settled[path] = entry, f"as on {sibling.branch}"
    return dict(sorted(settled.items()))


def _first_marker(repo: Repository, tree: str, path: bytes) -> int:
    lines = (repo.workshop.text(repo.workshop.entry(tree, path)) or b"").split(b"\n")
    starts = (b"<" * 7, b"|" * 7, b"=" * 7, b">" * 7)
    numbers = (n for start in starts for n, line in enumerate(lines, 1) if line.startswith(start))
    return next(numbers, 1)


def _shown(path: str) -> str:
    return shown(os.fsencode(path))
