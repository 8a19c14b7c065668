"""Which arm has the highest mean?"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arms.linear import fitted_means, span_of
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import highest
from bandit_envs.game.problem import Problem
from bandit_envs.questions.question import (
    CurrentEstimates,
    HardCase,
    Question,
    borders_of_the_top,
    pulls_for_a_set,
    two_levels,
)

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule


class BestArm(Question):
    name = "best_arm"
    env_id = "BestArm-v0"
    own_arguments = ("paired", "features")
    default_means = "power"
    default_n_arms = 10
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.3, 0.1]}

    def also_asked_by(self, problem: Problem) -> tuple[str, ...]:
        return ("top_k",) if problem.fixed_budget else ()

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        regrets: Floats = _kernels().shortfalls(means, picks)
        return regrets

    def margin(self, problem: Problem, means: Floats) -> float:
        if problem.features is not None:  # Arms with the same features are known to tie.
            means = means[span_of(problem.features).arms]
        return float(np.ptp(np.sort(means)[-2:])) if len(means) > 1 else np.inf

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        if problem.features is not None:
            means = fitted_means(problem.features, counts, means)
            counts = np.ones_like(counts)
        return highest(counts, means, tie_breaks)[..., None]

    def complexity(self, means: Floats) -> float:
        gaps = means.max() - means[means < means.max()]
        return float((gaps**-2.0).sum())

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.best_arm import BestArmRule
        from bandit_envs.stopping.ellipsoid import EllipsoidRule

        return BestArmRule if problem.features is None or problem.sigma is None else EllipsoidRule

    def fixed_sample_size(self, problem: Problem) -> int:
        return pulls_for_a_set(problem)

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.orders import bound_for_best_arm, bound_for_linear_arms

        bound_for = bound_for_best_arm if setting.problem.features is None else bound_for_linear_arms
        return bound_for(setting, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        return {"means": two_levels(case, 1)}

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        means, squared_errors, _, picks = estimates
        scores: tuple[Floats, Bools] = _kernels().leads_in_errors(means, squared_errors, picks, problem.epsilon)
        return scores

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        return borders_of_the_top(problem.k, means)


@cache
def _kernels() -> ModuleType:
    return import_module("bandit_envs.questions.best_arm_kernels")  # This loads numba.
