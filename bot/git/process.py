"""Runs git, once or as a long-lived helper, and turns its failures into `GitError`."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from bot.base.errors import ServicingError

TIMEOUT = 1800  # seconds; the first fetch of a large repository is the slowest command
# These say how to reach a server or where git and its settings are.
_PASSED_ON = ("GIT_SSL_", "GIT_SSH", "GIT_PROXY_", "GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL")


class GitError(ServicingError):
    """Git could not do what was asked."""


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Our environment without the variables that redirect or trace git, plus `settings`."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_PASSED_ON)
    }
    env |= {
        "LC_ALL": "C",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    return env


def git(
    args: Sequence[str],
    env: Mapping[str, str],
    *,
    stdin: bytes | None = None,
    stdout: IO[bytes] | int = subprocess.PIPE,
    cwd: Path | None = None,
    ok: Container[int] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    with _start(args, env, stdout, subprocess.PIPE, cwd) as process:
        try:
            out, err = process.communicate(stdin, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish in {TIMEOUT} seconds") from None
        finally:
            if process.returncode is None:  # the group, because transports are its children
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode not in ok:
        raise failure(args[0], err)
    return subprocess.CompletedProcess(args, process.returncode, out, err)


def failure(command: str, stderr: bytes) -> GitError:
    return GitError(f"git {command} failed: {one_line(stderr)}")


def one_line(output: bytes) -> str:
    lines = output.decode(errors="replace").splitlines()
    said = [line.strip() for line in lines if line.strip() and not line.startswith("hint:")]
    return "; ".join(said[-6:])[:1000]


class Helper:
    """A git process that answers one request after another, which spares starting it each time."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self._command = args[0]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in close)
        self._process = _start(args, env, subprocess.PIPE, self._errors, cwd)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, request: str) -> None:
        try:
            self._requests.write(f"{request}\n".encode())
            self._requests.flush()
        except BrokenPipeError:
            raise self._died() from None

    def line(self) -> bytes:
        line = self._answers.readline()
        if not line.endswith(b"\n"):
            raise self._died()
        return line

    def read(self, size: int) -> bytes:
        data = self._answers.read(size)
        if len(data) < size:
            raise self._died()
        return data

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._answers.close()
        self._errors.close()

    def _died(self) -> GitError:
        self._process.wait()
        self._errors.seek(0)
        error = failure(self._command, self._errors.read())
        self.close()
        return error


def _start(
    args: Sequence[str],
    env: Mapping[str, str],
    stdout: IO[bytes] | int,
    stderr: IO[bytes] | int,
    cwd: Path | None,
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            ["git", *args],
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,  # without a terminal, nothing can prompt
        )
    except OSError as error:
        raise GitError(f"cannot run git (2.38 or newer is needed): {error.strerror}") from None
