"""A small real repository for tests to build histories in."""

import os
import subprocess
from pathlib import Path

from bot.git.repository import Repository

ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "maintainer",
    "GIT_COMMITTER_EMAIL": "maintainer@example.com",
}

Files = dict[str, str | bytes | None]


def numbered(**changed: str) -> str:
    """Thirty lines, with `l7="text"` in place of the seventh."""
    return "".join(f"{changed.get(f'l{n}', f'line {n}')}\n" for n in range(1, 31))


class Project:
    """Starts with `main` and `release` at one commit, which holds `code.txt`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.repo = Repository(path)
        self._branch = "main"
        path.mkdir()
        self.git("init", "--quiet", "--template=", "--initial-branch=main")
        self.cut({"code.txt": numbered()})

    def git(self, *args: str, check: bool = True) -> str:
        done = subprocess.run(["git", *args], cwd=self.path, env=ENV, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode(errors="surrogateescape").strip()

    def cut(self, files: Files) -> str:
        """Commits to main and starts `release` afresh there."""
        commit = self.commit("main", files, "Start")
        self.git("branch", "--force", "release")
        return commit

    def on(self, branch: str, start: str | None = None) -> None:
        if start or branch != self._branch:
            self.git("checkout", "--quiet", *(["-B", branch, start] if start else [branch]))
            self._branch = branch

    def commit(self, branch: str, files: Files, message: str | None = None) -> str:
        self.on(branch)
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)
        if files:
            self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message or f"Work on {branch}")
        return self.tip()

    def do(self, branch: str, *args: str) -> str:
        self.on(branch)
        self.git(*args)
        return self.tip()

    def tip(self, rev: str = "HEAD") -> str:
        """Git is asked only where no branch's own file has the answer."""
        git_dir = self.path / ".git"
        ref = (git_dir / rev).read_text().split()[-1] if rev == "HEAD" else f"refs/heads/{rev}"
        file = git_dir / ref
        return file.read_text().strip() if file.is_file() else self.git("rev-parse", rev)

    def tree(self, commit: str | None) -> str:
        return self.tip(f"{commit}^{{tree}}")

    def file(self, commit: str | None, name: str = "code.txt") -> str:
        return self.git("show", f"{commit}:{name}") + "\n"

    def cherry_picked(self, onto: str, *commits: str) -> str | None:
        """The tree that git itself gives, or None if it stops."""
        self.on("scratch", onto)
        self.git("cherry-pick", "-m1", *commits, check=False)
        stopped = (self.path / ".git/CHERRY_PICK_HEAD").exists()
        if stopped:
            self.git("cherry-pick", "--abort")
        return None if stopped else self.tree("HEAD")
