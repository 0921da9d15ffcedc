"""Reads what a PR to a line is: whose backport, or only housekeeping."""

import re
from dataclasses import dataclass

from bot.model import grammar
from bot.model.grammar import COMMIT, NUMBER, Form
from bot.model.pull import Pull
from bot.rules.commands import prose_lines

MAX_SOURCES = 30

# Verbose patterns for titles, which the audit shares.
TITLE_START = rf"(?:{grammar.REVERT_START})*{grammar.TAGS}"
ROUTINE = r"""
    update\s+dependencies\s+from\b
  | .*\bsource\s+code\s+updates\b
  | (update|bump)\s+(the\s+)?branding\b
  | merg(e|ing)\s+internal\s+(commits|changes)\b
"""
_HOUSEKEEPING = re.compile(
    rf"{TITLE_START}({ROUTINE} | merge\s+(branch\s+)?(?!\#)\S+\s+(=>|into)\s+\S*[\d/])",
    re.IGNORECASE | re.VERBOSE,
)
# Head branches of this bot and of other tools. B stands for the PR's own base.
_HEADS = (
    r"backport/pr-(\d+)-to-B(?:-\d+)?",
    r"backport-(\d+)-to-B",
    r"cherry-pick-(\d+)-to-B",
    r"mergify/bp/B/pr-(\d+)",
    r"patchback/backports/B/[0-9a-f]+/pr-(\d+)",
    r"backport/B/(pr-\d+(?:_pr-\d+)*)",
)
_COMMIT_HEADS = (
    rf"backport-({COMMIT})-B",
    rf"backport/B/commit-({COMMIT})",
    r"backport-[\w-]+-([0-9a-f]{8})-B",
    r"[\w-]+-backport-([0-9a-f]{8})",
)
_FORMS = (Form.PLAIN, Form.ATTACHED, Form.WITH_REPO, Form.GH, Form.PULL_LINK)
_REFERENCE = grammar.mention_pattern(_FORMS)
_CLAIM = re.compile(
    rf"""(?<!not\s)(?<!not\sa\s)(?<!\bwe\s)(?<!\bto\s)(?<!can\s)(?<!will\s)(?<!should\s)(?<!before\s)
    \b(?:back[-\s]?port(?:s|ed|ing)?|cherry[-\s]?pick(?:s|ed)?|ports?|analog(?:ue)?|bp|main\s+PR)
    (?:\s+(?:of|for|from|the|pull\s+requests?|PRs?))*[\s:]*
    (?P<list>(?:\[?{_REFERENCE}(?:\]\(\S+\))?(?:\s|,|&|\+|and\b)*){{1,{MAX_SOURCES}}})""",
    re.IGNORECASE | re.VERBOSE,
)
_TITLE = re.compile(
    rf"\[PR #({NUMBER})/\w+ backport\]|\bmerge #({NUMBER}) into\b|{grammar.SQUASH_SUFFIX}\s*$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Citation:
    """What a PR says that it carries. Nothing here has been checked yet."""

    numbers: tuple[int, ...] = ()
    commits: tuple[str, ...] = ()


def is_housekeeping(pull: Pull) -> bool:
    """By its title alone, which is enough to leave it out of lists but never opens the gate."""
    return bool(_HOUSEKEEPING.match(pull.title)) and not _in_head(pull, _HEADS)


def names_fix_in_branch(pull: Pull) -> bool:
    return bool(_in_head(pull, _HEADS))


def is_branding(pull: Pull) -> bool:
    title = pull.title.casefold()
    return is_housekeeping(pull) and "branding" in title and not title.startswith("revert")


def is_revert(pull: Pull) -> bool:
    return grammar.looks_like_revert(pull.title)


def cited(pull: Pull, repo: str) -> Citation:
    """The most reliable claim wins, since copied descriptions hold old references."""
    if head := _in_head(pull, _HEADS):
        return _numbers(pull, [*map(int, re.findall(r"\d+", head))])
    if is_housekeeping(pull) or is_revert(pull):
        return Citation()
    prose = "\n".join(prose_lines(pull.body))
    in_title = [int(next(filter(None, groups))) for groups in _TITLE.findall(pull.title)]
    # Some tools add their own claim after the copied description, or list links.
    automatic = re.findall(r"automat(?:ic|ed) (?:backport|cherry-pick) of [^\n]*", pull.body)[-1:]
    listed = (
        re.findall(r"(?m)^[-*] \[.{1,400}\]\((\S{1,300}/pull/\d+)\)$", prose)
        if "will backport" in prose
        else []
    )
    claims = (*automatic, f"{prose}\n.{pull.title}", f"Backport {' '.join(listed)}")
    for numbers in (*(_claimed(claim, repo) for claim in claims), in_title):
        if (citation := _numbers(pull, numbers)).numbers:
            return citation
    commits = [
        *filter(None, [_in_head(pull, _COMMIT_HEADS)]),
        *re.findall(r"^Backport ([0-9a-f]{40})$", pull.title),
        *trailers(pull.body),
    ]
    return Citation(commits=tuple(dict.fromkeys(commits))[:MAX_SOURCES])


def trailers(text: str) -> list[str]:
    """The commits named in git's own words. "Backport of 1a2b3c4" may be part of a sentence."""
    return [trailer.commit for trailer in grammar.trailers(text) if trailer.in_gits_words]


def _numbers(pull: Pull, numbers: list[int]) -> Citation:
    others = (number for number in numbers if number != pull.number and 0 < number < 2**31)
    return Citation(tuple(dict.fromkeys(others))[:MAX_SOURCES])


def _in_head(pull: Pull, patterns: tuple[str, ...]) -> str | None:
    # A retargeted PR keeps its old branch name, so any base is tried after the real one.
    for base in (re.escape(pull.base), ".+"):
        for pattern in patterns:
            if match := re.fullmatch(pattern.replace("B", base), pull.head_branch):
                return match[1]
    return None


def _claimed(text: str, repo: str) -> list[int]:
    return [
        mention.number
        for claim in _CLAIM.finditer(re.sub(r"\n[-*] ", " ", text))
        for mention in grammar.mentions(claim["list"], _FORMS)
        if (mention.repo or repo).casefold() == repo.casefold()
    ]
