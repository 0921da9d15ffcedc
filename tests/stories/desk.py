"""Where people make their commits. Objects are written by hand, as git's processes cost most."""

import hashlib
import zlib
from collections import defaultdict

from tests.stories.oracle.contents import PLACES


class Desk:
    def __init__(self, git_dir, contents, clock):
        self._objects, self._git, self._clock = git_dir / "objects", contents, clock

    def commit(self, parent, message, add=(), remove=(), files=None):
        """Adds and removes marks as a person would, resolving any conflict on the way."""
        tree = self._git.files(parent) | (files or {})
        marks = (self._git.marks(parent) | {*add}) - {*remove}
        for path, index in {*PLACES.values()}:
            lines = tree[path].splitlines()
            here = sorted(fix for fix in marks if PLACES[fix] == (path, index))
            lines[index] = " +".join([lines[index].partition(" +")[0], *here])
            tree[path] = "\n".join(lines) + "\n"
        head = f"tree {self._tree(tree)}\nparent {parent}\nauthor {self._me}\ncommitter {self._me}"
        return self._write("commit", f"{head}\n\n{message}\n".encode())

    def origin(self, tip, fix, whole=False):
        """The commit that last added or removed a mark; with `whole`, the merge that brought it."""
        held = fix in self._git.marks(tip)
        while parents := self._git.commit(tip).parents[: 1 if whole else None]:
            same = [parent for parent in parents if (fix in self._git.marks(parent)) == held]
            if not same:
                return tip
            tip = same[0]
        return None

    def revert(self, tip, sha):
        """With git's own message."""
        commit = self._git.commit(sha)
        before, after = self._git.marks(commit.parents[0]), self._git.marks(sha)
        merge = f", reversing\nchanges made to {commit.parents[0]}" if commit.parents[1:] else ""
        message = f'Revert "{commit.subject}"\n\nThis reverts commit {sha}{merge}.'
        return self.commit(tip, message, add=before - after, remove=after - before)

    @property
    def _me(self):
        return f"dev <dev@example.com> {self._clock().timestamp():.0f} +0000"

    def _tree(self, files):
        folders, entries = defaultdict(dict), {}
        for path, text in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = text
            else:
                entries[name] = f"100644 {name}", self._write("blob", text.encode())
        for name, inside in folders.items():
            entries[f"{name}/"] = f"40000 {name}", self._tree(inside)
        rows = (entries[key] for key in sorted(entries))
        data = b"".join(f"{words}\0".encode() + bytes.fromhex(sha) for words, sha in rows)
        return self._write("tree", data)

    def _write(self, kind, data):
        data = f"{kind} {len(data)}\0".encode() + data
        sha = hashlib.sha1(data).hexdigest()
        path = self._objects / sha[:2] / sha[2:]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(data))
        return sha
