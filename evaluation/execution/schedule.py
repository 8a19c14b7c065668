"""Cutting a run's episodes into chunks that are short enough to lose and long enough to be worth sending."""

import threading
import uuid
from collections import deque
from collections.abc import Iterable
from functools import cached_property

from bandit_envs.evaluation.execution.pickling import pack
from bandit_envs.evaluation.execution.rollout import MOST_GAMES, Chunk, Rollout
from bandit_envs.evaluation.execution.worker import PackedWork
from bandit_envs.evaluation.planning.plan import Assignment

_CHUNK_SECONDS = 0.4


class Work:
    """The episodes of one job that are still to be played."""

    def __init__(
        self, assignment: Assignment, seed: int, missing: Iterable[range], timeout: float | None = None
    ) -> None:
        self.assignment, self.missing, self.timeout = assignment, deque(missing), timeout
        self.rollout = Rollout(assignment.task.scenario, assignment.entrant.agent, seed)
        # A network takes about as long for a few episodes as for a thousand.
        self.chunk_size = self.least_size = MOST_GAMES if self.rollout.plays_together else 1
        self.has_failed = False

    @cached_property
    def packed(self) -> PackedWork:
        try:
            return PackedWork(uuid.uuid4().hex, pack(self.rollout), self.timeout)
        except Exception as error:
            raise ValueError(
                f"{self.assignment.entrant.label} or its problem cannot be sent to a worker ({error}); "
                "use jobs=1 and no timeout"
            ) from error


class Schedule:
    """Hands out chunks, to any thread."""

    def __init__(self, works: list[Work], slots: int) -> None:
        self._works, self._slots = deque(works), slots
        self._lock = threading.Lock()
        self._under_way = 0

    def take(self) -> tuple[Work, range] | None:
        with self._lock:
            while self._works and (self._works[0].has_failed or not self._works[0].missing):
                self._works.popleft()
            if not self._works:
                return None
            work = self._works[0]
            episodes, size = work.missing.popleft(), work.chunk_size
            if len(self._works) == 1 and self._slots > 1:  # so that all slots finish together
                size = min(size, max(len(episodes) // self._slots, size // 4, 1))
            if episodes[size:]:
                work.missing.appendleft(episodes[size:])
            self._under_way += 1
            return work, episodes[:size]

    def finish(self, work: Work, chunk: Chunk) -> None:
        """Learn a job's speed, or that it has failed."""
        with self._lock:
            work.has_failed |= chunk.fault is not None
            if chunk.rows:
                fitting = int(_CHUNK_SECONDS * len(chunk.rows) / chunk.seconds)
                work.chunk_size = max(work.least_size, min(fitting, 8 * max(len(chunk.rows), work.chunk_size // 8)))

    def settle(self) -> None:
        """Note that a chunk's results have been received."""
        with self._lock:
            self._under_way -= 1

    def cancel(self) -> None:
        with self._lock:
            self._works.clear()

    @property
    def has_more(self) -> bool:
        with self._lock:
            return any(work.missing and not work.has_failed for work in self._works)

    @property
    def is_done(self) -> bool:
        return not self.has_more and self._under_way == 0
