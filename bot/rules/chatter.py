"""Leaves out the comments that no rule reads, so that a long conversation costs little to keep.

A rule that reads a new kind of comment must add it here, and raise VERSION.
"""

from dataclasses import dataclass, replace

from bot.base.hashing import short_hash
from bot.model.markers import has_marker
from bot.model.pull import Issue, Pull
from bot.rules import commands, mentions, sentences

VERSION = 1


@dataclass(frozen=True)
class Sieve:
    aliases: tuple[str, ...]
    default_branch: str

    @property
    def key(self) -> str:
        """Changes whenever other comments would be kept."""
        return short_hash(repr((VERSION, self)))

    def addresses_us(self, text: str) -> bool:
        return bool(has_marker(text) or commands.parse(text, self.aliases))

    def keeps(self, pull: Pull, text: str) -> bool:
        """Whether a comment on this PR matters. Talk of backports does only on a fix."""
        if pull.is_issue and '["digest:' in text.rpartition("\n")[2]:
            return False  # long, many, and no answer to anything
        may_suggest = pull.base == self.default_branch and sentences.TOPIC.search(text)
        return bool(may_suggest) or self.addresses_us(text)

    def sift(self, pull: Pull) -> Pull:
        timeline = (e for e in pull.timeline if e.kind != "comment" or self.keeps(pull, e.text))
        issues = map(self._sift_issue, pull.issues)
        return replace(pull, timeline=tuple(timeline), issues=tuple(issues), sieve=self.key)

    def _sift_issue(self, issue: Issue) -> Issue:
        comments = (
            comment
            for comment in issue.comments
            if self.addresses_us(comment.text) or mentions.culprits(comment.text, issue.repo)
        )
        return replace(issue, comments=tuple(comments))
