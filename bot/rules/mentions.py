"""Reads what a description says about other changes: its culprit, companions and follow-up."""

import re
from dataclasses import dataclass

from bot.model import grammar
from bot.model.grammar import Form
from bot.rules.commands import prose_lines

MAX_MENTIONS = 10

_FORMS = (Form.PLAIN, Form.ATTACHED, Form.WITH_REPO, Form.PULL_LINK, Form.ISSUE_LINK)
_COMMIT_AHEAD = grammar.COMMIT_MENTION.replace("?P<commit>", "?:")
_CULPRIT = re.compile(
    r"(?P<denied>(?:\bnot|n't|\bnever)\s+(?:\w+\s+)?)?"
    r"\b(?:(?:start(?:ed|s)|began)(?:\s+\w+ing)?\s+(?:with|in|after|at)"
    r"|regress(?:ed|ion)\s+(?:in|by|with|from|since)|(?:introduced|caused|broken?)\s+(?:in|by|with)"
    r"|bisect(?:ed|s)?\s+(?:\w+\s+)?to|culprit(?:\s+is)?"
    r"|(?P<revert>reverts|^revert|revert\s+of)"
    # After `Fixes`, a number is an issue's.
    rf"|fixes(?=[\s:]+(?:commit\s+)?[`\[(]*{_COMMIT_AHEAD}))"
    r"[\s:]+(?:(?:the|this|commit|PR|pull\s+request)[\s:]+){0,2}[`\[(]*"
    rf"(?:(?P<pull>{grammar.mention_pattern(_FORMS)})|{grammar.COMMIT_MENTION})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reference:
    repo: str
    number: int

    def is_in(self, repo: str) -> bool:
        return self.repo.casefold() == repo.casefold()


def references(text: str, repo: str) -> list[Reference]:
    """`#12`, `owner/name#12` and URLs, where `repo` is the one that the text was written in."""
    found = (Reference(m.repo or repo, m.number) for m in grammar.mentions(text, _FORMS))
    return list(dict.fromkeys(found))[:MAX_MENTIONS]


def culprits(text: str, repo: str) -> list[Reference | str]:
    """The PRs and commit ids in "regressed in #12", "Fixes: a5f9700" or "Reverts URL"."""
    if not _CULPRIT.search(text):
        return []
    # A feature often reverts an old workaround on its way, which was no fault.
    is_correction = re.search(r"\b(revert|fix|reapply)", text.lstrip().partition("\n")[0], re.I)
    found = (
        match["commit"].lower() if match["commit"] else references(match["pull"], repo)[0]
        for match in _CULPRIT.finditer(" ".join(prose_lines(text)))
        if not match["denied"] and (is_correction or not match["revert"])
    )
    return list(dict.fromkeys(found))[:MAX_MENTIONS]


def companions(body: str, repo: str) -> list[Reference]:
    return _on_lines(r"depends[- ]+(?:up)?on", body, repo)


def follow_ups(body: str, repo: str) -> list[Reference]:
    """`Follow-up: #12` names one, whereas `Follow-up to #12` says that this is one."""
    return _on_lines(
        r"(?:follow[- ]?up|proper fix)(?:\s+(?:is|in))*\W*(?=#|https?:|[\w-]{1,39}/)", body, repo
    )


def _on_lines(start: str, body: str, repo: str) -> list[Reference]:
    if not re.search(start, body, re.I):
        return []
    lines = (line for line in prose_lines(body) if re.match(rf"[-*_\s]*{start}", line, re.I))
    return references("\n".join(lines), repo)
