"""Time and disk of a first and a later backport, beside a full clone for each request."""

import tempfile
import time
from pathlib import Path
from subprocess import CalledProcessError

from bot.git.engine import attempt
from bot.git.mirror import Mirror
from tests.benchmarks.corpus import Case, borrowed, clone_of, git, parser, read_cases


def megabytes(folder: Path) -> float:
    return sum(file.lstat().st_blocks for file in folder.rglob("*")) * 512 / 2**20


def by_mirror(url: str, folder: Path, case: Case, branch: str) -> None:
    with Mirror(folder, url, lambda: "unused") as mirror:
        tips = mirror.remote_refs().branches
        mirror.fetch([tips["main"], case["source"], case["onto"]])
        mirror.push(attempt(mirror, [case["source"]], case["onto"]).commit or "", branch, None)


def by_clone(url: str, folder: Path, case: Case, branch: str) -> None:
    git(folder.parent, "clone", "--quiet", "--no-checkout", url, folder.name)
    git(folder, "checkout", "--quiet", "--detach", case["onto"])
    git(folder, "cherry-pick", "-x", "-m1", case["source"])
    git(folder, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")


def measure(name: str, clone: Path, cases: list[Case]) -> None:
    with borrowed(clone) as server, tempfile.TemporaryDirectory() as scratch:
        git(server, "config", "uploadpack.allowFilter", "true")
        git(server, "symbolic-ref", "HEAD", "refs/heads/main")
        git(server, "update-ref", "refs/heads/main", git(clone, "rev-parse", "HEAD"))
        for branch, tip in {case["branch"]: case["landed"] for case in cases}.items():
            git(server, "update-ref", f"refs/heads/{branch}", tip)
        first, later = sorted(
            (case for case in cases if case["plain"] == "same"), key=lambda c: c["source_pr"] or 0
        )[-2:]
        runs = {
            "first backport": (by_mirror, "mirror", first),
            "later backport": (by_mirror, "mirror", later),
            "full clone": (by_clone, "clone", later),
        }
        for number, (label, (backport, folder, case)) in enumerate(runs.items()):
            started = time.monotonic()
            try:
                backport(server.as_uri(), Path(scratch, folder), case, f"backport-{number}")
            except CalledProcessError as error:  # a clone that lacks large blobs cannot serve them
                print(f"{name}, {label}: failed: {error.stderr.decode().splitlines()[0]}")
                continue
            seconds, size = time.monotonic() - started, megabytes(Path(scratch, folder))
            print(f"{name}, {label}: {seconds:.1f} s, {size:.0f} MB", flush=True)


def main() -> None:
    args = parser(__doc__).parse_args()
    for name, cases in read_cases(args.cases).items():
        measure(name, clone_of(args.clones, name), cases)


if __name__ == "__main__":
    main()
