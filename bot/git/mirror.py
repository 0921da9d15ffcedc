"""The bot's blobless bare copy of a repository on GitHub."""

import base64
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.git.process import GitError, git, one_line
from bot.git.repository import Repository, full_sha
from bot.git.workshop import Workshop

KEPT_REFS = 200  # recent commits that tell the server what the mirror already has
_DAMAGE = re.compile(
    r"corrupt|bad (object|config|tree)|\.idx|packfile|packed|inflate|is missing|is empty|\.lock"
    r"|unable to (read|unpack|parse)|could not (read|parse) [0-9a-fco]|necessary objects"
    r"|not a git repository|index file|unresolved delta",
    re.I,
)


@dataclass(frozen=True)
class Refs:
    """Short names, and what they point to: a commit, or an annotated tag's own object."""

    branches: dict[str, str]
    tags: dict[str, str]


class PushRefused(GitError):
    """The server answered, and said no."""


class Mirror(Repository):
    def __init__(
        self, git_dir: Path, url: str, token: Callable[[], str], ca_file: Path | None = None
    ) -> None:
        super().__init__(git_dir)
        self._url = url
        self._token = token
        # As a variable, since one that the machine sets would override git's setting.
        self._trust = {"GIT_SSL_CAINFO": str(ca_file)} if ca_file else {}
        self._wanted: set[str] = set()
        self._promisor = "origin"
        self._trimmed = False

    def close(self) -> None:
        """Throws away a mirror that proved damaged, so that the next use starts afresh."""
        failure = self._workshop and self._workshop.last_failure
        super().close()
        if failure and self._is_damaged(failure):
            shutil.rmtree(self.git_dir)

    def run(self, *args: str, stdin: bytes | None = None) -> str:
        _ = self.workshop  # opening it creates the mirror
        return super().run(*args, stdin=stdin)

    def remote_refs(self) -> Refs:
        refs = Refs({}, {})
        for line in self.run("ls-remote", "--refs", "--heads", "--tags", "origin").splitlines():
            commit, _, ref = line.partition("\t")
            if ref.startswith("refs/heads/"):
                refs.branches[ref.removeprefix("refs/heads/")] = commit
            elif ref.startswith("refs/tags/"):
                refs.tags[ref.removeprefix("refs/tags/")] = commit
        return refs

    def fetch(self, commits: Iterable[str]) -> None:
        new = {full_sha(commit) for commit in commits} - self._wanted
        try:
            self._fetch(new)
        except GitError as error:
            if not self._is_damaged(error):
                raise
            self._start_again()
            self._fetch(new | self._wanted)
        self._wanted |= new

    def push(self, commit: str, branch: str, expect: str | None) -> None:
        """Sets a branch, but only if it is at `expect`, or for None does not exist."""
        ref = f"refs/heads/{branch}"
        if re.search(r"[\0- :*]", branch):
            raise GitError(f"{branch!r} is not a valid branch name")
        _ = self.workshop
        pushed = self._git(
            *("push", "--porcelain", "--no-thin", "--no-follow-tags", "--no-signed"),
            f"--force-with-lease={ref}:{full_sha(expect) if expect else ''}",
            *("--recurse-submodules=no", "origin", f"{full_sha(commit)}:{ref}"),
            ok=(0, 1, 128),
        )
        if pushed.returncode == 0:
            return
        verdict = re.search(rb"^!\t.*\t(.*)$", pushed.stdout, re.M)
        if verdict and self.remote_refs().branches.get(branch) == commit:
            return  # after a dropped connection the push is sent again, and finds itself there
        if verdict and b"stale info" in verdict[1]:
            reason = "the branch moved" if expect else "the branch already exists"
        elif verdict and b"due to timeout" not in verdict[1]:  # its check of workflow files
            said = re.findall(rb"^remote: (.*)$", pushed.stderr, re.M)
            reason = one_line(b"\n".join([*said, verdict[1]]))
        elif b"error: 403" in pushed.stderr:
            reason = one_line(pushed.stderr)
        else:
            raise GitError(f"git push failed: {one_line(pushed.stderr)}")
        raise PushRefused(f"the push to {branch} was refused: {reason}")

    def _fetch(self, commits: set[str]) -> None:
        absent = sorted(commit for commit in commits if not self.has(commit))
        if not absent:
            return
        self._git(
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--write-commit-graph"),
            *("--recurse-submodules=no", "--filter=blob:none", "--stdin", "origin"),
            stdin="".join(f"+{commit}:refs/kept/{commit}\n" for commit in absent).encode(),
        )
        if lost := [commit for commit in absent if not self.has(commit)]:
            raise GitError(f"commit {lost[0]} is missing even after fetching it")
        if not self._trimmed:
            self._trim()

    def _trim(self) -> None:
        """Dropping a ref loses nothing: git never prunes what a partial clone fetched."""
        self._trimmed = True
        kept = self.run("for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/kept")
        if surplus := kept.split()[KEPT_REFS:]:
            commands = "".join(f"delete {ref}\n" for ref in surplus)
            self.run("update-ref", "--stdin", stdin=commands.encode())

    def _is_damaged(self, error: GitError) -> bool:
        """The message only raises the suspicion, because checking is slow."""
        if not _DAMAGE.search(str(error)):
            return False
        if ".lock" in str(error):  # left by a git that was killed
            return True
        try:
            self._git("fsck", "--no-dangling", "--no-progress", "--connectivity-only")
            for index in self.git_dir.glob("objects/pack/*.idx"):
                self._git("verify-pack", str(index))
        except GitError:
            return True
        return False

    def _open(self) -> Workshop:
        if (self.git_dir / "objects").is_dir():
            with suppress(GitError):
                return super()._open()
        self._start_again()
        return super()._open()

    def _start_again(self) -> None:
        super().close()
        env = self._environment({})
        try:
            if self.git_dir.exists():
                shutil.rmtree(self.git_dir)
            self.git_dir.mkdir(parents=True)
        except OSError as error:
            raise GitError(f"cannot make a mirror in {self.git_dir}: {error.strerror}") from None
        git(("init", "--quiet", "--bare", "--template=", "--object-format=sha1"), env)

    def _environment(self, settings: dict[str, str]) -> dict[str, str]:
        secret = base64.b64encode(f"x-access-token:{self._token()}".encode()).decode()
        ours = {
            "remote.origin.url": self._url,
            "remote.origin.promisor": "true",
            "remote.origin.partialCloneFilter": "blob:none",
            f"http.{self._url}.extraHeader": f"Authorization: Basic {secret}",
            "credential.helper": "",
            "protocol.version": "2",  # the one that can fetch any commit by its id
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "core.deltaBaseCacheLimit": "16m",  # for each of a fetch's threads
            "pack.threads": "2",
            "gc.autoDetach": "false",
        }
        return super()._environment(ours | settings) | self._trust | {"GIT_DIR": str(self.git_dir)}
