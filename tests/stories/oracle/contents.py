"""What a commit holds. Each fix adds a mark such as `+A` to one line of one file."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

# A and B edit the same line, so each can conflict without the other.
PLACES = {"A": ("src/pdb.cs", 4), "B": ("src/pdb.cs", 4), "C": ("src/etw.cs", 9)}


def neighbours(fix):
    """The fixes that edit the same line as this one, itself included."""
    return {other for other in PLACES if PLACES[other] == PLACES[fix]}


@dataclass(frozen=True)
class Commit:
    tree: str
    parents: tuple[str, ...]
    committer: str
    at: datetime
    message: str

    @property
    def subject(self):
        return self.message.partition("\n")[0]


class Contents:
    """Reads a repository through one git process."""

    def __init__(self, git_dir):
        command = ["git", f"--git-dir={git_dir}", "cat-file", "--batch"]
        self._git = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for name in ("commit", "files", "marks", "ancestors"):
            setattr(self, name, cache(getattr(self, name)))

    def close(self):
        self._git.communicate()

    def commit(self, sha):
        head, _, message = self._read(sha).decode().partition("\n\n")
        who, at = re.search(r"^committer (.*) <.*> (\d+) ", head, re.M).groups()
        parents = tuple(re.findall(r"^parent (\w+)", head, re.M))
        return Commit(head[5:45], parents, who, _instant(at), message.strip())

    def annotated(self, sha):
        """The commit and the date of a tag object."""
        text = self._read(sha).decode()
        return text[7:47], _instant(re.search(r"^tagger .*> (\d+) ", text, re.M)[1])

    def files(self, sha):
        return dict(self._walk(self.commit(sha).tree, ""))

    def marks(self, sha):
        """The fixes that a commit holds."""
        files = self.files(sha)
        return frozenset(fix for fix, (path, _) in PLACES.items() if f" +{fix}" in files[path])

    def ancestors(self, sha):
        """With the commit itself."""
        return frozenset({sha}).union(*map(self.ancestors, self.commit(sha).parents))

    def fork_point(self, one, other):
        shared = self.ancestors(one) & self.ancestors(other)
        return max(shared, key=lambda sha: (len(self.ancestors(sha)), sha))

    def diff(self, base, head):
        """The lines that a PR would remove and add."""
        old, new = (
            Counter((p, line) for p, text in self.files(sha).items() for line in text.splitlines())
            for sha in (self.fork_point(base, head), head)
        )
        return frozenset(old - new), frozenset(new - old)

    def _walk(self, tree, folder):
        for mode, name, raw in re.findall(rb"(\d+) ([^\0]+)\0(.{20})", self._read(tree), re.S):
            if mode == b"40000":
                yield from self._walk(raw.hex(), f"{folder}{name.decode()}/")
            else:
                yield folder + name.decode(), self._read(raw.hex()).decode()

    def _read(self, sha):
        self._git.stdin.write(f"{sha}\n".encode())
        self._git.stdin.flush()
        size = int(self._git.stdout.readline().split()[2])
        return self._git.stdout.read(size + 1)[:-1]


def _instant(seconds):
    return datetime.fromtimestamp(int(seconds), UTC)
