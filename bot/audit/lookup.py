"""Finds a fix, a line and a fix's merged siblings in a clone, which has no GitHub to ask."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bot.audit.branches import Branch, matching, paired
from bot.audit.clone import Clone, mainline_of, read_clone, remote_names
from bot.audit.mainline import landed_as
from bot.audit.names import release_names
from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git.engine import find_present
from bot.git.history import BranchIndex
from bot.git.process import GitError
from bot.git.queries import parts_of
from bot.git.repository import Repository
from bot.git.siblings import sibling_at
from bot.model import grammar
from bot.model.change import Sibling
from bot.rules.lines import nearest_first

MAX_LINES = 12  # searched for a sibling
HEAD_START = 30 * 86_400  # seconds by which a backport may be older than its fix

_NUMBER = re.compile(rf"(?:#|GH-)?(?P<pr>{grammar.NUMBER})", re.I)
_ADDRESS = re.compile(
    rf"(?:https?://[^/]+/)?[^/]+/(?P<name>[^/]+)(?:/pull/|#)(?P<pr>{grammar.NUMBER})(?:[/#?].*)?",
    re.I,
)


class Lookup:
    """Reads the clone's branches once, and only if they are needed."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    @cached_property
    def clone(self) -> Clone:
        return read_clone(self._repo)

    @cached_property
    def lines(self) -> list[tuple[Line, list[Branch]]]:
        """Every release line, however old. Where no name tells, every branch but the mainline."""
        mainline = self.clone.mainline and self.clone.mainline.name
        others = {name: branch for name, branch in self.clone.branches.items() if name != mainline}
        names = release_names(others)
        return paired((others[name] for name in names or others), names)

    def fix(self, word: str) -> list[str]:
        """The commits that a revision, or a merged PR's number or address, stands for."""
        address = _ADDRESS.fullmatch(word.strip())
        if not (number := address or _NUMBER.fullmatch(word.strip())):
            return [self._repo.resolve(word)]
        if address and self.is_of_another(address["name"]):
            raise ServicingError(f"{word} is in another repository than this clone's remotes")
        commit = None
        with suppress(GitError):
            commit = self._repo.resolve(word)
        merged = self._merged_as(int(number["pr"])) if self.clone.mainline or not commit else []
        if commit and merged and merged != [commit]:
            raise ServicingError(f"{word} is both a PR and a commit; write '#{word}' or {commit}")
        if not (commit or merged):
            raise ServicingError(
                f"no commit on {mainline_of(self._repo, self.clone, None).ref} says that it is "
                f"#{number['pr']}; fetch it, or give the commit's id"
            )
        return [commit] if commit else merged

    def target(self, word: str) -> Branch:
        """A branch by its plain name, or a line's by its version. Staging is what takes fixes."""
        if word in self.clone.branches:
            return self.clone.branches[word]
        lines = paired(matching(word, self.clone.branches))
        if len(lines) == 1:
            return lines[0][1][0]
        if lines:
            names = ", ".join(own[0].ref for _, own in lines)
            raise ServicingError(f"{word!r} could be any of {names}; name one")
        known = ", ".join(line.version for line, _ in self.lines[-8:]) or "none"
        raise ServicingError(f"{word!r} is not a commit, branch or line here; the lines: {known}")

    def siblings(self, commits: Sequence[str], onto: str, name: str = "") -> Iterator[Sibling]:
        """The fix's backports that stand on other lines, nearest first. `name` is the target's."""
        repo, fix = self._repo, commits[-1]
        since = min(int(repo.workshop.commit(c).author.split()[-2]) for c in commits) - HEAD_START
        lines = {ln.branch: (ln, own) for ln, own in self.lines if own[0].when.timestamp() >= since}
        at_tip = [line for line, own in self.lines if any(b.tip == onto for b in own)]
        named = [line for line, own in self.lines if any(name in (b.name, b.ref) for b in own)]
        holding = (ln for ln, own in lines.values() if repo.is_ancestor(onto, own[0].tip))
        order = [line for line, _ in reversed(lines.values())]
        if here := next(iter(named or at_tip), None) or next(holding, None):
            order = nearest_first(order, here)
        seen = set()
        for line in order[:MAX_LINES]:
            branch = lines[line.branch][1][0]
            with suppress(GitError):  # a line that cannot be read is no reason to fail
                sibling = self._on(branch, commits) if self._is_named(fix, branch, since) else None
                if not sibling or sibling.head in seen or repo.is_ancestor(sibling.head, onto):
                    continue
                seen.add(sibling.head)
                # What followed an old commit of a line is that line's own future.
                if named or at_tip or not repo.is_ancestor(onto, sibling.head):
                    yield sibling

    def _is_named(self, fix: str, branch: Branch, since: int) -> bool:
        """A quick search of the messages, which spares indexing most lines."""
        clues, parts = self._repo.clues(fix), parts_of(self._repo, (fix,))
        words = [part[:7] for part in parts[-20:]] + [str(clues.pr or "")]
        words += [max(clues.title.split(), key=len, default="")]
        search = ("--fixed-strings", "-i", *(f"--grep={word}" for word in words if word))
        return bool(
            self._repo.rev_list("-1", f"--max-age={max(since, 0)}", *search, branch.tip, f"^{fix}")
        )

    def _on(self, branch: Branch, commits: Sequence[str]) -> Sibling | None:
        repo = self._repo
        index = BranchIndex(repo, branch.tip, commits)
        evidence = find_present(repo, commits, branch.tip, index=index)
        if not (evidence and evidence.commit) or evidence.kind == "ancestry":
            return None
        sibling = sibling_at(repo, evidence.commit, branch.name)
        # A fix of several commits may have been picked one by one.
        parts = (part for commit in commits for part in parts_of(repo, (commit,)))
        for pick in (pick for part in parts for pick in index.picks_of(part)[:1]):
            if index.is_later(evidence.commit, pick):
                return replace(sibling, base=sibling_at(repo, pick).base)
        return sibling

    def is_of_another(self, name: str) -> bool:
        """A fork has another owner but the same name. A remote on disk tells nothing."""
        is_hosted = re.search(r"://|@", self._repo.run("remote", "--verbose"))
        names = {remote.partition("/")[2] for remote in remote_names(self._repo)}
        return bool(is_hosted) and name.casefold() not in names

    def _merged_as(self, pr: int) -> list[str]:
        tip = mainline_of(self._repo, self.clone, None).tip
        found = landed_as(self._repo, tip, [pr]).get(pr, [])
        return [c for c in found if len(self._repo.workshop.commit(c).parents) > 1][-1:] or found
