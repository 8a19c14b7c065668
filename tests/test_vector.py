import copy
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from bandit_envs.vector import BanditVectorEnv
from support import ENV_IDS, assert_mean, assert_rate

SMALL = {"TopK-v0": {"n_arms": 4, "k": 2}} | {
    each: {"n_arms": 3} for each in ("BestArm-v0", "Ranking-v0", "Threshold-v0", "Duel-v0")
}


def first(batch):
    return {key: values[0] for key, values in batch.items() if not key.startswith("_")}


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_one_copy_gives_the_single_envs_trace_through_autoresets(env_id, mode):
    arguments = {"budget": 4, "cost": 0.1, **SMALL.get(env_id, {})}
    envs, env = gym.make_vec(env_id, 1, autoreset_mode=mode, **arguments), gym.make(env_id, **arguments)
    assert isinstance(envs, BanditVectorEnv)
    assert data_equivalence(first(envs.reset(seed=3)[0]), env.reset(seed=3)[0], exact=True)
    outcomes = set()
    for action in np.random.default_rng(0).integers(env.action_space.n, size=1500):
        assert envs.action_masks()[0].tolist() == env.unwrapped.action_masks().tolist()
        observations, rewards, terminations, _, infos = envs.step([action])
        observation, reward, terminated, _, info = env.step(action)
        assert (rewards[0], terminations[0]) == (reward, terminated)
        if terminated:
            same_step = mode == AutoresetMode.SAME_STEP
            last, infos = (infos["final_obs"][0], infos["final_info"]) if same_step else (first(observations), infos)
            assert data_equivalence(last, observation, exact=True)
            np.testing.assert_equal(first(infos), info)
            outcomes.add(info["outcome"])
            observation, _ = env.reset()
            if not same_step:
                observations, rewards, terminations, _, _ = envs.step([0])
                assert (rewards[0], terminations[0]) == (0, False)
        assert data_equivalence(first(observations), observation, exact=True)
    assert outcomes == {"correct", "wrong", "undecided"}


def test_many_copies_have_the_exact_distribution():
    envs = gym.make_vec("BestArm-v0", 20_000, means="needle,high=0.5,low=0", n_arms=2)
    envs.reset(seed=0)
    envs.step(np.zeros(20_000, int))
    means = envs.step(np.ones(20_000, int))[0]["means"]
    info = envs.step(2 + means.argmax(axis=1))[4]
    assert_rate(info["outcome"] == "wrong", 0.23975)  # Phi(-0.5 / sqrt(2 * 0.25))
    assert_rate(info["true_means"][:, 0] > 0, 0.5)
    assert_mean((means - info["true_means"])[:, 1] ** 2, 0.25)
    assert info["regret"].dtype == float


def test_a_time_limit_truncates():
    envs = gym.make_vec("BestArm-v0", 2, max_episode_steps=2)
    envs.reset(seed=0)
    assert [envs.step([0, 0])[3].tolist() for _ in range(3)] == [[False] * 2, [True] * 2, [False] * 2]


def test_minus_one_is_no_time_limit_and_zero_is_refused():
    envs = gym.make_vec("BestArm-v0", 2, max_episode_steps=-1)
    envs.reset(seed=0)
    assert not envs.step([0, 0])[3].any()
    with pytest.raises(ValueError, match="max_episode_steps"):
        gym.make_vec("BestArm-v0", 2, max_episode_steps=0)


@pytest.mark.parametrize(("actions", "message"), [([0], "2 copies"), ([0, -1], "outside"), ([0.5, 1], "outside")])
def test_bad_actions_are_refused(actions, message):
    envs = gym.make_vec("BestArm-v0", 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        envs.step(actions)


def test_a_step_keeps_no_reference_to_the_generator():
    env = gym.make_vec("BestArm-v0", 2)
    env.reset(seed=0)
    env.step([0, 1])
    before = sys.getrefcount(env.np_random)
    env.step([0, 1])
    after = sys.getrefcount(env.np_random)
    assert after == before


@pytest.mark.parametrize("n_arms", [2, 5, 16, 17, 300])
def test_copies_are_shuffled_by_the_draws_that_numpy_would_make(n_arms):
    env = gym.make_vec("BestArm-v0", 7, n_arms=n_arms)
    env.reset(seed=3)
    rng = np.random.default_rng(3)
    assert np.array_equal(env.games.means, env.scenario.instance.draw(rng, 7, shuffle=False)[0])
    assert env.np_random.bit_generator.state == rng.bit_generator.state


def test_a_copy_of_a_vector_env_and_one_with_a_new_generator_go_on_by_themselves():
    env = gym.make_vec("BestArm-v0", 3)
    env.reset(seed=0)
    pulls = np.array([0, 1, 2])
    env.step(pulls)
    twin = copy.deepcopy(env)
    assert np.array_equal(env.step(pulls)[0]["means"], twin.step(pulls)[0]["means"])
    env.np_random = np.random.default_rng(1)
    assert not np.array_equal(env.step(pulls)[0]["means"], twin.step(pulls)[0]["means"])
    assert env.games.tally.counts.sum() == twin.games.tally.counts.sum() == 9
