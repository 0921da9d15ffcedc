"""Commit signatures: GitHub's own, which is a stand-in for PGP, and people's real SSH ones."""

import base64
import hashlib
import re
import subprocess
import tempfile
from functools import lru_cache
from typing import NamedTuple

from bot.sandbox.gitstore import Signature, payload, text
from bot.sandbox.model import Repo

HEADER = re.compile(rb"\ngpgsig (.*(?:\n .*)*)")


class Verification(NamedTuple):
    reason: str
    signature: str | None = None
    payload: str | None = None

    @property
    def verified(self) -> bool:
        return self.reason == "valid"


def github(date: str) -> Signature:
    return Signature("GitHub", "noreply@github.com", date)


def seal(content: bytes) -> str:
    digest = base64.b64encode(hashlib.sha256(content).digest()).decode()
    return f"-----BEGIN PGP SIGNATURE-----\n\n{digest}\n-----END PGP SIGNATURE-----"


def attach(content: bytes, signature: str) -> bytes:
    header = "gpgsig " + signature.strip().replace("\n", "\n ")
    return content.replace(b"\n\n", f"\n{header}\n\n".encode(), 1)


def commit_as_github(
    repo: Repo, tree: str, parents: list[str], message: str, author: Signature
) -> str:
    content = payload(tree, parents, message, author, github(repo.hub.now()))
    return repo.git.write("commit", attach(content, seal(content)))


def verify(repo: Repo, sha: str) -> Verification:
    raw = repo.git.raw(sha)
    header = HEADER.search(raw.partition(b"\n\n")[0])
    if header is None:
        return Verification("unsigned")
    signature = text(header[1]).replace("\n ", "\n")
    content = raw[: header.start()] + raw[header.end() :]
    if signature == seal(content):
        reason = "valid"
    elif not signature.startswith("-----BEGIN SSH SIGNATURE-----"):
        reason = "unknown_key"  # Nobody can register a PGP key here.
    elif (key := ssh_signer(signature, content)) is None:
        reason = "invalid"
    elif (user := repo.hub.user_by_email(repo.git.commit(sha).committer.email)) is None:
        reason = "no_user"
    else:
        reason = "valid" if key in user.signing_keys else "unknown_key"
    return Verification(reason, signature, text(content))


@lru_cache(maxsize=512)
def ssh_signer(signature: str, content: bytes) -> bytes | None:
    """The public key that made the signature, if it is sound."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(signature, file=file, flush=True)
        command = ["ssh-keygen", "-Y", "check-novalidate", "-n", "git", "-s", file.name]
        if subprocess.run(command, input=content, capture_output=True).returncode:
            return None
    # After "SSHSIG" and a version of four bytes come the key's length and the key.
    blob = base64.b64decode(signature.split("-----")[2])
    return blob[14 : 14 + int.from_bytes(blob[10:14])]
