import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from bandit_envs.wrappers import StopOrContinue
from support import ENV_IDS

pytestmark = pytest.mark.slow


def test_batches_grow_up_to_the_horizon_and_every_pull_is_paid_for():
    env = gym.make("BestArmStopping-v0", means=[0, 9, 0, 0, 0], cost=0.05)
    env.reset(seed=0)
    assert env.unwrapped.game.stats.counts.tolist() == [1] * 5
    steps = [env.step(0) for _ in range(10)]
    assert [round(-20 * step[1]) for step in steps] == [5 + 1, 1, 1, 1, 1, 2, 2, 2, 3, 1]
    assert [step[2] for step in steps] == [False] * 9 + [True]
    assert (steps[-1][4]["outcome"], steps[-1][4]["samples"]) == ("correct", 20)


def test_the_observation_follows_its_formulas():
    env = gym.make("BestArmStopping-v0", n_arms=4)
    env.reset(seed=3)
    observation = [env.step(0)[0] for _ in range(10)][-1]
    seen = env.unwrapped.game.stats
    leader = seen.means.argmax()
    z = np.sort((seen.means[leader] - seen.means) / (0.5 * np.sqrt(1 / seen.counts[leader] + 1 / seen.counts)))[1:]
    time = [4 * np.log1p(seen.total) / np.log(1001) - 2, seen.total / 500 - 1]
    error = 1 - stats.norm.cdf(z).prod()
    doubt = [2 * z[0] - 3, z[1] - 2, 4 * error - 1, np.log(error / (0.001 * seen.total)) - 1]
    assert observation[[0, 3, 1, 2, 4, 5]] == pytest.approx(time + doubt, abs=1e-5)


@pytest.mark.parametrize("sigma", [0.3, "unknown"])
def test_the_sign_plays_as_a_threshold_with_one_arm(sigma):
    """The sign's z-scores are from a kernel, and the threshold's from its question."""
    arguments = {"means": [0.4], "distribution": "gaussian", "threshold": 0.3, "epsilon": 0.01, "sigma": sigma}
    envs = [StopOrContinue(gym.make(env_id, **arguments)) for env_id in ("MeanSign-v0", "Threshold-v0")]
    ours, theirs = (np.array([env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(15))]) for env in envs)
    assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(
    ("env_id", "arguments", "close"),
    [
        ("BestArm-v0", {"means": [-5, 1, -5, 1]}, [1, 3]),
        ("TopK-v0", {"means": [9, 1, -5, 1], "k": 2, "fixed_budget": False}, [1, 3]),
        ("Ranking-v0", {"means": [1, 9, 1, -5]}, [0, 2]),
        ("Threshold-v0", {"means": [9, -5, 0, 5]}, [2]),
    ],
)
def test_the_pulls_go_to_the_arms_in_doubt(env_id, arguments, close):
    env = StopOrContinue(gym.make(env_id, distribution="gaussian", **arguments))
    env.reset(seed=0)
    while not env.step(0)[2]:
        pass
    counts = env.unwrapped.game.stats.counts
    assert counts[close] == pytest.approx(1000 / len(close), rel=0.1)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_free_pulls_need_a_budget(env_id):
    with pytest.raises(ValueError, match="cost of 0 and no budget"):
        StopOrContinue(gym.make(env_id, cost=0))
    assert StopOrContinue(gym.make(env_id, cost=0, budget=500)).horizon == 500
