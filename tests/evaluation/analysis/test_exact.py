import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binom

from bandit_envs.agents import from_policy
from bandit_envs.evaluation import exact_score
from bandit_envs.wrappers import Bet

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "pulls"), [({"cost": 1 / 15}, 15), ({"cost": 0.001, "budget": 13}, 13), ({"budget": 1}, 1)]
)
def test_a_model_that_never_stops_is_scored_as_a_fixed_sample_at_the_horizon(arguments, pulls):
    model = pytest.importorskip("stable_baselines3").PPO("MlpPolicy", gym.make("MeanSignStopping-v0"), seed=0)
    model.policy.action_net.bias.data[0] = 100
    score = exact_score(model, means=0.7, **arguments)
    expected = (pulls, binom.cdf(pulls // 2, pulls, 0.7), 0)
    assert (score.mean_samples, score.error_rate, score.undecided_rate) == pytest.approx(expected)


def test_a_model_is_asked_only_between_its_batches():
    model = pytest.importorskip("stable_baselines3").PPO("MlpPolicy", gym.make("MeanSignStopping-v0"), seed=0)
    # The fourth feature is 2 t / 100 - 1. Batches lead to 10, 12, 14, 16 and 19 pulls, so the stop from 17 on is at 19.
    model.policy.predict = lambda seen, **_: (seen[:, 3] > 2 * 16.5 / 100 - 1).astype(int)
    score = exact_score(model, means=0.7, cost=0.01)
    assert (score.mean_samples, score.error_rate) == pytest.approx((19, binom.cdf(9, 19, 0.7)))


def test_a_policy_that_bets_is_refused_even_if_it_is_called_memoryless():
    agent = from_policy(lambda seen: np.zeros((len(seen), 2)), Bet, memoryless=True)
    with pytest.raises(ValueError, match="wealth depends on the rewards' order: use evaluate"):
        exact_score(agent, budget=20)
