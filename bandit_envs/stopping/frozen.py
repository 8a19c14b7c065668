"""Two tests of a top-k answer that was fixed before their first pull. docs/proofs.md has the proofs.

The arms that such an answer misplaces are a fixed set, so neither test pays a union bound. Rewards are in `Units`:
from 0 to 1 if they are bounded, and otherwise with a sigma of 1.
"""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.jit import kernel, lazy_kernel

_FIRST_SHARE = 0.7  # The first attempt has this share of delta.
_FIRST_PRICE = 1.25  # This is in units of the level divided by the allowance.
_PRICE_GROWTH = 1.1
_LEAST_EXCESS = 0.9  # The price rises until the worst case uses this share of the allowance.
_BISECTIONS = 20


def level_of(attempt: int, delta: float) -> float:
    """Return the log evidence that an attempt needs. They are counted from 1, and their shares add up to delta."""
    share = _FIRST_SHARE if attempt == 1 else (1 - _FIRST_SHARE) / (attempt * (attempt - 1))
    return -math.log(share) - math.log(delta)


class Claims(NamedTuple):
    """Each arm claims that its mean is at most its border. A chosen arm claims that of its mirror image."""

    is_bounded: bool
    borders: Floats
    boldness: Floats  # Against a mean beyond the border, an arm bets on one that is this share of the way back.
    pulls: Floats  # These and the sums are of fresh pulls alone.
    sums: Floats
    debts: Floats
    excesses: Floats  # The mean that sets an arm's debt is this far beyond its border.


class BorderTest:
    """The chosen arms claim to be above a border by half of a gap, and the others to be as far below it."""

    def __init__(
        self,
        is_chosen: Bools,
        border: float,
        gap: float,
        boldness: Floats,
        *,
        epsilon: float,
        level: float,
        is_bounded: bool,
    ) -> None:
        self.is_chosen = is_chosen
        self._sides = np.flatnonzero(is_chosen), np.flatnonzero(~is_chosen)
        self._allowance = len(self._sides[0]) * epsilon + gap
        self._level = level
        self._price = _FIRST_PRICE * level / self._allowance
        borders = np.where(is_chosen, 1 - border, border) - gap / 2
        self.claims = Claims(is_bounded, borders, boldness, *np.zeros((4, len(is_chosen))))
        self._settle_all()

    def add(self, arms: Ints, times: Ints, sums: Floats) -> None:
        """Enter the fresh rewards of some different arms."""
        _enter(self.claims, self._price, self.is_chosen, arms, times, sums)

    def passes(self) -> bool:
        """Say whether the answer is proved. That holds at any price, so the price climbs towards the best one."""
        while True:
            worst = self._worst_arms()
            if self._level + self.claims.debts[worst].sum() <= self._price * self._allowance:
                return True
            if not self.claims.excesses[worst].sum() < _LEAST_EXCESS * self._allowance:
                return False
            self._price *= _PRICE_GROWTH
            self._settle_all()

    def _worst_arms(self) -> Ints:
        """Return the arms with the largest debts on each side, as many as could be swapped."""
        fewer, more = sorted(self._sides, key=len)
        return np.concatenate([fewer, more[highest_places(self.claims.debts[more], len(fewer))]])

    def _settle_all(self) -> None:
        n_arms = len(self.is_chosen)
        self.add(np.arange(n_arms), np.zeros(n_arms, np.int64), np.zeros(n_arms))


class CeilingTest:
    """Bounded rewards whose mean over the chosen arms is at least 1 - epsilon leave no more regret than that."""

    def __init__(self, epsilon: float, level: float) -> None:
        self._epsilon = epsilon
        self._level = level
        self.log_wealth = 0.0

    def add(self, pulls: int, total: float, failure_rate: float) -> None:
        """Enter a round that pulled all chosen arms equally often. The rate, below epsilon, was fixed before it."""
        self.log_wealth += total * (math.log1p(-failure_rate) - math.log1p(-self._epsilon))
        self.log_wealth += (pulls - total) * math.log(failure_rate / self._epsilon)

    def passes(self) -> bool:
        return self.log_wealth >= self._level


def highest_places(values: Floats, count: int) -> Ints:
    """Return the places of the highest values, in no order. The first wins a tie, on every kind of processor."""
    least = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > least)
    return np.concatenate([above, np.flatnonzero(values == least)[: count - len(above)]])


@lazy_kernel()
def _enter(claims: Claims, price: float, is_mirrored: Bools, arms: Ints, times: Ints, sums: Floats) -> None:
    for entry, arm in enumerate(arms):
        claims.pulls[arm] += times[entry]
        claims.sums[arm] += times[entry] - sums[entry] if is_mirrored[arm] else sums[entry]
        bet = (price, claims.borders[arm], claims.boldness[arm], claims.pulls[arm], claims.sums[arm])
        claims.debts[arm], claims.excesses[arm] = bounded_debt(*bet) if claims.is_bounded else unbounded_debt(*bet)


@kernel
def unbounded_debt(price: float, border: float, boldness: float, pulls: float, total: float) -> tuple[float, float]:
    """Return the most that the price of a mean's excess over the border exceeds the evidence against that mean.

    The excess at which it does so is returned too.
    """
    if pulls == 0:
        return math.inf, math.inf
    slope = max(0.0, price + boldness * (total - pulls * border))
    excess = slope / (boldness * (2 - boldness) * pulls)
    return slope * excess / 2, excess


@kernel
def bounded_debt(price: float, border: float, boldness: float, pulls: float, total: float) -> tuple[float, float]:
    """Return the same as `unbounded_debt`. The function is concave, so the tangent at the end errs upwards."""
    failures = pulls - total
    if _slope(border, price, border, boldness, total, failures) <= 0:
        return 0.0, 0.0
    low = border
    high = 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _slope(middle, price, border, boldness, total, failures) > 0:
            low = middle
        else:
            high = middle
    bet = low - boldness * (low - border)
    evidence = total * math.log(bet / low) + failures * math.log((1 - bet) / (1 - low))
    rest = _slope(low, price, border, boldness, total, failures) * (high - low)
    return price * (low - border) - evidence + rest, low - border


@kernel
def _slope(mean: float, price: float, border: float, boldness: float, successes: float, failures: float) -> float:
    bet = mean - boldness * (mean - border)
    return price + boldness * (successes * border / (mean * bet) - failures * (1 - border) / ((1 - mean) * (1 - bet)))
