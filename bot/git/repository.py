"""A git repository on disk: a checkout, a bare clone or the bot's mirror."""

import os
import re
import subprocess
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from bot.git.graph import Graph
from bot.git.messages import Clues, read_clues
from bot.git.objects import Change, Entry
from bot.git.process import GitError, environment, git
from bot.git.workshop import Workshop

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Identity:
    name: str
    email: str
    login: str = ""  # on GitHub

    def spelled(self) -> bytes:
        """As in a commit, where these characters would end the field."""
        name, email = (re.sub(r"[<>\n\0]", "", part).strip() for part in (self.name, self.email))
        return f"{name} <{email}>".encode()


def full_sha(commit: str) -> str:
    """Guards the places where a commit becomes an argument to git."""
    if not _SHA.fullmatch(commit):
        raise GitError(f"{commit!r} is not a full commit id")
    return commit


class Repository:
    """Starts nothing until it is used. Not for sharing between threads."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir.absolute()
        self._workshop: Workshop | None = None
        self.graph: Graph | None = None
        self.clues = lru_cache(20_000)(self._clues)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._workshop:
            self._workshop.close()
            self._workshop = self.graph = None

    def expect_many(self) -> None:
        """Keeps history in memory from now on, which pays after some tens of picks."""
        self.graph = self.graph or Graph(self.workshop)

    @property
    def workshop(self) -> Workshop:
        if self._workshop is None:
            self._workshop = self._open()
        return self._workshop

    def run(self, *args: str, stdin: bytes | None = None) -> str:
        return self._git(*args, stdin=stdin).stdout.decode(errors="backslashreplace").strip()

    def resolve(self, rev: str) -> str:
        """The commit that a branch, tag, abbreviation or other revision names."""
        workshop = self.workshop
        name = rev
        if rev.isprintable() and not _SHA.fullmatch(rev):
            args = ("rev-parse", "--verify", "--quiet", "--end-of-options", rev)
            name = self._git(*args, ok=(0, 1, 128)).stdout.decode().strip()
        found = _SHA.fullmatch(name) and workshop.look_up(f"{name}^{{commit}}")
        if not found:
            remote = f"refs/remotes/origin/{rev}"
            known = (
                rev.isprintable() and not self._git("show-ref", "-q", remote, ok=(0, 1)).returncode
            )
            hint = f"; did you mean origin/{rev}?" if known else ""
            raise GitError(f"{rev!r} is not a commit in {self.git_dir}{hint}")
        return found[0]

    def has(self, commit: str) -> bool:
        return self.workshop.look_up(f"{full_sha(commit)}^{{commit}}") is not None

    def is_ancestor(self, a: str, b: str) -> bool:
        if base := self._close_base(a, b):
            return base == a
        if self.graph and (found := self.graph.between(a, [b])):
            return not found[0]
        args = ("merge-base", "--is-ancestor", full_sha(a), full_sha(b))
        return self.workshop.history(*args, ok=(0, 1)).returncode == 0

    def merge_base(self, a: str, b: str) -> str | None:
        if base := self._close_base(a, b):
            return base
        found = self.workshop.history("merge-base", full_sha(a), full_sha(b), ok=(0, 1))
        return found.stdout.decode().strip() or None

    def rev_list(self, *args: str) -> list[str]:
        return self.workshop.history("rev-list", *args).stdout.decode().split()

    def between(self, tip: str, bases: Sequence[str], limit: int) -> tuple[list[str], set[str]]:
        """What only `tip` has, each commit before its parents; and the parents that it shares."""
        if self.graph and (found := self.graph.between(tip, bases)):
            return found
        excluded = (f"^{base}" for base in bases)
        listed = self.rev_list("--topo-order", "--boundary", f"--max-count={limit}", tip, *excluded)
        return [c for c in listed if c[0] != "-"], {c[1:] for c in listed if c[0] == "-"}

    def commits_touching(self, paths: Iterable[bytes], *args: str) -> list[str]:
        """On its own, git leaves out a merge whose first parent is outside the range."""
        options = ("--show-pulls", "--parents") if "--first-parent" in args else ()
        listed = self.workshop.history("rev-list", *options, *args, "--", *map(os.fsdecode, paths))
        return [line.split()[0] for line in listed.stdout.decode().splitlines()]

    def tree_of(self, commit: str) -> str:
        return self.workshop.commit(full_sha(commit)).tree

    def tree_before(self, commit: str) -> str:
        """What a commit's change is measured against: its first parent's tree."""
        parents = self.workshop.commit(full_sha(commit)).parents
        return self.tree_of(parents[0]) if parents else self.workshop.empty_tree

    def changes_of(self, commit: str) -> list[Change]:
        return self.workshop.changes(self.tree_before(commit), self.tree_of(commit))

    def download(self, entries: Iterable[Entry | None]) -> None:
        """In a blobless clone, fetches those of these files that are absent, in one request."""
        if not self._promisor:
            return
        wanted = {entry.oid for entry in entries if entry and entry.is_blob}
        absent = sorted(oid for oid in wanted if not self.workshop.look_up(oid))
        if not absent:
            return
        with self.workshop.watched():
            self._git(
                *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"),
                *("--recurse-submodules=no", "--filter=blob:none", "--stdin"),
                *("--end-of-options", self._promisor),
                stdin="\n".join(absent).encode(),
                settings={"fetch.negotiationAlgorithm": "noop"},
            )

    def download_changes(self, changes: Iterable[Change]) -> None:
        self.download(side for change in changes for side in (change.old, change.new))

    @cached_property
    def _promisor(self) -> str | None:
        """The remote that has the blobs that a partial clone left out."""
        pattern = r"^remote\..*\.promisor$"
        found = self._git("config", "--type=bool", "--get-regexp", pattern, ok=(0, 1))
        match = re.search(r"^remote\.(.*)\.promisor true$", os.fsdecode(found.stdout), re.M)
        return match[1] if match else None

    def _close_base(self, a: str, b: str) -> str | None:
        """The merge base of equals, of parent and child, or of siblings, which needs no process."""
        one, other = ((c, *self.workshop.commit(full_sha(c)).parents) for c in (a, b))
        shared = [commit for commit in one if commit in other]
        plain = shared and (shared[0] in (a, b) or len(one) == len(other) == 2)
        return shared[0] if plain and self.has(shared[0]) else None

    def _clues(self, commit: str) -> Clues:
        return read_clues(self.workshop.commit(commit).text)

    def _open(self) -> Workshop:
        if not self.git_dir.is_dir():
            raise GitError(f"{self.git_dir} is not a git repository: there is no such directory")
        args = ("rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
        found = self._git(*args, ok=(0, 128))
        if found.returncode:
            reason = found.stderr.decode(errors="replace").partition("\n")[0]
            detail = "" if "not a git repository" in reason else f" that can be used: {reason}"
            raise GitError(f"{self.git_dir} is not a git repository{detail}")
        object_format, common_dir = os.fsdecode(found.stdout)[:-1].split("\n", 1)
        return Workshop(Path(common_dir), object_format)

    def _git(
        self,
        *args: str,
        stdin: bytes | None = None,
        ok: Container[int] = (0,),
        settings: dict[str, str] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs git in the real repository, which is needed only for refs and the network."""
        return git(args, self._environment(settings or {}), stdin=stdin, cwd=self.git_dir, ok=ok)

    def _environment(self, settings: dict[str, str]) -> dict[str, str]:
        return environment({"core.hooksPath": os.devnull, "core.fsmonitor": "false", **settings})
