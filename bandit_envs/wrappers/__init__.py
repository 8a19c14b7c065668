"""Wrappers that make the environments and their vector envs learnable, for any RL library. See docs/learning.md."""

from bandit_envs.wrappers.arm_features import ArmFeatures
from bandit_envs.wrappers.batches import GeometricBatches
from bandit_envs.wrappers.bet import Bet
from bandit_envs.wrappers.expected_gain import ExpectedGain
from bandit_envs.wrappers.features import ScaledFeatures
from bandit_envs.wrappers.numeric_info import NumericInfo
from bandit_envs.wrappers.stop_or_continue import StopOrContinue
from bandit_envs.wrappers.stopping import Shield, StopAction

__all__ = [
    "ArmFeatures",
    "Bet",
    "ExpectedGain",
    "GeometricBatches",
    "NumericInfo",
    "ScaledFeatures",
    "Shield",
    "StopAction",
    "StopOrContinue",
]
