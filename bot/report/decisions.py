"""Turns the choices on a form into slash commands. The rules judge those like any others."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from bot.config.schema import Line
from bot.model.backport import Row
from bot.report.board import Board, Entry, RepoView
from bot.report.wording import one_line
from bot.rules import arguments
from bot.rules.aims import MAX_AIMS
from bot.rules.commands import MAX_COMMANDS, Aim, Command, Verb

MAX_DECISIONS = MAX_AIMS
_ON_A_LINE = 15  # approvals, within a command's length
_KEY = re.compile(r"(\S+) ([1-9][0-9]{0,8}) (\S+)(?: ([0-9a-f]{40,64}))?")


@dataclass(frozen=True)
class Subject:
    """What one choice is about: a backport's PR at the head that was shown, or a fix on a line."""

    repo: RepoView
    number: int
    branch: str  # the line's shipping branch
    head: str = ""

    max_reason: ClassVar[int] = 500

    @classmethod
    def of_pull(cls, entry: Entry) -> "Subject":
        return cls(entry.repo, entry.backport.number, entry.backport.line, entry.backport.head)

    @property
    def _rows(self) -> Iterator[Row]:
        return (row for backport in self.repo.backports for row in (backport.row, *backport.others))

    @property
    def has_moved(self) -> bool:
        """A new base leaves the head as it was, so the command itself would not notice."""
        lines = {row.line for row in self._rows if row.pr == self.number}
        return bool(self.head and lines) and self.branch not in lines

    @property
    def title(self) -> str:
        titles = (
            Entry(self.repo, row).title
            if row.pr == self.number
            else row.fix_titles.get(self.number)
            for row in self._rows
        )
        gaps = (gap.title for gap in self.repo.gaps if gap.fix == self.number)
        return next(filter(None, titles), None) or next(gaps, "")

    @property
    def key(self) -> str:
        """Names its fields. With the head in it, a browser restores no choice after a push."""
        return f"{self.repo.name} {self.number} {self.branch} {self.head}".strip()

    @property
    def line(self) -> Line | None:
        return next((line for line in self.repo.targets if line.branch == self.branch), None)

    @property
    def options(self) -> list[str]:
        """Each is a verb, and for a deferral its release."""
        if not self.head:
            return [Verb.TO, Verb.CANCEL]
        upcoming, known = self.repo.upcoming.get(self.branch), self.repo.releases.get(self.branch)
        later = [r for r in known or () if upcoming and r.code_complete > upcoming.code_complete]
        deferrals = (f"{Verb.DEFER} {r.id}" for r in later if r.id == r.month)
        is_judged = self.repo.config.approval and self.line in self.repo.lines  # not the mainline
        verdicts = [Verb.APPROVE, Verb.REJECT, Verb.MORE_INFO] if is_judged else []
        return [*verdicts, *list(deferrals)[:2]]


@dataclass(frozen=True)
class Decision:
    subject: Subject
    choice: str
    reason: str = ""  # one line

    @property
    def problem(self) -> str | None:
        """`page/_decide.html` has the words."""
        if not self.subject.line:
            return "no-line"
        if self.subject.has_moved:
            return "moved"
        if self.choice not in self.subject.options:
            return "no-choice"
        if self.choice == Verb.REJECT and not self.reason:
            return "no-reason"
        return "too-long" if len(self.reason) > self.subject.max_reason else None

    @property
    def command(self) -> Command:
        """As the bot will have read it."""
        subject, (name, _, release) = self.subject, self.choice.partition(" ")
        verb, reason = Verb(name), self.reason
        assert subject.line
        if verb is Verb.APPROVE:
            return Command("servicing", verb, "", aim=Aim(subject.number, subject.head))
        if arguments.may_be_misread(subject.repo.targets, reason):
            reason = f"{'Question' if verb is Verb.MORE_INFO else 'Reason'}: {reason}"
        aim, target = Aim(subject.number), subject.line.target
        if verb is Verb.TO:
            return Command("backport", verb, f"to {target}", aim=aim)
        if verb is Verb.CANCEL:
            return Command("backport", verb, f"{target} {reason}".strip(), aim=aim)
        return Command("servicing", verb, f"{release} {reason}".strip(), aim=aim)

    @property
    def text(self) -> str:
        command = self.command
        assert command.aim
        verb = "" if command.verb is Verb.TO else f" {command.verb}"
        # The colon keeps a reason from being read as more PRs, or as a sentence about this one.
        colon = ":" * (command.verb in (Verb.REJECT, Verb.MORE_INFO) and bool(self.reason))
        text = f"/{command.family}{verb} {command.aim.name}{colon} {command.argument}".strip()
        # These two take no reason, and nothing in a quotation is a command.
        is_remark = self.reason and command.verb in (Verb.APPROVE, Verb.TO)
        return f"{text}\n\n> {self.reason}" if is_remark else text


def read(board: Board, form: Mapping[str, str]) -> list[Decision] | None:
    """None if it names anything that this board does not have."""
    repos = {repo.name: repo for repo in board.repos if repo.info}
    decisions = []
    for key in dict.fromkeys(name.partition(":")[2] for name in form if ":" in name):
        choice, reason = form.get(f"do:{key}", ""), _as_reason(form.get(f"why:{key}", ""))
        if not (choice or reason):
            continue
        if not (match := _KEY.fullmatch(key)) or match[1] not in repos:
            return None
        subject = Subject(repos[match[1]], int(match[2]), match[3], match[4] or "")
        decisions.append(Decision(subject, choice, reason))
    return decisions


def trouble(decisions: Sequence[Decision]) -> str | None:
    """Why none of them is posted. `page/decide.html` has the words."""
    if not 0 < len(decisions) <= MAX_DECISIONS:
        return "too-many" if decisions else "none"
    return "problems" if any(decision.problem for decision in decisions) else None


def comments(decisions: Iterable[Decision]) -> list[tuple[RepoView, str]]:
    """For somebody to paste: one for each repository, unless that would be too many commands."""
    by_repo: dict[str, list[Decision]] = {}
    for decision in decisions:
        short = replace(decision.subject, head=decision.subject.head[:12])
        by_repo.setdefault(short.repo.name, []).append(replace(decision, subject=short))
    return [
        (own[0].subject.repo, text)
        for own in by_repo.values()
        for start in range(0, len(own), MAX_AIMS)
        for text in _texts(own[start : start + MAX_AIMS])
    ]


def joined(texts: Iterable[str]) -> str:
    """As paragraphs, so that a backtick in one reason cannot hide the next command."""
    return "\n\n".join(texts)


def _texts(decisions: Sequence[Decision]) -> Iterator[str]:
    plain = [d for d in decisions if d.choice == Verb.APPROVE and not d.reason]
    names = [Aim(d.subject.number, d.subject.head).name for d in plain]
    texts = [
        f"/servicing approve {' '.join(names[start : start + _ON_A_LINE])}"
        for start in range(0, len(names), _ON_A_LINE)
    ]
    texts += [decision.text for decision in decisions if decision not in plain]
    for start in range(0, len(texts), MAX_COMMANDS):
        yield joined(texts[start : start + MAX_COMMANDS])


def _as_reason(typed: str) -> str:
    """One line, without what the bot would drop from it."""
    return one_line(re.sub("[\ufeff\u200b]", "", typed)).lstrip(" ,;:-\u2013\u2014")
