"""Cutting a run's episodes into chunks that are short enough to lose and long enough to be worth sending."""

import threading
import uuid
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from bandit_envs.evaluation.execution.pickling import pack
from bandit_envs.evaluation.execution.rollout import MOST_GAMES, Chunk, Rollout
from bandit_envs.evaluation.planning.plan import Assignment

_CHUNK_SECONDS = 0.4
_MOST_GROWTH = 8  # A chunk grows by at most this factor, since a few episodes say little about the speed.


class PackedWork(NamedTuple):
    """All that a worker needs to play a work's episodes."""

    key: str  # A worker knows by this whether it has the rollout already.
    rollout: bytes
    timeout: float | None


class Work:
    """The episodes of one assignment that are still to be played."""

    def __init__(
        self,
        assignment: Assignment,
        seed: int,
        missing: Iterable[range],
        timeout: float | None = None,
        *,
        with_bounds: bool = True,
    ) -> None:
        self.assignment = assignment
        self.missing = deque(missing)
        self.timeout = timeout
        task = assignment.task
        self.rollout = Rollout(task.scenario, assignment.entrant.agent, seed, task.checkpoints, with_bounds=with_bounds)
        self.has_failed = False
        # A network takes about as long for a few episodes as for a thousand.
        self._least_chunk_size = MOST_GAMES if self.rollout.plays_together else 1
        self._chunk_size = self._least_chunk_size
        self._packed: PackedWork | None = None

    @property
    def has_more(self) -> bool:
        return bool(self.missing) and not self.has_failed

    def pack(self) -> PackedWork:
        """Return the agent and its problem, pickled as they were at the first call."""
        if self._packed is None:
            try:
                self._packed = PackedWork(uuid.uuid4().hex, pack(self.rollout), self.timeout)
            except Exception as error:
                raise ValueError(
                    f"{self.assignment.entrant.label} or its problem cannot be sent to a worker ({error}); "
                    "use jobs=1 and no timeout"
                ) from error
        return self._packed

    def take(self, shared_by: int) -> range:
        """Take the next chunk's episodes.

        Where jobs share the work, the last chunks shrink so that all end together.
        """
        episodes = self.missing.popleft()
        size = self._chunk_size
        if shared_by > 1:
            fair_share = len(episodes) // shared_by
            size = min(size, max(fair_share, size // 4, 1))
        if len(episodes) > size:
            self.missing.appendleft(episodes[size:])
        return episodes[:size]

    def note_played(self, chunk: Chunk) -> None:
        """Learn the agent's speed, or that it has failed."""
        if chunk.fault is not None:
            self.has_failed = True
        if chunk.rows:
            fitting = int(_CHUNK_SECONDS * len(chunk.rows) / chunk.seconds)
            largest = _MOST_GROWTH * max(len(chunk.rows), self._chunk_size // _MOST_GROWTH)
            self._chunk_size = max(self._least_chunk_size, min(fitting, largest))


class Schedule:
    """A queue that hands out the chunks of one work after another, to any thread."""

    def __init__(self, works: list[Work], jobs: int) -> None:
        self._works = deque(works)
        self._jobs = jobs
        self._lock = threading.Lock()
        self._under_way = 0  # This counts the chunks that are taken and not yet received.

    def take(self) -> tuple[Work, range] | None:
        with self._lock:
            while self._works and not self._works[0].has_more:
                self._works.popleft()
            if not self._works:
                return None
            work = self._works[0]
            is_last = len(self._works) == 1
            self._under_way += 1
            return work, work.take(shared_by=self._jobs if is_last else 1)

    def note_played(self, work: Work, chunk: Chunk) -> None:
        with self._lock:
            work.note_played(chunk)

    def note_received(self) -> None:
        with self._lock:
            self._under_way -= 1

    def cancel(self) -> None:
        with self._lock:
            self._works.clear()

    @property
    def has_more(self) -> bool:
        with self._lock:
            return any(work.has_more for work in self._works)

    @property
    def is_done(self) -> bool:
        return not self.has_more and self._under_way == 0
