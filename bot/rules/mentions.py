"""Reads what a description says about other changes: its culprit, companions and follow-up."""

import re
from dataclasses import dataclass

from bot.rules.commands import prose_lines

MAX_MENTIONS = 10

_REPO = r"[\w-]{1,39}/[\w.-]{1,100}"  # GitHub's limits, which also keep the search linear
_REFERENCE = (
    rf"(?:https?://[^\s/]+/(?P<linked>{_REPO})/(?:pull|issues)/|(?P<named>{_REPO})?#)"
    r"(?P<number>[1-9]\d{0,8})\b"
)
_COMMIT = rf"(?:https?://[^\s/]+/{_REPO}/commit/|{_REPO}@)?(?P<commit>[0-9a-f]{{7,40}})\b"

_CULPRIT = re.compile(
    r"(?P<denied>(?:\bnot|n't|\bnever)\s+(?:\w+\s+)?)?"
    r"\b(?:(?:start(?:ed|s)|began)(?:\s+\w+ing)?\s+(?:with|in|after|at)"
    r"|regress(?:ed|ion)\s+(?:in|by|with|from|since)|(?:introduced|caused|broken?)\s+(?:in|by|with)"
    r"|bisect(?:ed|s)?\s+(?:\w+\s+)?to|culprit(?:\s+is)?)"
    rf"[\s:]+(?:(?:the|this|commit|PR|pull\s+request)[\s:]+){{0,2}}[`\[(]*(?:{_REFERENCE}|{_COMMIT})",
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
    found = (_reference(match, repo) for match in re.finditer(_REFERENCE, text, re.ASCII))
    return list(dict.fromkeys(found))[:MAX_MENTIONS]


def culprits(text: str, repo: str) -> list[Reference | str]:
    """The PRs and commit ids in "regressed in #12" or "started with a5f9700"."""
    if not _CULPRIT.search(text):
        return []
    found = (
        match["commit"].lower() if match["commit"] else _reference(match, repo)
        for match in _CULPRIT.finditer(" ".join(prose_lines(text)))
        if not match["denied"]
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


def _reference(match: re.Match[str], repo: str) -> Reference:
    return Reference(match["linked"] or match["named"] or repo, int(match["number"]))
