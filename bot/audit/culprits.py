"""Finds the commits that fixes blame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.audit.clone import remote_names
from bot.audit.mainline import MAX_PARTS, Arrival, landed_as, read
from bot.base.errors import ServicingError
from bot.git.repository import Repository
from bot.model.grammar import NUMBER
from bot.rules.mentions import culprits


@dataclass(frozen=True)
class Culprit:
    name: str  # "#12", or a short commit id
    arrival: Arrival


def blamed(repo: Repository, mainline: str, fixes: Sequence[Arrival]) -> dict[str, list[Culprit]]:
    """The culprits of each fix that names any in this repository, by the fix's commit."""
    ours = {"", *(name.rpartition("/")[2] for name in remote_names(repo))}  # a fork keeps the name
    named = [
        (fix, mention if isinstance(mention, str) else mention.number)
        for fix in fixes
        for mention in culprits(f"{fix.title}\n\n{fix.text}", "")
        if isinstance(mention, str) or mention.repo.casefold().rpartition("/")[2] in ours
    ]
    pulls = landed_as(repo, mainline, {name for _, name in named if isinstance(name, int)})
    found: dict[str, list[Culprit]] = {}
    for fix, name in named:
        commit = pulls.get(name, [None])[0] if isinstance(name, int) else _commit(repo, name)
        if commit and commit not in (fix.commit, *fix.parts):
            culprit = _culprit(repo, commit, f"#{name}" if isinstance(name, int) else commit[:7])
            found.setdefault(fix.commit, []).append(culprit)
    return found


def culprit_named(repo: Repository, mainline: str, name: str) -> Culprit:
    """From what a person typed: `#12`, or any revision."""
    if not re.fullmatch(f"#{NUMBER}", name):
        return _culprit(repo, repo.resolve(name), name)
    number = int(name[1:])
    if commits := landed_as(repo, mainline, [number]).get(number):
        return _culprit(repo, commits[0], name)
    raise ServicingError(f"--culprit: no commit on the mainline says that it landed {name}")


def _culprit(repo: Repository, commit: str, name: str) -> Culprit:
    parents = repo.workshop.commit(commit).parents
    parts = repo.rev_list("--no-merges", *parents[1:], f"^{parents[0]}") if parents[1:] else []
    return Culprit(name, read(repo, commit, tuple(parts[::-1]) if len(parts) <= MAX_PARTS else ()))


def _commit(repo: Repository, abbreviation: str) -> str | None:
    found = repo.workshop.look_up(f"{abbreviation}^{{commit}}")
    return found[0] if found else None
