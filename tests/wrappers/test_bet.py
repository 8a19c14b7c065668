import gymnasium as gym
import numpy as np
import pytest

from bandit_envs.wrappers import Bet
from support import HALVINGS, WEIGHTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_it_answers_at_the_first_pull_at_which_a_gambler_has_won(epsilon):
    """The wealth is worked out here from the stakes and the rewards, as the proof has it."""
    env = Bet(gym.make("MeanSign-v0", means=0.5, threshold=0.3, epsilon=epsilon), growth=0)
    rng = np.random.default_rng(0)
    for seed in range(10):
        env.reset(seed=seed)
        seen = env.unwrapped.game.stats
        own, ladders, terminated = np.ones(2), np.array([WEIGHTS, WEIGHTS]), False
        while not terminated:
            action = rng.uniform(-1.5, 1.5, 2)
            stakes = 0.9 * 2 ** (3 * (action.clip(-1, 1) - 1))
            stakes = stakes if seen.total and seen.means[0] < 0.3 else stakes[::-1]
            before = seen.total * seen.means[0]
            observation, _, terminated, _, info = env.step(action)
            reward = round(seen.total * seen.means[0] - before)
            payoffs = np.array([(1 - reward) / (0.7 - epsilon), reward / (0.3 - epsilon)]) - 1
            own *= 1 + stakes * payoffs
            ladders *= 1 + 0.9 * HALVINGS * payoffs[:, None]
            wealth = 0.9 * own + 0.1 * ladders.sum(axis=1)
            assert terminated == (wealth.max() >= 20)
        assert info["outcome"] == ["wrong", "correct"][wealth.argmax()]
        assert observation[2] == pytest.approx(max(np.log(own[wealth.argmax()]) / np.log(20), -3), abs=1e-5)


def against_the_truth(observations, means, rng):
    """Stake the most on "below", which is wrong, and the least on "above"."""
    return np.where((means < 0.5) & (observations[:, :1] > -1.5), [1, -1], [-1, 1])


HOSTILE = {
    "beyond the limits": lambda observations, means, rng: np.full((len(means), 2), np.inf),
    "at random": lambda observations, means, rng: rng.normal(0, 3, (len(means), 2)),
    "more when behind": lambda observations, means, rng: 0.2 - observations[:, 2:] / 3,
    "against the truth": against_the_truth,
}


@pytest.mark.parametrize("policy", HOSTILE)
def test_no_policy_errs_more_than_delta(policy):
    count, delta = 4000, 0.2
    envs = gym.make_vec("MeanSignBetting-v0", count, means=0.5001, delta=delta, budget=200)
    rng = np.random.default_rng(0)
    observations, _ = envs.reset(seed=0)
    outcomes = np.full(count, "", object)
    while (outcomes == "").any():
        actions = HOSTILE[policy](observations, envs.unwrapped.games.tally.means, rng)
        observations, _, terminated, _, info = envs.step(actions)
        outcomes = np.where(terminated & (outcomes == ""), info.get("outcome"), outcomes)
    assert 0 < np.mean(outcomes == "wrong") < delta + 3 * np.sqrt(delta * (1 - delta) / count)
    assert "undecided" in outcomes


def test_the_tenth_ends_an_episode_that_the_policy_would_stall():
    env = gym.make("MeanSignBetting-v0", means=0.55, budget=20_000)
    env.reset(seed=0)
    while not (step := env.step([1, 1]))[2]:  # So large a stake loses money on both sides.
        pass
    assert (step[4]["outcome"], step[0][2]) == ("correct", -3)


@pytest.mark.parametrize(
    ("mean", "stake", "waste"),
    [(0.7, 0.4, 0), (0.3, 0.4, 0), (0.5, 0.4, 1), (0.75, 0.9, 1 - np.log(1.9**3 * 0.1) / np.log(1.5**3 * 0.5))],
)
def test_the_reward_counts_the_wasted_pulls(mean, stake, waste):
    env = gym.make("MeanSignBetting-v0", means=mean)
    env.reset(seed=0)
    assert env.step([1 + np.log2(stake / 0.9) / 3] * 2)[1] == pytest.approx(-waste / 100)


def test_a_side_that_cannot_be_wrong_needs_no_pull():
    env = gym.make("MeanSignBetting-v0", means=0.3, threshold=0)
    env.reset(seed=0)
    _, reward, _, _, info = env.step([0, 0])
    assert (reward, info["outcome"], info["samples"]) == (0, "correct", 0)


def test_bad_input_is_named():
    env, envs = gym.make("MeanSignBetting-v0"), gym.make_vec("MeanSignBetting-v0", 2)
    env.reset(), envs.reset()
    for step, action, message in [
        (env.step, [0, np.nan], "a bet is NaN"),
        (envs.step, [[0, 0], [np.nan, 0]], "a bet is NaN"),
        (env.step, 1, "two numbers"),
        (envs.step, [0, 0], "for each of the 2 copies"),
    ]:
        with pytest.raises(ValueError, match=message):
            step(action)
    with pytest.raises(ValueError, match="needs bounded rewards"):
        gym.make("MeanSignBetting-v0", distribution="gaussian")
    with pytest.raises(ValueError, match="not BestArm-v0"):
        Bet(gym.make("BestArm-v0"))
