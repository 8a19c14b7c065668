"""A run is a step that makes several pulls. A sampler chooses them one after another, from the samples alone."""

from typing import Protocol

from numpy.random import Generator

from bandit_envs.arms.draws import SimulatedArms
from bandit_envs.arms.family import RewardSource
from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.actions import BUDGET_USED, WAIT
from bandit_envs.episodes.batch_kernels import Simulation
from bandit_envs.episodes.game import pull
from bandit_envs.game.tally import Tally
from bandit_envs.jit import allocating_kernel, hot_kernel, jit_method, kernel
from bandit_envs.jit.holder import Holder


class Sampler(Protocol):
    """A sampler is a NamedTuple, so that kernels can take it. Its arrays have a row for each episode."""

    def next_pull(self, row: int, counts: Ints, means: Floats) -> tuple[int, int]:
        """Return an arm and how often to pull it, or 0 times to end the run. It is asked again after every pull."""


@jit_method
def next_pull(sampler: Sampler, row: int, counts: Ints, means: Floats) -> tuple[int, int]:
    return sampler.next_pull(row, counts, means)


@kernel
def _allowed_pull(sampler: Sampler, row: int, counts: Ints, means: Floats, left: int) -> tuple[int, int]:
    arm, times = next_pull(sampler, row, counts, means)
    return arm, min(times, left)


@hot_kernel
def next_pulls(sampler: Sampler, rows: Ints, counts: Ints, means: Floats, left: Ints, arms: Ints, times: Ints) -> None:
    """Fill in the next pull of these rows, for a caller that makes it. A row whose run is over gets the arm `WAIT`."""
    for row in rows:
        arm, times[row] = _allowed_pull(sampler, row, counts[row], means[row], left[row])
        arms[row] = arm if times[row] else WAIT


@kernel
def _run(sampler: Sampler, row: int, arms: SimulatedArms, tally: Tally, left: int, rng: Generator) -> int:
    made = 0
    while True:
        arm, times = _allowed_pull(sampler, row, tally.counts, tally.means, left - made)
        if times == 0:
            return made
        pull(arms, tally, arm, times, rng)
        made += times


@allocating_kernel
def run_game(sampler: Sampler, arms: SimulatedArms, tally: Tally, left: int, rng: Holder[Generator]) -> int:
    """Make a whole run of at most `left` pulls in a single game, and return their number."""
    return _run(sampler, 0, arms, tally, left, rng.contents)


@allocating_kernel
def run_batch(sampler: Sampler, held: Holder[Simulation], source: RewardSource, rows: Ints, units: Ints) -> None:
    """Make a whole run in each of these rows, and fill in the number of its pulls."""
    games = held.contents
    rules, (counts, sums, means, variances), counters, _, _ = games.board
    for row in rows:
        arms = SimulatedArms(source, games.means[row], games.identities[row], games.memory[row], games.sigma)
        tally = Tally(counts[row], sums[row], means[row], variances[row])
        units[row] = _run(sampler, row, arms, tally, rules.budget - counters[row, BUDGET_USED], games.rng)
        counters[row, BUDGET_USED] += units[row]
