"""What a commit message says about where its change came from, and what it undoes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.model import grammar, skips
from bot.model.grammar import Form

# A reference is only a hint, so a link counts whichever repository it is to.
_FORMS = (Form.PLAIN, Form.GH, Form.PULL_LINK, Form.PATH)
_BACKPORT = re.compile(r"back-?\s?port|cherry[- ]?pick", re.I)
_BRANCH_NAME = re.compile(r"(?:back-?port|cherry-?pick|\bbp)\S*?[-/](?:pr-?)?(\d{2,9})(?![\w.])")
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
    merged = grammar.merged_pr(first)
    if merged:
        subject = next(filter(None, lines[1:]), first)
    about_backports = [line for line in lines if _BACKPORT.search(line)]
    # A squashed PR lists its commits' subjects as bullets.
    bullets = [line for line in lines if line.startswith("* ") and grammar.squashed_pr(line)]
    mentions = grammar.mentions("\n".join([first, subject, *about_backports, *bullets]), _FORMS)
    numbers = [*(mention.number for mention in mentions), *map(int, _BRANCH_NAME.findall(first))]
    landed = grammar.landed_prs(message)
    numbers += landed
    return Clues(
        subject=subject,
        title=plain_title(subject),
        pr=merged or next(reversed(landed), None) or grammar.squashed_pr(first),
        picked_from=tuple(t.commit for t in grammar.trailers("\n".join(about_backports))),
        references=tuple(dict.fromkeys(numbers)),
        reverts_commits=tuple(grammar.reverted_commits(message)),
        reverts_prs=tuple(grammar.reverted_prs(message)),
        reverts_subject=grammar.reverted_title(subject),
    )


def plain_title(subject: str) -> str:
    """A title without what backporting adds to it, nor case and punctuation."""
    subject = skips.removed(subject)
    while (shorter := _DECORATION.sub("", subject)) != subject:
        subject = shorter
    return " ".join(re.findall(r"\w+", subject.casefold()))


def without_skips(message: bytes) -> bytes:
    """Latin-1 gives every other byte back as it was, whatever the real encoding."""
    return skips.disarmed(message.decode("latin-1")).encode("latin-1")


def with_trailers(message: bytes, commits: Iterable[str]) -> bytes:
    """Adds the lines that `git cherry-pick -x` would."""
    message = message.rstrip()
    _, gap, last = message.rpartition(b"\n\n")
    trailer = re.compile(rb"[\w-]+: |\(cherry picked from commit ")
    in_trailers = gap and all(trailer.match(line) for line in last.split(b"\n"))
    added = "".join(f"(cherry picked from commit {commit})\n" for commit in commits)
    return message + (b"\n" if in_trailers else b"\n\n") + added.encode()


def with_lines(message: bytes, lines: Iterable[bytes]) -> bytes:
    """Adds to the trailers that end a pick's message, unless they are among them."""
    held = message.rpartition(b"\n\n")[2].splitlines()
    return message + b"".join(line + b"\n" for line in lines if line not in held)
