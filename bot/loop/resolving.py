"""Runs the operator's resolver beside the passes, once for each conflict."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from bot.base.clock import Clock
from bot.base.hashing import short_hash
from bot.base.logs import fields
from bot.config.schema import Resolver
from bot.git.repository import Repository
from bot.git.worktree import Answer, Conflicted, WorkTree
from bot.model.change import WORKING
from bot.store.store import Store

log = logging.getLogger(__name__)

AT_ONCE = 2
GRACE = timedelta(minutes=2)  # past the time limit, after which its process must have died
KEPT = timedelta(days=90)  # for an answer with files, which has long become a PR by then
_PREFIX = "resolver:"


@dataclass(frozen=True)
class _Turn:
    """Kept in the database, so that other workers and later runs do not take another."""

    started: datetime
    answer: Answer | None = None


class Resolving:
    """Never waits in a pass: it says that the resolver is working, and a later pass asks again."""

    def __init__(self, settings: Resolver, store: Store, clock: Clock) -> None:
        self.command, self._timeout = settings.command or "", settings.timeout_seconds
        self._store, self._clock = store, clock
        self._turns = TypeAdapter(_Turn)
        self._threads = ThreadPoolExecutor(AT_ONCE, "resolver")
        self._running: dict[Future[None], WorkTree] = {}
        self._waiting: set[str] = set()  # repositories
        self._last_start: float | None = None
        self._closed = False

    def ask(self, name: str, repo: Repository, conflict: Conflicted) -> Answer:
        key = f"{_PREFIX}{short_hash(repr((self.command, conflict.key)), 32)}"
        note, now = self._store.note(key), self._clock()
        turn = self._turns.validate_json(note) if note else None
        if turn and turn.answer:
            return turn.answer
        self._waiting.add(name)
        is_taken = turn and now < turn.started + timedelta(seconds=self._timeout) + GRACE
        is_late = self._last_start is not None and time.monotonic() > self._last_start
        if not (is_taken or is_late) and sum(not job.done() for job in self._running) < AT_ONCE:
            self._store.drop_notes(_PREFIX, self._is_spent)
            tree, turn = WorkTree(repo, conflict), _Turn(now)
            self._store.leave_note(key, self._turns.dump_json(turn).decode())
            self._forget_finished()
            self._running[self._threads.submit(self._run, name, tree, key, turn)] = tree
        return Answer(refusal=WORKING)

    def next_answered(self) -> set[str]:
        """For a process that is about to exit: waits for an answer, and says whom it may concern.

        From the first call, new conflicts are taken on for one more time limit.
        """
        self._last_start = self._last_start or time.monotonic() + self._timeout
        wait(self._running, return_when=FIRST_COMPLETED)
        waiting, self._waiting = self._waiting if self._running else set(), set()
        self._forget_finished()
        self._last_start = self._last_start if waiting else None
        return waiting

    def close(self) -> None:
        self._closed = True
        for tree in self._running.values():
            tree.stop()
        self._threads.shutdown()

    def _is_spent(self, note: str) -> bool:
        """A refusal is small, and stays so that its conflict is not tried again."""
        if not note:
            return False
        turn = self._turns.validate_json(note)
        return bool(turn.answer and turn.answer.files) and turn.started + KEPT < self._clock()

    def _forget_finished(self) -> None:
        self._running = {job: tree for job, tree in self._running.items() if not job.done()}

    def _run(self, name: str, tree: WorkTree, key: str, turn: _Turn) -> None:
        try:
            with tree:
                answer = tree.run(self.command, self._timeout)
            if answer.refusal and self._closed:  # it was interrupted, so that was no try
                self._store.leave_note(key, "")
                return
            if refusal := answer.refusal:
                log.info(refusal.kind, extra=fields(repo=name, about=refusal.subjects))
                if refusal.kind == "resolver-failed":  # what it printed is not for comments
                    answer = Answer(refusal=replace(refusal, subjects=refusal.subjects[:1]))
            done = self._turns.dump_json(replace(turn, answer=answer))
            self._store.leave_note(key, done.decode())
        except Exception:
            log.exception("the resolver could not be run", extra=fields(repo=name))
