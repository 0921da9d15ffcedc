"""History in memory, which spares a long batch of picks a git process for each question."""

import heapq
from collections import Counter
from collections.abc import Sequence

from bot.git.workshop import Workshop

MAX_COMMITS = 200_000  # of a longer history, git is asked each time
FEW = 150  # commits, which are quicker to read one by one than to list


class Graph:
    def __init__(self, shop: Workshop) -> None:
        self._shop = shop
        self._parents: dict[str, Sequence[str]] = {}
        self._depth: dict[str, int] = {}  # greater than that of any parent
        self._tips: set[str] = set()
        self._is_usable = not shop.is_shallow

    def between(self, tip: str, bases: Sequence[str]) -> tuple[list[str], set[str]] | None:
        """As `rev-list --topo-order --boundary TIP ^BASES`: the commits, and the boundary."""
        if not all(map(self._learn, (tip, *bases))):
            return None
        excluded = {tip: False} | dict.fromkeys(bases, True)
        queue = sorted((-self._depth[commit], commit) for commit in excluded)
        own, open_ends = set(), int(not excluded[tip])
        while open_ends:  # deepest first, so a commit's fate is known before its turn
            _, commit = heapq.heappop(queue)
            if not (is_excluded := excluded[commit]):
                own.add(commit)
                open_ends -= 1
            for parent in self._parents[commit]:
                if parent not in excluded:
                    excluded[parent] = is_excluded
                    open_ends += not is_excluded
                    heapq.heappush(queue, (-self._depth[parent], parent))
                elif is_excluded and not excluded[parent]:
                    excluded[parent] = True
                    open_ends -= 1
        children = Counter(parent for commit in own for parent in self._parents[commit])
        ordered, ready = [], [tip] if own else []
        while ready:
            ordered.append(ready.pop())
            for parent in self._parents[ordered[-1]]:
                children[parent] -= 1
                if parent in own and not children[parent]:
                    ready.append(parent)
        return ordered, children.keys() - own

    def _learn(self, tip: str) -> bool:
        if tip in self._depth or not self._is_usable:
            return self._is_usable
        new = self._read(tip) or self._list(tip)
        self._is_usable = len(self._depth) + len(new) < MAX_COMMITS
        self._parents |= new
        pending = [tip] if self._is_usable else []
        while pending:
            parents = self._parents[pending[-1]]
            if unknown := [parent for parent in parents if parent not in self._depth]:
                pending += unknown
            else:
                self._depth[pending.pop()] = 1 + max(
                    map(self._depth.__getitem__, parents), default=0
                )
        self._tips = {tip, *self._tips.difference(*new.values())}
        return self._is_usable

    def _read(self, tip: str) -> dict[str, Sequence[str]] | None:
        new: dict[str, Sequence[str]] = {}
        pending = [tip]
        while pending and len(new) < FEW:
            if (commit := pending.pop()) not in new and commit not in self._depth:
                new[commit] = self._shop.commit(commit).parents
                pending += new[commit]
        return None if pending else new

    def _list(self, tip: str) -> dict[str, Sequence[str]]:
        listing = "\n".join([tip, *(f"^{known}" for known in self._tips)]).encode()
        listed = self._shop.git(
            "rev-list", "--parents", f"-{MAX_COMMITS}", "--stdin", stdin=listing
        )
        rows = map(str.split, listed.stdout.decode().splitlines())
        return {commit: parents for commit, *parents in rows}
