"""Asking a Stable-Baselines3 policy how it rates each action."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy

from bandit_envs.agents.learned.encoders import Observations
from bandit_envs.arrays import Floats, Ints

_BLOCK = 256  # rows in every pass, since a row's last bits, and so an episode, can depend on the batch's size


def is_supported(policy: BasePolicy) -> bool:
    """Whether it has no memory, and gives action values or logits."""
    return not hasattr(policy, "lstm_actor") and (hasattr(policy, "q_net") or hasattr(policy, "get_distribution"))


def takes_masks(policy: BasePolicy) -> bool:
    return isinstance(policy, MaskableActorCriticPolicy)


def scores(policy: BasePolicy, observations: Observations) -> Floats:
    """Logits or action values, a row for each observation."""
    count = len(observations["counts"] if isinstance(observations, dict) else observations)
    blocks = []
    with torch.no_grad(), one_thread():
        for start in range(0, count, _BLOCK):
            rows = np.minimum(np.arange(start, start + _BLOCK), count - 1)  # the last row fills the last block
            blocks.append(_forward(policy, _rows_of(observations, rows)).numpy())
    return np.concatenate(blocks)[:count].astype(float)


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small are faster on one thread, and their sums then do not depend on the machine's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _forward(policy: Any, observations: Observations) -> torch.Tensor:
    tensor, _ = policy.obs_to_tensor(observations)
    if hasattr(policy, "q_net"):
        return policy.q_net(tensor)
    return policy.get_distribution(tensor).distribution.logits


def _rows_of(observations: Observations, rows: Ints) -> Observations:
    if isinstance(observations, dict):
        return {key: values[rows] for key, values in observations.items()}
    return observations[rows]
