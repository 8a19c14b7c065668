"""The ids under `StopOrContinue` and `Bet` are members of the suite, and every way to make a run gives the same one."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from bandit_envs.questions.registry import WRAPPED_IDS
from bandit_envs.wrappers import Bet, GeometricBatches, StopAction, StopOrContinue

pytestmark = pytest.mark.slow
each_id = pytest.mark.parametrize("env_id", WRAPPED_IDS)


def actions_for(space, count):
    rng = np.random.default_rng(0)
    return rng.uniform(-1, 1, (count, 2)) if space.shape else (rng.random(count) < 0.1).astype(int)


def played(env, steps=300):
    """Return each step's observation, reward and pulls at the end, and the first observation after an end."""
    record = [env.reset(seed=1)[0]]
    for action in actions_for(env.action_space, steps):
        observation, reward, terminated, _, info = env.step(action)
        record += [observation, [reward, info.get("samples", 0)], *([env.reset()[0]] if terminated else [])]
    return np.concatenate(record)


@each_id
def test_passes_both_checkers(env_id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")
        check_env(gym.make(f"bandit_envs:{env_id}"), skip_render_check=True)
        check_for_sb3(gym.make(env_id))


@each_id
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_one_copy_gives_the_single_envs_episodes(env_id, mode):
    envs = gym.make_vec(env_id, 1, autoreset_mode=mode)
    record = [envs.reset(seed=1)[0][0]]
    for action in actions_for(envs.single_action_space, 300):
        observations, rewards, terminated, _, info = envs.step(action[None])
        samples = info.get("final_info", info).get("samples", [0])[0]
        record += [info.get("final_obs", observations)[0], [rewards[0], samples]]
        if terminated[0]:
            record.append((observations if mode == "SameStep" else envs.step(action[None])[0])[0])
    assert np.concatenate(record) == pytest.approx(played(gym.make(env_id)))


@each_id
def test_a_wrapper_inside_sees_every_pull_of_the_same_episodes(env_id):
    wrapped = WRAPPED_IDS[env_id]
    inside = gym.wrappers.RecordEpisodeStatistics(gym.make(wrapped.base_id))
    assert played(wrapped.wrap(inside)) == pytest.approx(played(gym.make(env_id)))
    assert min(inside.return_queue) < -0.01


@each_id
def test_a_copy_goes_on_and_the_spec_and_the_rendering_pass_through(env_id):
    env = gym.make(gym.make(env_id, render_mode="ansi_list").spec)
    env.reset(seed=0)
    action = np.zeros(env.action_space.shape, int)
    env.step(action)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert data_equivalence(copy.deepcopy(env).step(action), twin.step(action), exact=True)
    first, second = env.render()
    assert first != second
    with pytest.raises(gym.error.ResetNeeded):
        WRAPPED_IDS[env_id].wrap(gym.make(WRAPPED_IDS[env_id].base_id)).step(action)


def test_a_table_of_shared_items_is_paid_for_once_at_most():
    scores = pd.DataFrame({"arm": list("aaabbbccc"), "item": list("xyz") * 3, "reward": [1, 1, 0, 1, 0, 0, 0, 0, 0]})
    env = gym.make("BestArmStopping-v0", data=scores, item_column="item", paired=True)
    env.reset(seed=0)
    info = [env.step(0)[4] for _ in range(6)][-1]
    assert (info["outcome"], info["samples"]) == ("correct", 9)


@pytest.mark.parametrize("wrapper", [StopOrContinue, Bet])
def test_what_would_alter_the_pulls_is_refused(wrapper):
    with pytest.raises(ValueError, match="leave GeometricBatches out"):
        wrapper(GeometricBatches(gym.make("MeanSign-v0")))
    with pytest.raises(ValueError, match="needs the env's own actions"):
        wrapper(StopAction(gym.make("MeanSign-v0")))
    with pytest.raises(ValueError, match="growth"):
        wrapper(gym.make("MeanSign-v0"), growth=2)
