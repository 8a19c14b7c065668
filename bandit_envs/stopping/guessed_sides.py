"""A test of each arm's side of a threshold that is cheapest where the sides were guessed before any pull.

docs/proofs.md has the proof. Rewards are in `Units`.
"""

import math

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping.mixture import GAUSSIAN, Units, log_e_value, mirrored, summary_of

_GUESSED_SHARE = 0.8  # Answers that follow their guess have this share of delta.
_MIXTURES_SHARE = 0.1  # The rest of an arm's stake is on the bets.


class GuessedSides:
    """Arrays of both sides have a row for `BELOW`, which is about the mirror image, and one for `ABOVE`."""

    def __init__(self, problem: Problem, units: Units, guesses: Ints) -> None:
        self._units = units
        self._delta = problem.delta
        self._guesses = guesses
        threshold = (problem.threshold - units.origin) / units.width
        self.nulls = both_sides(threshold) - problem.epsilon / units.width  # A side is wrong at or below these means.
        self._log_winnings = np.zeros((2, problem.n_arms))
        self._evidence = np.zeros((2, problem.n_arms))
        if units.model != GAUSSIAN:
            self._evidence[self.nulls <= 0] = np.inf

    def add(self, seen: StatArrays, arms: Ints, times: Ints, sums: Floats, bets: Floats) -> None:
        """Enter a move. Its `bets` are the means that each side expected, which are at least the side's null."""
        _enter(self._units, self.nulls, seen, arms, times, sums, bets, self._log_winnings, self._evidence)

    def review(self) -> tuple[Ints, Bools]:
        """Return each arm's side, and the arms that pass on neither. The answer is proved once there are none.

        Each kind of pass pays a union bound over the arms that pass in the other way.
        """
        arms = np.arange(len(self._guesses))
        for_guess, against = self._evidence[self._guesses, arms], self._evidence[1 - self._guesses, arms]
        n_confirmed = n_overturned = 0
        while True:
            is_confirmed = for_guess >= math.log((n_overturned + 1) / (_GUESSED_SHARE * self._delta))
            is_refuted = against >= math.log((n_confirmed + 1) / ((1 - _GUESSED_SHARE) * self._delta))
            is_overturned = is_refuted & ~is_confirmed
            confirmed, overturned = np.count_nonzero(is_confirmed), np.count_nonzero(is_overturned)
            if confirmed <= n_confirmed and overturned <= n_overturned:
                return self._guesses ^ is_overturned, ~(is_confirmed | is_overturned)
            n_confirmed, n_overturned = max(n_confirmed, int(confirmed)), max(n_overturned, int(overturned))


def both_sides(means: float | Floats) -> Floats:
    """Return the means as each side sees them, in the rows `BELOW` and `ABOVE`."""
    return np.array([1 - means, means])


@lazy_kernel()
def _enter(
    units: Units,
    nulls: Floats,
    seen: StatArrays,
    arms: Ints,
    times: Ints,
    sums: Floats,
    bets: Floats,
    log_winnings: Floats,
    evidence: Floats,
) -> None:
    for side, null in enumerate(nulls):
        if units.model != GAUSSIAN and null <= 0:
            continue
        for entry, arm in enumerate(arms):
            bet = bets[side, entry]
            pulls = times[entry]
            total = sums[entry] if side == ABOVE else pulls - sums[entry]
            if units.model == GAUSSIAN:
                log_winnings[side, arm] += (bet - null) * (total - pulls * (bet + null) / 2)
            elif bet > null:
                log_winnings[side, arm] += total * math.log(bet / null)
                log_winnings[side, arm] += (pulls - total) * math.log((1 - bet) / (1 - null))
            summary = summary_of(units, seen, arm)
            if side == BELOW:
                summary = mirrored(summary)
            of_bets = math.log(1 - _MIXTURES_SHARE) + log_winnings[side, arm]
            evidence[side, arm] = of_bets
            if summary.mean > null:  # Otherwise the mixture has next to nothing to add.
                of_mixture = math.log(_MIXTURES_SHARE) + log_e_value(units.model, summary, null)[0]
                evidence[side, arm] = max(of_bets, of_mixture) + math.log1p(math.exp(-abs(of_bets - of_mixture)))
