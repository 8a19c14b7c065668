"""What a stop does, with or without a shield, with a row for each episode."""

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.rule import Review, least_sampled
from bandit_envs.wrappers.base import EitherEnv
from bandit_envs.wrappers.features import BY_PLACE
from bandit_envs.wrappers.stack import layers, one_action_space, remaps_actions

_MOST_AHEAD = 30  # times the pulls of the least sampled arm that the proof needs


def check_own_actions(env: EitherEnv, name: str) -> None:
    has_features = any(isinstance(layer, BY_PLACE) for layer in layers(env))
    if one_action_space(env) != one_action_space(env.unwrapped) or has_features:
        raise ValueError(f"{name} needs the env's own actions: put ScaledFeatures outside it")
    if remaps_actions(env):
        raise ValueError(f"{name} needs the env's own actions: put your ActionWrapper outside it")


def stop_masks(problem: Problem, own_masks: Bools) -> Bools:
    """From the env's own masks."""
    masks = own_masks[..., : problem.n_arms + 1].copy()
    masks[..., -1] = True
    return masks


def shield_masks(counts: Ints, review: Review) -> Bools:
    fewest = np.where(review.needed, counts, np.inf).min(axis=1, keepdims=True)
    may_pull = review.needed & (counts <= _MOST_AHEAD * fewest)
    return np.concatenate([may_pull, ~review.needed.any(axis=1, keepdims=True)], axis=1)


def shielded(problem: Problem, actions: Ints, counts: Ints, review: Review) -> Ints:
    """The pull of a finished arm becomes a stop, and a stop that is too early a pull that the proof needs."""
    stop = problem.n_arms
    if problem.paired:
        pulled = counts[np.arange(len(actions)), np.minimum(actions, stop - 1)]
        actions = np.where(pulled == problem.n_items, stop, actions)
    stopping = np.flatnonzero(actions == stop)
    too_early = stopping[review.needed[stopping].any(axis=1)]
    allowed = actions.copy()
    allowed[too_early] = least_sampled(review.needed[too_early], counts[too_early])
    return allowed
