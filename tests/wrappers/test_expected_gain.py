import gymnasium as gym
import numpy as np
import pytest

from bandit_envs.wrappers import ExpectedGain, GeometricBatches
from bandit_envs.wrappers.expected_gain import RealisedGain
from support import assert_mean

COPIES = 3000
NORMAL = {"means": "normal", "n_arms": 3}
PROBLEMS = {
    "sign": ("MeanSign-v0", {}),
    "threshold": ("Threshold-v0", {"n_arms": 2}),
    "best arm": ("BestArm-v0", NORMAL),
    "best arm, on a budget": ("BestArm-v0", NORMAL | {"fixed_budget": True}),
    "top k": ("TopK-v0", {"n_arms": 4, "k": 2}),
    "ranking, by the true loss": ("Ranking-v0", NORMAL),
    "no prior, by the true loss": ("BestArm-v0", {"n_arms": 3}),
}


def returns(problem, wrap, answering):
    """Of a policy that samples where the mean is highest, then answers at random, or runs out of budget."""
    env_id, arguments = PROBLEMS[problem]
    envs = wrap(GeometricBatches(gym.make_vec(env_id, COPIES, budget=25, cost=0.01, **arguments), 0.5))
    n_arms = envs.problem.n_arms
    rng = np.random.default_rng(1)
    seen, _ = envs.reset(seed=0)
    totals = np.zeros(COPIES)
    is_playing = np.ones(COPIES, bool)
    while is_playing.any():
        pulls = (seen["means"] - seen["counts"] / 5).argmax(axis=1)
        is_free = envs.action_masks()[:, n_arms:]
        picks = n_arms + (is_free * rng.random(is_free.shape)).argmax(axis=1)
        seen, rewards, terminated, _, _ = envs.step(np.where(seen["counts"].sum(axis=1) < answering, pulls, picks))
        totals += rewards * is_playing
        is_playing &= ~terminated
    return totals


@pytest.mark.slow
@pytest.mark.parametrize("gain", [ExpectedGain, RealisedGain])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_it_adds_the_same_constant_to_every_policys_mean_return(problem, gain):
    def added(answering):
        shaped = returns(problem, gain, answering)
        return shaped - returns(problem, lambda envs: envs, answering)

    at_once = added(0)
    for answering in (8, 26):
        assert_mean(added(answering), at_once.mean(), at_once.std() / COPIES**0.5)


def test_a_first_pull_earns_the_knowledge_gradient():
    """An arm's mean moves from 1/2 by 1/6. That changes the answer half the time, so the mean gain is 1/12."""
    envs = ExpectedGain(gym.make_vec("TopK-v0", COPIES, n_arms=2, k=1))
    envs.reset(seed=0)
    rewards = envs.step(np.zeros(COPIES, int))[1]
    assert_mean(rewards, 1 / 12)
    assert set(rewards.round(3)) == {0, 0.167}


def test_it_is_less_noisy_than_the_realised_fall():
    def noise(gain):
        envs = gain(gym.make_vec("TopK-v0", 500, n_arms=6, k=2))
        envs.reset(seed=0)
        return np.std([envs.step(np.full(500, step % 6))[1] for step in range(60)][30:])

    assert noise(ExpectedGain) < 0.8 * noise(RealisedGain)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_means_at_a_reset_are_refused_only_where_the_rewards_rest_on_a_prior(make):
    options = {"means": [0.5, 0.5]}
    with pytest.raises(ValueError, match="prior"):
        ExpectedGain(make("BestArm-v0", means="normal", n_arms=2)).reset(options=options)
    observation, _ = ExpectedGain(make("BestArm-v0", means=[1, 0])).reset(options=options)
    assert not observation["counts"].any()
