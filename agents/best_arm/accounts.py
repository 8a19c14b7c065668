"""The accounts of a champion race: each arm's evidence that it is not the best, and each pair's credit for epsilon.

An arm's strict account takes its deficits as they are. Its lenient account against an opponent is the strict one with
that pair's credit. Forgetting a credit only lowers a lenient account, so it costs pulls and never the guarantee.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from bandit_envs.agents.best_arm.leader import NO_ARM
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.jit import jit_method, kernel
from bandit_envs.stopping.mixture import COMPONENTS, GAPS, STAKES, WEIGHTS, bet

NO_SLOT = -1
MOST_OPPONENTS = 16  # An arm keeps its credit against at most this many.
_MOST_PAIRS = 2**16  # With more arms than fit, each keeps fewer opponents, and at least one.
_MOVED_SHARE = 0.9
_LARGEST_GAIN = 1e200  # An infinite gain on a wealth of 0 would be NaN.


class Credits(NamedTuple):
    """Each arm has a few slots, each of which holds its credit against one opponent."""

    opponents: Ints
    totals: Floats  # Each is the sum of a slot's credits. A new opponent takes the slot with the least.
    effects: Floats  # For each slot and arm, this is what the credits have done to the account. It starts at 0.


def new_credits(n_arms: int, epsilon: float, width: int) -> Credits:
    slots = max(min(n_arms - 1, MOST_OPPONENTS, _MOST_PAIRS // n_arms), 1) if epsilon else 0
    return Credits(np.full((n_arms, slots), NO_ARM), np.zeros((n_arms, slots)), np.zeros((slots, n_arms, width)))


@kernel
def slot_of(credits: Credits, arm: int, opponent: int) -> int:
    for slot in range(credits.opponents.shape[1]):
        if credits.opponents[arm, slot] == opponent:
            return slot
    return NO_SLOT


@kernel
def slot_to_credit(credits: Credits, arm: int, opponent: int, credit: float) -> int:
    """Count a credit to this pair, and return its slot, whose effect the accounts then update."""
    slot = slot_of(credits, arm, opponent)
    if slot == NO_SLOT:
        slot = 0
        for other in range(credits.totals.shape[1]):
            if credits.totals[arm, other] < credits.totals[arm, slot]:
                slot = other
        credits.opponents[arm, slot] = opponent
        credits.totals[arm, slot] = 0.0
        credits.effects[slot, arm, :] = 0.0
    credits.totals[arm, slot] += credit
    return slot


def weights_from(sizes: Floats, smallest: float) -> Floats:
    """Return the mixture's weights, with most of those on bets below `smallest` moved to the first such bet.

    Epsilon widens every gap that has to be shown, so smaller bets would only dilute the others.
    """
    weights = WEIGHTS.copy()
    first = np.count_nonzero(sizes > smallest)
    if first < COMPONENTS:
        weights[first] += _MOVED_SHARE * weights[first + 1 :].sum()
        weights[first + 1 :] *= 1 - _MOVED_SHARE
    return weights


def betting_weights(epsilon: float) -> Floats:
    """Return the weights for an epsilon in units of the rewards' range."""
    return weights_from(STAKES, 3 * epsilon)


class Accounts(Protocol):
    """A deficit's variance is in units of one reward's. Each test says whether the evidence suffices."""

    @property
    def credits(self) -> Credits: ...

    def enter_and_test(self, arm: int, deficit: float, weight: float, variance: float) -> bool:
        """Enter a deficit in the strict account."""

    def add_credit(self, arm: int, slot: int, deficit: float, credit: float, weight: float) -> None:
        """Credit a pair for the deficit that was entered last."""

    def suffices_with(self, arm: int, slot: int) -> bool:
        """Test the lenient account against the opponent in this slot."""


@jit_method
def enter_and_test(accounts: Accounts, arm: int, deficit: float, weight: float, variance: float) -> bool:
    return accounts.enter_and_test(arm, deficit, weight, variance)


@jit_method
def add_credit(accounts: Accounts, arm: int, slot: int, deficit: float, credit: float, weight: float) -> None:
    accounts.add_credit(arm, slot, deficit, credit, weight)


