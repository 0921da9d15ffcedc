"""What a plan holds, and the words that it is put in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bot.base.containment import Failure
from bot.base.hashing import short_hash
from bot.model import markers
from bot.model.actions import Action, Comment, EditComment, React, Task, TaskKey
from bot.model.backport import Backport, Blocker, Moment, Promotion, Row
from bot.model.blockers import Obstacle
from bot.model.case import Attention, Thread
from bot.rules.approval import Verdict
from bot.rules.orders import Reply
from bot.rules.reading import Reading
from bot.rules.scene import Scene
from bot.wording.templates import MAX_BODY, Wording, shortened


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    backports: list[Backport] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    promotions: dict[int, Promotion] = field(default_factory=dict)
    whereabouts: dict[int, list[Row]] = field(default_factory=dict)  # of each fix
    unposted: dict[int, markers.Ledger] = field(default_factory=dict)  # those of muted fixes
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    attention: dict[int, Attention] = field(default_factory=dict)  # for every PR planned
    awaited: set[str] = field(default_factory=set)  # branches whose next merge waits for CI
    failures: list[Failure] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for backport in self.backports if backport.listed for row in backport.own_rows]

    def do(
        self, purpose: str, number: int | None, *actions: Action, branch: str | None = None
    ) -> None:
        if actions:
            self.tasks.append(Task(purpose, actions, number, branch))

    def extend(self, other: "Plan") -> None:
        self.tasks += other.tasks
        self.backports += other.backports
        self.moments += other.moments
        self.whereabouts |= other.whereabouts
        self.unposted |= other.unposted
        self.attention |= other.attention
        self.awaited |= other.awaited
        self.failures += other.failures


@dataclass(frozen=True)
class Voice:
    """Speaks for the bot in one repository."""

    scene: Scene
    wording: Wording
    refused: Mapping[TaskKey, str]  # what GitHub has turned down in this pass, and why

    def say(self, template: str, **values: Any) -> str:
        scene = self.scene
        common = {
            "repo": scene.repo,
            "config": scene.config,
            "lines": scene.lines,
            "now": scene.now,
        }
        return self.wording.render(template, **(common | values))

    @property
    def built_in(self) -> "Voice":
        """For a case that an overriding template, copied from an older release, cannot word."""
        return replace(self, wording=Wording())

    def able_to_reply(self, replies: list[Reply]) -> "Voice":
        """A template that is older than a reply would only mention its reader."""
        for reply in replies:
            who = reply.order.event.actor
            if not self.say("reply.md", who=who, replies=[reply]).removeprefix(f"@{who}"):
                return self.built_in
        return self

    def blocker(self, obstacle: Obstacle, owner: str) -> Blocker:
        kind, group = obstacle.kind.value, obstacle.group
        text = " ".join(self.say("blocker.md", kind=kind, **obstacle.values).split())
        # An overriding template may be older than the kind.
        return Blocker(kind, text or f"It is blocked by `{kind}`.", group or owner, not group)

    def notice(self, number: int, keys: list[str], template: str, **values: Any) -> Comment:
        """A new comment, which notifies people. Its keys stop it from being posted again."""
        marker = markers.notice_marker(tuple(keys))
        return Comment(number, signed(self.say(template, **values), marker))

    def replies(self, thread: Thread, reading: Reading) -> Iterator[Comment]:
        """One for each comment or label that needs an answer, unless it names other PRs."""
        number, aimed = thread.pull.number, {order.event for order in reading.aimed}
        due = [
            r
            for r in reading.replies
            if r.order.number == number and r.key not in thread.said and r.reason != "status"
            if not (r.order.host or r.order.event in aimed)
        ]
        for event in dict.fromkeys(reply.order.event for reply in due):
            own = [reply for reply in due if reply.order.event == event]
            keys = [reply.key for reply in own]
            voice = self.able_to_reply(own)
            yield voice.notice(number, keys, "reply.md", who=event.actor, replies=own)

    def summary(
        self, thread: Thread, reading: Reading, text: str, create: bool
    ) -> Iterator[Action]:
        """Keeps the bot's one comment up to date."""
        number = thread.pull.number
        existing = markers.summary_of(thread.pull, self.scene.me)
        opening = markers.opening_of(existing.text) if existing else ""
        text = signed(opening + text, markers.summary_marker(reading.ledgers[number]))
        if existing and existing.text.replace("\r\n", "\n").strip() != text:
            # An edit further up the page is easy to miss, so the command gets a thumbs-up.
            fresh = (
                order.event.id
                for order in reading.fresh[number]
                if order.event.id.isdigit() and not order.by_label
            )
            key = f"damaged:{short_hash(existing.text)}"
            if markers.is_damaged(existing, thread.pull) and key not in thread.said:
                yield self.notice(number, [key], "damaged.md", editor=existing.editor)
            yield EditComment(number, existing.id, text)
            yield from map(React, dict.fromkeys(fresh))
        elif create and not existing:
            yield Comment(number, text)


def signed(text: str, marker: str) -> str:
    return f"{shortened(text, MAX_BODY - len(marker) - 2)}\n\n{marker}".strip()
