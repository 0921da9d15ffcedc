"""A year of servicing on three lines, checked against dates worked out separately."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.world import ANSWERS, STAGING_8, STAGING_9

ZONE = ZoneInfo("America/Los_Angeles")
CALENDAR = """
skip = ["2024-09"]
reminders = ["7 days", "2 working days"]
overrides."2024-02" = { code_complete = 2024-01-16T16:00:00 }
overrides."2025-01" = { code_complete = 2024-12-02T14:00:00 }
"""
LINES = f"""
approvers = ["rm", "admin"]
audit_days = 0
newer_lines_first = false
[[repos.lines]]
version = "8.0"
branch = "release/8.0"
staging = "{STAGING_8}"
[[repos.lines]]
version = "9.0"
branch = "release/9.0"
staging = "{STAGING_9}"
calendar.overrides."2024-06" = {{ code_complete = 2024-05-16 }}
[[repos.lines]]
version = "10.0"
branch = "release/10.0"
"""
TARGETS = (STAGING_8, STAGING_9, "release/10.0")
CLOSES = {
    "2024-02": "2024-01-16T16", "2024-03": "2024-02-12T16", "2024-04": "2024-03-11T16",
    "2024-05": "2024-04-15T16", "2024-06": "2024-05-13T16", "2024-07": "2024-06-10T16",
    "2024-08": "2024-07-15T16", "2024-10": "2024-09-09T16", "2024-11": "2024-10-14T16",
    "2024-12": "2024-11-11T16", "2025-01": "2024-12-02T14", "2025-02": "2025-01-13T16",
}  # fmt: skip


def closes(branch):
    dates = CLOSES | ({"2024-06": "2024-05-16T16"} if branch == STAGING_9 else {})
    return {month: datetime.fromisoformat(at).replace(tzinfo=ZONE) for month, at in dates.items()}


def reminder_times(at):
    two_working_days = at - timedelta(days=4 if at.weekday() < 2 else 2)
    return datetime.fromtimestamp(at.timestamp() - 7 * 86400, ZONE), two_working_days


@dataclass
class Life:
    branch: str
    opened: datetime
    merges: datetime
    lacks: str  # how far its people take it before it merges all the same

    def reminders(self, passes):
        """At each pass, the most urgent reminder that has fallen due: when each is first seen."""
        found = {}
        for now in (now for now in passes if self.opened <= now < self.merges):
            for month, at in closes(self.branch).items():
                if now < at and (due := [t for t in reminder_times(at) if t <= now]):
                    found.setdefault((month, max(due)), now)
        return found


HOLDERS = {
    "answers": {"author", "reviewer"},
    "review": {"author", "reviewer", "rm", "admin"},
    "approval": {"author", "rm", "admin"},
    "merge": {"author"},
}


def begin(world, branch, lacks):
    fix = world.propose()
    world.reviewer.review(fix)
    world.author.merge(fix)
    pr = world.backport(fix, branch)
    if lacks != "answers":
        world.author.edit_pr(pr, body=f"Backport of #{fix}\n{ANSWERS}")
        if lacks != "review":
            world.reviewer.review(pr)
        if lacks == "merge":
            world.rm.label(pr, "Servicing-approved")
        world.run()
    return pr


def notifications(world):
    """Whom each of the bot's comments mentions, when, about which PRs, and in what words."""
    for comment in world.author.get("issues/comments"):
        words = comment["body"].partition("<!--")[0]
        at, host = datetime.fromisoformat(comment["created_at"]), comment["issue_url"]
        listed = [int(number) for number in re.findall(r"(?m)^- #(\d+) ", words)]
        for who in {*re.findall(r"@(\w+)", words)} if comment["user"]["login"] == "bot" else ():
            about = listed if who in ("rm", "admin") else [int(host.rpartition("/")[2])]
            yield who, at, about, words


