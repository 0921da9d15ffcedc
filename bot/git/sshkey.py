"""Signs with an SSH key. Only ssh-keygen ever reads the key."""

import os
import subprocess

from bot.base.errors import ServicingError
from bot.git.process import one_line

VARIABLE = "GITHUB_SIGNING_KEY_FILE"
TIMEOUT = 30  # seconds


class CannotSign(ServicingError):
    """Trying again will not help until somebody mends what the message names."""


def public_half(path: str) -> str:
    """Its type and its value, as GitHub lists it."""
    # Neither quoted nor passed on, in case it is the key itself.
    if not os.access(path, os.R_OK):
        raise CannotSign(f"{VARIABLE} must be the path of a private SSH key that the bot can read")
    return " ".join(_keygen(path, "-y", "-P", "").decode(errors="replace").split()[:2])


def signed(path: str, commit: bytes) -> bytes:
    """The commit object with its signature, as `git commit -S` writes it."""
    signature = _keygen(path, "-Y", "sign", "-n", "git", stdin=commit).strip()
    head, _, message = commit.partition(b"\n\n")
    return b"%s\ngpgsig %s\n\n%s" % (head, signature.replace(b"\n", b"\n "), message)


def _keygen(path: str, *args: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            ["ssh-keygen", *args, "-f", path],
            input=stdin,
            capture_output=True,
            env={"PATH": os.environ.get("PATH", os.defpath)},  # no agent, and no prompt
            timeout=TIMEOUT,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired):
        raise CannotSign("ssh-keygen does not run; install OpenSSH 8.2 or newer") from None
    if done.returncode:
        # The message can end up on GitHub, where the machine's paths do not belong.
        said = one_line(done.stderr).rpartition("; ")[2].replace(path, VARIABLE)
        raise CannotSign(
            f"{VARIABLE} must name a private SSH key with no passphrase, "
            f"that only the bot's user can read ({said})"
        )
    return done.stdout
