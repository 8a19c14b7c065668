"""The method of mixtures gives an e-process for one arm: evidence that its mean lies above a value.

Each component bets on a gap half as large as the one before, so the mixture suits gaps of any size. The values that it
does not reject form a confidence sequence for the mean.
"""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.game.comparisons import looks_constant
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel

COMPONENTS = 20
WEIGHTS = np.array([0.1 if j <= 8 else 0.1 / ((j - 8) * (j - 7)) for j in range(COMPONENTS)])
GAPS = 2.0 * 0.5 ** np.arange(COMPONENTS)  # Each component bets on one of these gaps, in units of sigma.
STAKES = 0.9 * 0.5 ** np.arange(COMPONENTS)  # Each component risks this share of its wealth on a bounded reward.
GAUSSIAN, BERNOULLI, BOUNDED, STUDENT = range(4)
# If only its summary is known, an arm that may be skewed needs this many pulls before the Student mixture trusts it.
BURN_IN = 1000

_LOG_WEIGHTS = np.log(WEIGHTS)
_ODDS = np.expm1(2 * GAPS)
_PENALTIES = -np.log1p(-STAKES) - STAKES
_looks_constant = kernel(looks_constant)
STRICT, LENIENT = range(2)  # Each arm has these two accounts, and the second is credited with epsilon.


class Units(NamedTuple):
    """E-processes measure (reward - origin) / width: bounded rewards then lie in [0, 1], and a known sigma is 1."""

    model: int  # This picks the e-process: GAUSSIAN, for any sub-Gaussian noise, BERNOULLI, BOUNDED or STUDENT.
    origin: float
    width: float
    burn_in: int = 0  # Under STUDENT, an arm with fewer pulls takes part in no verdict.


class ArmSummary(NamedTuple):
    """This sums up one arm's samples, in `Units`."""

    pulls: float
    mean: float
    spread: float  # This is the variance proxy of their sum.


def units_of(problem: Problem, *, gaussian: bool = False) -> Units:
    """Return the units that suit a problem's noise. With `gaussian`, only sigma is used of what is known about it."""
    if gaussian or problem.bounds is None:
        return Units(GAUSSIAN, 0.0, known_sigma(problem))
    low, high = problem.bounds
    return Units(BERNOULLI if FAMILIES[problem.family].is_binary else BOUNDED, low, high - low)


def units_or_student(problem: Problem) -> Units:
    """Return `units_of` the problem or, if it has no sigma, the units of the Student mixture."""
    if problem.sigma is not None:
        return units_of(problem)
    return Units(STUDENT, 0.0, 1.0, burn_in=0 if FAMILIES[problem.family].is_gaussian else BURN_IN)


@kernel
def summary_of(units: Units, seen: StatArrays, arm: int) -> ArmSummary:
    pulls = float(seen.counts[arm])
    mean = (seen.means[arm] - units.origin) / units.width
    if units.model == STUDENT:
        is_usable = pulls >= units.burn_in and not is_constant(seen, arm)
        return ArmSummary(pulls if is_usable else 0.0, mean, pulls * seen.variances[arm])
    if units.model != BOUNDED or pulls == 0:
        return ArmSummary(pulls, mean, pulls)
    scatter = pulls * seen.variances[arm] / (units.width * units.width)
    # At least the summed squared errors of predicting each reward by the mean of those before it.
    return ArmSummary(pulls, mean, 0.25 + scatter + min(scatter, math.log(pulls)))


@kernel
def is_constant(seen: StatArrays, arm: int) -> bool:
    """Return whether an arm has shown no noise yet, so that an unknown variance could be anything."""
    return bool(_looks_constant(seen.means[arm], seen.variances[arm]))


@kernel
def measured_from(summary: ArmSummary, origin: float) -> ArmSummary:
    return ArmSummary(summary.pulls, summary.mean - origin, summary.spread)


@kernel
def mirrored(summary: ArmSummary) -> ArmSummary:
    """Evidence that a mean is below x is evidence that its mirror image is above 1 - x."""
    return ArmSummary(summary.pulls, 1.0 - summary.mean, summary.spread)


