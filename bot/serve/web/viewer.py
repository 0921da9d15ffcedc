"""Who is looking, and so what the page may show."""

from dataclasses import dataclass
from typing import Literal

from fastapi import HTTPException

from bot.config.schema import Config
from bot.model.access import Access
from bot.model.pull import same_name
from bot.report import privacy
from bot.report.board import Board, RepoView


class SignInNeeded(Exception):
    """`page/sign_in.html` has the words for each reason."""

    def __init__(self, reason: str, address: str, status: int = 401) -> None:
        self.reason, self.address, self.status = reason, address, status


@dataclass(frozen=True)
class Viewer:
    audience: Literal["public", "discreet", "private"] = "public"  # unless signed in
    access: Access | None = None
    csrf: str = ""
    sign_in: str = ""  # the address that signs in and comes back here, if sign-in is on

    @property
    def login(self) -> str | None:
        return self.access.login if self.access else None

    def narrow(self, board: Board) -> Board:
        """Every view, export, count and search starts from what this gives."""
        if self.access:
            return privacy.personal(board, self.access)
        if self.audience == "private":
            return board
        return privacy.public(board) if self.audience == "public" else privacy.discreet(board)

    def must_sign_in(self) -> Exception:
        if self.sign_in:
            return SignInNeeded("needed", self.sign_in)
        return HTTPException(404, "This view needs sign-in, which is not set up.")

    def sees_digest_errors(self, config: Config) -> bool:
        """They can name any repository, or quote a mail server."""
        if not self.access:
            return self.audience != "public"
        return all(self.access.writes(repo.name) for repo in config.repos)

    def sees_security(self, board: Board) -> bool:
        return any(map(self.writes, board.repos)) if self.access else self.audience == "private"

    def writes(self, repo: RepoView) -> bool:
        return bool(self.access and self.access.writes(repo.info or repo.name))

    def approves(self, repo: RepoView) -> bool:
        """Only for what to show. The rules judge each command."""
        if not (access := self.access):
            return False
        if named := repo.config.approvers:
            return any(same_name(name, access.login) or name in access.teams for name in named)
        return access.role(repo.info or repo.name) == "maintain"
