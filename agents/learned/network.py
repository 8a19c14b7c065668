"""A Stable-Baselines3 policy as a function from observations to actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy

from bandit_envs.agents.learned.model_file import load_model
from bandit_envs.agents.learned.normalization import load_statistics
from bandit_envs.agents.learned.wrapping import FLAT, Wrapping
from bandit_envs.agents.policies.wrapped import rows_of
from bandit_envs.arrays import Bools, Floats, Ints

_BLOCK = 256  # Every pass has this many rows, since a row's last bits can depend on the size of its batch.
Memories = list[Any]  # These are an LSTM's states, one for each block.


def is_supported(policy: BasePolicy) -> bool:
    """Return whether the policy gives action values or logits."""
    return hasattr(policy, "q_net") or hasattr(policy, "get_distribution")


def is_recurrent(policy: BasePolicy) -> bool:
    return hasattr(policy, "lstm_actor")


@dataclass
class NetworkPolicy:
    """This policy takes the output with the best score or, unless `deterministic`, draws one from their softmax.

    It holds paths, so that an agent is pickled without its network.
    """

    model_path: str
    statistics_path: str | None
    wrapping: Wrapping
    deterministic: bool

    def act(self, observations: Any, action_masks: Bools, rngs: list[Generator]) -> Ints:
        return self.act_with_state(observations, None, None, action_masks, rngs)[0]

    def act_with_state(
        self, observations: Any, state: Memories | None, episode_start: Any, action_masks: Bools, rngs: list[Generator]
    ) -> tuple[Ints, Memories]:
        """A batch's episodes all start in its first call."""
        model = load_model(self.model_path)
        if self.wrapping.observation == FLAT:  # The keys go in the order of Gymnasium's FlattenObservation.
            observations = np.hstack([observations[key] for key in sorted(observations)])
        if self.statistics_path is not None:
            observations = load_statistics(self.statistics_path, model).normalize_obs(observations)
        scores, state = _scores(model.policy, observations, len(rngs), state)
        if not np.isfinite(scores).all():
            raise ValueError(f"the network of {self.model_path} gives NaN or infinite scores")
        if not self.deterministic:  # This is the Gumbel-max trick.
            scores = scores + [rng.gumbel(size=scores.shape[1]) for rng in rngs]
        if self.wrapping.shield or isinstance(model.policy, MaskableActorCriticPolicy):
            scores = np.where(action_masks[:, : scores.shape[1]], scores, -np.inf)  # It may have no stop.
        return scores.argmax(axis=1), state


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small are faster on one thread, and their sums then do not depend on the machine's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _scores(policy: BasePolicy, observations: Any, count: int, before: Memories | None) -> tuple[Floats, Memories]:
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