@lazy_kernel()
def log_e_value(model: int, summary: ArmSummary, x: float) -> tuple[float, float]:
    """Return the log of a supermartingale if the mean is at most x, and its slope in x.

    It is convex and falls with x.
    """
    pulls, mean, spread = summary
    top = -np.inf  # This is the largest term so far, by which the two sums are scaled.
    total = 0.0
    slopes = 0.0
    for component in range(COMPONENTS):
        if model == BERNOULLI:
            tilted = x * _ODDS[component]
            gain = pulls * (2 * GAPS[component] * mean - math.log1p(tilted))
            slope = -pulls * _ODDS[component] / (1 + tilted)
        elif model == BOUNDED:  # This is the empirical Bernstein supermartingale.
            slope = -pulls * STAKES[component]
            gain = slope * (x - mean) - _PENALTIES[component] * spread
        else:
            slope = -pulls * GAPS[component]
            gain = slope * (x - mean) - 0.5 * GAPS[component] * GAPS[component] * spread
        gain += _LOG_WEIGHTS[component]
        if gain > top:
            shrink = math.exp(top - gain)
            top = gain
            total = total * shrink + 1
            slopes = slopes * shrink + slope
        elif gain > top - 40:
            term = math.exp(gain - top)
            total = total + term
            slopes = slopes + term * slope
    return top + math.log(total), slopes / total


@kernel
def sum_is_high(total: float, spread: float, level: float) -> bool:
    """Return whether the Gaussian mixture's log e-value reaches `level` on a sum with the variance proxy `spread`."""
    # Spreading the stake over the components costs more than one nat, so most sums need no logarithm.
    if total <= 0 or total * total < 2 * spread * (level + 1.0):
        return False
    return log_e_value(GAUSSIAN, ArmSummary(1.0, total, spread), 0.0)[0] >= level


@kernel
def student_walk(summary: ArmSummary, distance: float) -> tuple[float, float]:
    """Return the sum and the variance proxy at which the Gaussian mixture tests a mean of unknown variance.

    The sample mean lies `distance` beyond the value that is tested.
    """
    pulls = summary.pulls
    if distance <= 0 or pulls == 0:
        return 0.0, 1.0
    walk = distance * math.sqrt(pulls * (pulls - 0.5) / (summary.spread / pulls + distance * distance))
    return walk, pulls - walk * walk / (2 * pulls)


@lazy_kernel()
def student_evidence(summary: ArmSummary, distance: float) -> float:
    """Return the Student mixture's log e-value, or 0 if that is more. It rises with the distance, but is not convex."""
    walk, spread = student_walk(summary, distance)
    return max(log_e_value(GAUSSIAN, ArmSummary(1.0, walk, spread), 0.0)[0], 0.0)


@kernel
def bet(wealth: Floats, payoff: float) -> float:
    """Let each component stake its share of `wealth` on a payoff of at least -1, and return the new total."""
    total = 0.0
    for component in range(COMPONENTS):
        after = wealth[component] * (1 + STAKES[component] * payoff)
        wealth[component] = after if after > 1e-200 else 0.0  # Subnormal numbers are slow.
        total += after
    return total


class SignBets(NamedTuple):
    """Side 0 bets on "below" and side 1 on "above". Each loses its whole stake at one end of the bounds."""

    worst: tuple[float, float]
    reach: tuple[float, float]  # This is the distance from that end to the mean at which the bet is fair.


def sign_bets(problem: Problem) -> SignBets:
    assert problem.bounds is not None
    low, high = map(float, problem.bounds)
    return SignBets(
        (high, low), (high - problem.threshold - problem.epsilon, problem.threshold - problem.epsilon - low)
    )


@kernel
def payoff_of(bets: SignBets, side: int, reward: float) -> float:
    """Return what a stake of 1 gains. It is at least -1, and its mean is at most 0 if the side is wrong."""
    return abs(reward - bets.worst[side]) / bets.reach[side] - 1


class MixtureEProcess(NamedTuple):
    """The evidence against an arm being the best is the Gaussian mixture on a weighted sum of its deficits."""

    accounts: Floats  # Each arm and account has the sum, and its variance proxy.
    unit: float
    level: float


@kernel
def add_and_test(
    e_process: MixtureEProcess, arm: int, account: int, deficit: float, weight: float, variance: float
) -> bool:
    """Enter a deficit, whose variance is in units of one reward's, and return whether the evidence now suffices."""
    accounts = e_process.accounts
    accounts[arm, account, 0] += weight * deficit * e_process.unit
    accounts[arm, account, 1] += weight * weight * variance
    return sum_is_high(accounts[arm, account, 0], accounts[arm, account, 1], e_process.level)
