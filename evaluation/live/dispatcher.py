"""Which evaluation to ask for next, and which are still open."""

import heapq
import math
from collections.abc import Iterable
from itertools import islice

from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.told_rewards import ToldRewards

Key = tuple[int, int]  # an arm and one of its pulls
_BATCHES_OF_PATIENCE = 4


class Dispatcher:
    """Beyond what the agent's move needs, requests go on by its lookahead or in its proportions, for later moves."""

    def __init__(self, game: LiveGame, told: ToldRewards, inherited: Iterable[Key]) -> None:
        self._told = told
        self.least_patience = 100  # rewards
        self.open = dict.fromkeys(inherited)  # asked for and not told, in the order of asking
        self.inherited = set(self.open)  # from before a restart: nobody is known to be working on them
        self.retried: dict[Key, None] = {}  # given up for lost, and handed out before any other
        self._batch = 0  # requests since the last reward
        self._largest_batch = 0
        self.serve(game)

    def serve(self, game: LiveGame) -> None:
        """From now on, ask for what this game needs. Open requests stay open."""
        self._game = game
        self.rewind()

    @property
    def under_way(self) -> int:
        return len(self.open) - len(self.inherited)

    @property
    def is_stalled(self) -> bool:
        """Whether so many rewards came in behind an open request that more could well be wasted."""
        self._follow_move()
        patience = max(self.least_patience, self._game.stats.total, _BATCHES_OF_PATIENCE * self._largest_batch)
        return self._told.paid - self._paid_before_move - self._move_size > patience

    def awaited(self) -> list[Key]:
        """For each arm that holds the agent's move up, its first missing pull."""
        return [(arm, len(self._told.prefixes[arm])) for arm in sorted(self._game.short)]

    def propose(self, count: int) -> list[Key]:
        """Up to `count` requests. Either `hand_out` or `rewind` must follow."""
        keys = list(islice(self.retried, count))
        room = self._game.problem.budget - self._told.paid - self.under_way
        runs_ahead = self._game.stops_itself and not self.is_stalled  # one that plans its budget has none to spare
        self._follow_move()
        for _ in range(min(count - len(keys), room)):
            share, arm = self._neediest()
            if share > 1:
                ahead = self._ahead(share, arm) if runs_ahead else None
                if ahead is None:
                    break
                arm = ahead
            keys.append((arm, self._next_pulls[arm]))
            self._next_pulls[arm] += 1
        return keys

    def hand_out(self, keys: list[Key]) -> None:
        for key in keys:
            self.open[key] = None
            self.inherited.discard(key)
            self.retried.pop(key, None)
        self._batch += len(keys)
        self._largest_batch = max(self._largest_batch, self._batch)

    def rewind(self) -> None:
        """Forget the requests that were proposed and not handed out."""
        self._next_pulls = [len(prefix) for prefix in self._told.prefixes]
        self._needs: dict[int, int] | None = None

    def retry(self, key: Key) -> None:
        self.inherited.discard(key)
        self.retried[key] = None

    def close(self, key: Key) -> None:
        self.open.pop(key, None)
        self.inherited.discard(key)
        self.retried.pop(key, None)
        self._batch = 0

    def _is_under_way(self, key: Key) -> bool:
        return key in self.open and key not in self.inherited

    def _follow_move(self) -> None:
        """Queue the arms afresh if the agent has made a new move."""
        if self._needs is not self._game.needs:
            self._needs = self._game.needs
            self._move_size = sum(self._needs.values())
            self._paid_before_move = self._told.paid
            self._queue = [(self._share(arm), arm) for arm in self._needs]
            heapq.heapify(self._queue)
            if self._game.lookahead:
                self._game.lookahead.forget_plan()

    def _ahead(self, share: float, neediest: int) -> int | None:
        """The arm to ask for once the whole move has been, if any could use another reward."""
        lookahead = self._game.lookahead
        if lookahead is None:
            return neediest if share < math.inf else None
        while cell := lookahead.next_cell():
            arm, pull = cell
            if pull == self._next_pull(arm):
                return arm
        return None

    def _neediest(self) -> tuple[float, int]:
        """Shares only grow during a move, so an entry of the queue is brought up to date when it comes first."""
        while True:
            share, arm = self._queue[0]
            now = self._share(arm)
            if share == now:
                return share, arm
            heapq.heapreplace(self._queue, (now, arm))

    def _share(self, arm: int) -> float:
        """How much of the arm's part in the move will have been asked for after its next request.

        It is infinite once the arm's last item has been asked for.
        """
        pull = self._next_pull(arm)
        if pull == self._game.problem.n_items:
            return math.inf
        return (pull + 1 - int(self._game.stats.counts[arm])) / self._game.needs[arm]

    def _next_pull(self, arm: int) -> int:
        pull = self._next_pulls[arm]
        while pull in self._told.by_pull[arm] or self._is_under_way((arm, pull)):
            pull += 1
        self._next_pulls[arm] = pull
        return pull
