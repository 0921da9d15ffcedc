"""Setting a sandbox up and serving it. Everything else happens over HTTP."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from ssl import SSLContext

from bot.base.clock import Clock, system_clock
from bot.base.errors import ServicingError
from bot.sandbox import checks, mergequeue
from bot.sandbox.gateway import Gateway
from bot.sandbox.gitstore import GitStore
from bot.sandbox.listener import listen
from bot.sandbox.messages import Request, Response
from bot.sandbox.model import ROLES, App, Hub, User
from bot.sandbox.quota import Quota


class Sandbox:
    def __init__(self, directory: Path, clock: Clock = system_clock) -> None:
        self._directory = directory.resolve()
        self._hub = Hub(clock, Quota(clock))
        self._gateway = Gateway(self._hub)

    def add_user(self, login: str, role: str | None) -> None:
        """Give an account a role on every repository but forks, or with None no access."""
        if not re.fullmatch(r"[\w-]+(\[bot\])?", login, re.ASCII):
            raise ServicingError(f"{login!r} is not a login; use letters, digits and hyphens")
        if role is not None and role not in ROLES:
            raise ServicingError(f"{role!r} is not a role; choose from {', '.join(ROLES)}")
        with self._changing():
            kind = "Bot" if login.endswith("[bot]") else "User"
            user = self._account(login, kind)
            user.role, user.kind = role, kind

    def remove_user(self, login: str) -> None:
        """Delete an account. What it wrote now belongs to `ghost`."""
        with self._changing():
            user = self._hub.users.pop(login.lower())
            user.role, user.deleted = None, True

    def add_repo(self, name: str, git_dir: Path | None = None, private: bool = False) -> None:
        """Add an empty repository, or one that borrows the objects of `git_dir`."""
        owner, short = split(name, "OWNER/NAME")
        with self._changing():
            if self._hub.is_taken(name):
                raise ServicingError(f"the sandbox already has a repository {name}")
            git = GitStore(self._directory, short)
            if git_dir is not None:
                git.borrow(git_dir)
            self._hub.add_repo(self._account(owner, "Organization"), short, git, private)

    def git_of(self, name: str) -> GitStore:
        """For reading, and for adding objects. Only a request may move a ref."""
        return self._hub.names[name.lower()].git

    def expire_tokens(self) -> None:
        """End every App's tokens now, its people's too, whatever their holders were told."""
        with self._changing():
            self._hub.tokens.clear()

    def set_access(self, name: str, login: str, allowed: bool) -> None:
        """Hide a repository, even a public one, from one account, or give it back."""
        with self._changing():
            repo, user = self._hub.names.get(name.lower()), self._hub.user(login)
            if repo is None or user is None:
                raise ServicingError(f"the sandbox has no {login if repo else name}")
            (repo.shut_out.discard if allowed else repo.shut_out.add)(user)

    def add_team(self, name: str, members: list[str]) -> None:
        organization, _ = split(name, "ORG/TEAM")
        with self._changing():
            self._account(organization, "Organization")
            self._hub.teams[name.lower()] = [self._account(login, "User") for login in members]

    def add_app(
        self,
        app_id: int,
        slug: str,
        public_key_pem: str,
        workflows: bool = True,
        administration: bool = False,
    ) -> None:
        """Install an App on every repository but forks. It acts as `slug[bot]`, and can write.

        `workflows` lets it push workflow files, and `administration` read branch protection.
        """
        with self._changing():
            user = self._account(f"{slug}[bot]", "Bot")
            installation = user.app.installation if user.app else self._hub.new_id("installation")
            user.app = App(app_id, slug, public_key_pem, installation, workflows, administration)
            user.role = "write"

    def allow_sign_in(self, slug: str, client_secret: str, *callbacks: str) -> str:
        """Give an App a secret and callback URLs for its web flow. Gives its client id."""
        with self._changing():
            account = self._hub.user(f"{slug}[bot]")
            if not (account and account.app):
                raise ServicingError(f"the sandbox has no App {slug}")
            account.app.client_secret, account.app.callbacks = client_secret, callbacks
            return account.app.client_id

    def run_workflow(
        self,
        name: str,
        ref: str,
        workflow: str,
        jobs: Mapping[str, str | None],
        event: str = "pull_request",
        rerun: int | None = None,
    ) -> int:
        """Report each job's conclusion, or None while it runs, as Actions. Gives the suite's id.

        Each call is a separate run, unless `rerun` names the suite to finish or repeat jobs in.
        """
        with self._changing():
            repo = self._hub.names[name.lower()]
            if (sha := repo.git.resolve(ref)) is None:
                raise ServicingError(f"{name} has no commit {ref}")
            return checks.run_workflow(repo, sha, workflow, jobs, event, rerun)

    def serve(
        self, port: int = 0, enterprise: bool = False, tls: SSLContext | None = None
    ) -> AbstractContextManager[str]:
        """Serve from a background thread. Entering gives the root of the REST API."""
        return listen(port, "/api/v3" if enterprise else "", self._answer, tls)

    def _answer(self, request: Request) -> Response:
        # Queues move on with the clock before a request, and with what it changed after it.
        self._advance()
        response = self._gateway.answer(request)
        self._advance()
        return response

    def _advance(self) -> None:
        with self._gateway.lock:
            mergequeue.advance(self._hub)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._gateway.lock:
            self._hub.rendered.clear()
            mergequeue.advance(self._hub)
            yield
            mergequeue.advance(self._hub)

    def _account(self, login: str, kind: str) -> User:
        hub = self._hub
        if hub.user(login) is None:
            hub.users[login.lower()] = User(hub.new_id("user"), login, kind, hub.now())
        return hub.users[login.lower()]


def split(name: str, form: str) -> tuple[str, str]:
    match = re.fullmatch(r"([\w-]+)/([\w.-]+)", name, re.ASCII)
    if match is None:
        raise ServicingError(f"{name!r} is not of the form {form}")
    return match[1], match[2]
