"""A look-ahead knowledge gradient for the top k, with a prior that is fitted to the arms as their samples arrive."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import (
    ANSWER,
    Compiled,
    MoveBuffer,
    Records,
    add_pull,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import Tournament, load_key, new_tournament, rebuild, set_key, winner
from bandit_envs.agents.top_k.crossing import log_binary_rate, log_normal_rate
from bandit_envs.agents.top_k.fitted_prior import (
    CELLS,
    GridPosteriors,
    fit_prior,
    lay_grid,
    new_posteriors,
    set_likelihood,
    set_posterior,
)
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import BERNOULLI

MOST_ARMS = 200_000  # Each arm keeps a likelihood of CELLS numbers.
_REFRESHES = 40  # The prior and the border are refreshed this often over the budget.
_GROWTH = 0.03  # A move adds this share to an arm's pulls.
# The first two fields are posterior means.
_SCALARS = record_type(worst_inside=float, best_outside=float, refresh_at=int)


class KnowledgeGradientState(NamedTuple):
    k: int
    budget: int
    fits_prior: bool
    posteriors: GridPosteriors
    by_gain: Tournament
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if self.k < len(seen.counts):
            if total == 0:
                return pull_each_once(move)
            _update(self, seen, total, move.arms[0])
            if total < self.budget:
                arm = winner(self.by_gain)
                times = min(batch(seen.counts[arm], _GROWTH), self.budget - total)
                return add_pull(move, 0, arm, times)
        _write_best(self.posteriors.means, self.by_gain.tie_order, move.arms)
        return ANSWER


@kernel
def _update(state: KnowledgeGradientState, seen: StatArrays, total: int, pulled: int) -> None:
    if total == len(seen.counts):
        lay_grid(state.posteriors, seen)
    else:
        set_likelihood(state.posteriors, seen, pulled)
    if total >= min(state.scalars[0].refresh_at, state.budget):
        _refresh(state, seen, total)
    else:
        set_posterior(state.posteriors, seen, pulled)
        set_key(state.by_gain, pulled, _gain(state, pulled))


@kernel
def _refresh(state: KnowledgeGradientState, seen: StatArrays, total: int) -> None:
    scalars = state.scalars[0]
    n_arms = len(seen.counts)
    if state.fits_prior and total >= 3 * n_arms:
        fit_prior(state.posteriors)
    for arm in range(n_arms):
        set_posterior(state.posteriors, seen, arm)
    scalars.worst_inside, scalars.best_outside = _edges(state.posteriors.means, state.k)
    scalars.refresh_at = total + max(1, min(state.budget // _REFRESHES, total // 2))
    for arm in range(n_arms):
        load_key(state.by_gain, arm, _gain(state, arm))
    rebuild(state.by_gain)


@kernel
def _gain(state: KnowledgeGradientState, arm: int) -> float:
    """Return the log of the rate at which pulls of an arm should improve the answer.

    To change the answer, an arm in it must fall below the best of the rest, and any other must pass the worst in it.
    """
    posteriors = state.posteriors
    scalars = state.scalars[0]
    mean = posteriors.means[arm]
    is_inside = 2 * mean > scalars.worst_inside + scalars.best_outside
    border = scalars.best_outside if is_inside else scalars.worst_inside
    if posteriors.units.model != BERNOULLI:
        return log_normal_rate(abs(mean - border), posteriors.variances[arm], posteriors.noise[arm], 1.0)
    if is_inside:  # An arm in the answer changes it by its failures.
        mean = 1 - mean
        border = 1 - border
    return log_binary_rate(mean, posteriors.variances[arm], posteriors.noise[arm], border)


@lazy_kernel()
def _edges(means: Floats, k: int) -> tuple[float, float]:
    """Return the k-th highest mean, and the next."""
    ranked = means[np.argsort(-means, kind="mergesort")]
    return ranked[k - 1], ranked[k]


@lazy_kernel()
def _write_best(means: Floats, tie_order: Ints, picks: Ints) -> None:
    for place, tie_place in enumerate(np.argsort(-means[tie_order], kind="mergesort")):
        picks[place] = tie_order[tie_place]


@dataclass
class KnowledgeGradient(Compiled):
    """Pull the arm whose next samples should improve the answer fastest. `prior=flat` keeps the prior unfitted."""

    prior: str = option("fitted to all arms as their samples arrive, or flat.", "fitted", one_of("fitted", "flat"))
    questions = ("top_k",)
    guarantee = FIXED_BUDGET

    def build(self, problem: Problem, rng: Generator) -> KnowledgeGradientState:
        if problem.n_arms > MOST_ARMS:
            raise Refusal(f"it keeps {CELLS} numbers an arm and takes at most {MOST_ARMS:,} arms; use optmai")
        return KnowledgeGradientState(
            k=problem.k,
            budget=problem.budget,
            fits_prior=self.prior == "fitted",
            posteriors=new_posteriors(problem),
            by_gain=new_tournament(rng.permutation(problem.n_arms)),
            scalars=np.zeros(1, _SCALARS),
        )
