"""Invented boards, written straight into a store: a realistic month, or any number of rows."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import cycle

from bot.config.load import load
from bot.config.schema import Line
from bot.model.backport import Backport, Blocker, Gap, Link, Moment, Promotion, Row
from bot.model.change import Difference
from bot.model.pull import RepoInfo
from bot.rules import calendar
from bot.store.memory import RepoState
from bot.store.store import Store

# A Friday, 09:30 Pacific. Code complete for 2024-02 is on Monday.
NOW = datetime(2024, 1, 12, 17, 30, tzinfo=UTC)
RUNTIME, SDK = "acme/runtime", "acme/sdk"
BRANCHES = tuple(f"release/{v}{s}" for v in ("6.0", "7.0", "8.0") for s in ("", "-staging"))
HOSTILE = (
    '=cmd|"<script>alert(1)</script><img src=x> @everyone <!channel> [a](http://evil.example) '
    "*b* `c` &lt; #77 {{ 7*7 }}\r\nBcc: spy@example.com \u202e" + "W" * 90
)
ANSWERS = {
    "Customer Impact": "Two customers report it in production. There is no workaround.",
    "Regression": "Yes, since 8.0.0.",
    "Testing": "A new test, and one customer tried a private build.",
    "Risk": "Low. The change is limited to the failing path.",
}
APPROVAL = Blocker(
    "approval", "It is waiting for servicing approval (`Servicing-approved`).", "approvers", False
)
REVIEW = Blocker("review", "It needs an approving review.", "reviewers", False)


def todo(who, text="Answer Testing, Risk in the description.", kind="template"):
    return Blocker(kind, text, who)


class Sample:
    def __init__(self, directory, repos=(RUNTIME, SDK), private=()):
        self.file, self.names, self.now = directory / "servicing.toml", repos, NOW
        self.states = {}
        for index, name in enumerate(repos, 1):
            info = RepoInfo(
                index, name, f"https://github.example/{name}", "", "main", name in private, False
            )
            self.states[name] = RepoState(info, branches=BRANCHES)
        self.configure()
        self.store = Store(self.config)
        self.refresh()

    def clock(self):
        return self.now

    def configure(self, toml="", calendar="[calendar]", top=""):
        repos = "".join(f'[[repos]]\nname = "{name}"\n' for name in self.names)
        self.file.write_text(f"{top}\n{calendar}\n{repos}\n{toml}\n")
        self.reload()

    def reload(self):
        self.config = load(self.file)
        self.upcoming = self.release("2024-02")

    def refresh(self, failures=(), only=None):
        for name, state in self.states.items():
            if only in (None, name):
                self.store.save(state, {})
                at = self.now - timedelta(minutes=1)
                self.store.finish_pass(name, state.info.id, at, True, list(failures))

    def set_time(self, instant):
        self.now = datetime.fromisoformat(instant).astimezone(UTC)
        self.refresh()

    def release(self, release_id):
        line = Line(version="8.0", branch="release/8.0", calendar=self.config.calendar)
        return next((r for r in calendar.around(line, NOW) if r.id == release_id), None)

    def make(self, pr, title="A fix", state="open", version="8.0", repo=RUNTIME, **fields):
        """Its fix is `pr - 100` unless `fix` says otherwise, and it is `days` old."""
        fix, days = fields.pop("fix", None) or pr - 100, fields.pop("days", 3)
        branch, landed = f"release/{version}-staging", state in ("merged", "shipped")
        backport = Row(
            sources=(fix,),
            version=version,
            line=f"release/{version}",
            branch=branch,
            state=state,
            title=f"[{branch}] {title}" if pr and fields.pop("prefix", True) else title,
            url=f"https://github.example/{repo}/pull/{pr or fix}",
            owner="author",
            since=NOW - timedelta(days=days),
            pr=pr,
            blockers=(todo(fields.get("owner", "author")),) if state == "open" else (),
            release=None if state in ("suggested", "dropped") else self.upcoming,
            merged_at=NOW - timedelta(days=days - 1.5) if landed else None,
            answers=ANSWERS,
            size=(2, 14, 3),
            head=f"{pr:040x}" if pr and state in ("open", "ready") else "",
            comparison=f"It makes the same change as #{fix}.",
            fix_titles={fix: title},
        )
        return replace(backport, **fields)

    def add(self, *args, repo=RUNTIME, **fields):
        backport = self.make(*args, repo=repo, **fields)
        fix = next(iter(backport.sources), backport.number)
        old = self.store.backports_of(self.states[repo].info.id, [fix])
        kept = [b for b in old if b.line != backport.line]
        self.store.save(self.states[repo], {}, [fix], [*kept, Backport(fix, backport)])

    def remove(self, number, repo=RUNTIME):
        fixes = [b.fix for _, b in self.store.backports() if b.row.number == number]
        self.store.save(self.states[repo], {}, fixes, [])

    def gap(self, fix, title, repo=RUNTIME, **fields):
        gap = Gap(f"{fix or 0:040x}", fix, title, "8.0", "release/8.0", "older-line", "release/7.0")
        self.states[repo].gaps += (replace(gap, **fields),)
        self.store.save(self.states[repo], {})

    def fill(self, count):
        """Three lines to a fix, and 60% of them unfinished."""
        states = cycle(["open"] * 4 + ["ready", "conflict", "merged", "merged"] + ["shipped"] * 2)
        for name, repo in self.states.items():
            rows = []
            for n in range(count // len(self.states)):
                owner, state = f"dev-{(n + repo.info.id) % 23}", next(states)
                blockers = {
                    "open": (todo(owner), REVIEW, APPROVAL)[n % 3 :],
                    "conflict": (todo(owner, "Port it by hand.", "conflict"),),
                }
                rows.append(
                    self.make(
                        10_000 + n,
                        f"Fix a fault in component {n // 3} of {name}",
                        state,
                        ("6.0", "7.0", "8.0")[n % 3],
                        name,
                        fix=1 + n // 3,
                        owner=owner,
                        days=2 + n % 20,
                        blockers=blockers.get(state, ()),
                    )
                )
            backports = [Backport(row.sources[0], row) for row in rows]
            self.store.save(repo, {}, {backport.fix for backport in backports}, backports)

    def month(self):
        """Something of everything."""
        add, january = self.add, self.release("2024-01")
        pdb, gc = "Fix line numbers in portable PDBs", "Fix a hang when the GC suspends threads"
        needs = Link(SDK, 812, "open", f"https://github.example/{SDK}/pull/812", "Read new PDBs")
        failing = todo("gc-dev", "Fix the failing checks: `linux-arm64`.", "checks")
        add(4312, gc, owner="gc-dev", release_blocker=True, blockers=(failing, APPROVAL), days=2)
        add(4313, gc, "merged", "7.0", fix=4212, owner="gc-dev", days=3)
        add(
            4290,
            pdb,
            fix=4188,
            owner="debug-dev",
            days=6,
            blockers=(APPROVAL,),
            companions=(needs,),
            tracker_ids=("case 1230447",),
            comparison="It differs from #4188 in `src/PdbWriter.cs`.",
            differences=(
                Difference("src/PdbWriter.cs", "changed", ("+  Write(span);",), ("+  Write(a);",)),
            ),
        )
        add(4291, pdb, "merged", "7.0", fix=4188, owner="debug-dev", days=6)
        by_hand = todo("debug-dev", "Port it by hand; it conflicts in `src/PdbWriter.cs`.")
        add(None, pdb, "conflict", "6.0", fix=4188, owner="debug-dev", blockers=(by_hand,), days=6)
        add(
            4105,
            "Guard ETW events against a disposed listener",
            owner="trace-dev",
            days=34,
            missed=("2024-01",),
            blockers=(todo("trace-dev"), REVIEW, APPROVAL),
            answers=ANSWERS | {"Testing": "", "Risk": ""},
        )
        add(4301, "Retry DNS lookups after EINTR", version="7.0", blockers=(REVIEW,), days=4)
        add(4302, "Retry DNS lookups after EINTR", "ready", fix=4201, approved_by="rm", days=4)
        add(
            871,
            "Restore with a relative feed path",
            repo=SDK,
            owner="sdk-dev",
            blockers=(APPROVAL,),
        )
        add(866, "Keep file modes when publishing", "ready", repo=SDK, owner="sdk-dev", days=5)
        for fix, title, versions, days in [
            (4150, "Fix overflow in Vector128 shifts", ("6.0", "7.0", "8.0"), 9),
            (4160, "Update time zone data", ("6.0", "7.0", "8.0"), 8),
            (4170, "Stop leaking handles in FileSystemWatcher", ("8.0",), 2),
        ]:
            for offset, version in enumerate(versions):
                add(fix + 101 + offset, title, "merged", version, fix=fix, days=days)
        add(
            4020,
            "Fix a crash in regex compilation",
            "shipped",
            release=january,
            tag="v8.0.1",
            days=45,
        )
        add(4240, "Speed up string hashing", "dropped", note="Rejected by `rm`: `not a bug fix`")
        why = "It matches the rule `PDB generation`, and applies cleanly."
        add(None, "Embed sources in PDBs again", "suggested", fix=4230, note=why, days=0.5)
        self.gap(4090, "Close the socket when a TLS handshake fails")
        seven = {"version": "7.0", "line": "release/7.0"}
        self.gap(4170, "Stop leaking handles", kind="culprit", because="a5f9700", **seven)
        url = f"https://github.example/{RUNTIME}/pull/4060"
        state = self.states[RUNTIME]
        state.promotions[4060] = Promotion("release/8.0", "2024-01", 4060, url, "merged")
        history = [
            (4188, "8.0", "asked", 6.1, "debug-dev", ""),
            (4188, "7.0", "asked", 6.1, "debug-dev", ""),
            (4188, "6.0", "asked", 6.1, "debug-dev", ""),
            (4290, "8.0", "opened", 6, "servicing-bot", ""),
            (4291, "7.0", "opened", 6, "servicing-bot", ""),
            (4291, "7.0", "approved", 5, "rm", ""),
            (4291, "7.0", "merged", 4.5, "rm", ""),
            (4290, "8.0", "reminded", 0.7, "", "2024-02"),
        ]
        moments = [
            Moment(number, f"release/{version}", kind, NOW - timedelta(days=days), who, detail)
            for number, version, kind, days, who, detail in history
        ]
        self.store.save(state, {}, moments=moments)
        return self
