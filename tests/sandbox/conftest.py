import os
import subprocess
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jwt
import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.sandbox.people import Person, rule
from bot.sandbox.server import Sandbox

DESCRIPTIONS = Path(__file__).parents[2] / ".tools/node_modules/@octokit"
ROLES = {
    "author": "write",
    "rm": "maintain",
    "admin": "admin",
    "triager": "triage",
    "reader": "read",
    "stranger": None,
}
CALLBACK = "http://127.0.0.1/signed-in"
UNPROTECTED = dict.fromkeys(
    ["required_status_checks", "enforce_admins", "required_pull_request_reviews", "restrictions"]
)


def requiring(*contexts, strict=False, **source):
    return rule(
        "required_status_checks",
        required_status_checks=[{"context": context, **source} for context in contexts],
        strict_required_status_checks_policy=strict,
    )


def description(path: str) -> str:
    if not (DESCRIPTIONS / path).exists():
        pytest.skip("GitHub's API descriptions are absent; run `make schemas`")
    return (DESCRIPTIONS / path).read_text(encoding="utf-8")


def git(directory: Path, *args: str) -> str:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    who = ["-c", "user.name=author", "-c", "user.email=author@example.com"]
    command = ["git", "-C", str(directory), *who, *args]
    return subprocess.run(
        command, env=env, check=True, capture_output=True, text=True
    ).stdout.strip()


@dataclass
class Clock:
    now: datetime = datetime(2024, 1, 8, 12, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now

    def advance(self, **amount: float) -> None:
        self.now += timedelta(**amount)


class Site:
    """A served sandbox with one account for each role, each an attribute."""

    def __init__(self, box, url, clock, workdir, app_key):
        self.box, self.url, self.clock = box, url, clock
        self.workdir, self.app_key = workdir, app_key
        for login in ROLES:
            setattr(self, login, self.person(login))

    def person(self, token, repo="acme/runtime"):
        return Person(self.url, token, repo, self.workdir, self.clock)

    def open_pr(self, head="fix", base="main", **fields):
        return self.author.open_pr(head, base, fields.pop("title", "Fix it"), **fields)

    def protect(self, branch="main", **rules):
        response = self.admin.request("PUT", f"branches/{branch}/protection", UNPROTECTED | rules)
        response.raise_for_status()

    def graphql(self, query, token="author", **variables):
        response = self.person(token).request(
            "POST", "/graphql", {"query": query, "variables": variables}
        )
        assert response.status_code == 200
        return response.json()

    def ask(self, fields):
        """Fields of the repository, asked twice since `mergeable` is unknown at first."""
        query = f'{{ repository(owner: "acme", name: "runtime") {{ {fields} }} }}'
        self.graphql(query)
        answer = self.graphql(query)
        assert "errors" not in answer
        return answer["data"]["repository"]

    def pull(self, fields, number=1):
        return self.ask(f"pullRequest(number: {number}) {{ {fields} }}")["pullRequest"]

    def merge_state(self):
        return self.pull("mergeStateStatus")["mergeStateStatus"]

    def tip(self, branch):
        return self.author.get(f"git/ref/heads/{branch}")["object"]["sha"]

    def spoil(self, fault, path, **fields):
        order = {"fault": fault, "path": path, **fields}
        self.admin.request("POST", "/_sandbox/faults", order).raise_for_status()

    def install_app(self, **permissions):
        """Install an App and give its signed JWT."""
        public = self.app_key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        self.box.add_app(7, "servicing", public.decode(), **permissions)
        return self.sign()

    def authorize(self, login, **query):
        """A person's way through the App's web flow. Gives what the callback is told."""
        client_id = self.box.allow_sign_in("servicing", "secret", CALLBACK)
        address = f"{self.url}/login/oauth/authorize?{urlencode({'client_id': client_id} | query)}"
        answer = requests.post(address, {"login": login}, allow_redirects=False)
        place, _, told = answer.headers["Location"].partition("?")
        assert place == CALLBACK
        return {"client_id": client_id, **dict(parse_qsl(told))}

    def exchange(self, **fields):
        address, wanted = f"{self.url}/login/oauth/access_token", {"Accept": "application/json"}
        return requests.post(address, {"client_secret": "secret"} | fields, headers=wanted).json()

    def signed_in(self, login):
        """The installed App, acting as a person."""
        return self.person(self.exchange(**self.authorize(login))["access_token"])

    def sign(self, key=None, lifetime=300):
        now = int(time.time())
        claims = {"iss": "7", "iat": now - 60, "exp": now + lifetime}
        return jwt.encode(claims, key or self.app_key, "RS256")

    def app(self, **permissions):
        """Install an App and act with a token of its installation."""
        signed = self.person(self.install_app(**permissions))
        path = signed.get("installation")["access_tokens_url"].removeprefix(self.url)
        return self.person(signed.request("POST", path).json()["token"])


@pytest.fixture(scope="session")
def app_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(scope="session")
def seed(tmp_path_factory):
    """`main`, `release` at the same commit, and `fix` two commits ahead. Never changed."""
    path = tmp_path_factory.mktemp("seed")
    git(path, "init", "--initial-branch=main")
    (path / "src").mkdir()
    for name, content, message in [
        ("src/app.txt", "one\n", "Start"),
        ("src/app.txt", "two\n", "Change the app"),
        ("test.txt", "test\n", "Add a test"),
    ]:
        (path / name).write_text(content)
        git(path, "add", ".")
        git(path, "commit", "-m", message)
        if message == "Start":
            git(path, "branch", "release")
            git(path, "tag", "-a", "v1", "-m", "First")
            git(path, "switch", "-c", "fix")
    git(path, "switch", "main")
    return path


@pytest.fixture
def site(tmp_path, seed, app_key):
    clock = Clock()
    box = Sandbox(tmp_path / "sandbox", clock)
    for login, role in ROLES.items():
        box.add_user(login, role)
    box.add_repo("acme/runtime", seed)
    box.add_team("acme/tactics", ["rm"])
    with box.serve() as url:
        yield Site(box, url, clock, tmp_path / "people", app_key)


@pytest.fixture
def http():
    """A client without credentials that ignores any proxy."""
    with requests.Session() as session:
        session.trust_env = False
        yield session