@jit_method
def suffices_with(accounts: Accounts, arm: int, slot: int) -> bool:
    return accounts.suffices_with(arm, slot)


class MixtureAccounts(NamedTuple):
    """The evidence is the Gaussian mixture on a weighted sum of deficits. A credit's effect is added to the sum."""

    sums: Floats
    spreads: Floats  # These are the sums' variance proxies.
    credits: Credits
    weights: Floats
    unit: float
    level: float
    lag: float  # The mixture is taken to trail its best bet by this many nats, so that most tests need no exponential.

    def enter_and_test(self, arm: int, deficit: float, weight: float, variance: float) -> bool:
        self.sums[arm] += weight * deficit * self.unit
        self.spreads[arm] += weight * weight * variance
        return _reaches_the_level(self, self.sums[arm], self.spreads[arm])

    def add_credit(self, arm: int, slot: int, deficit: float, credit: float, weight: float) -> None:
        self.credits.effects[slot, arm, 0] += weight * credit * self.unit

    def suffices_with(self, arm: int, slot: int) -> bool:
        return _reaches_the_level(self, self.sums[arm] + self.credits.effects[slot, arm, 0], self.spreads[arm])


@kernel
def _reaches_the_level(accounts: MixtureAccounts, total: float, spread: float) -> bool:
    if total <= 0 or total * total < 2 * spread * (accounts.level + accounts.lag):
        return False
    share = 0.0
    for component in range(COMPONENTS):
        gain = GAPS[component] * (total - 0.5 * GAPS[component] * spread)
        share += accounts.weights[component] * math.exp(min(gain - accounts.level, 100.0))
    return share >= 1


def mixture_accounts(problem: Problem) -> MixtureAccounts:
    unit = 1 / known_sigma(problem)
    return MixtureAccounts(
        sums=np.zeros(problem.n_arms),
        spreads=np.zeros(problem.n_arms),
        credits=new_credits(problem.n_arms, problem.epsilon, 1),
        weights=weights_from(GAPS, 1.5 * problem.epsilon * unit),
        unit=unit,
        level=-math.log(problem.delta),
        lag=0.0 if problem.epsilon else 1.0,  # The default weights are spread so thinly that they cost a nat.
    )


class BettingAccounts(NamedTuple):
    """The evidence is the wealth from betting on each deficit. A credit's effect is each component's relative gain."""

    wealth: Floats  # Each arm has that of each component.
    credits: Credits
    unit: float
    goal: float

    def enter_and_test(self, arm: int, deficit: float, weight: float, variance: float) -> bool:
        return bet(self.wealth[arm], deficit * self.unit) >= self.goal

    def add_credit(self, arm: int, slot: int, deficit: float, credit: float, weight: float) -> None:
        credit_bets(self.credits.effects[slot, arm], deficit * self.unit, credit * self.unit)

    def suffices_with(self, arm: int, slot: int) -> bool:
        return credited_wealth(self.wealth[arm], self.credits.effects[slot, arm]) >= self.goal


@kernel
def credit_bets(gains: Floats, payoff: float, credit: float) -> None:
    """Update by how much each component's wealth would be higher, had its payoffs been credited."""
    for component in range(COMPONENTS):
        stake = STAKES[component]
        gain = gains[component] + (1 + gains[component]) * stake * credit / (1 + stake * payoff)
        gains[component] = min(gain, _LARGEST_GAIN)


@kernel
def credited_wealth(wealth: Floats, gains: Floats) -> float:
    total = 0.0
    for component in range(COMPONENTS):
        total += wealth[component] * (1 + gains[component])
    return total


def betting_accounts(problem: Problem, bounds: tuple[float, float]) -> BettingAccounts:
    unit = 1 / (bounds[1] - bounds[0])
    return BettingAccounts(
        wealth=np.tile(betting_weights(problem.epsilon * unit), (problem.n_arms, 1)),
        credits=new_credits(problem.n_arms, problem.epsilon, COMPONENTS),
        unit=unit,
        goal=1 / problem.delta,
    )
