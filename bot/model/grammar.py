"""How text names a PR or a commit, says where a change came from, and says what it reverts.

This only parses. Each caller names the forms that it trusts, so a form that is added here
changes no decision. The patterns are for callers that look for them inside a phrase.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

NUMBER = r"[1-9][0-9]{0,8}"
COMMIT = r"[0-9a-f]{7,64}"  # perhaps abbreviated
REPO = r"(?a:[\w-]{1,39}/[\w.-]{1,100})"  # GitHub's limits, which also keep a search linear
TAGS = r"(?:\[[^\]]*\]:?\s*)*"  # as in "[release/8.0] Fix"
REVERT_START = r'revert\s+"'
CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"  # GitHub's keywords
HTML_COMMENT = r"(?s:<!--.*?(?:-->|\Z))"  # one that is never closed hides the rest
SQUASH_SUFFIX = rf"\((?:\#|GH-)({NUMBER})\)"  # what a squash merge adds to the title

_SITE = r"https?://[^\s/]+"
_END = r"(?a:\b)"  # ASCII, because some scripts put no space after a number
# A link to a commit, or `owner/name@`, may come before its id.
COMMIT_MENTION = rf"(?:{_SITE}/{REPO}/commit/|{REPO}@)?(?P<commit>{COMMIT}){_END}"


# PRs and issues


class Form(Enum):
    """A way to name a PR or an issue. Its value is the pattern of what precedes the number."""

    PULL_LINK = rf"{_SITE}/({REPO})/pull/"
    ISSUE_LINK = rf"{_SITE}/({REPO})/issues/"
    WITH_REPO = rf"({REPO})\#"  # acme/runtime#12
    PLAIN = r"(?a:(?<![\w/]))\#"  # #12
    ATTACHED = r"(?a:(?<=[\w/]))\#"  # PR#12, but also runtime#12
    GH = r"\bGH-"  # GH-12
    PATH = r"/pull/"  # the end of an address that is not whole


@dataclass(frozen=True)
class Mention:
    form: Form
    repo: str | None  # if the form names one
    number: int
    start: int  # its place in the text


def mention_pattern(forms: Collection[Form]) -> str:
    """Matches one mention. Give the text that it matched to `mentions`."""
    starts = "|".join(form.value for form in Form if form in forms)
    return rf"(?:{starts}){NUMBER}{_END}"


_STARTS = "|".join(f"(?P<{form.name}>{form.value})" for form in Form)
_MENTION = re.compile(rf"(?:{_STARTS})(?P<number>{NUMBER}){_END}", re.I)


def mentions(text: str, forms: Collection[Form]) -> list[Mention]:
    """Those in the given forms, in order. A part of one in another form is never taken."""
    found = []
    for match in _MENTION.finditer(text):
        form = next(form for form in Form if match[form.name])
        _start, *repos, number = filter(None, match.groups())
        if form in forms:
            found.append(Mention(form, repos[0] if repos else None, int(number), match.start()))
    return found


def closed_issues(text: str) -> list[Mention]:
    """Those that follow a closing keyword, as in `Fixes #12`."""
    starts = {match.end() for match in re.finditer(CLOSES, text, re.I)}
    forms = (Form.PLAIN, Form.WITH_REPO, Form.ISSUE_LINK, Form.GH)
    return [mention for mention in mentions(text, forms) if mention.start in starts]


def merged_pr(subject: str) -> int | None:
    """The PR that GitHub's merge commit names."""
    match = re.match(rf"Merge (?:pull request|PR) #({NUMBER})\b", subject)
    return int(match[1]) if match else None


def squashed_pr(subject: str) -> int | None:
    match = re.search(rf"{SQUASH_SUFFIX}\.?$", subject, re.I)
    return int(match[1]) if match else None


def landed_prs(message: str) -> list[int]:
    """From the lines that landing scripts add. A backport's own PR comes after its fix's."""
    trailer = rf"(?:(?:backport-)?pr-url|pull[- ]request(?: resolved)?): *(?:#|\S+/pull/)({NUMBER})"
    found = re.findall(rf"^(?:{trailer}|closes #({NUMBER}) from \S+)\s*$", message, re.I | re.M)
    return [int(one or other) for one, other in found]


# Commits


def is_commit(word: str) -> bool:
    return bool(re.fullmatch(COMMIT, word, re.I))


@dataclass(frozen=True)
class Trailer:
    """A statement that a change is a copy of a commit."""

    commit: str  # in lower case
    in_gits_words: bool  # as `git cherry-pick -x` puts it, unlike "backport of 1a2b3c4"


_TRAILER = re.compile(
    r"(?:(?P<git>cherry[- ]picked from commit)"
    r"|(?:cherry[- ]?picked from|back-?port(?:ed)? (?:of|from))(?: commit)?:?)"
    rf" (?P<commit>{COMMIT})\b",
    re.I,
)


def trailers(text: str) -> list[Trailer]:
    return [Trailer(m["commit"].lower(), bool(m["git"])) for m in _TRAILER.finditer(text)]


# Reverts


def looks_like_revert(title: str) -> bool:
    """Also true of a title that was retyped or cut short, from which nothing can be read."""
    return bool(re.match(TAGS + REVERT_START, title, re.I))


def reverted_title(title: str) -> str | None:
    """What `Revert "…"` quotes, as git and GitHub write it."""
    match = re.match(rf'{TAGS}Revert "(.*)"', title)
    return match[1] if match else None


def reverted_commits(message: str) -> list[str]:
    return re.findall(rf"\b[Rr]everts commit\s+({COMMIT})\b", message)


def reverted_prs(message: str) -> list[int]:
    """From the line that GitHub's Revert button writes."""
    return [int(n) for n in re.findall(rf"^Reverts (?:{REPO})?#({NUMBER})\b", message, re.M)]
