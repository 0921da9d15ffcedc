"""The author and message of a pick, which keep everybody who wrote the change."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.git.messages import with_lines, with_trailers, without_skips
from bot.git.objects import Commit
from bot.git.queries import parts_of
from bot.git.repository import Repository
from bot.model import grammar

MAX_MESSAGES = 250  # of one merge's commits

_CREDIT = re.compile(
    r"^(co-authored-by|signed-off-by):[ \t]*([^<>\n]*<[^<>\n]*>)\s*?$", re.I | re.M
)


def described(
    repo: Repository,
    commits: Sequence[str],
    squashed: Mapping[str, Sequence[str]],
    subjects: Mapping[str, str],
) -> Commit:
    """The first of these commits, with the author and message of one that stands for them all.

    `squashed` has the commits that a squash was made of, and `subjects` a better one for a merge.
    """
    read = repo.workshop.commit
    sources = [read(commit) for commit in commits]
    merged = {c: [read(part) for part in parts_of(repo, (c,))[:-1]] for c in commits}
    # Whoever pressed Merge wrote nothing.
    written = [
        part
        for source in sources
        for part in (*(merged[source.oid] or [source]), *map(read, squashed.get(source.oid, ())))
    ]
    first = written[0]
    texts = [
        _of_merge(repo, source, merged[source.oid], subjects) if merged[source.oid] else source.text
        for source in sources
    ]
    credits = _credits(first, written, [source.text for source in sources])
    if texts == [first.text] and all(line.casefold() in texts[0].casefold() for line in credits):
        return replace(first, message=with_trailers(without_skips(first.message), commits))

    text = "\n\n".join(_without_credits(text) for text in texts)
    message = with_trailers(without_skips(text.encode(errors="replace")), commits)
    return replace(
        first,
        author=first.decoded(first.author).encode(),
        encoding=None,
        message=with_lines(message, map(str.encode, credits)),
    )


def also_by(pick: Commit, others: Iterable[Commit], committer: bytes) -> Commit:
    """Credits who made these commits too. Whoever resolves a cherry-pick is only its committer."""
    known = _identities(_author(pick)) | _identities(committer.decode()) | {"github"}
    for kind, person in _CREDIT.findall(pick.text):
        known |= _identities(person) if kind.casefold() == "co-authored-by" else set()
    lines = []
    for commit in others:
        named = (p for kind, p in _CREDIT.findall(commit.text) if kind.lower() == "co-authored-by")
        for person in (_author(commit), *named, _author(replace(commit, author=commit.committer))):
            if known.isdisjoint(_identities(person)) and "[bot]" not in person:
                lines.append(f"Co-authored-by: {person}".encode())
                known |= _identities(person)
    if not lines:
        return pick
    author, message = pick.decoded(pick.author).encode(), with_lines(pick.text.encode(), lines)
    return replace(pick, author=author, encoding=None, message=message)


def made_of(repo: Repository, squash: str, head: str, count: int) -> list[str]:
    """The commits of a squashed PR, oldest first. A stacked PR's branch holds others too."""
    own = repo.rev_list(f"--max-count={count}", "--reverse", head, f"^{squash}")
    return [commit for commit in own if len(repo.workshop.commit(commit).parents) == 1]


def _of_merge(
    repo: Repository, merge: Commit, parts: list[Commit], subjects: Mapping[str, str]
) -> str:
    """As a squash would have it: the PR's title, and then the messages of its commits."""
    clues, lines = repo.clues(merge.oid), merge.text.strip().splitlines() or [""]
    is_titled = clues.subject != lines[0]
    subject = subjects.get(merge.oid) or (
        f"{clues.subject} (#{clues.pr})" if is_titled else clues.subject
    )
    own = "\n".join(line for line in lines[1:] if line.strip() != clues.subject)
    bodies = [part.text.strip() for part in parts[:MAX_MESSAGES]]
    if len(parts) == 1 and subject.startswith(bodies[0].partition("\n")[0]):
        bodies = [bodies[0].partition("\n")[2]]
    elif len(parts) > 1:
        bodies = [f"* {body}" for body in bodies]

    def undoes_a_part(line: str) -> bool:
        """Such a line would make the backport pass for a revert of its own fix."""
        reverted = tuple(grammar.reverted_commits(line))
        return bool(reverted) and any(part.oid.startswith(reverted) for part in parts)

    text = "\n\n".join([subject, own, *bodies])
    return "\n".join(line for line in text.split("\n") if not undoes_a_part(line))


def _credits(first: Commit, written: list[Commit], messages: Iterable[str]) -> list[str]:
    """Each co-author, and then each sign-off. One name or one address is one person."""
    found = [
        (kind.casefold(), person)
        for text in (*messages, *(commit.text for commit in written))
        for kind, person in _CREDIT.findall(text)
    ]
    named = (person for kind, person in found if kind == "co-authored-by")
    lines, known = [], _identities(_author(first))
    for person in (*named, *map(_author, written)):
        if known.isdisjoint(_identities(person)):
            lines.append(f"Co-authored-by: {person}")
            known |= _identities(person)
    signers = dict.fromkeys(person for kind, person in found if kind == "signed-off-by")
    return [*lines, *(f"Signed-off-by: {person}" for person in signers)]


def _without_credits(text: str) -> str:
    """They count only at the very end of a message."""
    kept = (line for line in text.split("\n") if not _CREDIT.match(line))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _author(commit: Commit) -> str:
    return commit.decoded(commit.author.rpartition(b">")[0] + b">")


def _identities(person: str) -> set[str]:
    return {part.strip(" >") for part in person.casefold().split("<")} - {""}
