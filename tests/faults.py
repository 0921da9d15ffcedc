"""One short story, played with faults. However it is disturbed, GitHub must end up the same."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from bot.config.load import load
from bot.git.mirror import Mirror
from bot.github.transport import Transport
from bot.runner import Runner
from tests.world import STAGING_8, STAGING_9, text

# These strike the bot's nth write; the others strike between passes, or at a read.
ANSWERS = (
    "lose-response",
    "timeout",
    "server-error",
    "rate-limit",
    "secondary-rate-limit",
    "unauthorized",
)
STOPS = ("stop-before", "stop-after")
KILLS = ("kill-before", "kill-after")
MISHAPS = ("lose-database", "corrupt-mirror", "bad-read", "extra-pass")
STAGES = 3


class Stopped(BaseException):
    """Like a kill, nothing in the bot catches it."""


@dataclass(frozen=True)
class Fault:
    kind: str
    stage: int
    at: int = 0


def random_faults(seed, writes, kills=False):
    """One to four faults, given how many writes each stage makes when left alone."""
    dice = random.Random(seed)
    kinds = dice.choices([*ANSWERS, *STOPS * 2, *MISHAPS], k=dice.randint(1, 4))
    kinds[0] = dice.choice(KILLS) if kills else kinds[0]
    stages = [dice.randrange(STAGES) for _ in kinds]
    return [
        Fault(kind, stage, dice.randrange(writes[stage]))
        for kind, stage in zip(kinds, stages, strict=True)
    ]


@contextmanager
def each_write(around):
    """Runs every write, to the API or by git, inside `around(method, path)`."""
    write, push = Transport.write, Mirror.push

    def api(self, method, path, body=None):
        with around(method, path):
            return write(self, method, path, body)

    def git(self, *args):
        with around("POST", "/*/git-receive-pack"):
            return push(self, *args)

    with patch.object(Transport, "write", api), patch.object(Mirror, "push", git):
        yield


def play(world, faults=()):
    """GitHub's final state, the writes of each stage, and the faults that really struck."""
    world.dev.commit(STAGING_9, {"src/pdb.cs": text("pdb", {5: "release only"})}, "Diverge")
    fix = world.fix({"src/pdb.cs": text("pdb", {5: "fixed"})}, "Fix")

    def ask():
        world.author.comment(fix, "/backport to 8.0 9.0 7.0")

    def approve_and_wait():
        pr = world.pulls()[0]["number"]
        world.rm.comment(pr, "/servicing approve")
        world.clock.set("2024-01-12T09:00-08:00")

    def push_and_miss():
        world.author.merge(world.propose(STAGING_8, title="Update branding to 8.0.2"))
        world.push(world.pulls()[0]["number"], {"more.txt": "x\n"})
        world.clock.set("2024-01-16T09:00-08:00")

    writes, struck = [], []
    for stage, people in enumerate([ask, approve_and_wait, push_and_miss]):
        people()
        writes.append(_recover(world, [fault for fault in faults if fault.stage == stage], struck))
    return _state(world), writes, struck


def _recover(world, pending, struck):
    """Runs the bot, as its schedule would, until a pass meets no trouble."""
    count = 0

    def strike(kinds):
        due = [fault for fault in pending if fault.kind in kinds and fault.at <= count][:1]
        struck.extend(due)
        return pending.pop(pending.index(due[0])).kind if due else None

    @contextmanager
    def around(method, path):
        nonlocal count
        kind = strike(ANSWERS + STOPS)
        count += 1
        if kind in ANSWERS:
            world.fault(method, path, kind)
        if kind == "stop-before":
            raise Stopped
        yield
        if kind == "stop-after":
            raise Stopped

    for fault in [fault for fault in pending if fault.kind in KILLS]:
        pending.remove(fault)
        command = [sys.executable, "-m", __name__, world.config_file, world.clock().isoformat()]
        done = subprocess.run(
            [*command, fault.kind, str(fault.at)], env=os.environ | world.environ, check=False
        )
        struck += [fault] if done.returncode == -signal.SIGKILL else []
    mishaps = [fault for fault in pending if fault.kind in MISHAPS]
    for attempt in range(12):
        # Each strikes before the first pass or the second, which may follow a crash.
        for fault in [fault for fault in mishaps if fault.at % 2 == attempt]:
            _mishap(world, fault)
            struck.append(fault)
        world.clock.advance(seconds=5)
        with (
            suppress(Stopped),
            each_write(around),
            Runner(world.config, world.environ, world.clock) as runner,
        ):
            (outcome,) = runner.run()
            if not outcome.failures and all(fault.at % 2 <= attempt for fault in mishaps):
                world.sandbox("DELETE", "faults")
                world.clock.advance(seconds=5)
                return count
    raise AssertionError(f"the bot never recovered: {outcome.failures}")


def _mishap(world, fault):
    data_dir = world.config.data_dir
    if fault.kind == "lose-database":
        shutil.rmtree(data_dir, ignore_errors=True)
    elif fault.kind == "corrupt-mirror":
        for pack in data_dir.glob("mirrors/*/objects/pack/*.pack"):
            size = pack.stat().st_size
            pack.unlink()
            pack.write_bytes(b"\0" * size)
    elif fault.kind == "bad-read":
        method, path = [("GET", "/repos/*"), ("POST", "/graphql"), ("*", "/*.git/*")][fault.at % 3]
        world.fault(method, path, "server-error", times=3, skip=fault.at // 3)


def _state(world):
    """Without what may fairly differ: commit ids, times, keys, and the order of PRs."""

    def plain(words):
        return re.sub(
            r"\b[0-9a-f]{10,40}\b|127\.0\.0\.1:\d+|\d{4}-\d\d-\d\dT[\d:]+Z", "_", words or ""
        )

    def described(pull):
        number, head = pull["number"], pull["head"]
        return {
            "pull": (
                pull["title"],
                head["ref"],
                pull["base"]["ref"],
                pull["state"],
                plain(pull["body"]),
            ),
            "files": [(f["filename"], f["sha"]) for f in world.author.get(f"pulls/{number}/files")],
            "people": (sorted(world.labels(number)), [user["login"] for user in pull["assignees"]]),
            "gate": world.gate(number),
            "said": sorted(map(plain, world.said(number))),
        }

    listed = sorted(world.author.get("pulls", state="all"), key=lambda pull: pull["head"]["ref"])
    pulls = [described(pull) for pull in listed]
    return pulls, sorted(branch["name"] for branch in world.author.get("branches"))


def _run_until_killed(config_file, now, kind, at):
    count = -1

    @contextmanager
    def around(*_):
        nonlocal count
        count += 1
        if (kind, count) == ("kill-before", int(at)):
            os.kill(os.getpid(), signal.SIGKILL)
        yield
        if count == int(at):
            os.kill(os.getpid(), signal.SIGKILL)

    with (
        each_write(around),
        Runner(load(Path(config_file)), os.environ, lambda: datetime.fromisoformat(now)) as runner,
    ):
        runner.run()


if __name__ == "__main__":
    _run_until_killed(*sys.argv[1:])
