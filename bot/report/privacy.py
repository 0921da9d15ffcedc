"""The board for those who may not see all of it."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from bot.base.containment import Failure
from bot.model.access import Access
from bot.model.backport import Backport, Gap, Link, Row, reverts_of
from bot.report.board import Board, Entry, RepoView


def public(board: Board) -> Board:
    """As anybody may see it."""
    return personal(board, Access("", {}, {}))


def personal(board: Board, access: Access) -> Board:
    """The repositories that one person can read, with security gaps only where they can write."""
    written = {repo.name for repo in board.repos if access.writes(repo.info or repo.name)}
    sees_all = len(written) == len(board.repos)
    # A link may have been read before its repository turned private.
    private = {name for r in board.repos if r.info and r.info.private for name in _names(r)}

    def is_secret(link: Link) -> bool:
        return (link.private or link.repo.casefold() in private) and not access.role(link.repo)

    board = discreet(board, written)
    repos = (
        repo if sees_all else without_errors(repo)
        for repo in board.repos
        if is_public(repo) or access.role(repo.info or repo.name)
    )
    return _without_links(board, repos, is_secret)


def discreet(board: Board, apart_from: Collection[str] = ()) -> Board:
    """Without the security fixes that some line lacks. Even their other rows would point to it."""
    secret = {r.name: set() if r.name in apart_from else _lacked(r) for r in board.repos}
    pulls = {name: _pulls_of(r, secret[r.name]) for r in board.repos for name in _names(r)}

    def is_shown(entry: Entry) -> bool:
        return secret[entry.repo.name].isdisjoint(entry.backport.sources or (entry.fix,))

    def is_secret(link: Link) -> bool:
        return link.number in pulls.get(link.repo.casefold(), ())

    repos = (r if r.name in apart_from else _without_fixes(r, secret[r.name]) for r in board.repos)
    board = replace(board.where(is_shown), inherited=tuple(filter(is_shown, board.inherited)))
    return _without_links(board, repos, is_secret)


def is_public(repo: RepoView) -> bool:
    """A repository that the bot has never reached may be private."""
    return bool(repo.info and not repo.info.private)


def without_errors(repo: RepoView) -> RepoView:
    """An error can quote anything: a path on the server, a team, another repository."""
    failures = (Failure("the details are in the bot's log"),) if repo.failures else ()
    return replace(repo, failures=failures)


def _names(repo: RepoView) -> set[str]:
    return {repo.name.casefold(), repo.config.name.casefold()}


def _pulls_of(repo: RepoView, fixes: set[int]) -> set[int]:
    own = (backport for backport in repo.backports if backport.fix in fixes)
    return fixes | {row.number for backport in own for row in (backport.row, *backport.others)}


def _without_fixes(repo: RepoView, fixes: set[int]) -> RepoView:
    def is_shown(gap: Gap) -> bool:
        return not gap.confidential and fixes.isdisjoint((gap.fix, gap.corrected_pr))

    is_telling = not _pulls_of(repo, fixes).isdisjoint(failure.number for failure in repo.failures)
    return replace(
        without_errors(repo) if is_telling else repo,
        is_discreet=True,
        gaps=tuple(filter(is_shown, repo.gaps)),
        follow_ups=tuple(filter(is_shown, repo.follow_ups)),
        backports=tuple(backport for backport in repo.backports if backport.fix not in fixes),
    )


def _lacked(repo: RepoView) -> set[int]:
    """Its security fixes that a shipping branch lacks, those in a PR with them, and reverts."""
    own = [backport for backport in repo.backports if backport.row.security]
    held = {(b.fix, b.line) for b in own if b.row.holds and not b.row.staged}
    lines = {line.branch for line in repo.lines}
    lacking = {b.fix for b in own if (b.fix, b.line) not in held}  # also beyond a narrowed board
    # A shared row may be marked for another fix. A supported line that lacks this one has a row.
    alone = (b.fix for b in own if not b.row.sources[1:])
    lacking |= {fix for fix in alone if any((fix, line) not in held for line in lines)}
    rows = [row for b in own if b.fix in lacking for row in (b.row, *b.others)]
    reverts = reverts_of(rows, (backport.row for backport in repo.backports))
    lacking.update(fix for row in reverts for fix in row.sources or (row.number,))
    return lacking.union(*(b.row.sources for b in own if b.fix in lacking))


def _without_links(
    board: Board, repos: Iterable[RepoView], is_secret: Callable[[Link], bool]
) -> Board:
    """Only these repositories, with nothing left of a secret companion but its state."""
    shown = partial(_row, is_secret)

    def cleaned(backport: Backport) -> Backport:
        rows = backport.row, *backport.others
        if not any(row.companions or row.follow_up for row in rows):
            return backport
        first, *others = map(shown, rows)
        return replace(backport, row=first, others=tuple(others))

    kept = (replace(repo, backports=tuple(map(cleaned, repo.backports))) for repo in repos)
    return board.within(kept, shown)


def _row(is_secret: Callable[[Link], bool], backport: Row) -> Row:
    links = (*backport.companions, backport.follow_up)
    secret = [link for link in links if link and link.repo and is_secret(link)]
    if not secret:
        return backport
    names = "|".join(rf"{re.escape(link.repo)}(#\d+)?" for link in secret)

    def without_names(text: str) -> str:
        return re.sub(names, "(private)", text, flags=re.IGNORECASE)

    def bare(link: Link) -> Link:
        return Link("", 0, link.state, private=link.private) if link in secret else link

    return replace(
        backport,
        companions=tuple(map(bare, backport.companions)),
        follow_up=backport.follow_up and bare(backport.follow_up),
        blockers=tuple(replace(b, text=without_names(b.text)) for b in backport.blockers),
        warnings=tuple(map(without_names, backport.warnings)),
        doubts=tuple(replace(d, text=without_names(d.text)) for d in backport.doubts),
        note=without_names(backport.note),
    )
