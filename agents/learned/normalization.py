"""Models that were trained under Stable-Baselines3's `VecNormalize`, whose statistics are in a file of their own."""

import os
import pickle
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from bandit_envs.agents.learned.model_file import Model
from bandit_envs.agents.learned.wrapping import DICT, FEATURES
from bandit_envs.arrays import Floats
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecNormalize

# Every budget below 10,000, and those of three digits up to a billion.
_LIKELY_BUDGETS = np.append(np.arange(1, 10**4), np.outer(10 ** np.arange(2, 7), np.arange(100, 1000)))
_FLOAT32_ROUNDING = 3e-7


def load_statistics(path: str, model: Model) -> "VecNormalize":
    """The saved `VecNormalize`. This unpickles the file, which can run any code."""
    if not os.path.isfile(path):
        raise ValueError(f"there is no file {path}; normalize names the file that VecNormalize.save wrote")
    statistics = _load(os.path.abspath(path), os.stat(path).st_mtime_ns)
    if _shapes(statistics.observation_space) != _shapes(model.policy.observation_space):
        raise ValueError(f"{path} holds the statistics of other observations than this model's")
    return statistics


def saw_normalized(model: Model, problem: Problem, observation: str) -> bool:
    """Whether the last observation of its training is one that no environment gives.

    The original that is saved beside it does not tell: DQN always has one, and so does a run that scaled only rewards.
    """
    last = model.last_observation
    original = model.last_original
    if last is None or original is None:
        return False
    if observation == FEATURES:
        return not _are_features(last, problem.budget)
    if observation == DICT:
        counts = last["counts"]
        was_cast = any(last[key].dtype != original[key].dtype for key in last)
    else:
        has_chosen = QUESTIONS[problem.question].encoding.several_picks
        start = problem.n_arms if has_chosen else 0  # `chosen` comes before the counts
        counts = last[:, start : start + problem.n_arms]
        was_cast = last.dtype != original.dtype
    return was_cast or bool((counts % 1).any())


def _are_features(rows: Floats, budget: int) -> bool:
    """The first and third features both give the pulls so far. The budget in training is not saved."""
    budgets = np.append(_LIKELY_BUDGETS, budget)
    logarithm = rows[:, :1].astype(float)
    share = rows[:, 2:3].astype(float)
    pulls = np.expm1((logarithm.clip(-2, 2) + 2) / 4 * np.log1p(budgets)).round()
    logarithm_misses = np.abs(4 * np.log1p(pulls) / np.log1p(budgets) - 2 - logarithm)
    share_misses = np.abs(2 * pulls / budgets - 1 - share)
    misses = np.maximum(logarithm_misses, share_misses)  # a column for each budget
    return bool(misses.max(axis=0).min() < _FLOAT32_ROUNDING)


@lru_cache(maxsize=8)
def _load(path: str, modified: int) -> "VecNormalize":
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        with open(path, "rb") as file:
            statistics = pickle.load(file)
    except Exception as error:  # unpickling can raise anything
        raise ValueError(f"{path} is damaged, or no saved VecNormalize ({type(error).__name__}: {error})") from None
    if not isinstance(statistics, VecNormalize):
        raise ValueError(f"{path} is no saved VecNormalize: it holds a {type(statistics).__name__}")
    return statistics


def _shapes(space: spaces.Space[Any]) -> Any:
    return {key: each.shape for key, each in space.items()} if isinstance(space, spaces.Dict) else space.shape
