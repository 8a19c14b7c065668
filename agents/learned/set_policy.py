"""The permutation-equivariant network, as a policy that Stable-Baselines3 trains."""

# `set_network` plays the same network without torch. Models name the policies here, so they must not move.

from collections.abc import Callable, Sequence
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from bandit_envs.agents.learned.set_network import GAIN, Weights
from bandit_envs.agents.learned.training_env import ABSENT
from bandit_envs.wrappers.arm_features import COLUMNS

__all__ = ["MaskableSetPolicy", "SetPolicy"]

_NEVER = -1e9  # This is the logit of an absent arm.
_FIRST_SCALE = 0.05  # It scales the last layers, so that the first policy is nearly uniform.


class Pool(nn.Module):
    """This layer gives each arm's embedding, and their mean and maximum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(COLUMNS, width)

    def forward(self, arms: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        embedded = torch.tanh(self.embed(arms))
        return embedded, torch.cat([embedded.mean(dim=1), embedded.amax(dim=1)], dim=1)


class SetNetwork(nn.Module):
    """This network serves as a policy's `mlp_extractor`. The actor's output is the logits themselves."""

    def __init__(self, width: int, n_arms: int, n_actions: int, stop_bias: float) -> None:
        super().__init__()
        self.latent_dim_pi = n_actions
        self.latent_dim_vf = width
        self._n_arms = n_arms
        self.pool = Pool(width)
        self.own = nn.Linear(width, width, bias=False)
        self.shared = nn.Linear(2 * width, width)
        self.score = nn.Linear(width, 1, bias=False)
        self.index = nn.Linear(COLUMNS, 1, bias=False)  # This linear term learns the obvious rule first.
        self.stop_hidden = nn.Linear(2 * width, width)
        self.stop = nn.Linear(width, 1)
        self.value_pool = Pool(width)
        self.value_hidden = nn.Linear(2 * width, width)
        with torch.no_grad():
            for layer in (self.score, self.index, self.stop):
                layer.weight *= _FIRST_SCALE
            self.stop.bias.fill_(stop_bias / GAIN)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        logits = features.new_full((len(features), self._n_arms + 1), _NEVER)
        for rows, arms in self._by_size(features):
            embedded, context = self.pool(arms)
            hidden = torch.tanh(self.own(embedded) + self.shared(context)[:, None])
            scores = GAIN * (self.score(hidden) + self.index(arms))[..., 0]
            # The scores are normalised, since more arms would otherwise make a stop less likely.
            logits[rows, : arms.shape[1]] = scores.log_softmax(dim=1)
            logits[rows, -1] = GAIN * self.stop(torch.tanh(self.stop_hidden(context)))[:, 0]
        return logits[:, : self.latent_dim_pi]

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        hidden = features.new_zeros((len(features), self.latent_dim_vf))
        for rows, arms in self._by_size(features):
            hidden[rows] = torch.tanh(self.value_hidden(self.value_pool(arms)[1]))
        return hidden

    def weights(self) -> Weights:
        def matrix(layer: nn.Linear) -> Any:
            return layer.weight.detach().numpy().T.copy()

        def bias(layer: nn.Linear) -> Any:
            return layer.bias.detach().numpy().copy()

        return Weights(
            embed=matrix(self.pool.embed),
            embed_bias=bias(self.pool.embed),
            own=matrix(self.own),
            shared=matrix(self.shared),
            shared_bias=bias(self.shared),
            score=matrix(self.score),
            linear=matrix(self.index),
            stop_hidden=matrix(self.stop_hidden),
            stop_hidden_bias=bias(self.stop_hidden),
            stop=matrix(self.stop),
            stop_bias=bias(self.stop),
        )

    def _by_size(self, features: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Return the rows of each size, and their arms without the absent ones."""
        arms = features.reshape(len(features), self._n_arms, COLUMNS)
        sizes = (arms[..., 0] != ABSENT).sum(dim=1)
        groups = [((sizes == size).nonzero()[:, 0], size) for size in sizes.unique().tolist()]
        return [(rows, arms[rows, :size]) for rows, size in groups]


class _WithSetNetwork:
    """This mixin gives either kind of policy a set network. Its `net_arch` holds the one width."""

    def __init__(
        self: Any,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Callable[[float], float],
        net_arch: Sequence[int] = (24,),
        stop_bias: float = -3.0,
        **options: Any,
    ) -> None:
        n_arms, *columns = observation_space.shape or (0,)
        if columns != [COLUMNS] or getattr(action_space, "n", None) not in (n_arms, n_arms + 1):
            raise ValueError(
                "a set policy needs a row and an action for each arm, and one stop: wrap the env as "
                "ArmFeatures(StopAction(env, posterior=True)) or ArmFeatures(Shield(env))"
            )
        if not isinstance(net_arch, Sequence) or len(net_arch) != 1:
            raise ValueError(f"a set policy's net_arch holds one width, as in [24]; not {net_arch!r}")
        self._stop_bias = stop_bias
        options |= {"net_arch": list(net_arch), "ortho_init": False}  # The network sets its own first weights.
        super().__init__(observation_space, action_space, lr_schedule, **options)  # type: ignore[call-arg]
        self.action_net = nn.Identity()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)

    def _build_mlp_extractor(self: Any) -> None:
        (width,) = self.net_arch
        n_arms = self.observation_space.shape[0]
        self.mlp_extractor = SetNetwork(width, n_arms, int(self.action_space.n), self._stop_bias)


class SetPolicy(_WithSetNetwork, ActorCriticPolicy):
    """A policy for PPO or A2C that treats all arms alike, on an env under `StopAction` and `ArmFeatures`.

    The algorithm makes it, and passes its `policy_kwargs` on. The agent `sb3` plays the saved model at any number of
    arms. It needs the `learn` extra.

    Args:
        observation_space: That of `ArmFeatures`.
        action_space: An action for each arm, and then the stop.
        lr_schedule: The learning rate, by the share of the training that is left.
        net_arch: The one width of its layers, in a list.
        stop_bias: The log odds of a stop before any training. They are low, so that it sees what samples are worth.
        **options: Those of Stable-Baselines3's `ActorCriticPolicy`, such as `optimizer_class`.

    Raises:
        ValueError: If the env lacks those wrappers, or `net_arch` is not one width.

    Example:
        >>> import gymnasium as gym
        >>> from stable_baselines3 import PPO
        >>> from bandit_envs.agents.learned.set_policy import SetPolicy
        >>> from bandit_envs.wrappers import ArmFeatures, StopAction
        >>> env = ArmFeatures(StopAction(gym.make("BestArm-v0"), posterior=True))
        >>> PPO(SetPolicy, env, policy_kwargs={"net_arch": [32]}).policy.net_arch
        [32]
    """


class MaskableSetPolicy(_WithSetNetwork, MaskableActorCriticPolicy):
    """`SetPolicy` for MaskablePPO, on an env under `Shield` and `ArmFeatures`. It takes the same arguments."""
