"""What a handler knows about the request it answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlencode

from pydantic import AfterValidator, AwareDatetime, Field

from bot.sandbox.auth import token_of
from bot.sandbox.clock import stamp
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Request, found
from bot.sandbox.model import Hub, Issue, Repo, User, at_least
from bot.sandbox.rest.shapes import Shapes

T = TypeVar("T")


def narrow(text: str) -> str:
    if any(ord(character) > 0xFFFF for character in text):
        raise ValueError("description doesn't accept 4-byte Unicode")
    return text


Narrow = Annotated[str, AfterValidator(narrow)]
Title = Annotated[str, Field(min_length=1, max_length=256)]
Body = Annotated[str, Field(max_length=65536)]
State = Literal["open", "closed"]
StateFilter = Literal["open", "closed", "all"]
Direction = Literal["asc", "desc"]


class Call:
    def __init__(
        self, hub: Hub, request: Request, viewer: User | None, repo: Repo | None, path: str
    ) -> None:
        self.hub, self.request, self.viewer = hub, request, viewer
        self._repo, self._path = repo, path
        self.show = Shapes(request.origin, request.api)
        self.sent: Json = {}  # tells a field that was left out from one that is null
        self.headers: dict[str, str] = {}

    @property
    def user(self) -> User:
        if self.viewer is None:
            raise Refusal(401, "Requires authentication")
        return self.viewer

    @property
    def through(self) -> User | None:
        """The App whose token this is, when it acts as a person."""
        return self.hub.apps_of_tokens.get(token_of(self.request) or "")

    @property
    def repo(self) -> Repo:
        return found(self._repo)

    def has(self, role: str) -> bool:
        return at_least(self._repo.role_of(self.user) if self._repo else self.user.role, role)

    def require(self, role: str, unless: User | None = None) -> None:
        """Refuse a caller below `role`, unless they are the given owner of the thing."""
        if not self.has(role) and self.user is not unless:
            if self.user.app:
                raise Refusal(403, APP_REFUSED)
            raise Refusal(403, f"Must have {role} access to the repository.")

    def require_to_reopen(self, issue: Issue) -> None:
        """Below the triage role, authors can undo only their own closing."""
        closings = [event for event in issue.events if event.kind == "closed"]
        if issue.state == "closed":
            self.require("triage", closings[-1].actor)

    def require_history(self) -> None:
        if not self.repo.git.refs:
            raise Refusal(409, "Git Repository is empty.")

    def commit(self, name: str, status: int = 422) -> str:
        self.require_history()
        sha = self.repo.git.resolve(name)
        if sha is None:
            raise Refusal(status, f"No commit found for SHA: {name}")
        return sha

    def qualified(self, name: str) -> tuple[Repo | None, str]:
        """The repository and ref that `ref` or `owner:ref` names."""
        owner, _, ref = name.rpartition(":")
        repo = self.repo.relative(owner) if owner else self.repo
        return repo if repo and repo.visible_to(self.viewer) else None, ref

    def address(self, query: Mapping[str, object]) -> str:
        """This resource with another query, by repository id as in GitHub's links."""
        root = f"/repositories/{self._repo.id}" if self._repo else ""
        return f"{self.request.api}{root}{self._path}?{urlencode(query)}".removesuffix("?")

    def count(self, name: str, default: int) -> int:
        value = self.request.query.get(name, str(default))
        if not (value.isdecimal() and len(value) < 20):
            raise Refusal(422, f"Invalid request.\n\n'{name}' is not a whole number.")
        return int(value) or default

    @property
    def page_size(self) -> int:
        return min(self.count("per_page", 30), 100)

    def page(
        self, items: Sequence[T], show: Callable[[T], Json], size: int | None = None
    ) -> list[Json]:
        """The requested page of `items`, with the Link header that leads to the others."""
        size = self.page_size if size is None or "per_page" in self.request.query else size
        number, last = self.count("page", 1), -(-len(items) // size)
        pages = {"next": number + 1, "last": last} if number < last else {}
        if number > 1:
            pages = {"prev": number - 1, **pages, "first": 1}
        self.link({rel: {**self.request.query, "page": to} for rel, to in pages.items()})
        return [show(item) for item in items[(number - 1) * size : number * size]]

    def link(self, queries: Mapping[str, Mapping[str, object]]) -> None:
        links = [f'<{self.address(query)}>; rel="{rel}"' for rel, query in queries.items()]
        if links:
            self.headers["Link"] = ", ".join(links)


def earliest(since: AwareDatetime | None) -> str:
    """A `since` parameter, to compare with stored instants."""
    return stamp(since) if since else ""
