"""One repository's git data. Refs and everything derived from object ids are kept in memory."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from bot.base.errors import ServicingError
from bot.sandbox.clock import stamp

ZERO = "0" * 40
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
CONFIG = """\
[core]
    bare = true
    fsync = none
[receive]
    autogc = false
    hideRefs = refs/pull
[uploadpack]
    allowFilter = true
    allowAnySHA1InWant = true
"""
LOG_FORMAT = "%H%x00%T%x00%P%x00%an%x00%ae%x00%aI%x00%cn%x00%ce%x00%cI%x00%B"


class GitFailure(ServicingError):
    pass


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    date: str

    def environment(self, role: str) -> dict[str, str]:
        values = {"NAME": self.name, "EMAIL": self.email, "DATE": self.date}
        return {f"GIT_{role}_{key}": value for key, value in values.items()}

    def line(self) -> str:
        moment = datetime.fromisoformat(self.date)
        return f"{self.name} <{self.email}> {int(moment.timestamp())} {moment:%z}"


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: list[str]
    author: Signature
    committer: Signature
    message: str


@dataclass
class FileChange:
    path: str
    old_path: str
    status: str  # git's letter
    blob: str
    additions: int = 0
    deletions: int = 0


def git(
    *args: str, stdin: bytes = b"", env: dict[str, str] | None = None, ok: tuple[int, ...] = (0,)
) -> "subprocess.CompletedProcess[bytes]":
    """Run git, untouched by the configuration, language and proxies of whoever runs us."""
    isolated = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
    }
    done = subprocess.run(
        ["git", *args], input=stdin, capture_output=True, env=isolated | (env or {})
    )
    if done.returncode not in ok:
        raise GitFailure(f"git {' '.join(args)}: {text(done.stderr + done.stdout).strip()}")
    return done


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def payload(
    tree: str, parents: list[str], message: str, author: Signature, committer: Signature
) -> bytes:
    """An unsigned commit object, which is what a signature covers."""
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    headers += [f"author {author.line()}", f"committer {committer.line()}"]
    return "\n".join([*headers, "", message]).encode()


class GitStore:
    def __init__(self, directory: Path, name: str) -> None:
        # A new folder each time, so that nothing an earlier run left is reused or lost.
        directory.mkdir(parents=True, exist_ok=True)
        self.path = path = Path(tempfile.mkdtemp(".git", f"{name}-", directory))
        self.refs: dict[str, str] = {}
        self.peeled: dict[str, str] = {}  # annotated tag objects, to what they tag
        for folder in ("objects/info", "refs"):
            (path / folder).mkdir(parents=True)
        (path / "config").write_text(CONFIG)
        self.set_head("main")
        # These take object ids only, so their answers never change.
        self.commit = cache(self._commit)
        self.raw = cache(self._raw)
        self.between = cache(self._between)
        self.merge_base = cache(self._merge_base)
        self.merge_tree = cache(self._merge_tree)
        self.changes = cache(self._changes)

    def run(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return git(f"--git-dir={self.path}", *args, stdin=stdin, env=env).stdout

    def ask(self, *args: str) -> str | None:
        """The output of a command whose exit status 1 means "no"."""
        done = git(f"--git-dir={self.path}", *args, ok=(0, 1))
        return None if done.returncode else text(done.stdout).strip()

    def borrow(self, source: Path) -> None:
        """Take over another repository's branches, tags and HEAD without copying its objects."""
        option = f"--git-dir={source / '.git' if (source / '.git').exists() else source}"
        try:
            where = git(option, "rev-parse", "--path-format=absolute", "--git-common-dir")
        except GitFailure:
            raise ServicingError(f"{source} is not a git repository") from None
        common = Path(os.fsdecode(where.stdout.rstrip(b"\n")))
        (self.path / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        if (common / "shallow").exists():
            shutil.copyfile(common / "shallow", self.path / "shallow")
        listing = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        (self.path / "packed-refs").write_bytes(git(option, *listing).stdout)
        self.read_refs()
        head = text(git(option, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).stdout).strip()
        branches = self.names("heads")
        choices = (head.removeprefix("refs/heads/"), "main", "master", *branches)
        self.set_head(next((name for name in choices if name in branches), "main"))

    def fork(self, name: str, default_branch_only: bool) -> "GitStore":
        """As on GitHub, a fork has its own refs but shares every object with its original."""
        fork = GitStore(self.path.parent, name)
        fork.borrow(self.path)
        shutil.rmtree(fork.path / "objects")
        (fork.path / "objects").symlink_to((self.path / "objects").resolve())
        if default_branch_only:
            for ref in fork.refs.keys() - {f"refs/heads/{self.default_branch}"}:
                fork.set_ref(ref, ZERO)
        return fork

    def set_head(self, branch: str) -> None:
        self.default_branch = branch
        (self.path / "HEAD").write_bytes(f"ref: refs/heads/{branch}\n".encode())

    def read_refs(self) -> None:
        rows = [line.split(" ") for line in (self.ask("show-ref", "-d") or "").split("\n") if line]
        self.refs = {name: sha for sha, name in rows if not name.endswith("^{}")}
        self.peeled = {self.refs[name[:-3]]: sha for sha, name in rows if name.endswith("^{}")}

    def set_ref(self, ref: str, sha: str) -> None:
        """`ref` is a full name; ZERO deletes it."""
        if sha == ZERO:
            self.run("update-ref", "-d", ref)
            del self.refs[ref]
        else:
            self.run("update-ref", ref, sha)
            self.refs[ref] = sha

    def names(self, kind: str) -> list[str]:
        prefix = f"refs/{kind}/"
        return sorted(ref.removeprefix(prefix) for ref in self.refs if ref.startswith(prefix))

    def branch(self, name: str) -> str | None:
        return self.refs.get(f"refs/heads/{name}")

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, tag or possibly abbreviated id names."""
        name = self.default_branch if name == "HEAD" else name
        for prefix in ("", "refs/", "refs/heads/", "refs/tags/"):
            if sha := self.refs.get(prefix + name):
                return self.peeled.get(sha, sha)
        if not re.fullmatch("[0-9a-f]{7,40}", name):
            return None
        if name in self.refs.values() and name not in self.peeled:
            return name
        try:
            return self.commit(name).sha
        except GitFailure:
            return None

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.merge_base(ancestor, descendant) == ancestor

    def unseen(self, sha: str) -> list[Commit]:
        """The commits of `sha` that no branch has."""
        return self._log(sha, "--not", "--branches")

    def fork_point(self, base: str, head: str) -> str:
        """What the changes that `head` proposes to `base` are measured from."""
        return self.merge_base(base, head) or EMPTY_TREE

    def patches(self, old: str, new: str) -> list[str]:
        """The hunks of each of `changes(old, new)`; empty for a binary or merely renamed file."""
        try:
            diff = text(self.run("diff-tree", "-r", "-M", "-p", old, new))
        except GitFailure:
            return [""] * len(self.changes(old, new))
        parts = re.split(r"(?:^|\n)(diff --git .*)", diff)
        # A file that changes type has two sections under one heading.
        sections = dict(zip(parts[1::2], parts[2::2], strict=True)).values()
        return ["".join(section.partition("\n@@")[1:]).strip("\n") for section in sections]

    def write_commit(
        self, tree: str, parents: list[str], message: str, author: Signature, committer: Signature
    ) -> str:
        return self.write(
            "commit", payload(tree, parents, f"{message.strip()}\n", author, committer)
        )

    def write(self, kind: str, content: bytes) -> str:
        return text(self.run("hash-object", "-w", "-t", kind, "--stdin", stdin=content)).strip()

    def kind_of(self, sha: str) -> str | None:
        """The type of the object with this full id, if there is one."""
        if not re.fullmatch("[0-9a-f]{40}", sha):
            return None
        kind = text(self.run("cat-file", "--batch-check", stdin=sha.encode())).split()[1]
        return None if kind == "missing" else kind

    def _raw(self, sha: str) -> bytes:
        return self.run("cat-file", "commit", sha)

    def _commit(self, sha: str) -> Commit:
        return self._log("-1", f"{sha}^{{commit}}")[0]

    def _between(self, base: str, head: str) -> list[Commit]:
        """The commits that `head` has and `base` lacks, oldest first."""
        return self._log("--reverse", "--topo-order", f"{base}..{head}")

    def _log(self, *args: str) -> list[Commit]:
        def signature(name: str, email: str, date: str) -> Signature:
            return Signature(name, email, stamp(datetime.fromisoformat(date)))

        fields = text(self.run("log", "-z", f"--format={LOG_FORMAT}", *args, "--")).split("\0")
        rows = (fields[start : start + 10] for start in range(0, len(fields) - 1, 10))
        return [
            Commit(sha, tree, parents.split(), signature(*by[:3]), signature(*by[3:]), body.strip())
            for sha, tree, parents, *by, body in rows
        ]

    def _merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def _merge_tree(self, ours: str, theirs: str) -> str | None:
        """The merged tree, or None if there is a conflict."""
        return self.ask("merge-tree", "--write-tree", "--allow-unrelated-histories", ours, theirs)

    def _changes(self, old: str, new: str) -> list[FileChange]:
        try:
            output = self.run("diff-tree", "-r", "-z", "--raw", "-M", "--numstat", old, new)
        except GitFailure:  # A borrowed repository may lack the blobs that counting needs.
            output = self.run("diff-tree", "-r", "-z", "--raw", old, new)
        fields = iter(text(output).split("\0")[:-1])
        changes = {}
        for field in fields:
            if field.startswith(":"):
                _, _, before, after, status = field.split()
                old_path = next(fields)
                path = next(fields) if status[0] == "R" else old_path
                blob = before if after == ZERO else after
                changes[path] = FileChange(path, old_path, status[0], blob)
                continue
            added, deleted, path = field.split("\t", 2)
            if not path:  # A rename's two paths follow.
                _, path = next(fields), next(fields)
            if added != "-":
                changes[path].additions, changes[path].deletions = int(added), int(deleted)
        return list(changes.values())
