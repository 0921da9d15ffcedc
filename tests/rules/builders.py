"""Valid values for tables of decisions: a fix #1, and its backports #2 to 8.0 and #3 to 9.0.

Each event is a second later than the one built before it.
"""

import tomllib
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from bot.config.schema import Repo
from bot.loop.facts import Facts
from bot.loop.plan.gate import judge_all, plan_gates
from bot.loop.plan.result import Plan, Voice
from bot.model.case import Carrier, Case, Fix, Inspection, Rights, Sighting
from bot.model.change import Diff
from bot.model.markers import Ledger
from bot.model.protection import Protection, RequiredCheck, Rules
from bot.model.pull import Event, Pull, RepoInfo
from bot.rules import approval, labels, readiness
from bot.rules.commands import parse
from bot.rules.lines import lines_of
from bot.rules.orders import Order
from bot.rules.reading import read
from bot.rules.scene import Scene
from bot.wording.templates import Wording
from tests.world import ANSWERS, REPO, ROLES, STAGING_8, STAGING_9

START = datetime(2024, 1, 3, 17, tzinfo=UTC)
NOW = START + timedelta(days=7)  # 2024-02 closes on 15 January
URL = f"https://github.com/{REPO}"
WORDING = Wording()
RIGHTS = {
    login: Rights(role not in ("triage", "read"), role in ("maintain", "admin"), strict=True)
    for login, role in ROLES.items()
}
_BRANCHES = dict.fromkeys(["main", "release/8.0", STAGING_8, "release/9.0", STAGING_9], "0a" * 20)
_seconds = count(1)


@cache
def _config(settings):
    return Repo.model_validate({"name": REPO, "calendar": {}} | tomllib.loads(settings))


def scene(settings="", **fields):
    """`settings` is TOML for the repository's table."""
    config = _config(settings)
    lines = tuple(
        line.model_copy(update={"calendar": config.calendar})
        for line in lines_of(config, _BRANCHES)
    )
    repo = RepoInfo(1, REPO, URL, f"{URL}.git", "main", private=False, archived=False)
    defaults = {"branches": _BRANCHES, "tags": {}, "me": "bot", "now": NOW, "since": START}
    return Scene(config=config, repo=repo, lines=lines, **defaults | fields)


def event(kind, by, text="", **fields):
    second = next(_seconds)
    defaults = {"id": str(second), "at": START + timedelta(seconds=second)}
    return Event(kind=kind, actor=by, text=text, **defaults | fields)


def comment(by, text, **fields):
    return event("comment", by, text, **fields)


def events(*steps):
    """From `rm: /servicing approve`, `dev: +NO-MERGE` and `dev: -NO-MERGE`."""
    kinds = {"+": "labeled", "-": "unlabeled"}
    return [
        event(kinds[text[0]], by, text[1:]) if text[0] in kinds else comment(by, text)
        for by, text in (step.split(": ", 1) for step in steps)
    ]


def pull(number, timeline=(), **fields):
    """It has the labels that its timeline leaves on it."""
    last = {e.text.casefold(): e for e in timeline if e.kind in ("labeled", "unlabeled")}
    defaults = {
        "title": "Fix the line numbers",
        "body": "",
        "url": f"{URL}/pull/{number}",
        "author": "author",
        "state": "open",
        "base": "main",
        "head": f"{number:040x}",
        "head_branch": f"topic-{number}",
        "head_repo": REPO,
        "created_at": START,
        "updated_at": START,
        "merge_state": "mergeable",
        "labels": tuple(e.text for e in last.values() if e.kind == "labeled"),
    }
    return Pull(number=number, timeline=tuple(timeline), **defaults | fields)


def _thread(pull):
    rights = {event.id: RIGHTS.get(event.actor, RIGHTS["dev"]) for event in pull.timeline}
    return {"pull": pull, "ledger": Ledger(), "said": {}, "rights": rights}


def fix(*timeline, number=1, **fields):
    """Merged. `fields` are those of its PR."""
    merged = {"state": "merged", "merged_at": START, "closed_at": START, "merge_commit": "f1" * 20}
    return Fix(**_thread(pull(number, timeline, **merged | fields)))


