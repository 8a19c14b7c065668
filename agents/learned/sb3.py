"""The agent `sb3`: it plays what `learned` does, and also unpickles any other Stable-Baselines3 model."""

from dataclasses import dataclass, replace

from gymnasium import spaces
from numpy.random import Generator

from bandit_envs.agents.learned.learned import Learned, size_of
from bandit_envs.agents.learned.model_file import Model, load_model, set_weights_of
from bandit_envs.agents.learned.network_policy import NetworkPolicy
from bandit_envs.agents.learned.normalization import load_statistics, saw_normalized
from bandit_envs.agents.learned.wrapping import ARMS, Wrapping, guess_wrapping
from bandit_envs.agents.policies.models import trained_on
from bandit_envs.game.problem import Problem
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option, switch
from bandit_envs.questions.registry import WRAPPED_IDS


@dataclass
class SB3(Learned):
    """A trained policy, from `bandit-envs train` or from your own script. Load only files that you trust.

    A file of your own does not say whether it was trained under GeometricBatches or Shield, so give `growth` and
    `shield` if it was.
    """

    growth: float | None = option("The growth of the GeometricBatches that it was trained under.", None, between(0, 1))
    shield: bool | None = switch("Whether it was trained under a Shield.", None)
    deterministic: bool = switch("Whether it takes the best action. Otherwise it samples one.", True)
    normalize: str | bool | None = option("The file of its VecNormalize, or false if it saw raw observations.")

    def reset_many(self, problem: Problem, rngs: list[Generator]) -> None:
        super().reset_many(problem, rngs)
        if self._wrapping and not self._ours:  # A wrapper of the actions leaves the id on the observations.
            its, ours = load_model(self.path).policy.action_space, self._wrapped_episodes().action_space
            if its != ours:
                raise ValueError(f"its actions are {its}, and these are {ours}; for other wrappers, use from_policy")

    def _open(self) -> None:
        ours = self._ours
        if ours and (self.growth, self.shield) != (None, None):
            raise ValueError(f"{self.path} holds its own growth and shield, so leave them out")
        if ours and self.normalize not in (None, False):
            raise ValueError(f"{self.path} was trained on raw observations, so leave normalize out")
        if ours is None or ours.weights is None:
            model = load_model(self.path)
            from bandit_envs.agents.learned import network

            self._is_recurrent = network.is_recurrent(model.policy)
            if self.normalize not in (None, False):
                self.normalize = str(self.normalize)
                load_statistics(self.normalize, model)
            self._wrapping = self._wrapping or self._marked_wrapping(model)
        self.claims_delta = bool(self.shield)
        self.memoryless = self.deterministic and not self._is_recurrent

    def _policy(self) -> NetworkPolicy:
        policy = replace(super()._policy() if self._ours else self._own_policy(), deterministic=self.deterministic)
        if policy.wrapping.answers == "bet" and not self.deterministic:
            model = load_model(self.path)
            from bandit_envs.agents.learned import network

            policy.deviations = network.deviations(model.policy)
        return policy

    def _own_policy(self) -> NetworkPolicy:
        from bandit_envs.agents.learned import network

        model = load_model(self.path)
        weights = set_weights_of(model.policy)  # As plain arrays, a set network fits any number of arms.
        if weights:
            wrapping = Wrapping(ARMS, "stop", self.growth or 0.0, bool(self.shield), horizon=self.problem.budget)
        else:
            wrapping = self._wrapping or self._guessed_wrapping(model)
        if not network.is_supported(model.policy):
            raise ValueError(f"{type(model.policy).__name__} is not supported; use from_policy")
        if self.normalize is None and saw_normalized(model, self.problem, wrapping):
            raise ValueError(
                "it was trained on normalized observations, and would play badly on raw ones. Save the statistics "
                "with VecNormalize.save and add normalize=FILE; or, if it saw raw ones, add normalize=false"
            )
        statistics_path = self.normalize if isinstance(self.normalize, str) else None
        return NetworkPolicy(
            self.path, wrapping, weights, statistics_path, takes_masks=network.takes_masks(model.policy)
        )

    def _marked_wrapping(self, model: Model) -> Wrapping | None:
        """`StopOrContinue` and `Bet` leave their id on the observation space, which a model's file keeps."""
        env = trained_on(model.policy)
        if env is None:
            return None
        if env not in WRAPPED_IDS:
            raise ValueError(f"{self.path} was trained on {env}, which has no id; give that wrapper to from_policy")
        if (self.growth, self.shield) != (None, None):
            raise ValueError(
                f"{self.path} was trained on {env}, which has its own wrapper; leave growth and shield out"
            )
        return Wrapping.of_id(WRAPPED_IDS[env], horizon=0)

    def _guessed_wrapping(self, model: Model) -> Wrapping:
        policy = model.policy
        wrapping = guess_wrapping(
            self.problem,
            policy.observation_space,
            policy.action_space,
            growth=self.growth or 0.0,
            shield=bool(self.shield),
        )
        if wrapping is None:
            raise ValueError(
                f"it does not fit {size_of(self.problem)}, bare or under this package's wrappers: it has "
                f"{policy.action_space} actions and observes {spaces.flatdim(policy.observation_space)} numbers. "
                "For other wrappers, use from_policy"
            )
        return wrapping
