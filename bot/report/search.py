"""Reads a search, which may be anything that somebody has in hand, and says what it finds."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from bot.model import grammar
from bot.model.grammar import Form
from bot.report.board import RepoView

_QUOTED_OR_WORD = re.compile(r'["“”„]([^"“”„]+)["“”]|([^\s"“”„]+)')
_NOUN = r"pr|pull(?: request)?|issue|commit"
# As in "PR 12" and "commit a5f9700", where the noun is not a word to look for.
_NOUN_BEFORE_ID = re.compile(rf"(?<!\S)(?:{_NOUN}) ?(?=#\d|(?<= )(?:\d+|{grammar.COMMIT})\b)")


@dataclass(frozen=True)
class Subject:
    """What is known of a backport, a gap or a PR."""

    repo: RepoView
    numbers: Collection[int | None]  # of its PRs
    texts: Iterable[str | None]
    known_as: Collection[str | None] = ()  # commit ids, and references such as acme/runtime#12
    tracker_ids: Collection[str] = ()


@dataclass(frozen=True)
class Term:
    typed: str
    stem: str = ""  # what any text that it fits contains
    pattern: re.Pattern[str] | None = None  # None for a reference, which no text answers
    number: int | None = None
    repo: str = ""  # what stood before the number: a repository's name, or an address up to it
    commit: str = ""

    def fits(self, subject: Subject, text: str) -> bool:
        if self.pattern and self.pattern.search(text):
            return True
        if self.commit and any(name and name.startswith(self.commit) for name in subject.known_as):
            return True
        if any(_bare(name) == _bare(self.typed) for name in subject.tracker_ids):
            return True
        return bool(self.number) and self._refers_to(subject)

    def _refers_to(self, subject: Subject) -> bool:
        own = subject.repo.name.casefold(), subject.repo.config.name.casefold()
        others = (name.casefold().partition("#") for name in subject.known_as if name)
        having = {repo for repo, _, number in others if number == str(self.number)}
        if self.number in subject.numbers or own[0] in having:
            having.update(own)
        if not self.repo:
            return own[0] in having
        return any(self.repo == repo.partition("/")[2] or self.repo == repo for repo in having)


def finds(query: str, subject: Subject) -> bool:
    """Every term must fit."""
    texts = (subject.repo.name, *filter(None, subject.texts), *subject.tracker_ids)
    text = "\n".join(texts).replace("`", "").casefold()
    return all(term.fits(subject, text) for term in terms(query))


@lru_cache(maxsize=16)
def terms(query: str) -> tuple[Term, ...]:
    query = " ".join(query.casefold().replace("`", "").lstrip("\ufeff").split())
    phrases = [phrase.split() for phrase, _ in _QUOTED_OR_WORD.findall(query)]
    words = " ".join(word for _, word in _QUOTED_OR_WORD.findall(query) if word)
    return (
        *(_phrase(each) if each[1:] else _word(each[0]) for each in phrases if each),
        *(_word(word) for word in _NOUN_BEFORE_ID.sub("", words).split()),
    )


def _phrase(words: list[str]) -> Term:
    pattern = re.compile(r"[^\S\n]+".join(map(re.escape, words)))
    return Term(" ".join(words), max(words, key=len), pattern)


def _word(word: str) -> Term:
    word = word.strip("<>()[],;.'") or word
    address = re.sub(r"/(?:pulls|issues)/(?=\d)", "/pull/", word)
    if named := grammar.mentions(address, tuple(Form)):
        first = named[0]
        repo = "/".join((first.repo or address[: first.start]).split("/")[-2:])
        return Term(word, number=first.number, repo=repo)
    if "://" in word:  # a commit's address ends in its id, and so does a tracker's
        word = re.split(r"[?#]", word)[0].rstrip("/").rpartition("/")[2] or word
    named_commit = re.fullmatch(grammar.COMMIT_MENTION, word)
    commit = named_commit["commit"] if named_commit else ""
    if re.fullmatch(grammar.NUMBER, word):
        return Term(word, word, re.compile(rf"(?<!\d){word}(?!\d)"), int(word), commit=commit)
    others = _other_numbers(word)
    pattern = "|".join([re.escape(word), *(rf"\b{re.escape(other)}\b" for other in others)])
    stem = commit or min([word, *(other[: len(word) - 1] for other in others)], key=len)
    return Term(word, stem.removesuffix("y"), re.compile(pattern), commit=commit)


def _other_numbers(word: str) -> list[str]:
    """A plural's singulars. A singular is part of its plural anyway, unless it ends in y."""
    endings = (("ies", "y"), ("es", ""), ("s", ""), ("y", "ies"))
    found = (word.removesuffix(old) + new for old, new in endings if word.endswith(old))
    return [other for other in found if len(other) > 2 and len(word) > 3]


def _bare(name: str) -> str:
    return re.sub(r"\W", "", name).casefold()
