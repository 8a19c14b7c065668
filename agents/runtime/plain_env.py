"""An agent's guarantee holds only if the env does what the agent asks, and shows what the arms paid."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from bandit_envs.arrays import Floats
from bandit_envs.game.actions import action_space
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS
from bandit_envs.wrappers.stack import layers, one_action_space, remaps_actions

AnyEnv = Any  # an env, a vector env or a `VecEnv`, which share no base class
_FROM_MAKE = (OrderEnforcing, PassiveEnvChecker, TimeLimit)
_SLACK = 1e-3  # in units of the noise, so that a cast to float32 passes


def plain_problem(env: AnyEnv) -> Problem:
    """The problem of an env, a vector env or a `VecEnv`, unless a wrapper is seen to change the game."""
    try:
        problems = _of_each_copy(env, "problem")
        pulls_singly = all(_of_each_copy(env, "pulls_singly"))
    except AttributeError:
        raise ValueError(f"as_policy needs one of this package's environments, not {env!r}") from None
    problem = problems[0]
    if any(each != problem for each in problems):
        raise ValueError("as_policy needs copies of one problem, and these differ in more than their means")
    if not pulls_singly:
        raise ValueError("as_policy cannot play under GeometricBatches: an agent sets its own batches, so leave it out")
    if one_action_space(env) != action_space(problem) or remaps_actions(env):
        raise ValueError("as_policy needs the env's own actions: leave out StopAction, Shield or what else alters them")
    check_keys(getattr(env, "single_observation_space", env.observation_space))
    return problem


def check_keys(observation: object) -> None:
    """Of an observation, or of their space."""
    if not isinstance(observation, Mapping) or not observation.keys() >= set(STATISTICS):
        raise ValueError("as_policy needs the environment's own observations, not a wrapper's")


def wrapped_core(env: AnyEnv) -> AnyEnv | None:
    """The env under wrappers that could alter what it shows; None if there are none, or it is in another process."""
    *wrappers, core = layers(env)
    may_alter = any(type(each) not in _FROM_MAKE for each in wrappers)
    return core if may_alter and hasattr(type(core), "plain_observation") else None


def check_shown(core: AnyEnv, counts: Floats, means: Floats, variances: Floats) -> None:
    """Compare the first copy's `STATISTICS` with the env's own, whenever its pulls have doubled."""
    is_power_of_two = int(counts.sum()).bit_count() == 1
    plain = core.plain_observation if is_power_of_two else None
    if plain is None:
        return
    own_counts, own_means, own_variances = (np.atleast_2d(plain[key])[0] for key in STATISTICS)
    if not np.array_equal(counts, own_counts):  # the policy is playing another env than it was made for
        return
    sigma = core.scenario.scale
    same_means = np.allclose(means, own_means, rtol=0, atol=_SLACK * sigma)
    same_variances = np.allclose(variances, own_variances, rtol=_SLACK, atol=_SLACK * sigma**2)
    if not (same_means and same_variances):
        raise ValueError("as_policy needs the environment's own observations, and a wrapper alters their values")


def _of_each_copy(env: AnyEnv, name: str) -> list[Any]:
    base = env.unwrapped
    return list(base.get_attr(name)) if hasattr(base, "get_attr") else [getattr(base, name)]
