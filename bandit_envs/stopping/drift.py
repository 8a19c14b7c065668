"""A test that refutes the assumption that an arm has one mean throughout. docs/proofs.md has the proof."""

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.comparisons import looks_constant
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.mixture import GAUSSIAN, STUDENT, Units, summary_of, units_or_student
from bandit_envs.stopping.pair import beats, pair_level

FALSE_ALARM = 0.001  # This is the chance that any arm of a problem is ever refuted although its mean is constant.
_MOST_EXTREMES = 4  # Only this many high blocks meet this many low ones, since testing fewer pairs is safe.


def refutes_one_mean(problem: Problem, counts: ArrayLike, means: ArrayLike, variances: ArrayLike) -> bool:
    """Say whether one block of an arm's rewards is proved to have a higher mean than another.

    The arrays have an entry for each block, oldest first and in the problem's units. A variance is `numpy.var`'s, and
    an empty block is ignored. The first 2, 4, 8, ... blocks are each tested at a level of their own, so further blocks
    never undo a refutation. Passing proves nothing.
    """
    blocks = StatArrays(np.asarray(counts, np.int64), np.asarray(means, float), np.asarray(variances, float))
    if len(blocks.counts) < 2:
        return False
    units = units_or_student(problem)._replace(burn_in=0)  # A false alarm on skewed rewards only withholds a verdict.
    errors = _standard_errors(units, blocks)
    for doublings in range(1, (len(errors) - 1).bit_length() + 1):
        pairs = problem.n_arms * 4**doublings * doublings * (doublings + 1)
        level = pair_level(units, pairs, FALSE_ALARM, late=False)
        highs, lows = _extremes(blocks.means, errors[: 2**doublings], level)
        for high in highs:
            for low in lows[blocks.means[lows] < blocks.means[high]]:
                if beats(units.model, summary_of(units, blocks, high), summary_of(units, blocks, low), 0.0, level):
                    return True
    return False


def _standard_errors(units: Units, blocks: StatArrays) -> Floats:
    """These are rough, since they only choose the pairs. A block that can prove nothing has an infinite one."""
    counts = np.maximum(blocks.counts, 1)
    is_usable = blocks.counts > 0
    if units.model == STUDENT:
        variances = blocks.variances * (1 + (8 / counts) ** 4)  # A few rewards can look far steadier than they are.
        is_usable &= ~looks_constant(blocks.means, blocks.variances)
    elif units.model == GAUSSIAN:
        variances = np.full(len(counts), units.width**2)
    else:
        variances = blocks.variances + 4 * units.width**2 / counts  # A rare reward may not have appeared yet.
    return np.where(is_usable, np.sqrt(variances / counts), np.inf)


def _extremes(means: Floats, errors: Floats, level: float) -> tuple[Ints, Ints]:
    """Return the blocks that are most surely high, and those that are most surely low."""
    usable = np.flatnonzero(np.isfinite(errors))
    if len(usable) <= _MOST_EXTREMES:
        return usable, usable
    reach = np.sqrt(level) * errors[usable]
    highs = np.argpartition(reach - means[usable], _MOST_EXTREMES)[:_MOST_EXTREMES]
    lows = np.argpartition(reach + means[usable], _MOST_EXTREMES)[:_MOST_EXTREMES]
    return usable[highs], usable[lows]
