"""Everything that the bot reads from and writes to one repository."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote

from bot.github import queues
from bot.github.gitdata import GitData
from bot.github.issues import read_closers
from bot.github.protection import read_classic, read_rulesets
from bot.github.pulls import read_pulls
from bot.github.transport import GitHubError, Transport
from bot.model.protection import METHODS, Method, Protection
from bot.model.pull import (
    GHOST,
    Batching,
    Check,
    Cursor,
    Event,
    Listed,
    ListedComment,
    Pull,
    Push,
    QueueEntry,
    RepoInfo,
)

# Timestamps have whole seconds, and an item can appear in a list a little after its own.
OVERLAP = timedelta(seconds=60)
MAX_PUSHES = 1000
_METHOD_SWITCHES = {
    "squash": "allow_squash_merge",
    "merge": "allow_merge_commit",
    "rebase": "allow_rebase_merge",
}

T = TypeVar("T")


def read_repo(
    transport: Transport, name: str, known: tuple[RepoInfo, str] | None
) -> tuple[RepoInfo, str]:
    """The repository under its current name, and an ETag for the next time."""
    try:
        response = transport.get(f"/repos/{name}", known and known[1])
    except GitHubError as error:
        if error.status == 404:
            raise GitHubError(f"{name} does not exist, or the bot may not read it", 404) from None
        raise
    if known and response.status == 304:
        return known
    data = response.data
    info = RepoInfo(
        id=data["id"],
        name=data["full_name"],
        url=data["html_url"],
        clone_url=data["clone_url"],
        default_branch=data["default_branch"],
        private=data["private"],
        archived=data["archived"],
        # GitHub shows these to some accounts only.
        methods=tuple(m for m in METHODS if data.get(_METHOD_SWITCHES[m]) is not False),
    )
    return info, response.etag or ""


class Client:
    def __init__(self, transport: Transport, name: str) -> None:
        """`name` must be the current one: PyGithub does not follow the redirect of a write."""
        self._http, self.name = transport, name
        self._root = f"/repos/{name}"
        self.git_data = GitData(transport, name)

    def token(self) -> str:
        return self._http.credential.token

    def now(self) -> datetime:
        """When GitHub last answered, by its own clock."""
        return self._http.date

    def settle(self) -> None:
        self._http.settle()

    # What changed

    def changed_pulls(self, cursor: Cursor) -> tuple[list[Listed], Cursor]:
        return self._changed("pulls", cursor, _listed, state="all")

    def changed_comments(self, cursor: Cursor) -> tuple[list[ListedComment], Cursor]:
        """The new and the edited ones. No list shows that a comment was deleted."""
        return self._changed("issues/comments", cursor, _listed_comment)

    def open_pulls(self, base: str) -> list[int]:
        return [item["number"] for item in self._http.items(f"{self._root}/pulls", base=base)]

    def labelled_pulls(self, label: str) -> list[int]:
        issues = self._http.items(f"{self._root}/issues", labels=label, state="all")
        return [issue["number"] for issue in issues if "pull_request" in issue]

    def _changed(
        self, path: str, cursor: Cursor, shorten: Callable[[Any], T], **query: str
    ) -> tuple[list[T], Cursor]:
        """Items are shortened as they come, since a first import can list tens of thousands."""
        # Newest first and without `since`, so that the URL stays the same and a 304 is possible.
        page = self._http.get(
            f"{self._root}/{path}",
            cursor.etag,
            sort="updated",
            direction="desc",
            per_page=100,
            **query,
        )
        if page.status == 304:
            return [], cursor
        items, newest = [], cursor.updated
        for item in self._http.items_from(page):
            updated = datetime.fromisoformat(item["updated_at"])
            if updated < cursor.updated - OVERLAP:
                break
            items.append(shorten(item))
            newest = max(newest, updated)
        return items, Cursor(newest, page.etag)

    # Details

    def pulls(
        self,
        numbers: Sequence[int],
        known: Mapping[int, Pull] | None = None,
        batching: Batching | None = None,
        issues: Collection[int] = (),
    ) -> Iterator[tuple[int, Pull | GitHubError | None]]:
        return read_pulls(
            self._http, self.name, numbers, known or {}, batching or Batching(), issues
        )

    def closers(self, issue: int) -> list[int]:
        return read_closers(self._http, self.name, issue)

    def outline(self, number: int) -> dict[str, Any] | None:
        """The fields of a Pull that say where it is and what it carries, without GraphQL."""
        data = self._http.find(f"{self._root}/pulls/{number}")
        return _outline(data) | {"commit_count": data["commits"]} if data else None

    def open_outlines(self, base: str) -> list[dict[str, Any]]:
        return list(map(_outline, self._http.items(f"{self._root}/pulls", base=base)))

    def open_pulls_from(self, branch: str) -> dict[int, str]:
        """Each with its base."""
        owner = self.name.partition("/")[0]
        return {
            item["number"]: item["base"]["ref"]
            for item in self._http.items(f"{self._root}/pulls", head=f"{owner}:{branch}")
            if item["head"]["ref"] == branch
            and (item["head"]["repo"] or {}).get("full_name") == self.name
        }

    def merged_pulls_with(self, commit: str) -> list[int]:
        try:
            items = list(self._http.items(f"{self._root}/commits/{commit}/pulls"))
        except GitHubError as error:
            if error.status in (404, 422):  # no such commit here
                return []
            raise
        # A fork's answer includes PRs in its parent, whose numbers mean something else here.
        ours = (item for item in items if item["base"]["repo"]["full_name"] == self.name)
        return [item["number"] for item in ours if item["merged_at"]]

    def role(self, login: str) -> str:
        """admin, maintain, write, read or none. A custom role counts as the one that it extends."""
        data = self._http.find(f"{self._root}/collaborators/{quote(login)}/permission")
        if not data:
            return "none"
        # `permission` says write for maintain, and `role_name` may be a custom role's.
        maintains = (data["user"] or {}).get("permissions", {}).get("maintain")
        if data["permission"] == "write" and (maintains or data["role_name"] == "maintain"):
            return "maintain"
        return str(data["permission"])

    def maintainers(self) -> list[str]:
        """Those with the maintain role, and then the administrators."""
        people = self._http.items(f"{self._root}/collaborators", permission="maintain")
        return [p["login"] for p in sorted(people, key=lambda p: p["permissions"]["admin"])]

    def requested_reviewers(self, number: int) -> list[str]:
        """People, and teams as `org/slug`. GraphQL names a team only to a wider token."""
        data = self._http.get(f"{self._root}/pulls/{number}/requested_reviewers").data
        org = self.name.partition("/")[0]
        return [
            *(u["login"] for u in data["users"]),
            *(f"{org}/{t['slug']}" for t in data["teams"]),
        ]

    def in_team(self, team: str, login: str) -> bool:
        org, slug = team.split("/")
        membership = self._http.find(f"/orgs/{org}/teams/{slug}/memberships/{quote(login)}")
        if membership is None:
            # A team that the bot cannot see also gives 404, and that is no refusal.
            self._http.get(f"/orgs/{org}/teams/{slug}/members", per_page=1)
        return membership is not None and membership["state"] == "active"

    def statuses(self, commit: str) -> list[Check]:
        """Every status ever set on the commit, newest first."""
        return [
            Check(
                item["context"],
                item["state"] if item["state"] in ("success", "pending") else "failure",
                creator=(item["creator"] or {}).get("login", GHOST),
                description=item["description"] or "",
                url=item["target_url"] or "",
            )
            for item in self._http.items(f"{self._root}/commits/{commit}/statuses")
        ]

    def pushes(self, repo: str, branch: str, back_to: datetime) -> list[Push]:
        """Newest first, by GitHub's own clock, as far as the last one before `back_to`."""
        found = []
        try:
            activity = self._http.items(f"/repos/{repo}/activity", ref=f"refs/heads/{branch}")
            for item in islice(activity, MAX_PUSHES):
                at = datetime.fromisoformat(item["timestamp"])
                by = (item["actor"] or {}).get("login", GHOST)
                found.append(Push(item["before"], item["after"], at, by, item["activity_type"]))
                if at < back_to:
                    break
        except GitHubError as error:
            if repo == self.name or error.status not in (403, 404):  # a fork may be out of reach
                raise
        return found

    def rulesets(self, branch: str, etag: str | None) -> tuple[Protection, str | None] | None:
        return read_rulesets(self._http, self.name, branch, etag)

    def classic_protection(self, branches: Sequence[str]) -> list[Protection]:
        return read_classic(self._http, self.name, branches)

    def rules(self, branch: str) -> Protection:
        """All that protects a branch, or would protect one of that name, read afresh."""
        rulesets, _ = self.rulesets(branch, None) or (Protection(), None)
        return rulesets | self.classic_protection([branch])[0]

    def queue(self, branch: str) -> list[QueueEntry]:
        return queues.read_queue(self._http, self.name, branch)

    def label_description(self, name: str) -> str | None:
        label = self._http.find(f"{self._root}/labels/{quote(name, safe='')}")
        return (label["description"] or "") if label else None

    def is_locked(self, issue: int) -> bool:
        return bool(self._http.get(f"{self._root}/issues/{issue}").data["locked"])

    def comments(self, number: int, since: datetime) -> list[tuple[str, str]]:
        """The author and text of an issue's recent comments."""
        path = f"{self._root}/issues/{number}/comments"
        items = self._http.items(path, since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
        return [((item["user"] or {}).get("login", GHOST), item.get("body", "")) for item in items]

    # Writes

    def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> int:
        fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
        return int(self._write("POST", "pulls", fields)["number"])

    def edit_pull(self, number: int, fields: dict[str, str]) -> None:
        self._write("PATCH", f"pulls/{number}", fields)

    def merge(self, number: int, head: str, method: Method) -> None:
        self._write("PUT", f"pulls/{number}/merge", {"sha": head, "merge_method": method})

    def update_branch(self, number: int, head: str) -> None:
        self._write("PUT", f"pulls/{number}/update-branch", {"expected_head_sha": head})

    def enqueue(self, node: str, head: str) -> None:
        queues.enqueue(self._http, node, head)

    def dequeue(self, node: str) -> None:
        queues.dequeue(self._http, node)

    def delete_branch(self, branch: str) -> None:
        self._write("DELETE", f"git/refs/heads/{quote(branch)}")

    def comment(self, number: int, text: str) -> Event:
        return _written(self._write("POST", f"issues/{number}/comments", {"body": text}))

    def edit_comment(self, comment: str, text: str) -> Event:
        return _written(self._write("PATCH", f"issues/comments/{comment}", {"body": text}))

    def react(self, comment: str) -> None:
        self._write("POST", f"issues/comments/{comment}/reactions", {"content": "+1"})

    def assign(self, number: int, login: str) -> None:
        self._write("POST", f"issues/{number}/assignees", {"assignees": [login]})

    def request_reviews(self, number: int, logins: Sequence[str]) -> None:
        self._write("POST", f"pulls/{number}/requested_reviewers", {"reviewers": list(logins)})

    def add_label(self, number: int, name: str) -> None:
        self._write("POST", f"issues/{number}/labels", {"labels": [name]})

    def remove_label(self, number: int, name: str) -> None:
        try:
            self._write("DELETE", f"issues/{number}/labels/{quote(name, safe='')}")
        except GitHubError as error:
            if error.status != 404:  # already gone
                raise

    def describe_label(self, name: str, description: str) -> None:
        if self.label_description(name) is None:
            fields = {"name": name, "color": "fbca04", "description": description}
            self._write("POST", "labels", fields)
        else:
            self._write("PATCH", f"labels/{quote(name, safe='')}", {"description": description})

    def set_status(self, commit: str, status: Check) -> None:
        fields = {
            "context": status.name,
            "state": status.result,
            "description": status.description,
            "target_url": status.url,
        }
        self._write("POST", f"statuses/{commit}", fields)

    def set_milestone(self, number: int, title: str) -> None:
        known = self._http.items(f"{self._root}/milestones", state="all")
        milestone = next((m for m in known if m["title"].casefold() == title.casefold()), None)
        milestone = milestone or self._write("POST", "milestones", {"title": title})
        self._write("PATCH", f"issues/{number}", {"milestone": milestone["number"]})

    def _write(self, method: str, path: str, body: Any = None) -> Any:
        return self._http.write(method, f"{self._root}/{path}", body)


def _outline(data: Any) -> dict[str, Any]:
    dates = ("created_at", "updated_at", "closed_at", "merged_at")
    return {key: data[key] and datetime.fromisoformat(data[key]) for key in dates} | {
        "number": data["number"],
        "title": data["title"],
        "body": data["body"] or "",
        "url": data["html_url"],
        "author": (data["user"] or {}).get("login", GHOST),
        "state": "merged" if data["merged_at"] else data["state"],
        "base": data["base"]["ref"],
        "head": data["head"]["sha"],
        "head_branch": data["head"]["ref"],
        "head_repo": (data["head"]["repo"] or {}).get("full_name"),
        "merge_commit": data["merge_commit_sha"] if data["merged_at"] else None,
    }


def _written(item: Any) -> Event:
    """The bot's own comment, from the answer to writing it."""
    me, at = item["user"]["login"], datetime.fromisoformat(item["created_at"])
    updated = datetime.fromisoformat(item["updated_at"])
    editor, edited_at = (me, updated) if updated > at else (None, None)
    text, node = item["body"], item["node_id"]
    return Event(str(item["id"]), "comment", me, at, text, editor, edited_at, node)


def _listed_comment(item: Any) -> ListedComment:
    number = int(item["issue_url"].rsplit("/", 1)[1])
    on_issue = item["html_url"].split("/")[-2] == "issues"
    at = datetime.fromisoformat(item["created_at"])
    return ListedComment(number, str(item["id"]), item.get("body", ""), on_issue, at)


def _listed(item: Any) -> Listed:
    return Listed(
        number=item["number"],
        base=item["base"]["ref"],
        labels=tuple(label["name"] for label in item["labels"]),
        updated_at=datetime.fromisoformat(item["updated_at"]),
    )
