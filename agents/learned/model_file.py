"""Model files: Stable-Baselines3's zip, with one more entry. docs/stored-formats.md describes it."""

import dataclasses
import importlib.util
import json
import os
import warnings
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bandit_envs.agents.learned.interface import Wrapping
from bandit_envs.game.problem import Problem, problem_from, problem_record

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

VERSION = 1
_ENTRY = "bandit_envs.json"


class Model(NamedTuple):
    policy: "BasePolicy"
    problem: Problem | None = None  # what it was trained on; None for a model from a user's own script
    wrapping: Wrapping | None = None
    last_observation: Any = None  # of its training, as the network saw it
    last_original: Any = None  # one as the environment gave it, which VecNormalize and DQN leave behind


def require_learn_extra() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "stable_baselines3", "sb3_contrib"))):
        raise ValueError("learned policies need the learn extra: in the project's folder, pip install '.[learn]'")


def save_model(
    path: Path, algorithm: "BaseAlgorithm", problem: Problem, wrapping: Wrapping, training: dict[str, Any]
) -> None:
    with path.open("wb") as file:
        algorithm.save(file)
    parts = {"problem": problem_record(problem), "wrapping": dataclasses.asdict(wrapping), "training": training}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_ENTRY, json.dumps({"version": VERSION, **parts}, indent=1))


def load_model(path: str) -> Model:
    """This unpickles the file, which can run any code."""
    require_learn_extra()
    if not os.path.isfile(path):
        raise ValueError(f"there is no model file {path}; `bandit-envs train` makes one")
    return _load(os.path.abspath(path), os.stat(path).st_mtime_ns)


@lru_cache(maxsize=8)
def _load(path: str, modified: int) -> Model:
    """`modified` is for the cache, so that a file that has changed is read again."""
    try:
        with zipfile.ZipFile(path) as archive:
            ours = json.loads(archive.read(_ENTRY)) if _ENTRY in archive.namelist() else None
        if ours is None:
            return _bare_model(path)
        if ours["version"] <= VERSION:
            problem = problem_from(ours["problem"])
            wrapping = Wrapping(**ours["wrapping"])
            return _bare_model(path)._replace(problem=problem, wrapping=wrapping)
    except Exception as error:  # torch, pickle and zipfile each have errors of their own
        raise ValueError(
            f"{path} is damaged, or no Stable-Baselines3 model ({type(error).__name__}: {error})"
        ) from None
    raise ValueError(f"{path} has format version {ours['version']}, and this release reads up to {VERSION}; upgrade it")


def _bare_model(path: str) -> Model:
    """The network alone.

    An algorithm's own `load` will not do: the file does not name its algorithm, and `load` also builds the training
    buffers and seeds the global generators.
    """
    from stable_baselines3.common.save_util import load_from_zip_file

    schedules = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "exploration_schedule"))
    with warnings.catch_warnings(action="ignore"):
        data, weights, _ = load_from_zip_file(path, custom_objects=schedules, device="cpu")
    assert data is not None, "it has no entry 'data'"
    policy = data["policy_class"](data["observation_space"], data["action_space"], _no_rate, **data["policy_kwargs"])
    policy.load_state_dict(weights["policy"])
    policy.set_training_mode(False)
    # These two entries are private to Stable-Baselines3, but nothing else in the file shows VecNormalize.
    return Model(policy, last_observation=data.get("_last_obs"), last_original=data.get("_last_original_obs"))


def _no_rate(remaining: float) -> float:
    """A policy's constructor wants a learning rate, even if it only plays."""
    return 0.0
