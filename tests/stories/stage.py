"""One story's sandbox, bot and oracle, and the faults found so far."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count

from tests.stories.desk import Desk
from tests.stories.oracle import conduct, states
from tests.stories.oracle.api import Api
from tests.stories.oracle.contents import Contents
from tests.stories.oracle.truth import truth
from tests.stories.oracle.witness import BOT, Witness
from tests.world import REPO, open_world

TRIES = 4
# What a lost database or an emptied cache must leave as it was.
KEPT = ("sources", "branch", "pr", "state", "tag", "reverted", "release", "approval")


class Broken(Exception):
    """The bot failed, so the story cannot go on."""


@dataclass(frozen=True)
class Fault:
    kind: str
    text: str
    step: int  # how many had been played before the one that showed it

    def __str__(self):
        return f"{self.kind}: {self.text}"


@contextmanager
def open_stage(seed, directory, bot):
    with open_world(seed, directory) as world, stage_in(world, bot) as stage:
        yield stage


@contextmanager
def stage_in(world, bot):
    git_dir = world.box.git_of(REPO).path
    with closing(Contents(git_dir)) as git, closing(Api(world.url, REPO, "admin")) as api:
        seen = Witness(api, git, world.clock)
        seen.look()
        yield Stage(world, bot, seen, Desk(git_dir, git, world.clock))


class Stage:
    def __init__(self, world, bot, seen, desk):
        self.world, self.bot, self.seen, self.desk = world, bot, seen, desk
        self.played, self.faults, self.reached = [], [], set()
        self.extras = {}  # the day of each extra release
        self.began, self.names = world.clock(), count(1)
        self.database = world.dir / "state/servicing.db"

    def memory(self):
        """What it and the oracle have learnt. With a copy of the world, another stage goes on."""
        tools = {"world", "bot", "seen", "desk", "database", "names", "api", "git", "clock"}
        own, seen = (
            {k: v for k, v in vars(o).items() if k not in tools} for o in (self, self.seen)
        )
        return own, seen, next(self.names)

    def resume(self, own, seen, name):
        vars(self).update(own, names=count(name))
        vars(self.seen).update(seen)

    def tick(self):
        """After each change, so that the oracle sees it and no two share a second."""
        self.seen.look()
        self.world.clock.advance(seconds=5)

    def move(self, branch, sha):
        """Like a push, which also creates a branch."""
        if branch in self.seen.tips:
            moved = self.world.dev.request("PATCH", f"git/refs/heads/{branch}", {"sha": sha})
        else:
            new = {"ref": f"refs/heads/{branch}", "sha": sha}
            moved = self.world.dev.request("POST", "git/refs", new)
        assert moved.ok, moved.text

    def port(self, number, line):
        """As `dev`, from a new clone."""
        world, now = self.world, self.world.clock().isoformat()
        clone = world.dir / f"clone-{next(self.names)}"
        signed = {"NAME": "dev", "EMAIL": "dev@example.com", "DATE": now}
        env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in signed.items()}
        env = os.environ | env | {"GITHUB_TOKEN": "dev", "GITHUB_API_URL": world.url}
        url = world.dev.get("")["clone_url"]
        subprocess.run(["git", "clone", "--quiet", url, clone], env=env, check=True)
        command = [sys.executable, "-m", "bot", "port", str(number), "--to", line]
        done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)
        if done.returncode:
            raise Broken(f"port: {done.stdout}{done.stderr}".strip())

    def run(self, stop=None, disturbed=False):
        """Passes, as a schedule would make them, until one meets no trouble."""
        seen = self.seen
        seen.check_rights()
        if not self.database.exists() and not self.writes():  # nothing records the bot
            seen.first_import()
        objections, known = conduct.wanted(seen), set(seen.pulls)
        mergeable = conduct.mergeable(seen)
        for _ in range(TRIES if disturbed else 1):
            status, _, errors = self._command(["run", "--once"], stop)
            stop = None
            self.world.clock.advance(seconds=5)
            if status == 0:
                break
        else:
            raise Broken(errors.strip())
        if disturbed:
            self.world.sandbox("DELETE", "faults")
        self.tick()
        self.rows = json.loads(self._output("status", "--json"))["backports"]
        self._note(
            conduct.check_new_pulls(seen, objections, known),
            conduct.check_merges(seen, mergeable, self.rows),
            conduct.check_requests(seen),
            conduct.check_answers(seen),
            conduct.check_leftovers(seen),
            conduct.check_gates(seen),
            states.check_status(seen, self.rows),
            states.check_comments(seen, self.rows),
            states.check_releases(seen, self.rows, self.extras),
        )
        self.reached |= {self._reached(fix, line) for fix in seen.fixes for line in seen.lines}

    def read_views(self):
        """Those that cost too much to read after every pass."""
        seen, now = self.seen, self.world.clock().isoformat()
        paths = [f"/fix/{REPO}/{pull.number}" for pull in seen.fixes.values()]
        pages = self.bot("pages", now, str(self.world.config_file), paths)
        for (fix, pull), (status, html) in zip(seen.fixes.items(), pages, strict=True):
            if status not in (200, 404):
                raise Broken(f"the page of {fix} answers {status}")
            found = json.loads(self._output("where", str(pull.number), "--json"))
            self._note(states.check_page(seen, fix, html if status == 200 else None))
            self._note(states.check_where(seen, fix, found))
        for line in seen.lines:
            notes = self._output("notes", "--line", line)
            self._note(states.check_notes(seen, line, notes, self.rows))
            for tag in (name for name in seen.tags if name.startswith(f"v{line}.")):
                found = json.loads(self._output("notes", "--line", line, "--tag", tag, "--json"))
                self._note(states.check_tag_notes(seen, line, tag, found))
        self._note(states.check_digest(self._output("digest"), self.rows))

    def run_quietly(self, kind):
        """A pass that must write nothing and change no state."""
        before, written = self._kept(), len(self.writes())
        self.run()
        if writes := self.writes()[written:]:
            self._note([(kind, f"it wrote {writes}")])
        if before != self._kept():
            gone, new = sorted(before - self._kept()), sorted(self._kept() - before)
            self._note([(kind, f"{gone} became {new}")])

    def writes(self):
        made = (r for r in self.seen.api.get("/_sandbox/requests") if r["login"] == BOT)
        return [f"{r['method']} {r['path']}" for r in made if r["write"]]

    def lose_database(self):
        for path in self.database.parent.glob(f"{self.database.name}*"):
            path.unlink()

    def empty_cache(self):
        """Says whether there was one, which the first release had not."""
        if not self.database.exists():
            return False
        with closing(sqlite3.connect(self.database)) as database, database:
            found = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'cache'").fetchone()
            return bool(found and database.execute("DELETE FROM cache"))

    def _kept(self):
        return {" ".join(str(row.get(key)) for key in KEPT) for row in self.rows}

    def _reached(self, fix, line):
        true = truth(self.seen, fix, line)
        if not true.certain:
            return "unspecified"
        again = self.seen.landings[fix, line][1:] and self.seen.landings[fix, line].standing
        marks = {"reverted": true.reverted, "again": again, "inherited": not true.listed}
        return ", ".join([*true.states[:1], *filter(marks.get, marks)]) if true.states else "none"

    def _command(self, arguments, stop=None):
        arguments = [*arguments, "--config", str(self.world.config_file)]
        return self.bot("command", self.world.clock().isoformat(), arguments, stop)

    def _output(self, *arguments):
        status, output, errors = self._command(arguments)
        if status:
            raise Broken(f"{arguments[0]}: {errors.strip()}")
        return output

    def _note(self, *findings):
        for kind, text in (finding for some in findings for finding in some):
            if not any((fault.kind, fault.text) == (kind, text) for fault in self.faults):
                self.faults.append(Fault(kind, text, len(self.played)))
