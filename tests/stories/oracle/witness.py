"""Looks at git and the API after everything that happens, and remembers what it saw."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.stories.oracle.dates import next_code_complete
from tests.stories.oracle.landings import Landing, Landings, Tag

BOT = "bot"


def shipping(line):
    return f"release/{line}"


def staging(line):
    return f"release/{line}-staging"


@dataclass
class Request:
    at: datetime
    together: set[str]
    cancelled: bool = False
    answered: bool = False  # the fix has stood on the line since


@dataclass
class Decision:
    by: str
    verb: str
    at: datetime
    head: str
    diff: tuple


@dataclass
class Pull:
    number: int
    author: str
    base: str
    branch: str
    title: str
    created: datetime
    head: str = ""
    body: str = ""
    state: str = "open"
    draft: bool = False
    labels: set[str] = field(default_factory=set)
    merge_commit: str | None = None
    closed: datetime | None = None
    closer: str | None = None
    reopened: bool = False
    carries: frozenset[str] = frozenset()  # the marks that its diff adds
    named: bool = True  # its words or its branch name a fix
    ordered: str | None = None  # the head that somebody told the bot to merge
    pushed: str | None = None  # the commit that landed it, if GitHub only shows it closed
    for_hotfix: bool = False
    decisions: list[Decision] = field(default_factory=list)

    @property
    def line(self):
        return match[1] if (match := re.fullmatch(r"release/([\d.]+).*", self.base)) else None

    @property
    def is_promotion(self):
        return self.branch.startswith("promote/") or self.branch == staging(self.line)

    @property
    def is_merge_back(self):
        return self.branch.startswith("merge-back-")

    @property
    def verdict(self):
        return next((d for d in reversed(self.decisions) if d.verb != "defer"), None)

    @property
    def rejected(self):
        return bool(self.verdict and self.verdict.verb == "reject")

    def ended_by(self, at):
        return self.state == "closed" and self.closed <= at

    def is_held(self, now):
        deferrals = (d for d in self.decisions if d.verb == "defer")
        return "NO-MERGE" in self.labels or any(now <= next_code_complete(d.at) for d in deferrals)


class Witness:
    def __init__(self, api, contents, clock):
        self.api, self.git, self.clock = api, contents, clock
        self.tips, self.tags, self.pulls, self.comments = {}, {}, {}, {}
        self.fixes = {}  # the PR of each, by its mark
        self.on_issue = []  # the number, author and time of each comment that is not on a PR
        self.unheard = 0  # how many of those were too old for the first import
        self.requests = {}  # the latest, by fix and line
        self.landings = defaultdict(Landings)  # by fix and line
        self._unchecked = []
        self._since = clock()

    @property
    def lines(self):
        return [m[1] for name in self.tips if (m := re.fullmatch(r"release/(.*)-staging", name))]

    def holds(self, branch):
        return self.git.marks(self.tips[branch])

    def carriers(self, fix, line, state=None):
        return [
            pull
            for pull in self.pulls.values()
            if pull.line == line and fix in pull.carries and state in (None, pull.state)
        ]

    def subject(self, pull):
        """The fix that a PR of the bot's was opened for."""
        match = re.match(r"backport/pr-(\d+)-to-", pull.branch)
        return next((f for f, p in self.fixes.items() if match and p.number == int(match[1])), None)

    def look(self):
        """One change at a time: a mark that came and went between two looks would be missed."""
        before = self.tips
        refs = {ref["ref"]: ref["object"] for ref in self.api.get("git/matching-refs/heads")}
        self.tips = {ref.removeprefix("refs/heads/"): at["sha"] for ref, at in refs.items()}
        self._read_pulls()
        for line in self.lines:
            self._read_line(line, before)
        self._read_tags()
        self._read_comments()
        for key, request in self.requests.items():
            request.answered |= bool(self.landings[key].standing)
        self._since = self.clock()

    def check_rights(self):
        """Just before a pass. The bot can only go by the roles that it finds then."""
        for pull, decision in self._unchecked:
            role = self.api.get(f"collaborators/{decision.by}/permission")["role_name"]
            if role in ("maintain", "admin"):
                pull.decisions.append(decision)
        self._unchecked.clear()

    def first_import(self):
        """It obeys only commands from the last three days that have no backport."""
        self.unheard = sum(at < self.clock() - timedelta(days=3) for *_, at in self.on_issue)
        for key, request in list(self.requests.items()):
            ports = any(
                request.answered if pull.merge_commit else not pull.ended_by(request.at)
                for pull in self.carriers(*key)
            )
            if ports or request.at < self.clock() - timedelta(days=3):
                del self.requests[key]

    def _read_pulls(self):
        for seen in self.api.every("pulls", state="all", direction="asc"):
            number, head = seen["number"], seen["head"]
            if number not in self.pulls:
                self.pulls[number] = Pull(
                    number, seen["user"]["login"], seen["base"]["ref"], head["ref"], seen["title"],
                    datetime.fromisoformat(seen["created_at"]), named="#" in (seen["body"] or ""),
                )  # fmt: skip
            pull, state = self.pulls[number], "merged" if seen["merged_at"] else seen["state"]
            if head["sha"] != pull.head:
                pull.head = head["sha"]
                self._read_change(pull)
            if state == "closed" != pull.state:
                events = self.api.every(f"issues/{number}/events")
                pull.closer = [e for e in events if e["event"] == "closed"][-1]["actor"]["login"]
                pull.closed = datetime.fromisoformat(seen["closed_at"])
            pull.reopened |= (pull.state, state) == ("closed", "open")
            if pull in self.fixes.values() and seen["body"] and not pull.body:
                pull.body = seen["body"]
                self._hear(pull, None, pull.body, self.clock())
            pull.state, pull.draft = state, seen["draft"]
            pull.labels = {label["name"] for label in seen["labels"]}
            pull.merge_commit = seen["merge_commit_sha"] if state == "merged" else None
            if pull.pushed:
                pull.state, pull.merge_commit = "merged", pull.pushed

    def _read_change(self, pull):
        fork = self.git.fork_point(self.tips[pull.base], pull.head)
        added = self.git.marks(pull.head) - self.git.marks(fork)
        if pull.title in (f"Fix {fix}" for fix in added - self.fixes.keys()):
            self.fixes |= dict.fromkeys(added, pull)
            pull.named = True
        if pull.line and not (
            pull.is_promotion or pull.is_merge_back or pull.title.startswith("Revert")
        ):
            pull.carries = added

    def _read_line(self, line, before):
        git, stage, ship = self.git, self.tips[staging(line)], self.tips[shipping(line)]
        if staging(line) not in before:
            for fix in git.marks(stage):
                self.landings[fix, line].append(Landing(stage, True, True, inherited=True))
            return
        old_stage, old_ship = before[staging(line)], before[shipping(line)]
        merges = {pull.merge_commit for pull in self.pulls.values() if pull.is_merge_back}
        for fix in self.fixes if stage != old_stage and stage in merges else ():
            self.landings[fix, line].merged_back(fix in git.marks(stage))
        for fix in git.marks(stage) - git.marks(old_stage):
            new = git.ancestors(stage) - git.ancestors(old_stage)
            restored = any("This reverts commit" in git.commit(sha).message for sha in new)
            restored |= stage in merges  # the shipping branch had kept it
            # A merge back that is older than shipping's revert does not outlast the next promotion.
            stale = [each for each in self.landings[fix, line] if each.commit in new]
            for landing in stale:
                landing.on_staging = True
            if not any(each.on_staging for each in [*self.landings[fix, line].standing, *stale]):
                self.landings[fix, line].staging_gained(stage, restored)
        for fix in git.marks(old_stage) - git.marks(stage):
            self.landings[fix, line].staging_lost()
        merged = (p for p in self.pulls.values() if p.merge_commit == ship and p.line == line)
        promotion = next((pull for pull in merged if pull.is_promotion), None)
        for fix in self.fixes if promotion else ():
            self.landings[fix, line].promoted(git.ancestors(promotion.head))
        for fix in git.marks(ship) - git.marks(old_ship):
            self.landings[fix, line].shipping_gained(ship, bool(promotion))
        for fix in git.marks(old_ship) - git.marks(ship):
            self.landings[fix, line].shipping_lost(bool(promotion))

    def _read_tags(self):
        for ref in self.api.get("git/matching-refs/tags"):
            name, sha = ref["ref"].removeprefix("refs/tags/"), ref["object"]["sha"]
            if name in self.tags:
                continue
            annotated = ref["object"]["type"] == "tag"
            commit, dated = self.git.annotated(sha) if annotated else (sha, self.git.commit(sha).at)
            tag = self.tags[name] = Tag(name, commit, self.clock(), dated, annotated)
            line = name.removeprefix("v").rpartition(".")[0]
            for fix in self.fixes:
                self.landings[fix, line].tagged(tag, fix in self.git.marks(commit))

    def _read_comments(self):
        for comment in self.api.every("issues/comments", since=self._since.isoformat()):
            number = int(comment["issue_url"].rpartition("/")[2])
            by, is_new = comment["user"]["login"], comment["id"] not in self.comments
            self.comments[comment["id"]] = (number, by, comment["body"])
            if is_new and number not in self.pulls:
                self.on_issue.append((number, by, self.clock()))
            for words in comment["body"].splitlines() if is_new and by != BOT else ():
                for pull, plain in self._aimed(number, words):
                    self._hear(pull, by, plain, datetime.fromisoformat(comment["created_at"]))

    def _aimed(self, number, words):
        """Each PR that a command is about, and what it would say if it were given there."""
        if match := re.fullmatch(r"/backport (\S+) (to \S+)", words):
            fixes = (p for p in self.fixes.values() if match[1] in (f"#{p.number}", p.merge_commit))
            yield next(fixes), f"/backport {match[2]}"
        elif match := re.match(r"(/servicing \w+) #", words):
            for named, head in re.findall(r"#(\d+)@?(\w*)", words):
                if (pull := self.pulls[int(named)]).head.startswith(head):
                    yield pull, match[1]
                    yield from [(pull, "/servicing defer")] if " for " in words else ()
        else:
            yield self.pulls[number], words

    def _hear(self, pull, by, words, at):
        marks = {fix.number: mark for mark, fix in self.fixes.items()}
        if match := re.fullmatch(r"/backport to (\S+)(?: with #(\d+))?", words):
            key = marks[pull.number], match[1]
            old = self.requests.get(key)
            kept = old.together if old and not old.cancelled else set()
            self.requests[key] = Request(at, {marks[int(match[2])]} if match[2] else kept)
        elif match := re.match(r"/backport cancel (\S+)", words):
            self.requests[marks[pull.number], match[1]] = Request(at, set(), cancelled=True)
        elif words == "/servicing exception hotfix":
            pull.for_hotfix = True
            # It replaces a deferral.
            self._unchecked = [(p, d) for p, d in self._unchecked if (p, d.verb) != (pull, "defer")]
        elif words == "/servicing merge":
            pull.ordered = pull.head
        elif words == "/servicing verified":
            for line in self.lines:
                self.landings[marks[pull.number], line].verified = True
        elif match := re.match(r"/servicing (approve|reject|defer)", words):
            diff = self.git.diff(self.tips[pull.base], pull.head)
            self._unchecked.append((pull, Decision(by, match[1], at, pull.head, diff)))
