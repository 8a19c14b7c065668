"""The test on wins asks whether one arm is ahead of another more often than behind.

Duels and studies by wins both stop by it. docs/proofs.md has the proof.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import COMPONENTS, STAKES, WEIGHTS

SETTLES, IS_BEATEN = range(2)  # The test can show each of these claims about an arm and one rival.
_CYCLE_SHARE = 0.1  # This share of delta goes to the claim that every arm is beaten.


class WinTest(NamedTuple):
    credit: float  # This is twice epsilon, since a payoff ranges over twice as much as a chance.
    levels: tuple[float, float]  # Each claim needs this log wealth.


def win_test(n_arms: int, delta: float, epsilon: float = 0.0) -> WinTest:
    settling = math.log(n_arms / (1 - _CYCLE_SHARE)) - math.log(delta)
    beating = math.log(max(n_arms - 1, 1) / _CYCLE_SHARE) - math.log(delta)
    return WinTest(2.0 * epsilon, (settling, beating))


@kernel
def _payoffs(claim: int, credit: float) -> tuple[float, float, float]:
    """Return what a stake of 1 on the claim gains from a win, a tie and a loss. A lost result always costs 1."""
    if claim == SETTLES:
        return 1 + credit, credit, credit - 1
    return -1.0, -credit / (1 + credit), (1 - credit) / (1 + credit)


@kernel
def log_wealth(claim: int, credit: float, wins: int, ties: int, losses: int, lost: int) -> float:
    """Return the log wealth from betting on the claim in each of these duels."""
    of_win, of_tie, of_loss = _payoffs(claim, credit)
    top = -np.inf  # This is the largest term so far, by which the total is scaled.
    total = 0.0
    for component in range(COMPONENTS):
        stake = STAKES[component]
        gain = wins * math.log1p(stake * of_win) + losses * math.log1p(stake * of_loss)
        if ties or lost:
            gain += ties * math.log1p(stake * of_tie) + lost * math.log1p(-stake)
        if gain > top:
            total = total * math.exp(top - gain) + WEIGHTS[component]
            top = gain
        else:
            total += WEIGHTS[component] * math.exp(gain - top)
    return top + math.log(total)


@kernel
def shows(test: WinTest, claim: int, wins: int, ties: int, losses: int, lost: int) -> bool:
    """Return whether an arm's outcomes against one rival prove the claim."""
    of_win, of_tie, of_loss = _payoffs(claim, test.credit)
    level = test.levels[claim]
    won, tied, conceded = wins * of_win, ties * of_tie, losses * of_loss
    total = won + tied + conceded - lost
    if total < level:
        return False
    # Since ln(1 + x) is at most x - x²/2 + x³/3, most counts are found too weak without a logarithm.
    squares = won * of_win + tied * of_tie + conceded * of_loss + lost
    cubes = won * of_win * of_win + tied * of_tie * of_tie + conceded * of_loss * of_loss - lost
    for component in range(COMPONENTS):
        stake = STAKES[component]
        if stake * (total - stake * (squares / 2 - stake * cubes / 3)) >= level:
            return log_wealth(claim, test.credit, wins, ties, losses, lost) >= level
    return False


@lazy_kernel()
def show_each(test: WinTest, claim: int, wins: Ints, losses: Ints, lost: Ints) -> Bools:
    """Apply `shows` to each entry of the arrays, for a test without credit, to which ties make no difference."""
    is_shown = np.zeros(len(wins), np.bool_)
    for entry in range(len(wins)):
        is_shown[entry] = shows(test, claim, wins[entry], 0, losses[entry], lost[entry])
    return is_shown


@kernel
def doubt_from(wins: Any, losses: Any, allowance: Any) -> Any:
    """Return how strongly one rival speaks against an arm, or the same for arrays. It only guides the sampling."""
    behind = np.maximum(losses - wins - allowance, 0.0)
    return behind * behind / (2 * (wins + losses + 1))