def check_notifications(world, lives, passes):
    heard = list(notifications(world))
    for pr, life in lives.items():
        reminders = life.reminders(passes).values()
        for now in reminders:
            then = (n for n in heard if now <= n[1] < now + timedelta(minutes=5))
            assert {who for who, _, about, _ in then if pr in about} >= HOLDERS[life.lacks], pr
        # The owner also hears of each miss and of readiness. The others hear of nothing more.
        counts = Counter(who for who, _, about, _ in heard if pr in about)
        for who in ("reviewer", "rm", "admin"):
            is_asked = who == "reviewer" and life.opened in reminders  # in its first comment
            assert counts[who] == (len(reminders) if who in HOLDERS[life.lacks] else is_asked), pr
        assert len(world.notices(pr, "Nothing is left but")) == (life.lacks == "merge"), pr
    repeats = Counter((who, pr, words) for who, _, about, words in heard for pr in about)
    assert max(repeats.values()) == 1
    queues = [(at, about) for who, at, about, _ in heard if who == "rm"]
    assert len({at for at, _ in queues}) == len(queues)
    assert max(len(about) for _, about in queues) > 1
    print(len(lives), "backports; notifications:", Counter(who for who, *_ in heard))


def test_a_year(world):
    dice = random.Random(2024)
    world.admin.branch("release/10.0", "main")
    world.configure(LINES, calendar=CALENDAR)
    days = [date(2024, 1, 4) + timedelta(days=n) for n in range(365)]
    deadlines = {at.date() for branch in TARGETS for at in closes(branch).values()}
    down = {
        day + timedelta(days=n) for day in dice.sample(days, 12) for n in range(dice.randint(2, 9))
    }
    near = {day + timedelta(days=n) for day in deadlines for n in (-7, -4, -1, 0, 1)}
    lives, passes = {}, []

    def merge_what_is_due(now):
        for pr, life in sorted(lives.items(), key=lambda item: item[1].merges):
            if world.clock() < life.merges <= now:
                world.clock.set(life.merges.isoformat())
                world.author.merge(pr)

    for day in sorted((near | set(days[::30])) & set(days) - down):
        now = datetime.combine(day, time(dice.choice([9, 15, 16, 20]), 30), ZONE)
        merge_what_is_due(now)
        world.clock.set(now.isoformat())
        if dice.random() < 0.08:
            world.lose_database()
        if day.month < 12 and dice.random() < 0.3:
            span = timedelta(days=dice.choice([1, 5, 12, 30, 45]), hours=dice.randint(1, 20))
            for _ in range(2 if len(lives) % 4 == 1 else 1):  # so that the approvers have a queue
                branch, lacks = TARGETS[len(lives) % 3], list(HOLDERS)[len(lives) % 4]
                life = Life(branch, now, now + span + timedelta(seconds=len(lives)), lacks)
                lives[begin(world, branch, lacks)] = life
        else:
            world.run()
        passes.append(now)
        for promotion in (
            p for b in ("release/8.0", "release/9.0") for p in world.pulls(b, "open")
        ):
            world.rm.merge(promotion["number"], "merge")
            base, month = promotion["base"]["ref"], promotion["title"][-7:]
            world.rm.tag(f"v{base[-3:]}.{month.replace('-', '')}", base)
    merge_what_is_due(now + timedelta(days=9))
    world.run()

    reminders = shipped = misses = 0
    for pr, life in lives.items():
        dates = closes(life.branch)
        row = world.row(pr)
        release = next(month for month, at in dates.items() if life.merges <= at)
        assert row["release"] == release, (pr, life)
        assert row["missed"] == [m for m, at in dates.items() if life.opened <= at < life.merges]
        if life.branch == "release/10.0":
            assert row["state"] == "merged"  # nobody tags this line here
        elif dates[release] < passes[-2]:
            assert (row["state"], row["tag"][-6:]) == ("shipped", release.replace("-", ""))
            shipped += 1

        # One that was due when the PR opened is its first comment.
        expected = [key for key, now in life.reminders(passes).items() if now > life.opened]
        sent = [re.search(r"Reminder.*?\*\*(.*?)\*", b)[1] for b in world.notices(pr, "Reminder")]
        assert sent == sorted(month for month, _ in expected), (pr, life)
        told = [re.search(r" the (\S+)", body)[1] for body in world.notices(pr, "This missed")]
        assert len(set(told)) == len(told)
        assert set(row["missed"][-1:]) <= set(told) <= set(row["missed"])
        reminders, misses = reminders + len(sent), misses + len(told)
    assert min(reminders, shipped, misses) >= 5
    check_notifications(world, lives, passes)
