"""What GitHub lets one person do."""

from dataclasses import dataclass
from typing import Literal

from bot.model.pull import RepoInfo

Role = Literal["read", "write", "maintain"]


@dataclass(frozen=True)
class Access:
    login: str
    roles: dict[int, Role]  # by the repository's id, since a name can pass to another
    ids: dict[str, int]  # by name, in lower case
    teams: frozenset[str] = frozenset()  # of those that approve somewhere

    def role(self, repo: RepoInfo | str) -> Role | None:
        """A name is for a repository that the bot has not read."""
        repo_id = repo.id if isinstance(repo, RepoInfo) else self.ids.get(repo.casefold(), 0)
        return self.roles.get(repo_id)

    def writes(self, repo: RepoInfo | str) -> bool:
        return self.role(repo) in ("write", "maintain")
