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
    """Return whether the policy gives action values, logits or, as those of SAC and TD3 do, the actions themselves."""
    return any(hasattr(policy, name) for name in ("q_net", "get_distribution", "actor"))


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
    """Return the logits, action values or mean actions, with a row for each observation."""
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
    if hasattr(policy, "actor"):
        return policy(tensor, deterministic=True), None
    if not is_recurrent(policy):
        return _centre(policy.get_distribution(tensor)), None
    layers, _, width = policy.lstm_hidden_state_shape
    blank = torch.zeros(layers, _BLOCK, width)
    distribution, memory = policy.get_distribution(tensor, memory or (blank, blank), torch.zeros(_BLOCK))
    return _centre(distribution), memory


def _centre(distribution: Any) -> torch.Tensor:
    return distribution.distribution.logits if hasattr(distribution.distribution, "logits") else distribution.mode()


def deviations(policy: Any) -> Floats:
    """Return the noise with which a policy explores each of its continuous actions."""
    if not hasattr(policy, "log_std") or policy.use_sde:
        raise ValueError("its actions have no fixed noise to sample; leave deterministic out")
    return policy.log_std.detach().exp().numpy()
