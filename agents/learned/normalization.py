"""Models that were trained under Stable-Baselines3's `VecNormalize`, whose statistics are in a file of their own."""

import math
import os
import pickle
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from scipy.optimize import brentq

from bandit_envs.agents.learned.model_file import Model
from bandit_envs.agents.learned.wrapping import ARMS, DICT, FEATURES, Wrapping
from bandit_envs.arrays import Floats
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecNormalize

_BUDGETS = (0.5, 1e12)  # The budget in training lies between these.
_SIDE = 6  # This is a column of `ArmFeatures`.
_ROUNDING = 1e-5  # This allows for float32, as a share of the budget.


def load_statistics(path: str, model: Model) -> "VecNormalize":
    """Return the saved `VecNormalize`. This unpickles the file, which can run any code."""
    if not os.path.isfile(path):
        raise ValueError(f"there is no file {path}; normalize names the file that VecNormalize.save wrote")
    statistics = _load(os.path.abspath(path), os.stat(path).st_mtime_ns)
    if _shapes(statistics.observation_space) != _shapes(model.policy.observation_space):
        raise ValueError(f"{path} holds the statistics of other observations than this model's")
    return statistics


def saw_normalized(model: Model, problem: Problem, wrapping: Wrapping) -> bool:
    """Return whether the last observation of its training is one that no environment gives.

    The original that is saved beside it does not tell: DQN always has one, and so does a run that scaled only rewards.
    """
    last = model.last_observation
    original = model.last_original
    if last is None or original is None:
        return False
    observation = wrapping.observation
    if wrapping.answers == "bet":  # The first feature gives the pulls, which must be whole.
        return not all(abs(math.remainder(each, 1)) < _ROUNDING * each for each in np.exp(2.0 * last[:, 0] + 3))
    if wrapping.wrapped_id:  # `StopOrContinue` shows the pulls as `ScaledFeatures` does, but one place later.
        return not all(map(_shows_whole_pulls, last[:, [0, 1, 3]]))
    if observation == FEATURES:
        return not all(map(_shows_whole_pulls, last))
    if observation == ARMS:  # The side of an arm's border is -1, 0 or 1.
        return bool((last[..., _SIDE] % 1).any())
    if observation == DICT:
        counts = last["counts"]
        was_cast = any(last[key].dtype != original[key].dtype for key in last)
    else:
        has_chosen = QUESTIONS[problem.question].encoding.several_picks
        start = problem.n_arms if has_chosen else 0  # `chosen` comes before the counts.
        counts = last[:, start : start + problem.n_arms]
        was_cast = last.dtype != original.dtype
    return was_cast or bool((counts % 1).any())


def _shows_whole_pulls(features: Floats) -> bool:
    """Return whether a row could come from `ScaledFeatures`, whose first and third features both give the pulls.

    The budget in training is not saved, but only one budget makes the two agree, and the pulls must then be whole.
    """
    log_share = (float(features[0]) + 2) / 4
    share = (float(features[2]) + 1) / 2
    if min(abs(share), abs(share - 1)) < _ROUNDING:  # The start and the end of an episode fit any budget.
        return True
    if not 0 < share < 1:
        return False

    def disagreement(budget: float) -> float:
        return math.log1p(share * budget) / math.log1p(budget) - log_share

    if disagreement(_BUDGETS[0]) > 0 or disagreement(_BUDGETS[1]) < 0:
        return False
    budget = round(brentq(disagreement, *_BUDGETS))
    return abs(math.remainder(share * budget, 1)) < _ROUNDING * budget


@lru_cache(maxsize=8)
def _load(path: str, modified: int) -> "VecNormalize":
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        with open(path, "rb") as file:
            statistics = pickle.load(file)
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"{path} is damaged, or no saved VecNormalize ({type(error).__name__}: {error})") from None
    if not isinstance(statistics, VecNormalize):
        raise ValueError(f"{path} is no saved VecNormalize: it holds a {type(statistics).__name__}")
    return statistics


def _shapes(space: spaces.Space[Any]) -> Any:
    return {key: each.shape for key, each in space.items()} if isinstance(space, spaces.Dict) else space.shape
