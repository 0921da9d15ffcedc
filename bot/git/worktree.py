"""A throwaway work tree with a conflict in place, for a resolver's command to edit."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bot.base.hashing import short_hash
from bot.git.merge import Merge
from bot.git.objects import Change, format_commit, parse_changes, shown
from bot.git.patch import patch_between
from bot.git.process import GitError, environment, git, one_line
from bot.git.repository import Repository
from bot.git.workshop import MAX_TEXT
from bot.model.change import Caution

TIMEOUT = 600  # seconds
# All that a resolver inherits. A list of what to hide would miss the next secret.
_PASSED_ON = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR"}
_PREFIXES = ("LC_", "RESOLVER_")
_AS_STORED = "* -text -filter -ident -working-tree-encoding conflict-marker-size=7\n"
_NOBODY = b"servicing-bot <servicing-bot@localhost> 0 +0000"


@dataclass(frozen=True)
class Conflicted:
    """The pick of a commit that does not apply."""

    commit: str
    onto: str  # the target's commit
    tree: str  # its tree, after any earlier picks
    merge: Merge
    allowed: frozenset[bytes]  # the fix's files

    @property
    def key(self) -> str:
        """The same until the target changes a file that conflicts."""
        return short_hash(repr((self.commit, self.merge.conflicts, self.merge.paths)), 32)


@dataclass(frozen=True)
class Edited:
    """Path and content are bytes as Latin-1, so that they can be stored as JSON."""

    path: str
    was: str  # its blob before the edit
    mode: int  # 0 when it was removed
    content: str


@dataclass(frozen=True)
class Answer:
    files: tuple[Edited, ...] = ()
    refusal: Caution | None = None


class WorkTree:
    """Only making one uses the repository, so another thread may `run` and `close` it."""

    def __init__(self, repo: Repository, conflict: Conflicted) -> None:
        self._conflict = conflict
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        with ExitStack() as cleanup:
            # The resolver can configure the tree's own .git, so edits are read through a copy.
            self._root, self._copy = (
                Path(cleanup.enter_context(tempfile.TemporaryDirectory(None, name, None, True)))
                for name in ("servicing-conflict-", "servicing-git-")
            )
            self._check_out(repo)
            shutil.copytree(self._root / ".git", self._copy, dirs_exist_ok=True)
            self._before = self._snapshot()
            self._describe(repo)
            self.close = cleanup.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, command: str, timeout: float) -> Answer:
        description = self._root / ".git/FIX"
        env = {k: v for k, v in os.environ.items() if k in _PASSED_ON or k.startswith(_PREFIXES)}
        env["SERVICING_FIX"] = str(description)
        env["SERVICING_CONFLICTS"] = os.fsdecode(b"\n".join(self._conflict.merge.paths))
        with description.open("rb") as stdin, tempfile.TemporaryFile() as output:
            process = self._process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=self._root,
                env=env,
                stdin=stdin,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = process.wait(0 if self._stopped else timeout)
            except subprocess.TimeoutExpired:
                return Answer(refusal=Caution("resolver-slow", (f"{timeout:g}",)))
            finally:
                self.stop()
            if status:
                output.seek(max(output.seek(0, os.SEEK_END) - 1000, 0))
                said = one_line(output.read())
                for name in filter(lambda name: name.startswith("RESOLVER_") and env[name], env):
                    said = said.replace(env[name], f"${name}")
                return Answer(refusal=Caution("resolver-failed", (str(status), said)))
        try:
            return self._edits()
        except (GitError, OSError):
            return Answer(refusal=Caution("resolver-unreadable"))

    def stop(self) -> None:
        """Ends the command and all that it started."""
        self._stopped = True
        if process := self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)  # which sudo and docker pass on
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
                os.killpg(process.pid, signal.SIGKILL)
            process.poll()
            self._process = None

    def _check_out(self, repo: Repository) -> None:
        shop, (head, tree) = repo.workshop, (self._conflict.onto, self._conflict.tree)
        if tree != repo.tree_of(head):
            data = format_commit(tree, (head,), _NOBODY, _NOBODY, b"Earlier picks\n")
            shop.keep(head := shop.write("commit", data))
        repo.download_changes(shop.changes(shop.empty_tree, tree))
        own = self._root / ".git"
        self._git(own, "init", "--quiet", "--template=", f"--object-format={shop.format}")
        (own / "objects/info/alternates").write_bytes(bytes(shop.real_objects) + b"\n")
        if (shallow := shop.real_objects.with_name("shallow")).exists():
            shutil.copy(shallow, own)
        (own / "info").mkdir()
        (own / "info/attributes").write_text(_AS_STORED)
        (own / "HEAD").write_text(f"{head}\n")
        self._git(own, "read-tree", head)
        self._git(own, "checkout-index", "--all", "--index", ok=(0, 1, 128))  # a blob may be absent
        self._git(own, "cherry-pick", "--mainline=1", self._conflict.commit, ok=(1,))

    def _describe(self, repo: Repository) -> None:
        """The fix's message, then the files that conflict, then its diff."""
        commit, paths = self._conflict.commit, self._conflict.merge.paths
        with (self._root / ".git/FIX").open("wb") as file:
            file.write(f"commit {commit}\n\n{repo.workshop.commit(commit).text.strip()}\n".encode())
            file.write(b"\nConflicts:\n%s\n" % b"".join(b"\t%s\n" % path for path in paths))
            file.writelines(patch_between(repo, repo.tree_before(commit), repo.tree_of(commit)))

    def _snapshot(self) -> str:
        """New files that the project ignores, such as a build's, are not edits."""
        self._git(self._copy, "add", "--all")
        return self._git(self._copy, "write-tree", "--missing-ok").decode().strip()

    def _edits(self) -> Answer:
        args = ("diff-tree", "-r", "-z", "--raw", "--no-renames", self._before, self._snapshot())
        changes = parse_changes(self._git(self._copy, *args))
        if outside := [change for change in changes if change.path not in self._conflict.allowed]:
            return _refused("outside", outside)
        if odd := [change for change in changes if not self._is_plain(change)]:
            return _refused("unreadable", odd)
        return Answer(
            tuple(
                Edited(
                    path.decode("latin-1"),
                    old.oid if old else "",
                    new.mode if new else 0,
                    self._git(self._copy, "cat-file", "blob", new.oid).decode("latin-1")
                    if new
                    else "",
                )
                for path, old, new in changes
            )
        )

    def _is_plain(self, change: Change) -> bool:
        size = change.new and (self._root / os.fsdecode(change.path)).lstat().st_size
        return not change.new or (change.new.is_file and (size or 0) <= MAX_TEXT)

    def _git(self, git_dir: Path, *args: str, ok: tuple[int, ...] = (0,)) -> bytes:
        settings = {
            "merge.conflictStyle": "diff3",
            "core.excludesFile": os.devnull,
            "core.attributesFile": os.devnull,
            "user.name": "servicing-bot",
            "user.email": "servicing-bot@localhost",
        }
        env = environment(settings) | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        if git_dir == self._copy:
            env |= {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(self._root)}
        return git(args, env, cwd=self._root, ok=ok).stdout


def _refused(kind: str, changes: list[Change]) -> Answer:
    return Answer(refusal=Caution(f"resolver-{kind}", tuple(shown(c.path) for c in changes[:100])))
