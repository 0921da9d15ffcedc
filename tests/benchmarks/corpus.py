"""What the engine's benchmarks share: cases, clones, and a plain pick by git alone."""

import argparse
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Case = dict[str, str]

ENV = os.environ | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "benchmark" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "benchmark@localhost" for who in ("AUTHOR", "COMMITTER")},
}


def git(where: Path, *args: str, check: bool = True) -> str:
    done = subprocess.run(["git", *args], cwd=where, env=ENV, capture_output=True, check=check)
    return done.stdout.decode(errors="surrogateescape").strip()


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--cases", type=Path, nargs="+", required=True, help="JSONL files, or folders of them"
    )
    parser.add_argument(
        "--clones", type=Path, required=True, help="holds OWNER+NAME/repo or OWNER+NAME"
    )
    return parser


def read_cases(places: list[Path]) -> dict[str, list[Case]]:
    cases = defaultdict(list)
    for place in places:
        for file in sorted(place.glob("*.jsonl")) if place.is_dir() else [place]:
            for case in map(json.loads, file.read_text().splitlines()):
                cases[case["repo"]].append(case)
    return cases


def clone_of(clones: Path, repo: str) -> Path:
    folder = clones.absolute() / repo.replace("/", "+")
    return next((f for f in (folder / "repo", folder / ".git") if f.is_dir()), folder)


@contextmanager
def borrowed(clone: Path, bare: bool = True) -> Iterator[Path]:
    """An empty repository that reads the clone's objects, so the clone is never written."""
    with tempfile.TemporaryDirectory() as name:
        where = Path(name)
        git(where, "init", "--quiet", *(["--bare"] if bare else []))
        git(where, "config", "gc.auto", "0")
        git_dir = where if bare else where / ".git"
        (git_dir / "objects/info/alternates").write_text(f"{clone / 'objects'}\n")
        yield where


def plain_pick(where: Path, commit: str, onto: str) -> str | None:
    """The tree that an ordinary cherry-pick onto a commit or tree gives, or None on a conflict."""
    root = git(where, "commit-tree", "-m", "root", f"{commit}^1^{{tree}}")
    sides = [
        git(where, "commit-tree", "-mside", "-p", root, f"{c}^{{tree}}") for c in (onto, commit)
    ]
    lines = git(where, "merge-tree", "--write-tree", *sides, check=False).splitlines()
    return lines[0] if len(lines) == 1 else None
