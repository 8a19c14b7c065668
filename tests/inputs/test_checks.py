"""Numbers as users hand them over: from other libraries, or far too large."""

from decimal import Decimal
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
import torch

from bandit_envs.agents import as_policy, boundaries, make_agent

HUGE = 10**400


class Constant:
    means, bounds = (0.5,), (0, 1)

    def __init__(self, reward):
        self.reward = reward

    def sample(self, arm, rng):
        return self.reward


def first_reward(reward):
    env = gym.make("MeanSign-v0", arms=Constant(reward))
    env.reset(seed=0)
    return env.step(0)[0]["means"][0]


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        (torch.tensor(0.5), 0.5),
        (torch.tensor([0.5], requires_grad=True), 0.5),
        (torch.tensor(True), 1),
        (np.array(0.5), 0.5),
        (np.float32(0.5), 0.5),
        (np.False_, 0),
        (Decimal("0.5"), 0.5),
        (Fraction(1, 2), 0.5),
    ],
)
def test_a_reward_may_be_any_librarys_scalar(reward, expected):
    assert first_reward(reward) == expected


@pytest.mark.parametrize(
    "reward",
    ["0.5", b"0.5", np.array("0.5"), None, 1j, [0.5], np.zeros(2), np.ma.masked, torch.tensor(np.nan), Decimal("sNaN")],
)
def test_anything_else_is_no_reward(reward):
    with pytest.raises(ValueError, match="simulated arm 0 must be a finite number"):
        first_reward(reward)


def test_arguments_may_be_such_scalars_too():
    env = gym.make("MeanSign-v0", delta=Decimal("0.25"), budget=torch.tensor(50), threshold=np.array(0.5))
    assert env.unwrapped.problem == gym.make("MeanSign-v0", delta=0.25, budget=50).unwrapped.problem
    assert as_policy(make_agent("ah-test", scale=Decimal(2)), env).predict(env.reset(seed=0)[0])[0] == 0


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gym.make("BestArm-v0", delta=HUGE), r"delta must lie strictly between 0 and 1, not 1.00e\+400"),
        (lambda: gym.make("BestArm-v0", epsilon=-HUGE), r"epsilon must be at least 0, not -1.00e\+400"),
        (lambda: gym.make("BestArm-v0", budget=HUGE**20), r"budget must be at most [\d,]+, not 1.00e\+8000"),
        (lambda: gym.make("BestArm-v0", means=[1, HUGE]), "means holds a number that is too large"),
        (lambda: gym.make("BestArm-v0", means=f"power,alpha={HUGE}"), "alpha must lie between"),
        (lambda: make_agent(f"sprt,gap={HUGE}"), "gap must lie strictly between"),
        (lambda: as_policy(f"bayes-optimal,prior={HUGE}", gym.make("MeanSign-v0")), "prior holds a number that is"),
        (lambda: boundaries.ah(HUGE), "n holds a number that is too large"),
        (lambda: first_reward(HUGE), "simulated arm 0 must lie between"),
    ],
)
def test_a_huge_integer_is_refused_by_name(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
