"""Reads a clone's branches and remotes."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.audit.branches import Branch
from bot.audit.names import release_name
from bot.base.errors import ServicingError
from bot.git.queries import committed_at
from bot.git.repository import Repository

_MAINLINES = ("main", "master", "trunk", "develop", "devel", "unstable")


@dataclass(frozen=True)
class Clone:
    # Local branches and those of the project's remote, by their plain names.
    branches: dict[str, Branch]
    # Every remote's, as `origin/release/8.0`.
    tracking: dict[str, Branch]
    mainline: Branch | None
    shallow: bool


def read_clone(repo: Repository) -> Clone:
    _ = repo.workshop  # says plainly when this is no repository
    fields = "%(refname) %(objectname) %(committerdate:unix) %(HEAD)%(symref)"
    listing = repo.run("for-each-ref", f"--format={fields}", "refs/heads", "refs/remotes")
    local, tracking, defaults, checked_out = {}, {}, {}, ""
    for row in filter(None, listing.split("\n")):
        ref, tip, stamp, mark = f"{row} ".split(" ", 3)
        _, kind, name = ref.split("/", 2)
        remote, _, plain = name.partition("/")
        when = datetime.fromtimestamp(int(stamp or 0), UTC)
        if kind == "heads":
            local[name] = Branch(name, name, tip, when)
            checked_out = name if mark.startswith("*") else checked_out
        elif plain == "HEAD":
            defaults[remote] = mark.strip().removeprefix(f"refs/remotes/{remote}/")
        elif plain:
            tracking[name] = Branch(plain, name, tip, when)

    remotes = [name.partition("/")[0] for name in tracking]
    # In a clone of a fork, the project is `upstream`.
    home = next((name for name in ("upstream", "origin", *remotes) if name in remotes), "")
    theirs = [branch for ref, branch in tracking.items() if ref.startswith(f"{home}/")]
    # Of a branch and its remote twin the newer wins, since local copies are often left behind.
    twins = sorted([*local.values(), *theirs], key=lambda branch: branch.when)
    branches = {branch.name: branch for branch in twins}

    bare, shallow = repo.run("rev-parse", "--is-bare-repository", "--is-shallow-repository").split()
    likely = (defaults.get(home), checked_out if bare == "true" else None, *_MAINLINES, checked_out)
    found = (branches[name] for name in likely if name in branches and not release_name(name))
    # Some projects develop on a branch that is named after the next version.
    default = branches.get(likely[0] or likely[1] or "")
    return Clone(branches, tracking, next(found, default), shallow == "true")


def branch_at(repo: Repository, clone: Clone, rev: str) -> Branch:
    """A branch by any of its names, or else any revision."""
    if branch := clone.branches.get(rev) or clone.tracking.get(rev):
        return branch
    tip = repo.resolve(rev)
    return Branch(rev, rev, tip, committed_at(repo, tip))


def mainline_of(repo: Repository, clone: Clone, given: str | None) -> Branch:
    if mainline := branch_at(repo, clone, given) if given else clone.mainline:
        return mainline
    raise ServicingError("found no mainline in this clone; name it with --mainline")


def remote_names(repo: Repository) -> set[str]:
    """The `owner/name` of each remote, in lower case."""
    listing = repo.run("remote", "--verbose").casefold()
    return set(re.findall(r"([\w.-]+/[\w.-]+?)(?:\.git)?/? \(fetch\)", listing))
