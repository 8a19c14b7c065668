"""Asking a Stable-Baselines3 policy how it rates each action."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from bandit_envs.arrays import Floats

_BLOCK = 256  # rows in every pass, since a row's last bits, and so an episode, can depend on the batch's size


def scores(policy: Any, observations: Any, count: int) -> Floats:
    """Logits or action values, a row for each observation."""
    blocks = []
    with torch.no_grad(), one_thread():
        for start in range(0, count, _BLOCK):
            rows = np.minimum(np.arange(start, start + _BLOCK), count - 1)
            if isinstance(observations, dict):
                tensor = policy.obs_to_tensor({key: values[rows] for key, values in observations.items()})[0]
            else:
                tensor = policy.obs_to_tensor(observations[rows])[0]
            rated = (
                policy.q_net(tensor)
                if hasattr(policy, "q_net")
                else policy.get_distribution(tensor).distribution.logits
            )
            blocks.append(rated.numpy())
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
