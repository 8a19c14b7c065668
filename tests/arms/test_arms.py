import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs import Pull
from bandit_envs.game.tally import new_tally, record
from support import assert_mean, new_game

COUNTS = pd.DataFrame({"arm": ["a"], "low": [6], "middle": [3], "high": [1]})
NOISES = {  # the arguments, the mean and the variance
    "gaussian": ({"means": [3.0], "sigma": 2}, 3.0, 4.0),
    "bernoulli": ({"means": [0.2], "distribution": "bernoulli"}, 0.2, 0.16),
    "rows": ({"data": pd.DataFrame({"arm": "a", "reward": [1] * 6 + [2] * 3 + [5]})}, 1.7, 1.41),
    "counts": ({"data": COUNTS, "count_columns": "low=1,middle=2,high=5"}, 1.7, 1.41),
}


class Dice:
    means, bounds, names = (3.5, 4.5), (1, 8), ("d6", "d8")

    def sample(self, arm, rng):
        return rng.integers(1, 7 + 2 * arm)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("times", [1, 2, 40])
def test_a_batch_has_the_moments_of_its_single_rewards(noise, times):
    arguments, mean, variance = NOISES[noise]
    game, rng = new_game("BestArm-v0", **arguments), np.random.default_rng(0)
    sums, scatters = np.array([game.arms.sample(0, 0, times, rng) for _ in range(4000)]).T
    assert_mean(sums, times * mean)
    assert_mean((sums - times * mean) ** 2, times * variance)
    assert_mean(scatters, (times - 1) * variance)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_compiled_draws_follow_numpys_stream(noise):
    """One move of many entries runs compiled, and single entries in Python."""
    together, apart = (new_game("BestArm-v0", budget=10**12, **NOISES[noise][0]) for _ in range(2))
    times = np.tile([1, 2, 30, 1000, 10**7], 800)
    together.play(Pull(0, times))
    sums = [apart.play(Pull(0, int(each))) or apart.stats.last_sums[0] for each in times]
    assert together.stats.last_sums.tolist() == sums


@given(
    st.lists(st.lists(st.floats(-100, 100), min_size=1, max_size=5), min_size=1, max_size=8), st.sampled_from([0, 1e8])
)
def test_running_statistics_equal_numpys(batches, offset):
    tally = new_tally(1)
    for batch in map(np.array, batches):
        record(*tally, 100.0, 0, len(batch), (batch + offset).sum(), batch.var() * len(batch))
    rewards = np.concatenate(batches)
    assert tally.means[0] == pytest.approx(rewards.mean() + offset, abs=1e-6)
    assert tally.variances[0] == pytest.approx(rewards.var(), abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("power", [1 - (i / 4) ** 0.6 for i in range(4)]),
        ("power,alpha=2", [1, 15 / 16, 3 / 4, 7 / 16]),
        ("linear", [1, 0.75, 0.5, 0.25]),
        ("two-level", [0.6, 0.6, 0.5, 0.5]),
        ("needle", [0.9, 0.5, 0.5, 0.5]),
    ],
)
def test_named_instances_are_shuffled_anew(spec, expected):
    drawn = [new_game("TopK-v0", seed, means=spec, n_arms=4, k=2).arms.means for seed in range(20)]
    assert sorted(drawn[0], reverse=True) == pytest.approx(expected)
    assert len({tuple(means) for means in drawn}) > 3


@pytest.mark.parametrize(
    ("spec", "mean", "variance"), [("uniform", 0.5, 1 / 12), ("normal", 0, 0.25), ("gap", 0, 0.15**2 + 0.2**2 / 12)]
)
def test_random_instances_have_their_moments(spec, mean, variance):
    means = new_game("BestArm-v0", means=spec, n_arms=100_000).arms.means
    assert_mean(means, mean)
    assert_mean((means - mean) ** 2, variance)


@pytest.mark.parametrize("reward", [float("nan"), float("inf"), None, 9])
def test_a_simulators_bad_reward_is_refused(reward):
    dice = Dice()
    dice.sample = lambda arm, rng: reward
    with pytest.raises(ValueError, match="the reward of simulated arm 0"):
        new_game("BestArm-v0", arms=dice).play(Pull(0))


def test_repeated_arms_show_single_rewards():
    game = new_game("BestArm-v0", arms=Dice())
    game.play(Pull([1] * 500))
    assert set(game.stats.last_sums) == set(range(1, 9))
    assert game.stats.variances[1] == pytest.approx(game.stats.last_sums.var())
    assert (game.problem.family, game.problem.sigma, game.scenario.names) == ("bounded", 3.5, ["d6", "d8"])
