"""One short story, played with faults. However it is disturbed, GitHub must end up the same."""

import re
import shutil
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

from bot.github import transport
from tests.faults.drivers import BY_KIND, Stopped, each_write, one_pass
from tests.faults.schedules import ANSWERS, AT_A_WRITE, DRIVERS, MISHAPS, UNRECORDED
from tests.world import STAGING_8, STAGING_9, as_app, text

IMPATIENT = 2  # the client's timeout, in seconds, where GitHub is going to hang
LAG = 12  # seconds, which is three passes
WITHHELD = (
    ("*.timelineItems", "RESOURCE_LIMITS_EXCEEDED"),
    ("*.timelineItems.nodes.0", None),
    ("*.author", "INTERNAL"),
    ("*.labels", "FORBIDDEN"),
    ("repository.pr?", None),
)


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

    kinds = {fault.kind for fault in faults}
    if "expired-token" in kinds:
        as_app(world)
    writes, struck = [], []
    with patch.object(transport, "TIMEOUT", IMPATIENT if "hang" in kinds else transport.TIMEOUT):
        for stage, people in enumerate([ask, approve_and_wait, push_and_miss]):
            writes.append(
                play_stage(world, people, [f for f in faults if f.stage == stage], struck)
            )
    return final_state(world), writes, struck


def play_stage(world, people, faults, struck):
    """How many writes it took."""
    count, pending = 0, [fault for fault in faults if fault.kind in AT_A_WRITE]
    # A write that the bot has no record of, and that no read shows, cannot be told from none.
    if {fault.kind for fault in faults} & {*UNRECORDED, *DRIVERS}:
        pending = [fault for fault in pending if fault.kind != "read-lag"]

    @contextmanager
    def around(method, path):
        nonlocal count
        due = [fault for fault in pending if fault.at <= count][:1]
        kind = pending.pop(pending.index(due[0])).kind if due else None
        struck.extend(due)
        count += 1
        if kind in ANSWERS:
            world.fault(method, path, kind, wait=IMPATIENT + 1)
        if kind == "read-lag":
            world.fault("*", "/repos/*", kind, wait=LAG)
        if kind == "expired-token":
            world.box.expire_tokens()
        if kind == "stop-before":
            raise Stopped
        yield
        if kind == "stop-after":
            raise Stopped

    with each_write(around):
        driver = next((fault for fault in faults if fault.kind in DRIVERS), None)
        if not driver:
            people()
        elif BY_KIND[driver.kind](world, people, driver):
            struck.append(driver)
        _recover(world, [fault for fault in faults if fault.kind in MISHAPS], struck)
    return count


def _recover(world, mishaps, struck):
    """Runs the bot, as its schedule would, until a pass meets no trouble."""
    calm = world.clock()
    for attempt in range(16):
        # Each strikes before the first pass or the second, which may follow a crash.
        for fault in [fault for fault in mishaps if fault.at % 2 == attempt]:
            _mishap(world, fault)
            struck.append(fault)
        world.clock.advance(seconds=5)
        before, outcome = len(struck), one_pass(world)
        if any(fault.kind == "read-lag" for fault in struck[before:]):
            calm = world.clock() + timedelta(seconds=LAG)
        is_over = world.clock() >= calm and all(fault.at % 2 <= attempt for fault in mishaps)
        if outcome and not outcome.failures and is_over:
            world.sandbox("DELETE", "faults")
            world.clock.advance(seconds=5)
            return
    raise AssertionError(f"the bot never recovered: {outcome}")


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
    elif fault.kind == "partial-read":
        field, error = WITHHELD[fault.at % len(WITHHELD)]
        world.fault("POST", "/graphql", "partial", 5, skip=fault.at // 5, field=field, error=error)


def final_state(world):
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
