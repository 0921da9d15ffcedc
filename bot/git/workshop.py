"""A private, throwaway repository that borrows the real one's objects.

All reading and merging happens here, so no configuration, hook, merge driver or replace ref can
change a result, nothing is fetched by surprise, and failed trials leave no litter behind.
"""

import hashlib
import os
import secrets
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from bot.git.objects import (
    DIRECTORY,
    Change,
    Commit,
    Entry,
    format_tree,
    parse_changes,
    parse_commit,
    parse_tree,
)
from bot.git.process import GitError, Helper, environment, git

MAX_TEXT = 4 * 2**20  # larger files are merged by git, but never read into memory

Files = frozenset[tuple[bytes, bytes]]  # paths and their contents

_OBJECTS = ("cat-file", "--batch-command")
_LINES = ("diff-tree", "--stdin", "--unified=0", "--histogram")
_FILES = ("diff-tree", "--stdin", "-r", "-t", "-z", "--raw", "--no-renames")


class Workshop:
    def __init__(self, common_dir: Path, object_format: str) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="servicing-git-")
        self._root = Path(self._directory.name)
        self._nowhere = self._root / "refs"  # empty, so git finds no attributes in it
        self.real_objects = common_dir / "objects"
        self.format = object_format
        self._helpers: dict[tuple[str, ...], Helper] = {}
        self.last_failure: GitError | None = None
        self._attributes: Files = frozenset()
        self._end = secrets.token_urlsafe(16) + "!"
        self._env = environment({}) | {
            "GIT_DIR": str(self._root),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        for name in ("objects/info", "refs", "work"):
            (self._root / name).mkdir(parents=True)
        (self._root / "HEAD").write_text("ref: refs/heads/unused\n")
        (self._root / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\nattributesFile = {os.devnull}\n"
            "deltaBaseCacheLimit = 32m\nlooseCompression = 0\n"
            f"[extensions]\nobjectFormat = {object_format}\n"
        )
        (self._root / "objects/info/alternates").write_bytes(bytes(self.real_objects) + b"\n")
        self.is_shallow = (common_dir / "shallow").exists()
        if self.is_shallow:
            shutil.copy(common_dir / "shallow", self._root)
        self.empty_tree = self.write("tree", b"")
        self.commit = lru_cache(4096)(self._commit)
        self.tree = lru_cache(512)(self._tree)
        self._text = lru_cache(32)(self._read_text)
        self.merge_tree = lru_cache(16)(self._merge_tree)
        self.history = lru_cache(64)(self.git)  # there are no refs here, so its answers stand
        self.patch = lru_cache(16)(self._patch)
        self._differences = lru_cache(8)(self._diff)

    def close(self) -> None:
        for helper in self._helpers.values():
            helper.close()
        self._directory.cleanup()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Remembers a failure, so that a mirror can check itself for damage afterwards."""
        try:
            yield
        except GitError as error:
            self.last_failure = error
            raise

    def git(
        self, *args: str, stdin: bytes | None = None, ok: Container[int] = (0,)
    ) -> subprocess.CompletedProcess[bytes]:
        with self.watched():
            return git(args, self._env, stdin=stdin, cwd=self._nowhere, ok=ok)

    def lines(self, *args: str) -> Iterator[bytes]:
        """The output of a command that may say more than fits in memory.

        A very long line comes in pieces, and a space starts each piece after the first.
        """
        with self.watched(), tempfile.TemporaryFile() as output:
            git(args, self._env, stdout=output, cwd=self._nowhere)
            output.seek(0)
            prefix = b""
            while piece := output.readline(MAX_TEXT):
                yield prefix + piece
                prefix = b"" if piece.endswith(b"\n") else b" "

    def look_up(self, name: str) -> tuple[str, int] | None:
        """An object's id and size, or None when it is not here."""
        with self._ask(_OBJECTS, f"info {name}") as helper:
            answer = helper.line().split()
        return (answer[0].decode(), int(answer[2])) if len(answer) == 3 else None

    def read(self, oid: str, kind: str) -> bytes:
        with self._ask(_OBJECTS, f"contents {oid}") as helper:
            answer = helper.line().split()
            if len(answer) != 3:
                raise GitError(f"{kind} {oid} is missing; the clone may be shallow or incomplete")
            data = helper.read(int(answer[2]))
            helper.line()
        if answer[1].decode() != kind:
            raise GitError(f"{oid} is not a {kind}")
        return data

    def text(self, entry: Entry | None) -> bytes | None:
        """A file's content, unless it is binary, too large, not here or no regular file."""
        try:
            return self._text(entry.oid) if entry and entry.is_file else None
        except KeyError:  # which is not remembered, since it may yet be downloaded
            return None

    def entry(self, tree: str, path: bytes) -> Entry | None:
        entry: Entry | None = Entry(DIRECTORY, tree)
        for name in path.split(b"/"):
            entry = self.tree(entry.oid).get(name) if entry and entry.mode == DIRECTORY else None
        return entry

    def changes(self, old_tree: str, new_tree: str) -> list[Change]:
        """The files that differ between two trees. Needs no blobs."""
        return [
            change
            for change in self._differences(old_tree, new_tree)
            if all(side.mode != DIRECTORY for side in (change.old, change.new) if side)
        ]

    def write(self, kind: str, data: bytes) -> str:
        stored = b"%s %d\0%s" % (kind.encode(), len(data), data)
        oid = hashlib.new(self.format, stored, usedforsecurity=False).hexdigest()
        file = self._loose(oid)
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(zlib.compress(stored, 1))
        return oid

    def edit(self, tree: str, edits: Mapping[bytes, Entry | None]) -> str:
        """A copy of a tree with these paths replaced or, for None, removed."""
        entries: dict[bytes, Entry | None] = dict(self.tree(tree))
        below: dict[bytes, dict[bytes, Entry | None]] = {}
        for path, entry in edits.items():
            name, _, rest = path.partition(b"/")
            if rest:
                below.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        for name, inner in below.items():
            old = entries.get(name)
            new = self.edit(old.oid if old else self.empty_tree, inner)
            entries[name] = None if new == self.empty_tree else Entry(DIRECTORY, new)
        return self.write("tree", format_tree({n: e for n, e in entries.items() if e}))

    def keep(self, oid: str) -> None:
        """Copies a commit made here into the real repository. Keep its parent first."""
        commit = self.commit(oid)
        changed = self._differences(self.commit(commit.parents[0]).tree, commit.tree)
        # Contents before what refers to them, so that an interruption leaves nothing broken.
        for name in [*(c.new.oid for c in reversed(changed) if c.new), commit.tree, oid]:
            ours, theirs = self._loose(name), self.real_objects / name[:2] / name[2:]
            if not ours.exists() or theirs.exists():
                continue
            partial = theirs.with_name(f"tmp_obj_{secrets.token_hex(6)}")
            try:
                theirs.parent.mkdir(exist_ok=True)
                shutil.copyfile(ours, partial)
                partial.rename(theirs)
            except OSError as error:
                raise GitError(
                    f"cannot store the result in {self.real_objects}: {error.strerror}"
                ) from None

    def _merge_tree(
        self, ours: str, theirs: str, attributes: Files
    ) -> subprocess.CompletedProcess[bytes]:
        """Merges in a work tree that holds only `attributes`, the one place git reads them from."""
        work = self._root / "work"
        if attributes != self._attributes:
            shutil.rmtree(work)
            work.mkdir()
            self._attributes = attributes
            for path, content in attributes:
                file = work / os.fsdecode(path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        args = ("merge-tree", "--write-tree", "-z", ours, theirs)
        with self.watched():
            return git(args, self._env, cwd=work, ok=(0, 1))

    def _patch(self, old_blob: str, new_blob: str) -> bytes:
        """A diff without context. Wrapped in trees, the blobs need no process of their own."""
        old, new = (format_tree({b"f": Entry(0o100644, blob)}) for blob in (old_blob, new_blob))
        return self._diff_tree(_LINES, self.write("tree", old), self.write("tree", new))

    def _loose(self, oid: str) -> Path:
        return self._root / f"objects/{oid[:2]}/{oid[2:]}"

    def _read_text(self, oid: str) -> bytes | None:
        if not (found := self.look_up(oid)):
            raise KeyError(oid)
        data = self.read(oid, "blob") if found[1] <= MAX_TEXT else None
        return None if data is None or b"\0" in data[:8000] else data

    def _commit(self, oid: str) -> Commit:
        return parse_commit(oid, self.read(oid, "commit"))

    def _tree(self, oid: str) -> dict[bytes, Entry]:
        return parse_tree(self.read(oid, "tree"), len(oid) // 2)

    def _diff(self, old_tree: str, new_tree: str) -> tuple[Change, ...]:
        return parse_changes(self._diff_tree(_FILES, old_tree, new_tree))

    def _diff_tree(self, args: tuple[str, ...], old_tree: str, new_tree: str) -> bytes:
        # diff-tree echoes a line that names no object, which marks the end of its answer.
        end = f"{self._end}\n".encode()
        with self._ask(args, f"{old_tree} {new_tree}\n{self._end}") as helper:
            lines = [helper.line()]
            while not lines[-1].endswith(end):
                lines.append(helper.line())
            if len(lines) == 1:
                raise GitError(f"tree {old_tree} or {new_tree} is missing; the clone is incomplete")
        return b"".join(lines[1:]).removesuffix(end)

    @contextmanager
    def _ask(self, args: tuple[str, ...], request: str) -> Iterator[Helper]:
        with self.watched():
            helper = self._helpers.get(args)
            if helper is None or not helper.alive:
                helper = self._helpers[args] = Helper(args, self._env, self._nowhere)
            helper.send(request)
            yield helper
