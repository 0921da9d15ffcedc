"""What `init` and `doctor` ask of git, in a mirror that is thrown away afterwards."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from bot.audit.branches import Branch
from bot.git.mirror import Mirror
from bot.github.probe import Probe


@contextmanager
def scratch_mirror(probe: Probe, ca_file: Path | None) -> Iterator[Mirror]:
    url, credential = probe.info.clone_url, probe.transport.credential
    with (
        tempfile.TemporaryDirectory() as directory,
        Mirror(Path(directory, "probe.git"), url, lambda: credential.token, ca_file) as mirror,
    ):
        yield mirror


def fetch_commits(mirror: Mirror, tips: Mapping[str, str]) -> dict[str, Branch]:
    """Fetches these branches' commits without any files, and the tags on them."""
    wanted = "".join(f"+refs/heads/{name}:refs/heads/{name}\n" for name in tips).encode()
    mirror.run("fetch", "--quiet", "--filter=tree:0", "--stdin", "origin", stdin=wanted)
    listing = mirror.run("for-each-ref", "--format=%(refname) %(committerdate:unix)", "refs/heads")
    branches = {}
    for ref, seconds in map(str.split, listing.splitlines()):
        name = ref.removeprefix("refs/heads/")
        branches[name] = Branch(name, ref, tips[name], datetime.fromtimestamp(int(seconds), UTC))
    return branches


def tags_on(mirror: Mirror, branch: Branch) -> set[str]:
    listing = ("for-each-ref", f"--merged={branch.ref}", "--format=%(refname:strip=2)", "refs/tags")
    return set(mirror.run(*listing).split())
