"""One episode of the game: pulls until an answer or the end of the budget, then a verdict."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.draws import draw, draw_batch
from bandit_envs.arms.noise import RewardSource
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import Answer, Pull, read_pull
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.stats import Stats, read_only
from bandit_envs.game.tally import Tally, new_tally, record
from bandit_envs.jit import allocating_kernel, jitable, kernel, uncompiled

OUTCOMES = ("undecided", "wrong", "correct")  # indexed by decided + correct
CORRECT = OUTCOMES.index("correct")
_INTEGERS = frozenset((int, np.int64))
_FEW_ENTRIES = 4  # handing a Generator to a kernel costs as much as this many draws in Python


class Arms(NamedTuple):
    """The hidden side of an episode."""

    reward_source: RewardSource
    means: Floats
    sources: Ints  # where each arm stood before the shuffle
    sigma: float


class Verdict(NamedTuple):
    outcome: str
    regret: float
    loss: float
    picks: Ints  # the answer or, if undecided, the empirical leaders


@jitable
def pull(arms: Arms, tally: Tally, arm: int, times: int, rng: Generator) -> float:
    """Sample one arm, record it and return the sum of the rewards."""
    if times == 1:
        total, scatter = draw(arms.reward_source, arms.means[arm], arms.sources[arm], rng), 0.0
    else:
        total, scatter = draw_batch(arms.reward_source, arms.means[arm], arms.sources[arm], times, rng)
    record(tally.counts, tally.sums, tally.means, tally.variances, arms.sigma, arm, times, total, scatter)
    return total


@kernel
def pull_entries(
    arms: Arms, tally: Tally, which: Ints, times: Ints, entries: int, sums: Floats, left: int, rng: Generator
) -> tuple[int, bool]:
    """Make a move's pulls in order, `left` at most. Returns how many, and whether that was all of them."""
    made = 0
    for entry in range(entries):
        allowed = min(times[entry], left - made)
        sums[entry] = pull(arms, tally, which[entry], allowed, rng) if allowed > 0 else 0.0
        made += allowed
        if allowed < times[entry]:
            return made, False
    return made, True


@allocating_kernel
def _pull_entries_for_python(
    arms: Arms, tally: Tally, which: Ints, times: Ints, entries: int, sums: Floats, left: int, rng: Generator
) -> tuple[int, bool]:
    return pull_entries(arms, tally, which, times, entries, sums, left, rng)  # numba is slow to type `*arguments`


class SimulatedGame:
    """Play moves until `verdict` is set."""

    def __init__(self, scenario: Scenario, rng: Generator, *, shuffle: bool) -> None:
        self.scenario, self.problem, self.rng = scenario, scenario.problem, rng
        means, sources = scenario.instance.draw(rng, 1, shuffle)
        self.arms = Arms(scenario.reward_source, means[0], sources[0], self.problem.sigma)
        self.compiles = isinstance(scenario.reward_source, tuple)  # a user's simulator does not
        self.tally = new_tally(self.problem.n_arms)
        self.verdict: Verdict | None = None
        self._open_view(0, np.zeros(0))

    def play(self, move: Any) -> None:
        stats = self.stats
        if type(move) is Pull:
            arm: Any = move.arm
            times: Any = move.times
            plain = type(arm) in _INTEGERS and type(times) in _INTEGERS
            if plain and 0 <= arm < self.problem.n_arms and 0 < times <= self.problem.budget - stats._total:
                self.pull(arm, int(times))  # the commonest move needs no arrays
                return
        if isinstance(move, Answer):
            self.finish(self.scenario.question.picks(self.problem, move.choice))
            return
        which, repeats = read_pull(move, self.problem.n_arms)
        sums = np.zeros(len(which))
        compiled = self.compiles and len(which) > _FEW_ENTRIES
        pull_all = _pull_entries_for_python if compiled else uncompiled(pull_entries)
        left = self.problem.budget - stats._total
        made, whole = pull_all(self.arms, self.tally, which, repeats, len(which), sums, left, self.rng)
        stats._total += int(made)
        stats._last_sums = read_only(sums)
        if not whole:
            self.finish(None)

    def pull(self, arm: int, times: int) -> None:
        """Make a pull that is known to be legal and within the budget."""
        self._one_sum[0] = pull(self.arms, self.tally, arm, times, self.rng)
        self.stats._total += times
        self.stats._last_sums = self._one_sum_view

    def finish(self, picks: Ints | None) -> Verdict:
        """End with an answer or, given None, undecided."""
        decided, question = picks is not None, self.scenario.question
        if picks is None:
            picks = self.leaders()
        correct, regret, loss = question.verdict(
            self.problem, self.arms.means[None], picks[None], decided, self.scenario.rounding
        )
        self.verdict = Verdict(OUTCOMES[decided + int(correct[0])], float(regret[0]), float(loss[0]), picks)
        return self.verdict

    def leaders(self) -> Ints:
        tie_breaks = self.rng.random(self.problem.n_arms)
        return self.scenario.question.leaders(self.problem, self.tally.counts, self.tally.means, tie_breaks)

    def _open_view(self, total: int, last_sums: Floats) -> None:
        self.stats = Stats(self.tally.counts, self.tally.means, self.tally.variances, total, last_sums)
        self._one_sum = np.zeros(1)
        self._one_sum_view = read_only(self._one_sum)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._open_view(self.stats.total, self.stats.last_sums)  # pickling turns views into copies
