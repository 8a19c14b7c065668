"""Many episodes side by side, one row each, on the single game's kernels."""

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.actions import PULLED, advance
from bandit_envs.game.game import Arms, pull
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.tally import Tally, new_tally
from bandit_envs.jit import allocating_kernel, kernel, uncompiled

WAIT = -1  # the action of a row that makes no move, and its event


class GameBatch:
    def __init__(self, scenario: Scenario, count: int, *, shuffle: bool) -> None:
        self.scenario, self.problem, self._shuffle = scenario, scenario.problem, shuffle
        shape = (count, self.problem.n_arms)
        self.means, self._sources, self.tally = np.zeros(shape), np.zeros(shape, np.int64), new_tally(shape)
        self._rounding = np.zeros(count)
        self.progress = np.zeros((count, 2), np.int64)
        self.chosen = np.zeros((count, scenario.question.n_choices(self.problem)))
        self.picks = np.zeros((count, self.problem.k), np.int64)

    def restart(self, rows: Ints, rng: Generator, scenario: Scenario | None = None) -> None:
        """`scenario` gives these episodes another instance of the problem."""
        scenario = scenario or self.scenario
        self._rounding[rows] = scenario.rounding
        means, sources = scenario.instance.draw(rng, len(rows), self._shuffle)
        _open(rows, means, sources, self.means, self._sources, self.tally, self.progress, self.chosen)

    def step(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """Each row's event and the units of budget that it spent."""
        events = np.zeros(len(actions), np.int64)
        units = np.zeros(len(actions), np.int64)
        arms = Arms(self.scenario.reward_source, self.means.ravel(), self._sources.ravel(), self.problem.sigma)
        counts, sums, means, variances = self.tally
        tally = Tally(counts.ravel(), sums.ravel(), means.ravel(), variances.ravel())
        step_all = _step_all if isinstance(self.scenario.reward_source, tuple) else uncompiled(_step_all)
        step_all(
            arms, tally, self.problem.budget, self.progress, self.chosen, self.picks, actions, times, events, units, rng
        )
        return events, units

    def verdicts(self, rows: Ints, decided: Bools, rng: Generator) -> tuple[Ints, Floats, Floats]:
        """Each ended row's place in `OUTCOMES`, its regret and its loss."""
        problem, question = self.problem, self.scenario.question
        if np.count_nonzero(decided) < len(rows):
            cut_off = rows[~decided]
            tie_breaks = rng.random((len(cut_off), problem.n_arms))
            self.picks[cut_off] = question.leaders(
                problem, self.tally.counts[cut_off], self.tally.means[cut_off], tie_breaks
            )
        means, picks = self.means.take(rows, 0), self.picks.take(rows, 0)
        correct, regret, loss = question.verdict(problem, means, picks, decided, self._rounding.take(rows))
        return np.add(decided, correct, dtype=np.int64), regret, loss

    def disclose(self, rows: Ints) -> tuple[Floats, Ints]:
        """The true means and the samples of these rows, with zeros for the others."""
        means, samples = np.zeros(self.means.shape), np.zeros(len(self.means), np.int64)
        _disclose(rows, self.means, self.tally.counts, means, samples)
        return means, samples


@kernel
def _disclose(rows: Ints, means: Floats, counts: Ints, shown: Floats, samples: Ints) -> None:
    for row in rows:
        for arm in range(means.shape[1]):
            shown[row, arm] = means[row, arm]
            samples[row] += counts[row, arm]


@kernel
def _open(
    rows: Ints, drawn: Floats, order: Ints, means: Floats, sources: Ints, tally: Tally, progress: Ints, chosen: Floats
) -> None:
    for place, row in enumerate(rows):
        for arm in range(means.shape[1]):
            means[row, arm], sources[row, arm] = drawn[place, arm], order[place, arm]
            tally.counts[row, arm] = tally.sums[row, arm] = tally.means[row, arm] = tally.variances[row, arm] = 0
        progress[row], chosen[row] = 0, 0.0


@allocating_kernel
def _step_all(
    arms: Arms,
    tally: Tally,
    budget: int,
    progress: Ints,
    chosen: Floats,
    picks: Ints,
    actions: Ints,
    times: Ints,
    events: Ints,
    units: Ints,
    rng: Generator,
) -> None:
    n_arms = len(arms.means) // len(actions)
    for row, action in enumerate(actions):
        if action == WAIT:
            events[row] = WAIT
            continue
        events[row], units[row] = advance(action, times[row], n_arms, budget, progress[row], chosen[row], picks[row])
        if events[row] == PULLED:
            pull(arms, tally, row * n_arms + action, units[row], rng)
