"""The requests that an agent's move needs, in a shuffled order, and those to buy ahead of its next moves."""

import heapq
import random
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Protocol

import numpy as np

from bandit_envs.agents.paired.paired_race import PairedRace, next_pulls
from bandit_envs.arrays import as_rewards
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.game.cells import Cells
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays, Stats
from bandit_envs.stopping.certificate import Certificate

_MOST_MIXED = 1024  # Only this many pulls of a move are mixed with another arm's.


class WaitingGame(Protocol):
    """This is what the schedule reads of a game that an agent plays."""

    problem: Problem
    stats: Stats
    stops_itself: bool
    needs: dict[int, int]
    short: set[int]
    lookahead: "Lookahead | None"


class MoveSchedule:
    """Beyond the move, requests go on by the game's lookahead, or as shuffled repeats of the move.

    Each pull of the n-th repeat gets a random time from n to n + 1, and pulls are asked for by their times. An arm's
    times are drawn one by one, the earliest first, so a move of any size takes memory only for its arms.

    A move of one arm has nothing to shuffle, and two such arms in turn would meet two servers in turn. So its pulls
    are mixed with as many of the arm that was needed before it, whose next move then costs nothing.
    """

    def __init__(self, game: WaitingGame, told: ToldRewards, seed: int) -> None:
        self._game = game
        self._told = told
        self._random = random.Random(f"{seed}:{told.spent}")  # A restart must not repeat the same shuffles.
        self._last_arms: list[int] = []  # These two arms were needed last, the latest first.
        self.rewind()

    @property
    def used(self) -> int:
        return self._game.stats.total

    @property
    def unused(self) -> int:
        self._follow_move()
        return self._told.spent - self._spent_before_move - self._move_size

    def awaited(self) -> list[Key]:
        return [(arm, len(self._told.prefixes[arm])) for arm in sorted(self._game.short)]

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        self._follow_move()
        may_repeat = runs_ahead and self._game.stops_itself  # An agent that plans its budget has none to spare.
        keys: list[Key] = []
        while len(keys) < count:
            time, arm = self._earliest(is_open)
            if time < 1 and may_repeat and not self._mixed:
                self._mix_a_lone_arm(is_open)
            if self._mixed:
                arm = self._mixed.pop()
            elif time >= 1 and may_repeat and self._game.lookahead:
                arm = self._ahead(is_open)
            elif time >= 1 and not may_repeat:
                arm = None
            if arm is None:
                break
            keys.append((arm, self._next_pull(arm, is_open)))
            self._next_pulls[arm] += 1
        return keys

    def rewind(self) -> None:
        self._next_pulls = [len(prefix) for prefix in self._told.prefixes]
        self._needs: dict[int, int] | None = None
        self._mixed: list[
            int
        ] = []  # All of these are asked for, even if the agent moves on, or they would be no shuffle.

    def _follow_move(self) -> None:
        """Queue the arms afresh if the agent has made a new move."""
        if self._needs is not self._game.needs:
            self._needs = self._game.needs
            self._move_size = sum(self._needs.values())
            self._spent_before_move = self._told.spent
            self._queue = [(0.0, arm, -1) for arm in sorted(self._needs)]  # An entry has a time, an arm and its pull.
            self._last_arms = list(dict.fromkeys([*islice(self._needs, 2), *self._last_arms]))[:2]
            if self._game.lookahead:
                self._game.lookahead.forget_plan()

    def _mix_a_lone_arm(self, is_open: Callable[[Key], bool]) -> None:
        """Shared items need none of this, since a cell's score does not depend on when it is asked for."""
        game = self._game
        if len(game.needs) > 1 or len(self._last_arms) < 2 or not game.problem.design.is_independent:
            return
        arm, other = self._last_arms
        if self._next_pull(other, is_open) == game.stats.counts[other]:
            missing = int(game.stats.counts[arm]) + game.needs[arm] - self._next_pull(arm, is_open)
            self._mixed = [arm, other] * min(missing, _MOST_MIXED)
            self._random.shuffle(self._mixed)

    def _earliest(self, is_open: Callable[[Key], bool]) -> tuple[float, int | None]:
        """An entry whose pull has been asked for gives way to one for the arm's next pull, once it comes first."""
        while self._queue:
            time, arm, pull = self._queue[0]
            next_pull = self._next_pull(arm, is_open)
            if pull == next_pull:
                return time, arm
            if next_pull == self._game.problem.design.most_pulls:
                heapq.heappop(self._queue)
            else:
                heapq.heapreplace(self._queue, (self._time_of(arm, next_pull, after=time), arm, next_pull))
        return 1.0, None

    def _time_of(self, arm: int, pull: int, after: float) -> float:
        """Draw the earliest of the uniform times of the arm's remaining pulls in this pull's repeat."""
        needs = self._game.needs[arm]
        repeat, done = divmod(pull - int(self._game.stats.counts[arm]), needs)
        start = max(after, repeat)
        return repeat + 1 - (repeat + 1 - start) * (1 - self._random.random()) ** (1 / (needs - done))

    def _ahead(self, is_open: Callable[[Key], bool]) -> int | None:
        assert self._game.lookahead is not None
        while cell := self._game.lookahead.next_cell():
            arm, pull = cell
            if pull == self._next_pull(arm, is_open):
                return arm
        return None

    def _next_pull(self, arm: int, is_open: Callable[[Key], bool]) -> int:
        pull = self._next_pulls[arm]
        while self._told.knows(arm, pull) or is_open((arm, pull)):
            pull += 1
        self._next_pulls[arm] = pull
        return pull


