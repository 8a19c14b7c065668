"""A batch plays many episodes side by side, one in each row, with the same kernels as a single game."""

from abc import ABC, abstractmethod
from typing import Any

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.arms.family import Memory
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes import batch_kernels as kernels
from bandit_envs.episodes.actions import BUDGET_USED, EXHAUSTED, PULLED, WAIT, n_choices, rules_of
from bandit_envs.episodes.batch_kernels import BatchState, Simulation
from bandit_envs.episodes.runs import Sampler, next_pulls, run_batch
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.episodes.simulated import OUTCOMES
from bandit_envs.game.cells import Cells
from bandit_envs.game.comparisons import draw_tie_breaks
from bandit_envs.game.money import affordable_pulls
from bandit_envs.game.problem import Problem, spent_on
from bandit_envs.game.tally import Tally, new_tally
from bandit_envs.jit.holder import Holder, hold

_OUTCOMES = np.array(OUTCOMES, object)


class Games(ABC):
    """A batch holds what a player may know of its episodes. A subclass supplies the rewards."""

    def __init__(self, problem: Problem, count: int) -> None:
        self.problem = problem
        self.rules = rules_of(problem)
        self.tally = new_tally((count, problem.n_arms))
        self.counters = np.zeros((count, 2), np.int64)
        self.chosen = np.zeros((count, n_choices(problem)))
        self.picks = np.zeros((count, problem.k), np.int64)
        # Each row has its cells once `keep_cells` has been called, if the design has any.
        self.cells: list[Cells] | None = None

    def keep_cells(self) -> None:
        """Start to keep single scores, if the design has any. That is slow, and only a stopping rule reads them."""
        if self.problem.design.keeps_cells:
            self.cells = [Cells(self.problem.n_arms) for _ in self.counters]

    def draw_tie_breaks(self, rows: Ints, rng: Generator) -> Floats:
        return draw_tie_breaks(rng, len(rows), self.problem.n_arms)

    @property
    def spent(self) -> Floats:
        """What each row's pulls so far add up to."""
        return spent_on(self.problem, self.tally.counts)

    @property
    def board(self) -> BatchState:
        return BatchState(self.rules, self.tally, self.counters, self.chosen, self.picks)

    def charges_of_a_run(self, sampler: Sampler, rows: Ints, rng: Generator) -> Ints | Floats:
        """Make a `run`, and return the sum of its pulls' prices in each row."""
        if self.problem.prices is None:
            return self.run(sampler, rows, rng)
        before = self.tally.counts.copy()
        self.run(sampler, rows, rng)
        return spent_on(self.problem, self.tally.counts - before)

    def run(self, sampler: Sampler, rows: Ints, rng: Generator) -> Ints:
        """Make a run of the sampler's pulls in these rows. Return the units of budget that each row spent."""
        units, times = np.zeros((2, len(self.counters)), np.int64)
        while len(rows):
            arms = np.full(len(units), WAIT)
            left = self.problem.budget - self.counters[:, BUDGET_USED]
            next_pulls(sampler, rows, self.tally.counts, self.tally.means, left, arms, times)
            events, spent = self.step(arms, times, rng)
            units += spent
            rows = np.flatnonzero(events == PULLED)
        return units

    def step_within_max_spend(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """Do as `step` does, but cut each pull to what its row can pay for, and end the row if that is nothing."""
        is_pull = (actions >= 0) & (actions < self.problem.n_arms)
        affordable = affordable_pulls(self.problem, self.tally.counts)[np.arange(len(actions)), actions * is_pull]
        is_broke = is_pull & (affordable == 0)
        events, units = self.step(np.where(is_broke, WAIT, actions), np.minimum(times, affordable.clip(1)), rng)
        events[is_broke] = EXHAUSTED
        return events, units

    @abstractmethod
    def restart(self, rows: Ints, rng: Generator, scenario: Scenario | None = None) -> None: ...

    @abstractmethod
    def step(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """Return each row's event and the units of budget that it spent."""

    @abstractmethod
    def finish(self, rows: Ints, decided: Bools, rewards: Floats, rng: Generator) -> dict[str, NDArray[Any]]:
        """End these rows, and take their losses off `rewards`. Returns the last info, with an entry for every row."""


class GameBatch(Games):
    def __init__(self, scenario: Scenario, count: int, *, shuffle: bool) -> None:
        super().__init__(scenario.problem, count)
        self.scenario = scenario
        self._shuffle = shuffle
        self.means = np.zeros(self.tally.means.shape)
        self._identities = np.zeros(self.means.shape, np.int64)
        # This only sets the shape, and `restart` fills it.
        self._memory = scenario.new_memory(np.random.default_rng(0), count)
        self._allowed_regrets = np.zeros(count)
        self._held: tuple[Generator, Holder[Simulation]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_held": None}

    def restart(self, rows: Ints, rng: Generator, scenario: Scenario | None = None) -> None:
        """Start new episodes in these rows. A `scenario` gives them another instance of the problem."""
        scenario = scenario or self.scenario
        instance = scenario.instance
        can_deal = not numba.config.DISABLE_JIT  # The kernel's draws exist only in compiled code.
        shuffled = instance.means_to_deal(self._shuffle) if can_deal else None
        allowed_regret = scenario.question.allowed_regret(self.problem) + scenario.rounding
        kernels.reopen(self._holder(rng), rows, allowed_regret, shuffled)
        if shuffled is None:
            self.means[rows], self._identities[rows] = instance.draw(rng, len(rows), self._shuffle)
        if self._memory.size:
            self._memory[rows] = scenario.new_memory(rng, len(rows))
        if self.cells is not None:
            for row in rows:
                self.cells[row] = Cells(self.problem.n_arms)

    def step(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        rewards = self.scenario.rewards
        events = np.empty(len(actions), np.int64)
        units = np.empty(len(actions), np.int64)
        if rewards.compiles:
            kernels.play(self._holder(rng), rewards.source, actions, times, events, units)
        else:
            kernels.advance(self.board, actions, times, events, units)
            kernels.pull_rows(self._simulation(rng, self._memory), rewards.source, actions, events, units)
        if self.cells is not None:
            for row in np.flatnonzero(events == PULLED).tolist():
                self._note_scores(self.cells[row], row, actions[row], rng)
        return events, units

    def run(self, sampler: Sampler, rows: Ints, rng: Generator) -> Ints:
        rewards = self.scenario.rewards
        if not rewards.compiles or self.cells is not None:
            return super().run(sampler, rows, rng)
        units = np.zeros(len(self.counters), np.int64)
        run_batch(sampler, self._holder(rng), rewards.source, rows, units)
        return units

    def finish(self, rows: Ints, decided: Bools, rewards: Floats, rng: Generator) -> dict[str, NDArray[Any]]:
        problem = self.problem
        question = self.scenario.question
        counts = self.tally.counts
        if np.count_nonzero(decided) < len(rows):
            cut_off = rows[~decided]
            tie_breaks = rng.random((len(cut_off), problem.n_arms))
            self.picks[cut_off] = question.leaders(problem, counts[cut_off], self.tally.means[cut_off], tie_breaks)
        regrets = question.regret(problem, self.means.take(rows, 0), self.picks.take(rows, 0))
        count = len(counts)
        shown = (np.zeros(count, bool), np.zeros(count), np.zeros(count, np.int64), np.zeros(counts.shape))
        places = np.empty(len(rows), np.int64)
        kernels.close(
            rows,
            decided,
            regrets,
            self._allowed_regrets,
            bool(problem.fixed_budget),
            self.means,
            counts,
            rewards,
            places,
            shown,
        )
        outcomes = np.empty(count, object)  # Objects start as None.
        outcomes[rows] = _OUTCOMES.take(places)
        successes, regrets, samples, means = shown
        info: dict[str, NDArray[Any]] = {
            "outcome": outcomes,
            "is_success": successes,
            "regret": regrets,
            "samples": samples,
            "true_means": means,
        }
        if problem.prices is not None:
            info["spent"] = np.zeros(count)
            info["spent"][rows] = spent_on(problem, counts[rows])
        return info

    def _holder(self, rng: Generator) -> Holder[Simulation]:
        if self._held is None or self._held[0] is not rng:
            # Only a source that compiles has a memory that kernels are sure to take.
            memory = self._memory if self.scenario.rewards.compiles else np.empty((0, 0))
            self._held = (rng, hold(self._simulation(rng, memory)))
        return self._held[1]

    def _simulation(self, rng: Generator, memory: Memory) -> Simulation:
        return Simulation(
            board=self.board,
            means=self.means,
            identities=self._identities,
            end_to_end=(
                self.means.ravel(),
                self._identities.ravel(),
                Tally._make(array.ravel() for array in self.tally),
            ),
            memory=memory,
            sigma=self.scenario.scale,
            allowed_regrets=self._allowed_regrets,
            rng=rng,
        )

    def _note_scores(self, cells: Cells, row: int, arm: int, rng: Generator) -> None:
        """Add an arm's newest scores to its cells. The episode's memory fixes them, so they can be drawn again."""
        draw = self.scenario.rewards.source.draw
        mean = self.means[row, arm]
        identity = self._identities[row, arm]
        items = range(cells.counts[arm], self.tally.counts[row, arm])
        cells.extend(arm, np.array([draw(mean, identity, item, self._memory[row], rng) for item in items]))
