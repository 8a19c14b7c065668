"""This certificate is for a population, on a table that may gain items between looks. docs/proofs.md has the proof."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.certificate import ODDS, ODDS_WEIGHTS, Certificate

_SUBSET_SHARES = 0.5 ** (np.arange(21) / 2)  # A subset holds the items whose hashes lie below its share.
_SUBSET_WEIGHTS = np.array([1 / 2] + [1 / 40] * 20)
_CHUNK = 200_000  # About this many numbers are worked on at once.
_MOST_STEPS = 50
_PRECISION = 1e-9


class GrowingTable:
    """This says what a table's scores show about the population. An empty cell counts against every claim.

    Args:
        scores: A row for each arm and a column for each item, scaled to [0, 1], with NaN for an empty cell.
        hashes: A number in [0, 1) for each item, which owes nothing to its scores. The items are sorted by these.
    """

    def __init__(self, scores: Floats, hashes: Floats) -> None:
        self._scores = scores
        self._sizes, subsets = np.unique(np.append(hashes.searchsorted(_SUBSET_SHARES), 0), return_inverse=True)
        weights = np.bincount(subsets[:-1], _SUBSET_WEIGHTS)  # Subsets that hold the same items are merged.
        self._idle_wealth = float(weights[0])  # The empty subsets never bet.
        self._log_weights = np.log(np.outer(weights[1:], ODDS_WEIGHTS))
        self._known: dict[tuple[str, int, float], Floats] = {}

    def floors(self, risk: float) -> Floats:
        """Return the highest mean that each arm is shown to reach."""
        return self._shown(("floors", 0, risk), lambda scores: np.fmax(scores, 0))

    def ceilings(self, risk: float) -> Floats:
        """Return the lowest mean that each arm is shown not to exceed."""
        return 1 - self._shown(("ceilings", 0, risk), lambda scores: 1 - np.fmin(scores, 1))

    def most_ahead(self, arm: int, risk: float) -> Floats:
        """Return the most by which each arm's mean can exceed this arm's."""
        own = np.fmax(self._scores[arm], 0)
        return 1 - 2 * self._shown(("ahead", arm, risk), lambda scores: (1 + own - np.fmin(scores, 1)) / 2)

    def most_behind(self, arm: int, risk: float) -> Floats:
        """Return the most by which each arm's mean can trail this arm's."""
        own = np.fmin(self._scores[arm], 1)
        return 1 - 2 * self._shown(("behind", arm, risk), lambda scores: (1 + np.fmax(scores, 0) - own) / 2)

    def _shown(self, key: tuple[str, int, float], outcomes_of: Callable[[Floats], Floats]) -> Floats:
        if key not in self._known:
            step = max(_CHUNK // max(self._scores.shape[1], self._log_weights.size), 1)
            chunks = (self._scores[start : start + step] for start in range(0, len(self._scores), step))
            self._known[key] = np.concatenate([self._solve_floors(outcomes_of(each), key[-1]) for each in chunks])
        return self._known[key]

    def _solve_floors(self, outcomes: Floats, risk: float) -> Floats:
        """Solve, for each row of outcomes, for the mean at which the wealth falls to 1 / risk.

        The log wealth is convex in that mean and falls with it. So Newton's steps from 0 never pass the solution.
        """
        gains = [np.add.reduceat(np.log1p(odds * outcomes), self._sizes[:-1], axis=1) for odds in ODDS]
        winnings = np.stack(gains, axis=2).cumsum(axis=1) + self._log_weights - np.log(1 / risk - self._idle_wealth)
        sizes = self._sizes[1:, None]
        shown = np.zeros(len(outcomes))
        rows = np.arange(len(outcomes))
        for _ in range(_MOST_STEPS):
            if not len(rows):
                break
            tilted = shown[rows, None, None] * ODDS
            logs = winnings[rows] - sizes * np.log1p(tilted)
            tops = logs.max(axis=(1, 2))
            shares = np.exp((logs - tops[:, None, None]).clip(-50, None))
            wealths = shares.sum(axis=(1, 2))
            slopes = (shares * sizes * (ODDS / (1 + tilted))).sum(axis=(1, 2)) / wealths
            steps = ((tops + np.log(wealths)) / slopes).clip(0)
            shown[rows] += steps
            rows = rows[steps > _PRECISION]
        return shown


class GrowingCertificate(Certificate):
    """This has the certificate's tests and risks, but reads each test from a `GrowingTable` and not from `seen`."""

    def __init__(self, problem: Problem, table: GrowingTable) -> None:
        super().__init__(problem)
        self._table = table

    def unsettled(self, seen: StatArrays, leaders: Ints, depths: Ints | None = None) -> Bools:
        is_open = np.array([self._least_epsilons(leader) > self._terms.epsilon for leader in leaders.tolist()])
        is_open[:, leaders] = False
        return is_open

    def possible_leads(self, seen: StatArrays, leader: int) -> Floats:
        return self._terms.width * self._least_epsilons(leader)

    def _least_epsilons(self, leader: int) -> Floats:
        terms, table = self._terms, self._table
        apart = table.ceilings(terms.ceiling_risk) - table.floors(terms.floor_risk)[leader]
        epsilons: Floats = np.minimum(apart, table.most_ahead(leader, terms.pair_risk)).clip(0)
        epsilons[leader] = 0.0
        return epsilons
