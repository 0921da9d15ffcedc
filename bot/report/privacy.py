"""The board as anybody may see it."""

import re
from dataclasses import replace

from bot.base.containment import Failure
from bot.model.backport import Link, Row
from bot.report.board import Board, RepoView


def public(board: Board) -> Board:
    """A repository that the bot has never reached may be private, so it is left out too."""
    return board.within((_repo(r) for r in board.repos if r.info and not r.info.private), _backport)


def _repo(repo: RepoView) -> RepoView:
    """An error can quote anything: a path on the server, a team, another repository."""
    return replace(
        repo,
        gaps=tuple(gap for gap in repo.gaps if not gap.confidential),
        failures=(Failure("the details are in the bot's log"),) if repo.failures else (),
    )


def _backport(backport: Row) -> Row:
    links = (*backport.companions, backport.follow_up)
    secret = [link for link in links if link and link.private]
    if not secret:
        return backport
    names = "|".join(rf"{re.escape(link.repo)}(#\d+)?" for link in secret)

    def without_names(text: str) -> str:
        return re.sub(names, "(private)", text, flags=re.IGNORECASE)

    def bare(link: Link) -> Link:
        return Link("", 0, link.state, private=True) if link.private else link

    return replace(
        backport,
        companions=tuple(map(bare, backport.companions)),
        follow_up=backport.follow_up and bare(backport.follow_up),
        blockers=tuple(replace(b, text=without_names(b.text)) for b in backport.blockers),
        warnings=tuple(map(without_names, backport.warnings)),
        note=without_names(backport.note),
    )
