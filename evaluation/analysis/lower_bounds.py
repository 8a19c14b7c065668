"""The fewest pulls that any method needs on average, if it is right with probability 1 - delta on every instance."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arrays import Floats
from bandit_envs.game.refusals import UnmetAssumption, WrongQuestion
from bandit_envs.game.scenario import Scenario, make_scenario
from bandit_envs.inputs.keywords import EnvKeywords, spelled_out
from bandit_envs.questions.registry import question_of

_SCOPE = (
    "the lower bound is for MeanSign-v0 and BestArm-v0, with fixed Gaussian or Bernoulli means, "
    "an epsilon of 0 and a delta below 0.5"
)


@spelled_out
def lower_bound(env_id: str, **arguments: Unpack[EnvKeywords]) -> float:
    """The fewest pulls that any method needs on average, if it keeps delta on every instance.

    This is T* kl(delta, 1 - delta) of Garivier and Kaufmann (2016).

    Args:
        env_id: "MeanSign-v0" or "BestArm-v0".
        **arguments: The environment's, with fixed Gaussian or Bernoulli means, an epsilon of 0 and a delta below 0.5.
            The arms must be independent, not `paired`.

    Returns:
        The bound, which is infinite for a tie.

    Raises:
        ValueError: If no bound is known for that problem.

    Example:
        >>> from bandit_envs.evaluation import lower_bound
        >>> round(lower_bound("BestArm-v0", means=[1, 0], sigma=1, delta=0.05), 1)
        21.2
    """
    if arguments.get("paired"):
        raise UnmetAssumption("there is no lower bound for shared items, and that of independent arms does not hold")
    scenario = make_scenario(question_of(env_id), arguments)
    if not scenario.question.has_lower_bound(replace(scenario.problem, epsilon=0.0)):
        raise WrongQuestion(f"there is no lower bound for {scenario.question.env_id}; {_SCOPE}")
    if scenario.instance.fixed is None or not has_lower_bound(scenario):
        raise UnmetAssumption(_SCOPE)
    return fewest_pulls(scenario, scenario.instance.fixed)


def has_lower_bound(scenario: Scenario) -> bool:
    problem = scenario.problem
    known_noise = scenario.likelihood is not None  # a replayed table of 0s and 1s is Bernoulli
    return known_noise and scenario.question.has_lower_bound(problem) and problem.delta < 0.5


def fewest_pulls(scenario: Scenario, means: Floats) -> float:
    problem = scenario.problem
    family = scenario.likelihood
    assert family is not None
    margin = scenario.question.margin(problem, means)
    if margin <= scenario.rounding:
        return np.inf
    if not margin < np.inf:  # no answer is wrong
        return 0.0
    time = scenario.question.characteristic_time(problem, family, means)
    return time * bernoulli_divergence(problem.delta, 1 - problem.delta)
