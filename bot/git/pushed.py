"""Finds a closed PR's change on a branch, where a script or a person pushed it."""

import re
from datetime import datetime
from itertools import takewhile

from bot.git import content
from bot.git.history import BranchIndex
from bot.git.landed import MAX_COMMITS, is_exact
from bot.git.repository import Repository
from bot.model import grammar
from bot.model.pull import PUSH_DELAY

_CLOSES = r"(?im)\b(?:close[sd]?|merge[sd]?|resolve[sd]?|fix(?:e[sd])?):? (?:#|GH-|\S+/pull/)"


def pushed_commits(
    repo: Repository, number: int, head: str, tip: str, opened: datetime, closed: datetime
) -> tuple[tuple[str, ...], bool]:
    """Its latest landing, oldest first, and whether the messages there name the PR."""
    base = repo.merge_base(head, tip)
    if not base or base == head:
        return (), False
    edit = content.Edit(repo.tree_of(base), repo.tree_of(head))
    window = (
        *("--first-parent", tip, f"^{base}", f"--max-age={opened.timestamp():.0f}"),
        f"--min-age={(closed + PUSH_DELAY).timestamp():.0f}",
    )
    mentioning = repo.rev_list(f"--max-count={MAX_COMMITS}", f"--grep=[#/-]{number}", *window)
    naming = [commit for commit in mentioning if _names(repo, commit, number)]
    run = _latest_run(repo, naming)
    if earlier := naming[len(run) :]:  # a first landing that was reverted, or else a first part
        index = BranchIndex(repo, tip, earlier[-1:])
        run += [commit for commit in earlier if not index.revert_of(commit, [number])]
    # "Closes #12" may also retire a PR whose change was made in another way, elsewhere.
    landed = content.paths_of(repo, content.edit_of(repo, run[-1], run[0])) if run else []
    if not set(landed).isdisjoint(content.paths_of(repo, edit)):
        return tuple(reversed(run)), True

    own = map(repo.workshop.commit, repo.rev_list(f"--max-count={MAX_COMMITS}", head, f"^{base}"))
    written = {(commit.author, commit.message.partition(b"\n")[0]) for commit in own}
    touching = content.touching(repo, edit, *window)
    shown = zip(touching, map(repo.workshop.commit, touching), strict=True)
    copies = [name for name, c in shown if (c.author, c.message.partition(b"\n")[0]) in written]
    for run in filter(None, [_latest_run(repo, copies), *([commit] for commit in touching)]):
        paths = content.paths_of(repo, content.edit_of(repo, run[-1], run[0]))
        if paths == content.paths_of(repo, edit) and is_exact(repo, run, head):
            return tuple(reversed(run)), False
    return (), False


def _names(repo: Repository, commit: str, number: int) -> bool:
    """A commit that another PR landed only supersedes this one."""
    text, clues = repo.workshop.commit(commit).text, repo.clues(commit)
    if clues.is_revert and not clues.pr:
        return False
    if number in grammar.landed_prs(text):
        return True
    return clues.pr == number if clues.pr else bool(re.search(rf"{_CLOSES}{number}\b", text))


def _latest_run(repo: Repository, commits: list[str]) -> list[str]:
    """The newest of them, and those that directly precede it."""
    parents = [repo.workshop.commit(commit).parents[:1] for commit in commits]
    pairs = zip(parents, commits[1:], strict=False)
    return [*commits[:1], *(older for _, older in takewhile(lambda p: p[0] == (p[1],), pairs))]
