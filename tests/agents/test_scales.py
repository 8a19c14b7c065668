"""Rewards in other units, or with an offset, are the same problem."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs.agents import as_policy
from bandit_envs.game.stats import StatArrays
from bandit_envs.wrappers.expected_loss import ExpectedLoss
from support import new_game, play

pytestmark = pytest.mark.slow

FAR = 9e13
STEP = 1 / 64  # between floats there
TINY = 2.0**-43  # near 1e-13, and a power of two, so that scaling rounds nothing


def most_errors(episodes, delta=0.05):
    return episodes * delta + 3 * np.sqrt(episodes * delta * (1 - delta))


@pytest.mark.parametrize("agent", ["mixture-test", "ah-test"])
@pytest.mark.parametrize("gap", [STEP, -STEP, 4 * STEP])
def test_a_sign_far_from_zero_is_right(agent, gap):
    arguments = {"distribution": "gaussian", "means": FAR + gap, "threshold": FAR}
    outcomes = [play(agent, "MeanSign-v0", seed, **arguments).verdict.outcome for seed in range(100)]
    assert 100 - outcomes.count("correct") <= most_errors(100)


@pytest.mark.parametrize(
    ("env_id", "agent"),
    [*(("BestArm-v0", each) for each in ("champion-race", "top-two", "track-and-stop")), ("Ranking-v0", "pair-race")],
)
def test_arms_far_from_zero_are_told_apart(env_id, agent):
    means = FAR + STEP * np.array([0, 2, -2])
    outcomes = [play(agent, env_id, seed, means=means, sigma=0.3).verdict.outcome for seed in range(40)]
    assert 40 - outcomes.count("correct") <= most_errors(40)


@pytest.mark.parametrize("agent", ["auto", "sar"])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (-1e9, 1), (0, TINY)])
def test_top_k_has_one_regret_at_any_offset_and_scale(agent, offset, unit):
    def regrets(offset, unit):
        arguments = {
            "distribution": "gaussian",
            "sigma": unit / 2,
            "means": f"uniform,low={offset},high={offset + unit}",
        }
        return np.array([play(agent, "TopK-v0", seed, **arguments).verdict.regret for seed in range(30)]) / unit

    excess = regrets(offset, unit) - regrets(0, 1)
    assert abs(excess.mean()) <= 4 * excess.std() / np.sqrt(30) + 1e-6


@pytest.mark.parametrize(
    ("means", "sigma", "outcome"),
    [
        ([1e-13, 2e-13], 1e-13, "wrong"),
        ([0.3 * TINY, (0.1 + 0.2) * TINY], TINY, "correct"),
        ([0.3, 0.1 + 0.2], 1e-15, "correct"),
        ([1e8, np.nextafter(1e8, np.inf)], 1, "correct"),
        ([FAR, FAR + STEP], 0.5, "wrong"),
    ],
)
def test_a_tie_is_judged_at_the_rewards_scale(means, sigma, outcome):
    env = gym.make("BestArm-v0", means=means, sigma=sigma)
    env.reset(seed=0)
    assert env.step(2)[4]["outcome"] == outcome
    envs = gym.make_vec("BestArm-v0", 1, means=[1e6, 0], sigma=sigma)
    envs.reset(seed=0, options={"means": means})
    assert envs.step([2])[4]["outcome"][0] == outcome


def test_a_replayed_batch_far_from_zero_keeps_its_digits():
    def mean_of_a_batch(offset):
        table = pd.DataFrame({"arm": "a", "reward": offset + np.random.default_rng(0).integers(64, size=20_000) * STEP})
        game = new_game("MeanSign-v0", data=table)
        game.pull(0, 10_000)
        return game.stats.means[0] - offset

    assert mean_of_a_batch(FAR) == pytest.approx(mean_of_a_batch(0), abs=2 * STEP)


def test_a_policy_refuses_means_that_have_lost_the_rewards():
    env = gym.make("BestArm-v0", means=[FAR, FAR + STEP])
    policy = as_policy("auto", env)

    def episode():
        observation, info = env.reset(seed=0)
        while not info:
            observation, *_, info = env.step(policy.predict(observation)[0])

    with pytest.raises(ValueError, match="subtract the rewards' offset"):
        episode()


def test_the_expected_loss_ignores_an_offset():
    def loss(offset):
        expected = ExpectedLoss(new_game("BestArm-v0", n_arms=2, means=f"normal,mean={offset}").scenario, 1)
        seen = StatArrays(np.array([[9, 9]]), offset + np.array([[0.3, 0.1]]), np.zeros((1, 2)))
        row = np.arange(1)
        expected.restart(row)
        expected.observe(row, seen)
        return expected.of(row, np.array([[0]]))[0]

    assert loss(1e9) == pytest.approx(loss(0), rel=1e-4)


def test_rendering_tells_large_means_apart():
    env = gym.make("BestArm-v0", means=[12_000, 12_001], sigma=0.01, render_mode="ansi")
    env.reset(seed=0)
    env.step(0)
    env.step(1)
    assert [round(float(line.split()[1])) for line in env.render().splitlines()[2:]] == [12_000, 12_001]
