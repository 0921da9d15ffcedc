"""A repository in the sandbox, its people, a clock and the real bot."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from functools import cache
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.cli import main
from bot.config.load import load
from bot.loop.runner import Runner
from bot.model.markers import opening_of
from bot.report.board import load_board
from bot.sandbox.people import Person
from bot.sandbox.server import Sandbox
from bot.store.store import Store
from tests.people import NearbyPerson

REPO = "acme/runtime"
STAGING_8, STAGING_9 = "release/8.0-staging", "release/9.0-staging"
ROLES = {
    "bot": "write",
    "author": "write",
    "dev": "write",
    "reviewer": "write",
    "rm": "maintain",
    "admin": "admin",
    "triager": "triage",
    "visitor": "read",
}
ANSWERS = """
## Customer Impact
Debuggers show the wrong line.
## Regression
No.
## Testing
A new test.
## Risk
Low.
"""


def text(name, changes=None):
    """Twenty numbered lines, with some replaced."""
    return "".join(f"{(changes or {}).get(n, f'{name} line {n}')}\n" for n in range(1, 21))


def make_seed(path):
    """A repository with the lines 8.0 and 9.0, for sandboxes to borrow."""
    for name in ("src/pdb.cs", "src/etw.cs", "src/gc.cs", "tests/pdb_test.cs"):
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(text(Path(name).stem))
    date = "2023-11-01T00:00:00Z"
    env = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    git = ["git", "-C", path, "-c", "user.name=author", "-c", "user.email=author@example.com"]
    branches = [["branch", f"release/{v}{s}"] for v in ("8.0", "9.0") for s in ("", "-staging")]
    for args in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], *branches):
        subprocess.run([*git, *args], check=True, capture_output=True, env=env)
    return path


@contextmanager
def open_world(seed, directory, enterprise=False, port=0):
    clock = Clock()
    box = Sandbox(directory / "github", clock)
    for login, role in ROLES.items():
        box.add_user(login, role)
    box.add_repo(REPO, seed)
    _share_answers(box.git_of(REPO))
    with box.serve(port, enterprise) as url:
        yield World(box, url, directory, clock)


_answers = {}


def _share_answers(git):
    """The clock makes the same commits in many worlds, and their ids settle these questions."""

    def shared(name, ask):
        def answer(*ids):
            if (name, ids) not in _answers:
                _answers[name, ids] = ask(*ids)
            return _answers[name, ids]

        return answer

    for name in ("between", "merge_base", "changes"):
        setattr(git, name, shared(name, getattr(git, name)))
    # This one also tells whether a commit exists, so the world must be seen to have it.
    own, known = git.commit, shared("commit", git.commit)
    git.commit = lambda sha: (known if _is_loose(git, sha) else own)(sha)


def _is_loose(git, sha):
    return len(sha) == 40 and (git.path / "objects" / sha[:2] / sha[2:]).exists()


@cache
def _app_keys():
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


def as_app(world, **permissions):
    private, public = _app_keys()
    world.box.add_app(7, "servicing", public, **permissions)
    world.environ = {"GITHUB_APP_ID": "7", "GITHUB_APP_PRIVATE_KEY": private}
    world.me = "servicing[bot]"


def with_key(world):
    world.environ = world.environ | {"GITHUB_SIGNING_KEY_FILE": str(world.bot.add_signing_key())}


def cli(world, *args, token="bot"):
    """The command line in this process, which spares a second of imports. Logs are left out."""
    command, out, err = ["bot", *args, "--config", str(world.config_file)], StringIO(), StringIO()
    with (
        patch.object(sys, "argv", command),
        patch.dict(os.environ, GITHUB_TOKEN=token),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as end,
    ):
        main()
    return subprocess.CompletedProcess(command, end.value.code, out.getvalue(), err.getvalue())


def cli_process(world, *args, token="bot"):
    command = [sys.executable, "-m", "bot", *args, "--config", world.config_file]
    env = os.environ | {"GITHUB_TOKEN": token}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


class Clock:
    """Starts on a Wednesday; code complete for 2024-02 is Monday 15 January at 16:00 Pacific."""

    def __init__(self):
        self.now = datetime(2024, 1, 3, 17, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)

    def set(self, instant):
        self.now = datetime.fromisoformat(instant).astimezone(UTC)


class World:
    def __init__(self, box, url, directory, clock, repo=REPO):
        self.box, self.url, self.dir, self.clock, self.repo = box, url, directory, clock, repo
        self.environ = {"GITHUB_TOKEN": "bot"}
        self.me = "bot"
        self.config_file = directory / "servicing.toml"
        self.topics = 0
        self._loaded = None, None
        self._operator = Person(url.removesuffix("/api/v3"), "admin", repo, directory)
        for login in ROLES:
            setattr(self, login, self.person(login, repo))
        self.configure()

    def person(self, login, repo):
        return NearbyPerson(self.box, self.url, login, repo, self.dir / "clones", self.clock)

    def configure(self, repo="", top="", calendar="", github=""):
        """Writes the configuration: TOML for the repository's table, the top, and so on."""
        self.config_file.write_text(
            f'{top}\n[github]\napi_url = "{self.url}"\nseconds_between_writes = 0\n{github}\n'
            + ("" if calendar is None else f"[calendar]\n{calendar}\n")
            + f'[[repos]]\nname = "{self.repo}"\n{repo}\n'
        )

    @property
    def config(self):
        written = self.config_file, self.config_file.read_bytes()
        if written != self._loaded[0]:
            self._loaded = written, load(self.config_file)
        return self._loaded[1]

    # The bot

    def run(self, dry_run=False, failing=False):
        """One pass, by a bot that has just started, a few seconds later."""
        self.clock.advance(seconds=2)
        with Runner(self.config, self.environ, self.clock) as runner:
            outcomes = runner.run(dry_run)
        self.clock.advance(seconds=2)
        failures = [failure for outcome in outcomes for failure in outcome.failures]
        assert bool(failures) == failing, failures
        return failures if failing else outcomes[0]

    def board(self):
        with Store(self.config) as store:
            return load_board(store, self.config, self.clock())

    def status(self):
        return self.board().as_json()["backports"]

    def row(self, number, branch=STAGING_8, repo=None):
        """The status of a backport, by its PR or by its fix and branch."""
        (found,) = [
            row
            for row in self.status()
            if row["repo"] == (repo or self.repo)
            if row["pr"] == number or (number in row["sources"] and row["branch"] == branch)
        ]
        return found

    def blockers(self, number, branch=STAGING_8):
        return {blocker["kind"]: blocker for blocker in self.row(number, branch)["blockers"]}

    def history(self, *numbers):
        with Store(self.config) as store:
            return store.moments(self.author.get("")["id"], numbers)

    def lose_database(self):
        shutil.rmtree(self.config.data_dir)

    # GitHub

    def requests(self):
        return self.sandbox("GET", "requests").json()

    def writes(self):
        return [
            r
            for r in self.requests()
            if r["write"] and r["login"] == self.me and "/app/" not in r["path"]
        ]

    def assert_quiet(self):
        """Another pass has nothing to write."""
        before = len(self.writes())
        self.run()
        assert self.writes()[before:] == []

    def fault(self, method, path, fault, times=1, **more):
        path = path if path.startswith("/") else f"/repos/{self.repo}/{path}"
        order = {"method": method, "path": path, "fault": fault, "times": times, **more}
        assert self.sandbox("POST", "faults", order).ok

    def sandbox(self, method, path, body=None):
        return self._operator.request(method, f"/_sandbox/{path}", body)

    def said(self, number):
        """The bot's comments on a PR."""
        comments = self.author.get(f"issues/{number}/comments")
        return [c["body"] for c in comments if c["user"]["login"] == self.me]

    def summary(self, number):
        (found,) = [body for body in self.said(number) if "servicing-bot:1 summary" in body]
        return found

    def notices(self, number, containing=""):
        """Also a reply that opens the summary."""
        bodies = (
            body if "servicing-bot:1 notice" in body else opening_of(body).partition("\n")[2]
            for body in self.said(number)
        )
        return [body for body in bodies if body and containing in body]

    def pulls(self, base=STAGING_8, state="all"):
        return self.author.get("pulls", base=base, state=state, direction="asc")

    def pull(self, number):
        return self.author.get(f"pulls/{number}")

    def labels(self, number):
        return {label["name"] for label in self.pull(number)["labels"]}

    def gate(self, number, context="servicing/approval"):
        statuses = self.author.get(f"commits/{self.pull(number)['head']['sha']}/statuses")
        return next((s["state"] for s in statuses if s["context"] == context), None)

    def tip(self, branch):
        return self.author.get(f"branches/{branch}")["commit"]["sha"]

    def file(self, ref, path):
        return self.author.git("show", f"origin/{ref}:{path}") + "\n"

    # What people do

    def propose(self, base="main", files=None, title=None, body="", by=None, draft=False):
        self.topics += 1
        person, name = by or self.author, f"topic-{self.topics}"
        title = title or f"Change {name}"
        person.commit(name, files or {f"src/{name}.cs": text(name)}, title, start=base)
        return person.open_pr(name, base, title, body, draft)

    def fix(self, files=None, title=None, body=""):
        """A merged fix."""
        number = self.propose("main", files, title, body)
        self.author.merge(number)
        return number

    def port(self, *fixes, to=STAGING_8, body=None, **more):
        """A PR by hand that cites its fixes and changes their files, in its own way."""
        listed = (self.author.get(f"pulls/{fix}/files") for fix in fixes)
        files = {file["filename"]: f"port {self.topics}\n" for files in listed for file in files}
        body = body or f"Backport of {', '.join(f'#{fix}' for fix in fixes)}"
        return self.propose(to, files, body=body, **more)

    def backport(self, fix=None, to=STAGING_8):
        """Asks for a backport, and gives its PR."""
        fix = fix or self.fix()
        self.author.comment(fix, f"/backport to {to}")
        self.run()
        return self.row(fix, to)["pr"]

    def push(self, number, files, by=None):
        return (by or self.author).commit(self.pull(number)["head"]["ref"], files, "More work")

    def make_ready(self, number):
        self.author.edit_pr(number, body=self.pull(number)["body"].split("##")[0] + ANSWERS)
        self.reviewer.review(number)
        self.rm.label(number, "Servicing-approved")
        self.run()