def inspection(paths=("src/pdb.cs",), markers=(), additions=1, **fields):
    defaults = {"merges": True, "only_bot": True, "branch_merge": False, "fits_staging": False}
    return Inspection(
        diff=Diff("1:diff", paths, additions, 1, markers), base="0a" * 20, **defaults | fields
    )


def carrier(*timeline, number=2, within=None, git=None, housekeeping=False, **fields):
    """The bot's PR for #1, seen before its timeline began, that lacks only an approval."""
    ready = {"author": "bot", "base": STAGING_8, "body": ANSWERS, "approving_reviewers": ("dev",)}
    own = pull(number, timeline, **ready | fields)
    return Carrier(
        **_thread(own),
        line=(within or scene()).line_of(own),
        sources=() if housekeeping else (1,),
        housekeeping=housekeeping,
        by_bot=own.author == "bot",
        inspection=(git or inspection()) if own.state == "open" else None,
        sighting=Sighting(own.head, approval.base_id(own), START, frozenset()),
    )


def case(*threads):
    """With the fix #1, unless another is given."""
    fixes = {t.pull.number: t for t in threads if isinstance(t, Fix)}
    carriers = {t.pull.number: t for t in threads if isinstance(t, Carrier)}
    return Case(fixes=fixes or {1: fix()}, carriers=carriers)


def trio(on, *timeline):
    """A case of #1, #2 and #3, with a timeline on one of them."""
    own = {number: timeline if number == on else () for number in (1, 2, 3)}
    return case(fix(*own[1]), carrier(*own[2]), carrier(*own[3], number=3, base=STAGING_9))


def accepted(thread):
    """The thread as a release that accepted all of its commands left it."""
    pull = thread.pull
    orders = (Order(pull.number, e, c) for e in pull.events("comment") for c in parse(e.text))
    from_orders = {order.key: order.at for order in orders}
    return replace(thread, ledger=Ledger(handled=from_orders))


@dataclass
class Decided:
    """What the rules make of a case."""

    case: Case
    scene: Scene
    cuts: tuple = ()

    def __post_init__(self):
        self.reading = read(self.scene, self.case)
        self.voice = Voice(self.scene, WORDING, {})
        self.facts = Facts(self.scene, [(self.case, self.reading)], list(self.cuts))
        self.verdicts = judge_all(self.facts)

    @property
    def refusals(self):
        return [reply.reason for reply in self.reading.replies]

    @property
    def asked(self):
        """The target branches of the requests that stand."""
        requests = self.reading.ledgers[1].requests
        standing = {branch for branch, request in requests.items() if not request.cancelled}
        return sorted(line.target for line in self.scene.lines if line.branch in standing)

    def replies(self):
        return [c.text for t in self.case.threads for c in self.voice.replies(t, self.reading)]

    def status(self, number=2):
        plan = Plan(verdicts=self.verdicts)
        plan_gates(plan, self.voice, self.facts)
        written = (action for task in plan.tasks for action in task.actions)
        return next((action.status for action in written if number in action.numbers), None)

    def gate(self, number=2):
        status = self.status(number)
        return status and status.result

    def blockers(self, number=2):
        found = readiness.obstacles(
            self.scene,
            self.case,
            self.case.carriers[number],
            self.verdicts.get(number),
            self.reading.directives[number],
            self.reading.ledgers,
        )
        return {obstacle.kind: self.voice.blocker(obstacle, "author") for obstacle in found}

    def labels(self, number=2):
        """The PR's labels, after the bot has brought them into step."""
        own, directives = self.case.carriers[number].pull, self.reading.directives[number]
        changes = labels.for_approval(self.scene, own, self.verdicts[number], directives)
        toggled = {change.name.casefold() for change in changes}
        return {label.casefold() for label in own.labels} ^ toggled


def decided(*threads, within=None, cuts=()):
    whole = threads[0] if isinstance(threads[0], Case) else case(*threads)
    return Decided(whole, within or scene(), cuts)


def backport_after(*steps, settings="", now=NOW, protected=(), **fields):
    """What is decided about #2, after some steps on it. See `events` and `carrier`."""
    rules = Rules(Protection(checks=tuple(map(RequiredCheck, protected))))
    within = scene(settings, now=now, rules={STAGING_8: rules})
    return decided(carrier(*events(*steps), within=within, **fields), within=within)
