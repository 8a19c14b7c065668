"""A flat network as plain arrays, which play without torch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.agents.learned.set_network import Array


class FlatWeights(NamedTuple):
    """These are an actor's layers. A matrix has a row for each of its inputs."""

    matrices: list[Array]
    biases: list[Array]
    is_dqn: bool  # Stable-Baselines3 puts ReLU between the layers of DQN, and tanh between those of PPO.

    @classmethod
    def of_policy(cls, policy: Any) -> "FlatWeights":
        is_dqn = hasattr(policy, "q_net")
        modules = policy.q_net.q_net if is_dqn else [*policy.mlp_extractor.policy_net, policy.action_net]
        layers = [each for each in modules if hasattr(each, "weight")]
        matrices = [each.weight.detach().numpy().T.copy() for each in layers]
        return cls(matrices, [each.bias.detach().numpy().copy() for each in layers], is_dqn)

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array], is_dqn: bool) -> "FlatWeights":
        layers = range(len(arrays) // 2)
        return cls([arrays[f"matrix_{each}"] for each in layers], [arrays[f"bias_{each}"] for each in layers], is_dqn)

    def arrays(self) -> dict[str, Array]:
        """Return the arrays by their names in a model's file."""
        kinds = {"matrix": self.matrices, "bias": self.biases}
        return {f"{kind}_{layer}": array for kind, arrays in kinds.items() for layer, array in enumerate(arrays)}

    def outputs(self, observations: Array) -> Array:
        """Return the logits, action values or mean actions.

        Every product is of one episode's row, so that its last bits do not depend on the other episodes.
        """
        values = observations[:, None]
        for layer, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            if layer:
                values = np.maximum(values, 0) if self.is_dqn else np.tanh(values)
            values = values @ matrix + bias
        return values[:, 0]

    def check_shapes(self) -> None:
        self.outputs(np.zeros((1, len(self.matrices[0])), np.float32))
