"""What a commit message says about where its change came from, and what it undoes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_PICKED = re.compile(
    r"(?:cherry[- ]?picked from|back-?port(?:ed)? (?:of|from))(?: commit)?:? ([0-9a-f]{7,64})\b",
    re.I,
)
_NUMBER = r"(?:(?<![\w/])#|\bGH-|/pull/)(\d{1,9})\b"
_MERGE = re.compile(r"Merge (?:pull request|PR) #(\d{1,9})\b")
_SQUASH = re.compile(r"\((?:#|GH-)(\d{1,9})\)\.?$", re.I)
_BACKPORT = re.compile(r"back-?\s?port|cherry[- ]?pick", re.I)
_BRANCH_NAME = re.compile(r"(?:back-?port|cherry-?pick|\bbp)\S*?[-/](?:pr-?)?(\d{2,9})(?![\w.])")
_REVERTS_COMMIT = re.compile(r"\b[Rr]everts commit\s+([0-9a-f]{7,64})\b")
_REVERTS_PR = re.compile(r"^Reverts (?:[\w.-]+/[\w.-]+)?#(\d{1,9})\b", re.M)
_REVERTS_TITLE = re.compile(r'(?:\[[^\]]*\]:?\s*)*Revert "(.*)"')
_DECORATION = re.compile(
    r"""^(?: \[[^\]]*\]:? | \([^)]*\d[^)]*\):? | (?:release/|v)?\d+\.[\w.-]+\s?[:-]
           | (?:back-?port|cherry[- ]?pick)(?:\ of)?(?:\ PR)?(?:\ \#\d+)?(?:\ (?:to|on)\ \S+)?:?
         )\s*
       | \s*\((?:backport\ )?(?:\#|GH-)\d+\)""",
    re.I | re.X,
)


@dataclass(frozen=True, slots=True)
class Clues:
    subject: str  # for GitHub's merge commits, the PR's title
    title: str  # the subject without branch tags and PR numbers, for comparing
    pr: int | None  # the PR that landed this commit
    picked_from: tuple[str, ...]  # commit ids, perhaps abbreviated
    references: tuple[int, ...]  # PRs that it may be a backport of
    reverts_commits: tuple[str, ...]
    reverts_prs: tuple[int, ...]
    reverts_subject: str | None

    @property
    def is_revert(self) -> bool:
        return bool(self.reverts_commits or self.reverts_prs or self.reverts_subject)


def read_clues(message: str) -> Clues:
    lines = [line[:1000].strip() for line in message.strip().splitlines()] or [""]
    first = subject = lines[0]
    merge = _MERGE.match(first)
    if merge:
        subject = next(filter(None, lines[1:]), first)
    landed = merge or _SQUASH.search(first)
    about_backports = [line for line in lines if _BACKPORT.search(line)]
    # A squashed PR lists its commits' subjects as bullets.
    bullets = [line for line in lines if line.startswith("* ") and _SQUASH.search(line)]
    numbers = re.findall(_NUMBER, "\n".join([first, subject, *about_backports, *bullets]), re.I)
    reverted = _REVERTS_TITLE.match(subject)
    return Clues(
        subject=subject,
        title=plain_title(subject),
        pr=int(landed[1]) if landed else None,
        picked_from=tuple(sha.lower() for sha in _PICKED.findall("\n".join(about_backports))),
        references=tuple({int(n): None for n in numbers + _BRANCH_NAME.findall(first)}),
        reverts_commits=tuple(_REVERTS_COMMIT.findall(message)),
        reverts_prs=tuple(map(int, _REVERTS_PR.findall(message))),
        reverts_subject=reverted[1] if reverted else None,
    )


def plain_title(subject: str) -> str:
    """A title without what backporting adds to it, nor case and punctuation."""
    while (shorter := _DECORATION.sub("", subject)) != subject:
        subject = shorter
    return " ".join(re.findall(r"\w+", subject.casefold()))


def with_trailers(message: bytes, commits: Iterable[str]) -> bytes:
    """Adds the lines that `git cherry-pick -x` would."""
    message = message.rstrip()
    _, gap, last = message.rpartition(b"\n\n")
    trailer = re.compile(rb"[\w-]+: |\(cherry picked from commit ")
    in_trailers = gap and all(trailer.match(line) for line in last.split(b"\n"))
    added = "".join(f"(cherry picked from commit {commit})\n" for commit in commits)
    return message + (b"\n" if in_trailers else b"\n\n") + added.encode()
