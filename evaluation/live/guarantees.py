"""A guarantee is a statement about one run: what its data refute, what it rests on, and what nobody can check."""

import math
from collections.abc import Sequence

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import Guarantee, Kind, reworded
from bandit_envs.game.problem import POPULATION, TABLE, Problem

CLAIM = "wrong with probability at most delta"
_INDEPENDENCE = "that each arm's rewards are independent draws with one mean; that arms are independent of one another"
_FIXED_CELLS = "that a cell's score does not depend on when it is asked for"
_BASES = {
    None: _INDEPENDENCE,
    TABLE: f"{_FIXED_CELLS}; that the items and their order were fixed without regard to the scores",
    POPULATION: f"{_FIXED_CELLS}; that the items are independent draws from the population",
}
_FALSE_ALARM = 1e-6


def worded(claim: Guarantee, assumption: str, conditions: Sequence[str] = ()) -> Guarantee:
    """`conditions` are doubts that this very run raises. With any, the claim is no longer called proved."""
    if not claim.bounds_error:
        caveats = [f"Its answer is unbiased only if {each}" for each in conditions]
        return reworded(claim, ". ".join([claim, *caveats]))
    if conditions:
        promise = claim.split(": ", 1)[-1]
        text = f"conditional: if {', and if '.join(conditions)}, then {promise}"
        claim = Guarantee(text, Kind.CONDITIONAL, claim.assumptions)
    return reworded(claim, f"{claim}. This assumes {assumption}")


def withheld(reason: str) -> Guarantee:
    return Guarantee(f"none: {reason}", Kind.NONE)


def refutes_sigma(scatter: float, count: int, sigma: float, tests: int) -> bool:
    """Whether `count` rewards with these squared deviations cannot be sigma-sub-Gaussian. docs/proofs.md says why."""
    ratio = scatter / sigma / sigma / max(count, 1)
    if ratio <= 1:
        return False
    log_e_value = 0.5 * count * (ratio - 1 - math.log(min(ratio, 1e300)))
    return log_e_value >= math.log(2 * tests * count * (count + 1.0) / _FALSE_ALARM)


def refutation(deviation: float, sigma: float) -> str:
    return (
        f"the rewards refute sigma={sigma:g}: their deviation is about {deviation:.3g}. Give a larger sigma, or bounds"
    )


def refuting_deviation(counts: Ints, variances: Floats, sigma: float) -> float | None:
    """The deviation of an arm, or of all together, if it is too large for sigma."""
    scatters = counts * variances
    for arm in np.argsort(-variances)[: np.count_nonzero(variances > sigma * sigma)]:
        if refutes_sigma(scatters[arm], int(counts[arm]), sigma, len(counts)):
            return math.sqrt(scatters[arm] / (counts[arm] - 1))
    if refutes_sigma(scatters.sum(), int(counts.sum()), sigma, 1):
        return math.sqrt(scatters.sum() / (counts.sum() - np.count_nonzero(counts)))
    return None


def redraw_conditions(count: int, target: str | None = None) -> list[str]:
    """To ask for a cell again is harmless if its score is fixed. A sampled score is drawn again, like any reward."""
    requests = "1 request that was" if count == 1 else f"{count:,} requests that were"
    return [f"the {requests} drawn again {harmless_loss(target)}"] if count else []


def harmless_loss(target: str | None) -> str:
    unrelated = "went missing for no reason to do with the reward"
    return unrelated if target is None else f"would score the same every time, or {unrelated}"


def assumption(*clauses: str, target: str | None = None) -> str:
    """Arms without a target share no items."""
    *first, last = (_BASES[target], *clauses)
    return f"{'; '.join(first)}; and {last}"


def scope(problem: Problem) -> str:
    """What an answer on shared items is about. The two targets are easily confused."""
    items = "this one item" if problem.n_items == 1 else f"these {problem.n_items:,} items"
    if problem.target == POPULATION:
        return f"This is about the population behind {items}, and so about new items of their kind."
    return f"This is about {items} alone, not about new items of their kind; the target 'population' asks that."


def noise_assumption(bounds: tuple[float, float] | None, sigma: float | None) -> str:
    clauses = []
    if bounds is not None:
        clauses.append(f"that rewards lie from {bounds[0]:.15g} to {bounds[1]:.15g}")
    if sigma is not None:
        clauses.append(f"that the noise is sub-Gaussian with sigma {sigma:g}")
    return " and ".join(clauses)


def request_assumptions(began_unrecorded: bool, tests: int, target: str | None = None) -> list[str]:
    one_draw = " (where a score is random, the table holds that one draw)" if target == TABLE else ""
    clauses = [f"that each request is evaluated once{one_draw}"]
    if began_unrecorded:
        clauses.append("that no result was lost while the log had version 1, which kept no requests")
    if tests > 1:
        clauses.append(
            f"that the choice among the {tests} settings tried on these rewards did not depend on the rewards "
            "(or else their chances of error add up)"
        )
    return clauses
