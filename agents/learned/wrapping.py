"""The wrappers that a model was trained under, as its file names them."""

from dataclasses import dataclass
from typing import Literal

from bandit_envs.wrappers import ArmFeatures, GeometricBatches, ScaledFeatures, Shield, StopAction
from bandit_envs.wrappers.stack import EitherEnv

# What a policy sees. Model files hold these names, so none may change its meaning: a new way gets a new name.
FEATURES = "features"  # as under `ScaledFeatures`
FLAT = "flat"  # as under Gymnasium's `FlattenObservation`
DICT = "dict"  # as the bare environment shows it
ARMS = "arms-1"  # as under `ArmFeatures`, with a stop that answers by the posterior means
OBSERVATIONS = (FEATURES, FLAT, DICT, ARMS)

# How an episode ends: by the action of StopAction or Shield, by the budget alone, or by the policy's own picks.
Answers = Literal["stop", "budget", "picks"]


@dataclass(frozen=True)
class Wrapping:
    """Model files store these fields."""

    observation: str
    answers: Answers
    growth: float
    shield: bool
    horizon: int  # the budget in training, which scales the features of time

    def __post_init__(self) -> None:
        if self.observation not in OBSERVATIONS:
            raise ValueError(f"there is no encoder {self.observation!r}, only {', '.join(OBSERVATIONS)}")

    def wrap(self, env: EitherEnv) -> EitherEnv:
        """With `FLAT`, the policy is left to flatten what it sees."""
        env = GeometricBatches(env, self.growth)
        if self.shield:
            env = Shield(env)
        elif self.answers != "picks":
            env = StopAction(env, posterior=self.observation == ARMS)
        if self.observation == FEATURES:
            return ScaledFeatures(env, horizon=self.horizon)
        return ArmFeatures(env) if self.observation == ARMS else env