class Lookahead:
    """It says what to buy for `paired-race` when a batch is larger than its move.

    The race's move names a few arms, and its next moves name others, so more of the same would be wasted.
    This plans as the race would if it had seen every told prefix. It only buys cells early, and decides nothing.
    """

    def __init__(self, race: PairedRace, told: ToldRewards, *, minimize: bool) -> None:
        n_arms = race.problem.n_arms
        self._race = race
        self._told = told
        self._minimize = minimize
        self._certificate = Certificate(race.problem)
        self._cells = Cells(n_arms)
        self._means = np.zeros(n_arms)
        self._variances = np.zeros(n_arms)
        self._plan: Iterator[tuple[int, int]] | None = None

    def next_cell(self) -> tuple[int, int] | None:
        """Return a cell, which may have been asked for already, or None once no cell is likely to be needed."""
        if self._plan is None:
            self._plan = self._planned()
        return next(self._plan, None)

    def forget_plan(self) -> None:
        self._plan = None

    def _planned(self) -> Iterator[tuple[int, int]]:
        seen = self._seen()
        race = self._race
        leaders = self._certificate.leaders(seen, race.tie_order)
        unsettled = self._certificate.unsettled(seen, leaders)
        pulls = seen.counts.tolist()
        for arm in next_pulls(
            self._certificate, seen, leaders, unsettled, race.problem.design.most_pulls, race.tie_order
        ):
            yield arm, pulls[arm]
            pulls[arm] += 1

    def _seen(self) -> StatArrays:
        cells = self._cells
        for arm, prefix in enumerate(self._told.prefixes):
            if len(prefix) > cells.counts[arm]:
                news = np.array(prefix[cells.counts[arm] :])
                news[np.isnan(news)] = np.mean(
                    self._race.problem.bounds or 0
                )  # A lost cell only steers what is bought.
                cells.extend(arm, as_rewards(news, self._race.problem.bounds) if self._minimize else news)
                self._means[arm] = cells.scores(arm).mean()
                self._variances[arm] = cells.scores(arm).var()
        return StatArrays(cells.counts, self._means, self._variances, cells=(cells,))

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_plan": None}
