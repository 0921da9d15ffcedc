"""Builds what a release takes from its staging branch."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.git import engine
from bot.git.authorship import copy_of
from bot.git.queries import parts_of
from bot.git.repository import Identity, Repository
from bot.model.change import Cut


@dataclass(frozen=True)
class Late:
    """A PR that merged after code complete, with an exception."""

    pr: int
    commits: tuple[str, ...]
    merged_at: datetime
    needs: tuple[str, ...]  # the earlier commits that it was asked for with


def cut(
    repo: Repository,
    head: str,
    staging: str,
    shipping: str,
    pushed: str | None,
    exceptions: tuple[Late, ...],
    committer: Identity,
    offered: tuple[str, ...] = (),
    sign: bool = False,
    on_tag: bool = False,
) -> Cut:
    """`head` is staging as it was at code complete, or what a hotfix builds on: the shipping
    branch or, `on_tag`, its last release. `pushed` is the promotion's branch.

    A pick may be there already as a signed or signed-off copy, which then takes its place:
    on that branch, or in `offered`, the heads of the release's merged promotions.
    """
    unfit, start = set(), head
    heads = [*offered, *filter(None, [pushed])] if exceptions else []
    copies = [
        commit
        for tip in heads
        for commit in repo.rev_list("--first-parent", tip, f"^{head}")
        if not sign or tip in offered or repo.workshop.commit(commit).signed
    ]
    for late in exceptions:
        if extended := _extended(repo, head, late, committer, sign, on_tag):
            is_pick = extended not in (head, late.commits[-1])
            head = (is_pick and copy_of(repo, extended, copies, committer)) or extended
        else:
            unfit.add(late)
    only_bot = (
        not pushed
        or repo.is_ancestor(pushed, shipping)
        or engine.only_committed_by(repo, pushed, staging, committer, (shipping, start))
    )
    tips = [start, *offered] if on_tag else [shipping]
    tips += [pushed] if pushed and not only_bot else []
    owed = {
        late
        for late in exceptions
        if not any(engine.find_present(repo, late.commits, tip) for tip in tips)
    }
    brings = frozenset(repo.rev_list(head, f"^{shipping}"))
    picked = {late.commits[-1] for late in owed - unfit}
    stranded = sorted(late.pr for late in (owed & unfit if only_bot else owed))
    return Cut(head, brings and brings | picked, tuple(stranded), only_bot)


def is_ahead(
    repo: Repository, shipping: str, tag: str, named: tuple[Late, ...], promotions: tuple[int, ...]
) -> bool:
    """Whether the shipping branch is anything but that tag, its branding and the hotfix itself."""
    if not repo.is_ancestor(tag, shipping):
        return True
    own = [repo.clues(part) for late in named for part in parts_of(repo, late.commits)]
    titles, prs = {clues.title for clues in own}, {*promotions, *(late.pr for late in named)}
    since = map(repo.clues, repo.rev_list("--no-merges", shipping, f"^{tag}"))
    return repo.tree_of(tag) != repo.tree_of(shipping) and not all(
        clues.title in titles or clues.pr in prs or "branding" in clues.title for clues in since
    )


def _extended(
    repo: Repository, head: str, late: Late, committer: Identity, sign: bool, on_tag: bool
) -> str | None:
    """The head with an exception added, unless that needs late work, which must not ride along."""
    before = repo.workshop.commit(late.commits[0]).parents[0]
    if before == head and not on_tag:  # which needs a PR, to say what to tag
        return late.commits[-1]
    for commit in late.needs:
        left_out = engine.find_present(repo, [commit], before)  # because staging had it
        if left_out and not engine.find_present(repo, [commit], head):
            return None
    when = late.merged_at + timedelta(seconds=sign)  # so that it is not an unsigned pick of before
    trial = engine.attempt(
        repo, late.commits, head, adapt=False, insist=True, committer=committer, when=when
    )
    return None if trial.outcome == "conflict" else trial.commit or head
