"""Posts a person's decisions as their own comments, and finds what the bot answered."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Lock

from bot.base.errors import Explained
from bot.base.logs import fields
from bot.github.transport import GitHubError
from bot.github.user import User
from bot.model import markers
from bot.model.pull import Event
from bot.report.decisions import Decision, joined
from bot.rules.orders import Order

log = logging.getLogger(__name__)

DOUBLE_CLICK = timedelta(seconds=10)
PATIENCE = timedelta(minutes=2)  # for an answer, before the page stops reloading


@dataclass
class Post:
    """The comment for one PR. On the PR itself, it reaches the owner and names no other fix."""

    decisions: list[Decision]
    comment: Event | None = None
    error: str = ""
    is_unsure: bool = False  # GitHub may have taken it all the same
    answer: str = ""

    @property
    def repo_id(self) -> int:
        info = self.decisions[0].subject.repo.info
        assert info
        return info.id

    @property
    def number(self) -> int:
        return self.decisions[0].subject.number

    @property
    def text(self) -> str:
        return joined(decision.text for decision in self.decisions)

    def has_moved(self, user: User) -> bool:
        """Since the bot last saw it. A new base keeps the head, so `#15@SHA` would still hold."""
        subject = self.decisions[0].subject
        if not (subject.head and subject.line):
            return False
        return user.base_of(self.repo_id, self.number) not in subject.line.branches

    def is_answered_by(self, other: Event, bot: str) -> bool:
        assert self.comment
        orders = [Order(self.number, self.comment, d.command) for d in self.decisions]
        keys = {key for order in orders for key in (order.told_key, order.refused_key)}
        return not keys.isdisjoint(markers.notices_in([other], bot))


@dataclass
class Outbox:
    """What one session sent last."""

    posts: list[Post] = field(default_factory=list)
    sent_at: datetime | None = None
    _lock: Lock = field(default_factory=Lock)

    def send(self, user: User, decisions: Sequence[Decision], now: datetime) -> None:
        by_pull: dict[tuple[str, int], Post] = {}
        for decision in decisions:
            place = decision.subject.repo.name, decision.subject.number
            by_pull.setdefault(place, Post([])).decisions.append(decision)
        with self._lock:
            is_recent = self.sent_at and now - self.sent_at < DOUBLE_CLICK
            done = {(p.repo_id, p.text): p for p in self.posts if is_recent and p.comment}
            posts = [done.get((post.repo_id, post.text), post) for post in by_pull.values()]
            _post(user, [post for post in posts if not post.comment])
            self.posts, self.sent_at = posts, now

    def collect_answers(self, user: User, bot: str) -> None:
        """One request for each repository. If it fails, the next reload asks again."""
        waiting = [(p, p.comment.at) for p in self.posts if p.comment and not p.answer]
        for repo_id, since in {post.repo_id: at for post, at in reversed(waiting)}.items():
            with suppress(Explained):
                for other in user.comments(repo_id, since):
                    for post, _ in waiting:
                        if not post.answer and post.is_answered_by(other, bot):
                            post.answer = markers.read_notice(other.text)[1]

    def expects_answers(self, now: datetime) -> bool:
        is_recent = self.sent_at is not None and now - self.sent_at < PATIENCE
        return is_recent and any(post.comment and not post.answer for post in self.posts)


def _post(user: User, posts: list[Post]) -> None:
    for index, post in enumerate(posts):
        try:
            if post.has_moved(user):
                post.error = "The PR now targets another line"
                continue
            post.comment = user.comment(post.repo_id, post.number, post.text)
        except Explained as error:
            refusal = error if isinstance(error, GitHubError) else None
            post.error = refusal.reason if refusal else str(error)
            post.is_unsure = bool(refusal and refusal.transient)
            log.warning("cannot post a decision: %s", post.error, extra=fields(number=post.number))
            if not refusal or refusal.transient or refusal.status == 401:
                for later in posts[index + 1 :]:  # each would fail too, and slowly
                    later.error = post.error
                return
