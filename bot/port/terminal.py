"""Git as the person has set it up, with their credentials, hooks, signing key and terminal."""

import os
import subprocess
import sys
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.git.process import GitError, failure

# Set inside an alias or a hook, where they would send the work tree's commands to the checkout.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


@dataclass(frozen=True)
class Git:
    where: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: tuple[str, ...] = ()

    def __call__(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> str:
        done = self._run(args, input=stdin, capture_output=True)
        if done.returncode not in ok:
            raise failure(args[0], done.stderr)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def aloud(self, *args: str) -> bool:
        """For what may ask a question, show progress or run a hook. Says whether it worked."""
        return self._run(args, stdout=sys.__stderr__).returncode == 0

    def config(self, *args: str) -> str:
        return self("config", *args, ok=(0, 1))

    def paths(self, *args: str) -> list[str]:
        return list(dict.fromkeys(filter(None, self(args[0], "-z", *args[1:]).split("\0"))))

    def _run(self, args: tuple[str, ...], **how: object) -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        command = ["git", *(f for each in self.settings for f in ("-c", each)), *args]
        try:
            return subprocess.run(command, cwd=self.where, env=env | {**self.env}, **how)  # type: ignore[call-overload,no-any-return]
        except OSError as error:
            raise GitError(f"cannot run git in {self.where}: {error.strerror}") from None
