"""The outputs of a Stable-Baselines3 policy, computed by torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy

from bandit_envs.agents.policies.wrapped import rows_of
from bandit_envs.arrays import Floats

_BLOCK = 256  # Every pass has this many rows, since a row's last bits can depend on the size of its batch.
Memories = list[Any]  # These are an LSTM's states, one for each block.


def is_supported(policy: BasePolicy) -> bool:
    """Return whether the policy gives action values or logits."""
    return hasattr(policy, "q_net") or hasattr(policy, "get_distribution")


def is_recurrent(policy: BasePolicy) -> bool:
    return hasattr(policy, "lstm_actor")


def takes_masks(policy: BasePolicy) -> bool:
    return isinstance(policy, MaskableActorCriticPolicy)


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small are faster on one thread, and their sums then do not depend on the machine's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def outputs(policy: BasePolicy, observations: Any, count: int, before: Memories | None) -> tuple[Floats, Memories]:
    """Return the logits or action values, with a row for each observation."""
    blocks = []
    after = []
    with torch.no_grad(), one_thread():
        for block, start in enumerate(range(0, count, _BLOCK)):
            rows = np.minimum(np.arange(start, start + _BLOCK), count - 1)  # The last row fills the last block.
            scores, memory = _forward(policy, rows_of(observations, rows), before and before[block])
            blocks.append(scores.numpy())
            after.append(memory)
    return np.concatenate(blocks)[:count].astype(float), after


def _forward(policy: Any, observations: Any, memory: Any) -> tuple[torch.Tensor, Any]:
    tensor, _ = policy.obs_to_tensor(observations)
    if hasattr(policy, "q_net"):
        return policy.q_net(tensor), None
    if not is_recurrent(policy):
        return policy.get_distribution(tensor).distribution.logits, None
    layers, _, width = policy.lstm_hidden_state_shape
    blank = torch.zeros(layers, _BLOCK, width)
    distribution, memory = policy.get_distribution(tensor, memory or (blank, blank), torch.zeros(_BLOCK))
    return distribution.distribution.logits, memory
