"""What people do on GitHub, over HTTP and git alone, for the demo and the tests."""

import base64
import subprocess
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from bot.base.clock import Clock, system_clock
from bot.sandbox.clock import stamp
from bot.sandbox.gitstore import Signature, git, text
from bot.sandbox.model import noreply

BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
# The parameters that GitHub insists on, as its form would fill them in.
RULE_DEFAULTS: dict[str, dict[str, object]] = {
    "required_status_checks": {"strict_required_status_checks_policy": False},
    "pull_request": {
        "required_approving_review_count": 0,
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": False,
        "required_review_thread_resolution": False,
    },
    "merge_queue": {
        "merge_method": "MERGE",
        "grouping_strategy": "ALLGREEN",
        "check_response_timeout_minutes": 60,
        "max_entries_to_build": 5,
        "max_entries_to_merge": 5,
        "min_entries_to_merge": 1,
        "min_entries_to_merge_wait_minutes": 5,
    },
}


def rule(kind: str, **parameters: object) -> dict[str, Any]:
    """A rule for `Person.add_ruleset`."""
    parameters = RULE_DEFAULTS.get(kind, {}) | parameters
    return {"type": kind, "parameters": parameters} if parameters else {"type": kind}


class Person:
    def __init__(
        self, url: str, login: str, repo: str, workdir: Path, clock: Clock = system_clock
    ) -> None:
        self.url, self.login, self.repo = url, login, repo
        self._workdir, self._clock = workdir, clock
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy, and no password from .netrc
        self._session.headers["Authorization"] = f"token {login}"
        self._held: set[str] = set()  # commits known to be in the clone
        self._checkout: tuple[str, str] | None = None

    def commit(
        self,
        branch: str,
        files: Mapping[str, str | bytes | None],
        message: str,
        start: str | None = None,
    ) -> str:
        """Commit on the branch's tip, or from `start` by force, and push. None deletes a file."""
        is_empty = start is None and not self._call("GET", "branches?per_page=1")
        parent = None if is_empty else self._resolve(start or f"heads/{branch}")
        if parent and parent not in self._held:
            self._git("fetch", "--quiet", "--prune", "origin", BRANCHES, parent)
            self._held.add(parent)
        script = self._import_script(parent, files, message)
        sha = self._git("fast-import", "--quiet", "--force", stdin=script)
        force = "+" if start else ""
        self._git("push", "--quiet", "--no-thin", "origin", f"{force}{sha}:refs/heads/{branch}")
        self._held.add(sha)
        self._checkout = (branch, sha)
        return sha

    def git(self, *args: str) -> str:
        """Fetch, then run git in the clone. The branch of the last `commit` is checked out."""
        self._fetch()
        if self._checkout:  # Put off until now, as a large repository takes long to check out.
            self._git("checkout", "--quiet", "--force", "-B", *self._checkout)
            self._checkout = None
        return self._git(*args)

    def branch(self, name: str, start: str) -> None:
        self._call("POST", "git/refs", {"ref": f"refs/heads/{name}", "sha": self._resolve(start)})

    def tag(self, name: str, at: str) -> None:
        self._call("POST", "git/refs", {"ref": f"refs/tags/{name}", "sha": self._resolve(at)})

    def delete_branch(self, name: str) -> None:
        self._call("DELETE", f"git/refs/heads/{quote(name)}")

    def fork(self) -> "Person":
        """Fork the repository, and give the same person at work in the fork."""
        name = self._call("POST", "forks")["full_name"]
        return Person(self.url, self.login, name, self._workdir, self._clock)

    def delete_repo(self) -> None:
        self._call("DELETE", "")

    def open_pr(self, head: str, base: str, title: str, body: str = "", draft: bool = False) -> int:
        """`head` is a branch here, or `owner:branch` in a fork."""
        fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
        return int(self._call("POST", "pulls", fields)["number"])

    def edit_pr(self, number: int, **fields: object) -> None:
        """Change a pull request, including what GitHub keeps on its issue."""
        on_issue = {k: fields.pop(k) for k in ("labels", "assignees", "milestone") if k in fields}
        if fields:
            self._call("PATCH", f"pulls/{number}", fields)
        if on_issue:
            self._call("PATCH", f"issues/{number}", on_issue)

    def close(self, number: int) -> None:
        self._call("PATCH", f"issues/{number}", {"state": "closed"})

    def merge(self, number: int, method: str = "squash") -> str:
        return str(self._call("PUT", f"pulls/{number}/merge", {"merge_method": method})["sha"])

    def mark_ready(self, number: int) -> None:
        self._mutate("markPullRequestReadyForReview", "pullRequestId", number)

    def enqueue(self, number: int) -> None:
        self._mutate("enqueuePullRequest", "pullRequestId", number)

    def dequeue(self, number: int) -> None:
        self._mutate("dequeuePullRequest", "id", number)

    def comment(self, number: int, body: str) -> int:
        return int(self._call("POST", f"issues/{number}/comments", {"body": body})["id"])

    def label(self, number: int, *names: str) -> None:
        self._call("POST", f"issues/{number}/labels", {"labels": names})

    def unlabel(self, number: int, name: str) -> None:
        self._call("DELETE", f"issues/{number}/labels/{quote(name, safe='')}")

    def review(self, number: int, event: str = "APPROVE") -> None:
        self._call("POST", f"pulls/{number}/reviews", {"event": event, "body": "Reviewed."})

    def set_status(self, sha: str, context: str, state: str) -> None:
        self._call("POST", f"statuses/{sha}", {"context": context, "state": state})

    def add_ruleset(
        self,
        *rules: str | Mapping[str, Any],
        include: str | Sequence[str] = "~DEFAULT_BRANCH",
        exclude: str | Sequence[str] = (),
        **fields: object,
    ) -> int:
        """A rule is a type or GitHub's JSON, less any defaults. Patterns may omit `refs/heads/`."""

        def patterns(given: str | Sequence[str]) -> list[str]:
            names = [given] if isinstance(given, str) else given
            return [n if n.startswith(("~", "refs/")) else f"refs/heads/{n}" for n in names]

        body = {
            "name": uuid.uuid4().hex,
            "enforcement": "active",
            "conditions": {
                "ref_name": {"include": patterns(include), "exclude": patterns(exclude)}
            },
            "rules": [
                rule(r) if isinstance(r, str) else rule(r["type"], **r.get("parameters", {}))
                for r in rules
            ],
        }
        return int(self._call("POST", "rulesets", body | fields)["id"])

    def add_signing_key(self) -> Path:
        """Make an SSH key, register it for signing, and give the private half's file."""
        self._workdir.mkdir(parents=True, exist_ok=True)
        path = Path(tempfile.mkdtemp(prefix="key-", dir=self._workdir)) / "id_ed25519"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
        self._call("POST", "/user/ssh_signing_keys", {"key": path.with_suffix(".pub").read_text()})
        return path

    def get(self, path: str, **params: Any) -> Any:
        """Read JSON, with all its pages if it is a list."""
        response = checked(self._session.get(self._address(path), params=params))
        data = response.json()
        while isinstance(data, list) and "next" in response.links:
            response = checked(self._session.get(response.links["next"]["url"]))
            data += response.json()
        return data

    def request(self, method: str, path: str, json: Any = None) -> requests.Response:
        """Send any request. A path without a leading slash is relative to the repository."""
        return self._session.request(method, self._address(path), json=json)

    def _fetch(self) -> None:
        self._git("fetch", "--quiet", "--prune", "origin")

    def _address(self, path: str) -> str:
        if path.startswith("/"):
            return self.url + path
        return f"{self.url}/repos/{self.repo}/{path}".removesuffix("/")

    def _call(self, method: str, path: str, json: Any = None) -> Any:
        response = checked(self.request(method, path, json))
        return response.json() if response.content else None

    def _mutate(self, name: str, key: str, number: int) -> None:
        query = {
            "query": f"mutation($id: ID!) {{ {name}(input: {{{key}: $id}}) {{ __typename }} }}",
            "variables": {"id": self.get(f"pulls/{number}")["node_id"]},
        }
        response = checked(
            self._session.post(f"{self.url.removesuffix('/v3')}/graphql", json=query)
        )
        if "errors" in response.json():
            raise requests.HTTPError(response.text, response=response)

    def _resolve(self, name: str) -> str:
        accept = {"Accept": "application/vnd.github.sha"}
        return checked(
            self._session.get(self._address(f"commits/{quote(name)}"), headers=accept)
        ).text

    @cached_property
    def _clone(self) -> Path:
        """A blobless clone, since a borrowed repository may be large or lack some blobs."""
        self._workdir.mkdir(parents=True, exist_ok=True)
        path = Path(tempfile.mkdtemp(prefix=f"{self.login}-", dir=self._workdir))
        git("init", "--quiet", "--template=", "--initial-branch=main", str(path))
        with (path / ".git/config").open("a") as config:
            config.write(
                f'[remote "origin"]\nurl = {self.get("")["clone_url"]}\nfetch = {BRANCHES}\n'
                "promisor = true\npartialCloneFilter = blob:none\n"
                "[push]\ndefault = current\n[maintenance]\nauto = false\n"
                "[core]\nfsync = none\neditor = true\n"
            )
        return path

    def _git(self, *args: str, stdin: bytes = b"") -> str:
        me = Signature(self.login, noreply(self.login), stamp(self._clock()))
        password = base64.b64encode(f"{self.login}:{self.login}".encode()).decode()
        env = {
            **me.environment("AUTHOR"),
            **me.environment("COMMITTER"),
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {password}",
        }
        return text(git("-C", str(self._clone), *args, stdin=stdin, env=env).stdout).strip()

    def _import_script(
        self, parent: str | None, files: Mapping[str, str | bytes | None], message: str
    ) -> bytes:
        """Input for `git fast-import` that makes one commit and prints its id."""

        def data(content: str | bytes) -> bytes:
            content = content.encode() if isinstance(content, str) else content
            return b"data %d\n%s\n" % (len(content), content)

        me = f"{self.login} <{noreply(self.login)}> {int(self._clock().timestamp())} +0000"
        script = f"commit refs/latest\nmark :1\ncommitter {me}\n".encode()
        script += data(message.rstrip("\n") + "\n")
        if parent:
            script += f"from {parent}\n".encode()
        for path, content in files.items():
            quoted = "".join(f"\\{byte:03o}" for byte in path.encode())
            if content is None:
                script += f'D "{quoted}"\n'.encode()
            else:
                script += f'M 100644 inline "{quoted}"\n'.encode() + data(content)
        return script + b"\nget-mark :1\n"


def checked(response: requests.Response) -> requests.Response:
    if not response.ok:
        what = f"{response.request.method} {response.url}: {response.status_code} {response.text}"
        raise requests.HTTPError(what, response=response)
    return response
