"""Model files: Stable-Baselines3's zip, with entries of ours. docs/stored-formats.md describes it."""

import dataclasses
import io
import json
import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bandit_envs.agents.learned.flat_network import FlatWeights
from bandit_envs.agents.learned.migrations import VERSION, upgrade
from bandit_envs.agents.learned.set_network import Weights
from bandit_envs.agents.learned.wrapping import ARMS, Wrapping
from bandit_envs.game.problem import Problem, problem_from, problem_record
from bandit_envs.inputs.extras import require_extra

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

_ENTRY = "bandit_envs.json"
_WEIGHTS = "weights.npz"
PlainWeights = Weights | FlatWeights


class Description(NamedTuple):
    """This is all that can be read of a model without running any of its code."""

    problem: Problem  # It was trained on this problem, which is the first if there were several sizes.
    wrapping: Wrapping
    weights: PlainWeights | None  # A flat network of an earlier release has none.
    progress: dict[str, Any] | None  # Only a checkpoint has this.


class Model(NamedTuple):
    policy: "BasePolicy"
    last_observation: Any = None  # This is the last one of its training, as the network saw it.
    last_original: Any = None  # VecNormalize and DQN also leave one behind as the environment gave it.


def checked_path(name: str, path: Any) -> str:
    """Return an option's path as text. A spec reads a name such as `1` as a number."""
    return os.fspath(path) if isinstance(path, os.PathLike) else str(path)


def save_model(
    path: Path, algorithm: "BaseAlgorithm", problem: Problem, wrapping: Wrapping, **parts: dict[str, Any]
) -> None:
    """`parts` are further keys of the description: `training` and, for a checkpoint, `progress`."""
    with path.open("wb") as file:
        algorithm.save(file)
    parts = {"problem": problem_record(problem), "wrapping": dataclasses.asdict(wrapping), **parts}
    weights = set_weights_of(algorithm.policy) or FlatWeights.of_policy(algorithm.policy)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_ENTRY, json.dumps({"version": VERSION, **parts}, indent=1))
        with archive.open(_WEIGHTS, "w") as entry:
            np.savez(entry, **weights.arrays())  # type: ignore[arg-type]


def set_weights_of(policy: "BasePolicy") -> Weights | None:
    from bandit_envs.agents.learned.set_policy import SetNetwork

    network = getattr(policy, "mlp_extractor", None)
    return network.weights() if isinstance(network, SetNetwork) else None


def describe_model(path: str) -> Description | None:
    """Return None for a model from a user's own script. This needs no torch, and unpickles nothing."""
    if not os.path.isfile(path):
        raise ValueError(f"there is no model file {path}; `bandit-envs train` makes one")
    with blaming_damage(path), zipfile.ZipFile(path) as archive:
        if _ENTRY not in archive.namelist():
            return None
        ours = json.loads(archive.read(_ENTRY))
        if ours["version"] <= VERSION:
            ours = upgrade(ours)
            wrapping = Wrapping(**ours["wrapping"])
            is_set = wrapping.observation == ARMS
            weights = _weights_in(archive, is_set, ours) if is_set or _WEIGHTS in archive.namelist() else None
            return Description(problem_from(ours["problem"]), wrapping, weights, ours.get("progress"))
    raise ValueError(f"{path} has format version {ours['version']}, and this release reads up to {VERSION}; upgrade it")


def load_model(path: str) -> Model:
    """This unpickles the file, which can run any code."""
    require_extra("learn", "a learned policy")
    return _load(os.path.abspath(path), os.stat(path).st_mtime_ns)


def _weights_in(archive: zipfile.ZipFile, is_set: bool, ours: dict[str, Any]) -> PlainWeights:
    with np.load(io.BytesIO(archive.read(_WEIGHTS)), allow_pickle=False) as arrays:
        weights = Weights(**arrays) if is_set else FlatWeights.of_arrays(arrays, ours["training"]["algorithm"] == "dqn")
    if not all(np.isfinite(each).all() for each in weights.arrays().values()):
        raise ValueError("its weights are not all finite")
    weights.check_shapes()
    return weights


@contextmanager
def blaming_damage(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # torch, pickle, NumPy and zipfile each have errors of their own.
        raise ValueError(
            f"{path} is damaged, or no Stable-Baselines3 model ({type(error).__name__}: {error})"
        ) from None


@lru_cache(maxsize=8)
def _load(path: str, modified: int) -> Model:
    """`modified` is for the cache, so that a file that has changed is read again."""
    with blaming_damage(path):
        return _bare_model(path)


def _bare_model(path: str) -> Model:
    """Load the network alone.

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
